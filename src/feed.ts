import { URLExt } from '@jupyterlab/coreutils';
import { ServerConnection } from '@jupyterlab/services';
import { Signal } from '@lumino/signaling';

import { IStatus } from './status';

export const ROUTES = 'jupyterlab-gpu/v1';
export const HISTORY_SECONDS = 300;

const HIDDEN_SECONDS = 10;
const SILENCE_SECONDS = 20;
const LONGEST_RETRY_SECONDS = 3;

export type Reading = [utilization: number | null, memory: number | null];

export interface ISample {
  at: number;
  gpus: Reading[];
}

/** jupyterlab_gpu/server/page.py is the other end. */
type Message =
  | { type: 'history'; samples: { age: number; gpus: Reading[] }[] }
  | { type: 'status'; status: IStatus }
  | { type: 'save' };

export type Link = 'connecting' | 'live' | 'offline' | 'released';

/** In seconds. Unlike `performance.now`, this goes on while a laptop sleeps. */
export function now(): number {
  return Date.now() / 1000;
}

/** The server's stream of statuses, kept connected. */
export class Feed {
  /** Emitted on any news, and each second for the countdown. */
  readonly changed = new Signal<this, void>(this);
  /** Emitted when the server answers again after an outage. */
  readonly returned = new Signal<this, void>(this);
  link: Link = 'connecting';
  status: IStatus | null = null;
  history: ISample[] = [];

  private socket: WebSocket | null = null;
  private refreshSeconds = 1;
  private statusAt = 0;
  private heardAt = 0;
  private failures = 0;

  constructor(
    readonly server: ServerConnection.ISettings,
    private readonly save: () => Promise<string[]>
  ) {}

  /** Counted down here from the server's figure, so the two clocks need not agree. */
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

  reportActivity(): void {
    this.send({ type: 'active' });
  }

  released(): void {
    this.drop('released');
  }

  private get interval(): number {
    return Math.max(this.refreshSeconds, document.hidden ? HIDDEN_SECONDS : 0);
  }

  private connect(): void {
    const { wsUrl, token, appendToken } = this.server;
    const query = appendToken && token ? `?token=${encodeURIComponent(token)}` : '';
    this.socket = new this.server.WebSocket(URLExt.join(wsUrl, ROUTES, 'stream') + query);
    this.heardAt = now();
    this.socket.onopen = () => this.sendInterval();
    this.socket.onmessage = event => this.receive(JSON.parse(event.data as string) as Message);
    this.socket.onclose = () => this.drop('offline');
  }

  private drop(link: Link): void {
    if (this.socket) {
      this.socket.onclose = this.socket.onmessage = null;
      this.socket.close();
    }
    this.socket = null;
    this.link = link;
    this.heardAt = now();
    this.failures += 1;
    this.changed.emit();
  }

  private tick(): void {
    const silence = now() - this.heardAt;
    if (this.socket && silence > 2 * this.interval + SILENCE_SECONDS) {
      this.drop('offline');
    } else if (!this.socket && this.link === 'offline') {
      if (silence >= Math.min(this.failures, LONGEST_RETRY_SECONDS)) {
        this.connect();
      }
    }
    this.changed.emit();
  }

  private receive(message: Message): void {
    this.heardAt = now();
    switch (message.type) {
      case 'history':
        this.history = message.samples.map(({ age, gpus }) => ({ at: now() - age, gpus }));
        break;
      case 'status':
        this.record(message.status);
        break;
      case 'save':
        void this.save().then(failures => this.send({ type: 'saved', failures }));
    }
  }

  private record(status: IStatus): void {
    const at = now();
    const gpus = status.gpus.map((gpu): Reading => [gpu.utilization, gpu.memory_used]);
    this.history = [...this.history.filter(old => old.at > at - HISTORY_SECONDS), { at, gpus }];
    this.status = status;
    this.statusAt = at;
    if (this.link === 'offline') {
      this.returned.emit();
    }
    this.link = 'live';
    this.failures = 0;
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
