/**
 * The websocket that gpunb on this computer answers itself, with or without a job.
 */

import { URLExt } from '@jupyterlab/coreutils';
import { ServerConnection } from '@jupyterlab/services';
import { PromiseDelegate } from '@lumino/coreutils';

import { API_PATH, routeUrl } from '../api';
import { sleep } from '../time';
import { SessionEvent } from './facts';

// `gpunb attach` to a session that has ended listens for only 3 seconds, to say so.
const RETRY_MS = 1000;
const PROBE_MS = 1000;
/** A request that is dropped looks like a closed port, so the websocket is tried now and then. */
const PROBES_PER_TRY = 15;

export type RenewalRequest = { type: 'renew'; now: boolean } | { type: 'cancel' };
export type ClientRequest = RenewalRequest | { type: 'forward'; port: number };

type ClientMessage =
  Extract<SessionEvent, { type: 'state' | 'elsewhere' }> | { type: 'done'; error: string | null };

/** Keeps the websocket open while `isWanted`, and reports what it hears. */
export class ClientLink {
  private socket: WebSocket | null = null;
  private isRunning = false;
  /** The client answers requests in order. */
  private readonly answers: PromiseDelegate<string | null>[] = [];

  constructor(
    private readonly server: ServerConnection.ISettings,
    private readonly isWanted: () => boolean,
    private readonly report: (event: SessionEvent) => void
  ) {}

  /** Starts looking for the client, unless that is under way or not wanted. */
  ensureRunning(): void {
    if (!this.isRunning && this.isWanted()) {
      this.isRunning = true;
      void this.run();
    }
  }

  /** Returns what went wrong, in words for the user, or null. */
  async ask(request: ClientRequest): Promise<string | null> {
    if (this.socket?.readyState !== WebSocket.OPEN) {
      return 'This computer is not attached to the session.';
    }
    const answer = new PromiseDelegate<string | null>();
    this.answers.push(answer);
    this.socket.send(JSON.stringify(request));
    return answer.promise;
  }

  private async run(): Promise<void> {
    while (this.isWanted()) {
      const last = await this.listen();
      if (last === 'state') {
        this.report({ type: 'link', link: 'unknown' });
      }
      if (last !== 'elsewhere' && this.isWanted() && !(await this.isPortOpen())) {
        await this.waitForListener();
        continue;
      }
      if (last === null && this.isWanted()) {
        this.report({ type: 'link', link: 'unanswered' });
      }
      await sleep(RETRY_MS);
    }
    this.isRunning = false;
  }

  /** Opens the websocket. Once it has closed, returns the kind of the last news that it brought. */
  private listen(): Promise<'state' | 'elsewhere' | null> {
    const socket = new WebSocket(URLExt.join(this.server.wsUrl, API_PATH, 'client'));
    let last: 'state' | 'elsewhere' | null = null;
    this.socket = socket;
    socket.onopen = () => socket.send(JSON.stringify({ type: 'hello', token: this.server.token }));
    socket.onmessage = event => {
      const message = JSON.parse(event.data as string) as ClientMessage;
      if (message.type === 'done') {
        this.answers.shift()?.resolve(message.error);
      } else if (message.type === 'state' || message.type === 'elsewhere') {
        last = message.type;
        this.report(message);
      }
    };
    return new Promise(resolve => {
      socket.onclose = () => {
        const lost = 'gpunb exited before it answered. `gpunb list` shows what is queued.';
        this.answers.splice(0).forEach(answer => answer.resolve(lost));
        resolve(last);
      };
    });
  }

  private async waitForListener(): Promise<void> {
    this.report({ type: 'link', link: 'absent' });
    for (let probes = 0; probes < PROBES_PER_TRY; probes++) {
      await sleep(RETRY_MS);
      if (!this.isWanted() || (await this.isPortOpen())) {
        return;
      }
    }
  }

  /**
   * Whether anything listens at this page's address. It asks by a plain request, because once many
   * websockets have failed, browsers hold back each new one for seconds.
   */
  private async isPortOpen(): Promise<boolean> {
    const signal = AbortSignal.timeout(PROBE_MS);
    try {
      await fetch(routeUrl(this.server, 'client'), { cache: 'no-store', signal });
      return true;
    } catch {
      return signal.aborted;
    }
  }
}
