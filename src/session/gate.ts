/**
 * Keeps JupyterLab from asking a server that is known to be away. Each failure would raise a dialog,
 * and another session on the same port would answer that no folder exists.
 */

import { ServerConnection } from '@jupyterlab/services';
import { PromiseDelegate } from '@lumino/coreutils';

import { sleep } from '../time';

/** A request can fail just before the page learns why, so a read gets further tries. */
const READ_ATTEMPTS = 4;
const RETRY_MS = 1000;
const LONGEST_SETTLING_MS = 2000;
const READING_BODY_MS = 50;
const ABOUT_KERNELS = /\/api\/(kernels|sessions|terminals)\b/;

type MakeRequest = typeof ServerConnection.makeRequest;

/**
 * While it is shut, a request that reads waits for it to open, so a poll neither fails nor repeats.
 * One that writes fails at once, because it could be stale by then. New websockets wait too.
 */
export class Gate {
  /** Why it is shut, or null while it is open. */
  private why: string | null = null;
  private opened = new PromiseDelegate<void>();
  /** Settles once JupyterLab may learn which kernels there are. */
  private kernelsKnown: Promise<unknown> = Promise.resolve();
  private readonly kernelReads = new Set<Promise<unknown>>();
  /** The websockets that wait, or null while they need not. */
  private parked: Set<ParkedSocket> | null = null;

  /** `retriesReads` is false outside a session, where JupyterLab reports failures itself. */
  constructor(
    readonly ungated: MakeRequest,
    private readonly retriesReads: boolean
  ) {}

  shut(why: string): void {
    if (this.why === null) {
      this.opened = new PromiseDelegate();
    }
    this.why = why;
    this.parked ??= new Set();
  }

  /**
   * Lets requests through, but those that ask about kernels only after `prepare`, and websockets
   * last of all. Returns false if it was shut again meanwhile.
   */
  async open(prepare: () => Promise<void>): Promise<boolean> {
    const { opened } = this;
    this.why = null;
    this.kernelsKnown = this.kernelsKnown.then(prepare).catch(console.error);
    opened.resolve();
    await this.kernelsKnown;
    // A kernel whose websocket broke has asked whether it is still there, and on the answer it
    // drops whatever websocket it has by then.
    await Promise.race([Promise.allSettled(this.kernelReads), sleep(LONGEST_SETTLING_MS)]);
    await sleep(READING_BODY_MS);
    if (this.opened !== opened) {
      return false;
    }
    const parked = this.parked;
    this.parked = null;
    // Later, so that those which the caller replaces at once need not fail.
    window.setTimeout(() => parked?.forEach(socket => socket.fail()));
    return true;
  }

  /** Stands in for `ServerConnection.makeRequest`. */
  readonly makeRequest: MakeRequest = (url, init, settings) => {
    const send = () => this.ungated(url, init, settings);
    if (!/^(GET|HEAD)$/i.test(init.method ?? 'GET')) {
      return this.why === null
        ? send()
        : Promise.reject(new ServerConnection.NetworkError(new TypeError(this.why)));
    }
    if (!ABOUT_KERNELS.test(url)) {
      return this.read(send, false);
    }
    const reading = this.read(send, true);
    this.kernelReads.add(reading);
    return reading.finally(() => this.kernelReads.delete(reading));
  };

  /** Wraps the class with which JupyterLab makes its websockets. */
  guard(sockets: typeof WebSocket): typeof WebSocket {
    return new Proxy(sockets, {
      construct: (target, [url, protocols]: [string, string[]?]) =>
        this.parked ? new ParkedSocket(this.parked) : new target(url, protocols)
    });
  }

  private async read(send: () => Promise<Response>, isAboutKernels: boolean): Promise<Response> {
    for (let attempts = 1; ; attempts++) {
      while (this.why !== null) {
        attempts = 1;
        await this.opened.promise;
      }
      const { opened } = this;
      if (isAboutKernels) {
        await this.kernelsKnown;
      }
      if (this.opened !== opened) {
        continue;
      }
      const isLast = () =>
        this.opened === opened && (!this.retriesReads || attempts >= READ_ATTEMPTS);
      try {
        const response = await send();
        // What a server says as it stops, such as that it has no kernels, must not be acted on.
        if (this.opened === opened && (response.status !== 503 || isLast())) {
          return response;
        }
      } catch (error) {
        if (!(error instanceof ServerConnection.NetworkError) || isLast()) {
          throw error;
        }
      }
      if (this.opened === opened) {
        await sleep(RETRY_MS);
      }
    }
  }
}

/** A websocket that seems to be connecting, until `fail` makes its owner try again. */
class ParkedSocket extends EventTarget {
  readyState = 0;
  onclose: ((event: Event) => void) | null = null;

  constructor(private readonly parked: Set<ParkedSocket>) {
    super();
    parked.add(this);
  }

  send(): never {
    throw new DOMException('The websocket is not open.', 'InvalidStateError');
  }

  close(): void {
    this.readyState = 3;
    this.parked.delete(this);
  }

  fail(): void {
    this.close();
    const event = Object.assign(new Event('close'), { code: 1006 });
    this.onclose?.(event);
    this.dispatchEvent(event);
  }
}
