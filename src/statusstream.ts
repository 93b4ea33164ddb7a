/**
 * The websocket on which the server pushes the status of the job and its GPUs.
 * jupyterlab_gpu/server/page.py is the other end.
 */

import { PageConfig, URLExt } from '@jupyterlab/coreutils';
import { ServerConnection } from '@jupyterlab/services';
import { Signal } from '@lumino/signaling';

import { API_PATH } from './api';
import { History, IServerHistory } from './history';
import { ClientLink } from './session/clientlink';
import {
  IFacts,
  initialFacts,
  learn,
  SessionEvent,
  shouldTryClient,
  shouldTryStream,
  stateOf,
  StreamState
} from './session/facts';
import { INotice, noticeOf } from './session/notice';
import { IPort, IStatus } from './status';
import { now } from './time';

const HIDDEN_REFRESH_SECONDS = 10;
/** How long the server may stay silent, beyond two refreshes, before it counts as offline. */
const SILENCE_SECONDS = 20;
const LONGEST_RETRY_SECONDS = 3;

type ServerMessage =
  | ({ type: 'history'; record?: string | null } & IServerHistory)
  | { type: 'status'; status: IStatus; ports?: IPort[] }
  | { type: 'save' }
  | { type: 'ending'; reason: string };

/**
 * Holds the latest status and the recent readings, and reconnects whenever the websocket breaks.
 * With what the client says, it works out the session's `state`. It also saves this tab's documents
 * when the server asks, before the job ends.
 */
export class StatusStream {
  /** Emitted when the status or `state` changes, and each second for the countdown. */
  readonly changed = new Signal<this, void>(this);
  /** Emitted when the server answers again after an outage. */
  readonly reconnected = new Signal<this, void>(this);
  /** Emitted, before `reconnected`, when it is the session's next job that answers. */
  readonly moved = new Signal<this, void>(this);
  readonly client: ClientLink;
  facts: IFacts = initialFacts(!!PageConfig.getOption('gpunbSession'));
  /** When the client last spoke, from which its estimates count. */
  clientHeardAt = 0;
  status: IStatus | null = null;
  ports: IPort[] = [];
  readonly history = new History();

  private socket: WebSocket | null = null;
  private refreshSeconds = 1;
  /** When the time limit falls, by this computer's clock. */
  private endsAt: number | null = null;
  /** The record of the job that this page last used, and of the one that the socket has reached. */
  private record: string | null = null;
  private answeringRecord: string | null = null;
  /** That of a job which has said that it is ending, though it may answer for a moment longer. */
  private endedRecord?: string | null;
  private lastContactAt = 0;
  /** How many times in a row the socket has closed. Retries slow down as it grows. */
  private disconnects = 0;

  constructor(
    readonly server: ServerConnection.ISettings,
    private readonly save: () => Promise<string[]>
  ) {
    this.client = new ClientLink(
      server,
      () => shouldTryClient(this.facts),
      event => this.learn(event)
    );
  }

  get state(): StreamState {
    return stateOf(this.facts);
  }

  /** What to tell the user while the job cannot be reached. */
  get notice(): INotice | null {
    const { facts, endsAt } = this;
    return noticeOf({ facts, endsAt, job: this.status?.job ?? null, now: now() });
  }

  /**
   * Seconds until the job's time limit, or null if it has none or is not running. It is counted down
   * here from the server's figure, so the two clocks need not agree.
   */
  get timeLeft(): number | null {
    return this.endsAt === null || this.facts.ending ? null : Math.max(0, this.endsAt - now());
  }

  start(): void {
    document.addEventListener('visibilitychange', () => this.sendInterval());
    window.setInterval(() => this.tick(), 1000);
    this.connect();
    this.client.ensureRunning();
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
    this.learn({ type: 'ending', reason: 'stopped' });
  }

  /** The seconds between statuses that this tab asks for. */
  private get interval(): number {
    return Math.max(this.refreshSeconds, document.hidden ? HIDDEN_REFRESH_SECONDS : 0);
  }

  private connect(): void {
    const { wsUrl, token, appendToken } = this.server;
    const query = appendToken && token ? `?token=${encodeURIComponent(token)}` : '';
    // Not the class in the server's settings, which the gate holds back.
    this.socket = new WebSocket(URLExt.join(wsUrl, API_PATH, 'stream') + query);
    this.lastContactAt = now();
    this.socket.onopen = () => this.sendInterval();
    this.socket.onmessage = event =>
      this.receive(JSON.parse(event.data as string) as ServerMessage);
    this.socket.onclose = () => this.learn({ type: 'down' });
  }

  private disconnect(): void {
    if (this.socket) {
      this.socket.onclose = this.socket.onmessage = null;
      this.socket.close();
      this.socket = null;
      this.lastContactAt = now();
      this.disconnects += 1;
    }
  }

  /** Takes in news of the session, and opens or closes the websockets to suit. */
  private learn(event: SessionEvent): void {
    const wasWorthTrying = shouldTryStream(this.facts);
    this.facts = learn(this.facts, event);
    if (event.type === 'state') {
      this.clientHeardAt = now();
      this.endsAt = event.phase === 'suspended' ? null : this.endsAt; // its clock may stop too
    }
    if (event.type === 'down' || event.type === 'ending') {
      this.disconnect();
    } else if (this.facts.stream === 'down' && !shouldTryStream(this.facts)) {
      this.disconnect();
    } else if (
      !this.socket &&
      shouldTryStream(this.facts) &&
      (!wasWorthTrying || event.type === 'state')
    ) {
      this.connect();
    }
    this.client.ensureRunning();
    this.changed.emit();
  }

  /** Runs each second: closes a socket that has gone silent, or reopens a closed one. */
  private tick(): void {
    const silence = now() - this.lastContactAt;
    if (this.socket && silence > 2 * this.interval + SILENCE_SECONDS) {
      this.learn({ type: 'down' });
    } else if (!this.socket && shouldTryStream(this.facts)) {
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
        this.answeringRecord = message.record ?? null;
        if (this.answeringRecord === this.endedRecord) {
          this.disconnect();
        } else {
          this.history.restartFrom(message, now());
        }
        break;
      case 'ending':
        this.endedRecord = this.answeringRecord;
        this.learn(message);
        break;
      case 'status':
        this.ports = message.ports ?? [];
        this.storeStatus(message.status);
        break;
      case 'save':
        void this.save().then(failures => this.send({ type: 'saved', failures }));
    }
  }

  private storeStatus(status: IStatus): void {
    const at = now();
    this.history.add(status.gpus, at);
    this.status = status;
    const left = status.job?.time_left ?? null;
    this.endsAt = left === null ? null : at + left;
    if (this.state !== 'live') {
      this.becomeLive();
    }
    this.changed.emit();
  }

  private becomeLive(): void {
    const { hasBeenLive, ending, stream } = this.facts;
    const hasMoved = !!ending || (hasBeenLive && this.answeringRecord !== this.record);
    this.record = this.answeringRecord;
    this.disconnects = 0;
    this.facts = learn(this.facts, { type: 'live' });
    this.client.ensureRunning();
    if (hasMoved) {
      this.moved.emit();
    }
    if (stream === 'down') {
      this.reconnected.emit();
    }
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
