/**
 * The websocket on which the server pushes the status of the job and its GPUs.
 * jupyterlab_gpu/server/page.py is the other end.
 */

import { URLExt } from '@jupyterlab/coreutils';
import { ServerConnection } from '@jupyterlab/services';
import { Signal } from '@lumino/signaling';

import { API_PATH } from './api';
import { IStatus } from './status';

/** How far back the charts go. */
export const HISTORY_SECONDS = 300;

const HIDDEN_REFRESH_SECONDS = 10;
/** How long the server may stay silent, beyond two refreshes, before it counts as offline. */
const SILENCE_SECONDS = 20;
const LONGEST_RETRY_SECONDS = 3;

export type GpuReading = [utilization: number | null, memory: number | null];

/** The readings of every GPU at one time, in the order of `IStatus.gpus`. */
export interface ISample {
  at: number;
  gpus: GpuReading[];
}

type ServerMessage =
  | { type: 'history'; samples: { age: number; gpus: GpuReading[] }[]; record?: string | null }
  | { type: 'status'; status: IStatus }
  | { type: 'save' };

export type StreamState = 'connecting' | 'live' | 'offline' | 'waiting' | 'ended';

/** The time in seconds. Unlike `performance.now`, it goes on while a laptop sleeps. */
export function now(): number {
  return Date.now() / 1000;
}

/**
 * Holds the latest status and the recent readings, and reconnects whenever the websocket breaks.
 * It also saves this tab's documents when the server asks, before a release.
 */
export class StatusStream {
  /** Emitted when the status or `state` changes, and each second for the countdown. */
  readonly changed = new Signal<this, void>(this);
  /** Emitted when the server answers again after an outage. */
  readonly reconnected = new Signal<this, void>(this);
  /** Emitted, before `reconnected`, when it is the session's next job that answers. */
  readonly moved = new Signal<this, void>(this);
  state: StreamState = 'connecting';
  status: IStatus | null = null;
  history: ISample[] = [];

  private socket: WebSocket | null = null;
  private refreshSeconds = 1;
  private statusAt = 0;
  private lastContactAt = 0;
  /** How many times in a row the socket has closed. Retries slow down as it grows. */
  private disconnects = 0;

  constructor(
    readonly server: ServerConnection.ISettings,
    private readonly save: () => Promise<string[]>
  ) {}

  /**
   * Seconds until the job's time limit. It is counted down here from the server's figure, so the
   * two clocks need not agree.
   */
  get timeLeft(): number | null {
    const left = this.status?.job?.time_left ?? null;
    return left === null ? null : Math.max(0, left - (now() - this.statusAt));
  }

  start(): void {
    document.addEventListener('visibilitychange', () => this.sendInterval());
    window.setInterval(() => this.tick(), 1000);
    this.connect();
  }

  setRefresh(seconds: number): void {
    this.refreshSeconds = seconds;
    this.sendInterval();
  }

  /** Tells the server that the user is there, which restarts the idle timeout. */
  reportActivity(): void {
    this.send({ type: 'active' });
  }

  /** Disconnects for good, because the job is ending. */
  closeAfterRelease(): void {
    this.disconnect('ended');
  }

  /** The seconds between statuses that this tab asks for. */
  private get interval(): number {
    return Math.max(this.refreshSeconds, document.hidden ? HIDDEN_REFRESH_SECONDS : 0);
  }

  private connect(): void {
    const { wsUrl, token, appendToken } = this.server;
    const query = appendToken && token ? `?token=${encodeURIComponent(token)}` : '';
    this.socket = new this.server.WebSocket(URLExt.join(wsUrl, API_PATH, 'stream') + query);
    this.lastContactAt = now();
    this.socket.onopen = () => this.sendInterval();
    this.socket.onmessage = event =>
      this.receive(JSON.parse(event.data as string) as ServerMessage);
    this.socket.onclose = () => this.disconnect('offline');
  }

  private disconnect(state: StreamState): void {
    if (this.socket) {
      this.socket.onclose = this.socket.onmessage = null;
      this.socket.close();
    }
    this.socket = null;
    this.state = state;
    this.lastContactAt = now();
    this.disconnects += 1;
    this.changed.emit();
  }

  /** Runs each second: closes a socket that has gone silent, or reopens a closed one. */
  private tick(): void {
    const silence = now() - this.lastContactAt;
    if (this.socket && silence > 2 * this.interval + SILENCE_SECONDS) {
      this.disconnect('offline');
    } else if (!this.socket && this.state === 'offline') {
      if (silence >= Math.min(this.disconnects, LONGEST_RETRY_SECONDS)) {
        this.connect();
      }
    }
    this.changed.emit();
  }

  private receive(message: ServerMessage): void {
    this.lastContactAt = now();
    switch (message.type) {
      case 'history':
        this.history = message.samples.map(({ age, gpus }) => ({ at: now() - age, gpus }));
        break;
      case 'status':
        this.storeStatus(message.status);
        break;
      case 'save':
        void this.save().then(failures => this.send({ type: 'saved', failures }));
    }
  }

  private storeStatus(status: IStatus): void {
    const at = now();
    const gpus = status.gpus.map((gpu): GpuReading => [gpu.utilization, gpu.memory_used]);
    this.history = [...this.history.filter(old => old.at > at - HISTORY_SECONDS), { at, gpus }];
    this.status = status;
    this.statusAt = at;
    if (this.state === 'offline') {
      this.reconnected.emit();
    }
    this.state = 'live';
    this.disconnects = 0;
    this.changed.emit();
  }

  private sendInterval(): void {
    this.send({ type: 'interval', seconds: this.interval });
  }

  private send(message: object): void {
    if (this.socket?.readyState === WebSocket.OPEN) {
      this.socket.send(JSON.stringify(message));
    }
  }
}
