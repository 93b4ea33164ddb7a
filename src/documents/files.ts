/** Reads and writes files on the server. jupyterlab_gpu/server/saving.py is the other end. */

import { URLExt } from '@jupyterlab/coreutils';
import { Contents, ServerConnection } from '@jupyterlab/services';

export type FileContent = Pick<Contents.IModel, 'type' | 'format' | 'content'>;
export type Version = Pick<Contents.IModel, 'last_modified' | 'hash'>;

/** The file is not the version that a save expected. */
export class NewerFile extends Error {
  constructor(readonly version: Version) {
    super('the file on disk is newer');
  }
}

/** The save did not reach the server, or its answer did not come back. */
export class Unreachable extends Error {
  constructor(message = 'the server cannot be reached') {
    super(message);
  }
}

export interface IRequestOptions {
  server: ServerConnection.ISettings;
  path: string;
  /** Whether the page acts by itself, which does not count as use of an idle session. */
  automatic: boolean;
  signal?: AbortSignal;
}

/** What the server checks before it writes. It refuses a `number` below the `writer`'s last. */
export interface ICondition {
  writer: string;
  number: number;
  version: Version;
}

export function writeFile(
  file: FileContent,
  { writer, number, version }: ICondition,
  options: IRequestOptions
): Promise<Contents.IModel> {
  const { last_modified, hash = null } = version;
  const headers = { 'X-Gpunb-Save': JSON.stringify({ writer, number, last_modified, hash }) };
  return request(options, '', { method: 'PUT', body: JSON.stringify(file), headers });
}

export function readFile(like: FileContent, options: IRequestOptions): Promise<Contents.IModel> {
  const format = like.type === 'notebook' ? {} : { format: like.format };
  const query = URLExt.objectToQueryString({ type: like.type, ...format, content: 1, hash: 1 });
  return request(options, query, {});
}

async function request(
  { server, path, automatic, signal }: IRequestOptions,
  query: string,
  init: { method?: string; body?: string; headers?: Record<string, string> }
): Promise<Contents.IModel> {
  const url = URLExt.join(server.baseUrl, 'api/contents', URLExt.encodeParts(path)) + query;
  const headers = { ...init.headers, ...(automatic && { 'X-Gpunb-Automatic': '1' }) };
  const unreachable = (): never => {
    throw new Unreachable();
  };
  const response = await ServerConnection.makeRequest(url, { ...init, headers, signal }, server)
    // Above 501, it is a proxy that answers in the server's place.
    .then(answer => (answer.status > 501 ? unreachable() : answer), unreachable);
  if (!response.ok && response.status !== 412) {
    throw await ServerConnection.ResponseError.create(response);
  }
  const file = (await response.json().catch(unreachable)) as Contents.IModel;
  if (!response.ok) {
    throw new NewerFile(file);
  }
  return file;
}
