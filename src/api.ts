/** Where the server extension's routes are, under Jupyter's base URL, and how to post to one. */

import { URLExt } from '@jupyterlab/coreutils';
import { ServerConnection } from '@jupyterlab/services';

export const API_PATH = 'jupyterlab-gpu/v1';

export function routeUrl(server: ServerConnection.ISettings, route: string): string {
  return URLExt.join(server.baseUrl, API_PATH, route);
}

export function post(
  server: ServerConnection.ISettings,
  route: string,
  { query = '', body }: { query?: string; body?: object } = {}
): Promise<Response> {
  const request = { method: 'POST', body: JSON.stringify(body) };
  return ServerConnection.makeRequest(routeUrl(server, route) + query, request, server);
}

/** Throws JupyterLab's own error, with the server's message, unless the request succeeded. */
export async function throwIfFailed(response: Response): Promise<void> {
  if (!response.ok) {
    throw await ServerConnection.ResponseError.create(response);
  }
}
