/** Where the server extension's routes are, under Jupyter's base URL, and how to post to one. */

import { URLExt } from '@jupyterlab/coreutils';
import { ServerConnection } from '@jupyterlab/services';

export const API_PATH = 'jupyterlab-gpu/v1';

export function post(
  server: ServerConnection.ISettings,
  route: string,
  { query = '', body }: { query?: string; body?: object } = {}
): Promise<Response> {
  const url = URLExt.join(server.baseUrl, API_PATH, route) + query;
  return ServerConnection.makeRequest(url, { method: 'POST', body: JSON.stringify(body) }, server);
}
