/**
 * The client for the server's record of cells' output, and the types that it returns.
 * jupyterlab_gpu/server/recording/ is the other end.
 */

import { KernelMessage, ServerConnection } from '@jupyterlab/services';

import { post, throwIfFailed } from '../api';

/** A time in microseconds, by the kernel's clock. */
export type Timestamp = number;

export const MIN_TIMESTAMP: Timestamp = -1;
export const MAX_TIMESTAMP: Timestamp = Number.MAX_SAFE_INTEGER;

/** One execution of one cell, as the server has recorded it. */
export interface IRun {
  /** The message id of its execute_request. */
  id: string;
  /** The record of the other job that it ran in, or null for this job. */
  session: string | null;
  /** Whether that job was one of this session's. */
  isEarlierJob?: boolean;
  kernel: string;
  cell: string | null;
  code: string;
  /** Its execution count, which the cell's prompt shows. */
  count: number | null;
  /** `skipped` follows an earlier cell's error, and `lost` means that its kernel stopped. */
  state: 'queued' | 'running' | 'done' | 'skipped' | 'lost';
  /** When it was sent to the kernel. */
  sent: Timestamp;
  /** When its output or its state last changed. */
  changed: Timestamp;
  /** Up to when a page has shown it, and up to when one has saved it. */
  seen: Timestamp;
  saved: Timestamp;
  /** The bytes that it takes in the record. */
  size: number;
  /** Whether some of its output was too long to record. */
  isCut: boolean;
  hasOutput: boolean;
  /** Whether it is its cell's latest run. Only `RecordClient.runs` gives this. */
  isLatest?: boolean;
  /** The `Output` widgets that are capturing its output. Only `RecordClient.output` gives this. */
  capturedBy?: string[];
}

/** A notebook's path, and its cells' code by their ids, by which it is known once renamed. */
export interface INotebookIdentity {
  path: string;
  cells: Record<string, string>;
}

/**
 * One recorded message from the kernel, or a `gap` where output was left out, or the last
 * `widget_text` of a widget that no longer exists.
 */
export interface IEntry {
  type: string;
  content: { name?: string; text?: string; widget?: string; data?: Record<string, string> };
}

export interface IRecordedOutput {
  run: IRun;
  entries: IEntry[];
}

export function hasEnded(run: IRun): boolean {
  return run.state !== 'queued' && run.state !== 'running';
}

/** Whether more output may come. None does from an earlier session, whatever its last state was. */
export function mayStillRun(run: IRun): boolean {
  return !hasEnded(run) && !run.session;
}

/** Reads a kernel message's date. It keeps the microseconds, which `Date` alone would lose. */
export function timestampOf(message: KernelMessage.IMessage): Timestamp {
  const [, seconds, fraction, zone] = /^([^.]*)\.?(\d*)(.*)$/.exec(message.header.date ?? '') ?? [];
  const microseconds = Number(fraction.padEnd(6, '0').slice(0, 6));
  return Date.parse(seconds + zone) * 1000 + microseconds || MIN_TIMESTAMP;
}

/** Makes the requests to the server's `cells/` routes. */
export class RecordClient {
  constructor(private readonly server: ServerConnection.ISettings) {}

  /**
   * Lists a notebook's runs that are unfinished, unseen or unsaved, or that have changed since
   * `since`, and those in `ids`. It also tells the server that this client's runs belong to it.
   */
  runs(
    query: INotebookIdentity & { client: string; since: Timestamp; ids: string[] }
  ): Promise<IRun[]> {
    return this.ask('runs', query);
  }

  /** Lists a notebook's unseen or unsaved runs from other sessions, and from earlier jobs. */
  earlierRuns(notebook: INotebookIdentity): Promise<IRun[]> {
    return this.ask('earlier', notebook);
  }

  /** Fetches a run's output after a time. Null if the record has dropped it for newer output. */
  async output({ id, session }: IRun, after: Timestamp): Promise<IRecordedOutput | null> {
    try {
      return await this.ask<IRecordedOutput>('output', { id, session, after });
    } catch (error) {
      if (error instanceof ServerConnection.ResponseError && error.response.status === 404) {
        return null;
      }
      throw error;
    }
  }

  /**
   * Tells the server that these runs have been seen up to `at`, and whether they are saved too.
   * Returns whether that worked. If not, at worst a run is listed in the sidebar needlessly.
   */
  markSeen(
    ids: string[],
    at: Timestamp,
    saved: boolean,
    session: string | null = null
  ): Promise<boolean> {
    return this.ask('marks', { ids, at, saved, session }).then(
      () => true,
      () => false
    );
  }

  private async ask<T>(route: string, body: object): Promise<T> {
    const response = await post(this.server, `cells/${route}`, { body });
    await throwIfFailed(response);
    return (await response.json()) as T;
  }
}
