/** The Release GPUs command, which ends the job. */

import { Notification, showErrorMessage } from '@jupyterlab/apputils';
import { signalToPromise } from '@jupyterlab/coreutils';
import { ServerConnection } from '@jupyterlab/services';
import * as React from 'react';

import { post, throwIfFailed } from './api';
import { confirm } from './dialogs';
import { Documents } from './documents';
import { StatusStream } from './statusstream';
import { now } from './time';

const ENDING_SECONDS = 5;

/** Asks the user, has every tab save, and ends the job. If a save fails, it asks again. */
export async function release(stream: StatusStream, documents: Documents): Promise<void> {
  const body =
    'This saves your open documents and ends the job, with any that is queued to follow it. ' +
    'Every kernel and terminal stops, and what they hold in memory is lost.';
  if (!(await confirm('Release the GPUs?', body, 'Release'))) {
    return;
  }
  const progress = Notification.emit('Saving and releasing…', 'in-progress', { autoClose: false });
  try {
    // The server asks every other tab to save. Ours goes first, in case its stream is down.
    const own = await documents.saveAll();
    const failures = own.length
      ? await withOtherTabs(own, stream.server)
      : await requestRelease(stream.server, '');
    if (failures.length) {
      const list = saveFailureList(failures);
      if (!(await confirm('The job is still running', list, 'Release Without Saving'))) {
        return;
      }
      await requestRelease(stream.server, '?unsaved=discard');
    }
    stream.closeAfterRelease();
  } catch (error) {
    if (serverStoppedAnswering(error) && (await endsSoon(stream))) {
      return; // only the answer was lost
    }
    void (serverStoppedAnswering(error)
      ? showErrorMessage('Jupyter stopped answering', 'The job may have ended. Check the queue.')
      : showErrorMessage('The GPUs were not released', (error as Error).message));
  } finally {
    Notification.dismiss(progress);
  }
}

/** Adds the failed saves of every other tab to this one's, without ending the job. */
async function withOtherTabs(own: string[], server: ServerConnection.ISettings): Promise<string[]> {
  const response = await post(server, 'save');
  await throwIfFailed(response);
  const { failures } = (await response.json()) as { failures: string[] };
  return [...own.filter(ours => !failures.some(listed => listed.startsWith(ours))), ...failures];
}

/** Asks the server to end the job. Returns the failed saves that stopped it, or none if it ends. */
async function requestRelease(
  server: ServerConnection.ISettings,
  query: string
): Promise<string[]> {
  const response = await post(server, 'release', { query });
  if (response.status === 409) {
    return ((await response.json()) as { failures: string[] }).failures;
  }
  await throwIfFailed(response);
  return [];
}

/** Whether the page learns within a few seconds that the job has ended. */
async function endsSoon(stream: StatusStream): Promise<boolean> {
  const deadline = now() + ENDING_SECONDS;
  while (stream.state !== 'ended' && now() < deadline) {
    await signalToPromise(stream.changed);
  }
  return stream.state === 'ended';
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
      <p>
        Not everything could be saved, in this tab or another. Save or download it there, then
        release again.
      </p>
      <ul>
        {failures.map(failure => (
          <li key={failure}>{failure}</li>
        ))}
      </ul>
    </div>
  );
}
