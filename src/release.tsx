import { Dialog, Notification, showDialog, showErrorMessage } from '@jupyterlab/apputils';
import { URLExt } from '@jupyterlab/coreutils';
import { ServerConnection } from '@jupyterlab/services';
import * as React from 'react';

import { Feed, ROUTES } from './feed';

/** Confirms, saves, and ends the job. */
export async function release(feed: Feed, save: () => Promise<string[]>): Promise<void> {
  const body =
    'This saves your open documents and ends the job. Every kernel and terminal stops, ' +
    'and what they hold in memory is lost.';
  if (!(await confirm('Release the GPUs?', body, 'Release'))) {
    return;
  }
  const progress = Notification.emit('Saving and releasing…', 'in-progress', { autoClose: false });
  try {
    // The server asks every other tab to save. Ours goes first, in case its stream is down.
    let failures = await save();
    failures = failures.length ? failures : await askServer(feed.server, '');
    if (failures.length) {
      if (
        !(await confirm('The job is still running', unsaved(failures), 'Release Without Saving'))
      ) {
        return;
      }
      await askServer(feed.server, '?unsaved=discard');
    }
    feed.released();
  } catch (error) {
    void (wentSilent(error)
      ? showErrorMessage(
          'Jupyter stopped answering',
          'The job has probably ended. Check the queue.'
        )
      : showErrorMessage('The GPUs were not released', (error as Error).message));
  } finally {
    Notification.dismiss(progress);
  }
}

/** Cancel is the default, so a stray Enter loses nothing. */
export async function confirm(
  title: string,
  body: string | React.ReactElement,
  label: string
): Promise<boolean> {
  const buttons = [Dialog.cancelButton(), Dialog.warnButton({ label })];
  return (await showDialog({ title, body, buttons, defaultButton: 0 })).button.accept;
}

/** Returns why documents were not saved, which is nothing if the job is ending. */
async function askServer(server: ServerConnection.ISettings, query: string): Promise<string[]> {
  const url = URLExt.join(server.baseUrl, ROUTES, 'release') + query;
  const response = await ServerConnection.makeRequest(url, { method: 'POST' }, server);
  if (response.status === 409) {
    return ((await response.json()) as { failures: string[] }).failures;
  }
  if (!response.ok) {
    throw await ServerConnection.ResponseError.create(response);
  }
  return [];
}

/** A scheduler can kill the server before it has answered. A hub's proxy then answers for it. */
function wentSilent(error: unknown): boolean {
  const { NetworkError, ResponseError } = ServerConnection;
  return error instanceof ResponseError
    ? error.response.status > 501
    : error instanceof NetworkError;
}

function unsaved(failures: string[]): React.ReactElement {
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
