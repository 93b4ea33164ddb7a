import { URLExt } from '@jupyterlab/coreutils';
import { KernelMessage, ServerConnection } from '@jupyterlab/services';

import { ROUTES } from '../feed';

/** In microseconds, by the kernel's clock. */
export type Moment = number;

export const BEGINNING: Moment = -1;
export const FOREVER: Moment = Number.MAX_SAFE_INTEGER;

export interface IRun {
  /** That of its execute_request. */
  id: string;
  /** Null for this session. */
  session: string | null;
  kernel: string;
  cell: string | null;
  code: string;
  count: number | null;
  state: 'queued' | 'running' | 'done' | 'skipped' | 'lost';
  sent: Moment;
  changed: Moment;
  /** Up to when a page has shown it, and up to when one has saved it. */
  seen: Moment;
  saved: Moment;
  size: number;
  isCut: boolean;
  hasOutput: boolean;
  isLatest?: boolean;
}

export interface IEntry {
  type: string;
  content: { name?: string; text?: string };
}

export interface IOutput {
  run: IRun;
  entries: IEntry[];
}

export function hasEnded(run: IRun): boolean {
  return run.state !== 'queued' && run.state !== 'running';
}

export function mayGoOn(run: IRun): boolean {
  return !hasEnded(run) && !run.session;
}

/** A Date alone would round it to milliseconds. */
export function momentOf(message: KernelMessage.IMessage): Moment {
  const [, seconds, fraction, zone] = /^([^.]*)\.?(\d*)(.*)$/.exec(message.header.date ?? '') ?? [];
  const microseconds = Number(fraction.padEnd(6, '0').slice(0, 6));
  return Date.parse(seconds + zone) * 1000 + microseconds || BEGINNING;
}

/** The server's record of cells' runs. jupyterlab_gpu/server/recording/ is the other end. */
export class CellRecord {
  constructor(private readonly server: ServerConnection.ISettings) {}

  /** Also tells the server that this client's runs belong to that notebook. */
  runs(query: { path: string; client: string; since: Moment }): Promise<IRun[]> {
    return this.ask('runs', query);
  }

  earlierRuns(path: string): Promise<IRun[]> {
    return this.ask('earlier', { path });
  }

  /** Null if it has given way to newer output. */
  async output({ id, session }: IRun, after: Moment): Promise<IOutput | null> {
    try {
      return await this.ask<IOutput>('output', { id, session, after });
    } catch (error) {
      if (error instanceof ServerConnection.ResponseError && error.response.status === 404) {
        return null;
      }
      throw error;
    }
  }

  /** Whether the server heard. If not, the worst is an offer that was not needed. */
  mark(ids: string[], at: Moment, saved: boolean, session: string | null = null): Promise<boolean> {
    return this.ask('marks', { ids, at, saved, session }).then(
      () => true,
      () => false
    );
  }

  private async ask<T>(route: string, body: object): Promise<T> {
    const url = URLExt.join(this.server.baseUrl, ROUTES, 'cells', route);
    const request = { method: 'POST', body: JSON.stringify(body) };
    const response = await ServerConnection.makeRequest(url, request, this.server);
    if (!response.ok) {
      throw await ServerConnection.ResponseError.create(response);
    }
    return (await response.json()) as T;
  }
}
