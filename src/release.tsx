/** The Release GPUs command, which ends the job. */

import { Notification, showErrorMessage } from '@jupyterlab/apputils';
import { URLExt } from '@jupyterlab/coreutils';
import { ServerConnection } from '@jupyterlab/services';
import * as React from 'react';

import { API_PATH } from './api';
import { confirm } from './dialogs';
import { Documents } from './documents';
import { StatusStream } from './statusstream';

/** Asks the user, has every tab save, and ends the job. If a save fails, it asks again. */
export async function release(stream: StatusStream, documents: Documents): Promise<void> {
  const body =
    'This saves your open documents and ends the job. Every kernel and terminal stops, ' +
    'and what they hold in memory is lost.';
  if (!(await confirm('Release the GPUs?', body, 'Release'))) {
    return;
  }
  const progress = Notification.emit('Saving and releasing…', 'in-progress', { autoClose: false });
  try {
    // The server asks every other tab to save. Ours goes first, in case its stream is down.
    let failures = await documents.saveAll();
    failures = failures.length ? failures : await requestRelease(stream.server, '');
    if (failures.length) {
      if (
        !(await confirm(
          'The job is still running',
          saveFailureList(failures),
          'Release Without Saving'
        ))
      ) {
        return;
      }
      await requestRelease(stream.server, '?unsaved=discard');
    }
    stream.closeAfterRelease();
  } catch (error) {
    void (serverStoppedAnswering(error)
      ? showErrorMessage(
          'Jupyter stopped answering',
          'The job has probably ended. Check the queue.'
        )
      : showErrorMessage('The GPUs were not released', (error as Error).message));
  } finally {
    Notification.dismiss(progress);
  }
}

/** Asks the server to end the job. Returns the failed saves that stopped it, or none if it ends. */
async function requestRelease(
  server: ServerConnection.ISettings,
  query: string
): Promise<string[]> {
  const url = URLExt.join(server.baseUrl, API_PATH, 'release') + query;
  const response = await ServerConnection.makeRequest(url, { method: 'POST' }, server);
  if (response.status === 409) {
    return ((await response.json()) as { failures: string[] }).failures;
  }
  if (!response.ok) {
    throw await ServerConnection.ResponseError.create(response);
  }
  return [];
}

/**
 * Whether a request failed because the server has gone. A scheduler can kill it before it has
 * answered, and a hub's proxy then answers for it with a status above 501.
 */
function serverStoppedAnswering(error: unknown): boolean {
  const { NetworkError, ResponseError } = ServerConnection;
  return error instanceof ResponseError
    ? error.response.status > 501
    : error instanceof NetworkError;
}

function saveFailureList(failures: string[]): React.ReactElement {
  return (
    <div>
      <p>Not everything could be saved. Save it yourself, or download it, then release again.</p>
      <ul>
        {failures.map(failure => (
          <li key={failure}>{failure}</li>
        ))}
      </ul>
    </div>
  );
}
