/** The command behind the cross of a process of the user's own that holds GPU memory. */

import { Notification, showErrorMessage } from '@jupyterlab/apputils';
import { ServerConnection } from '@jupyterlab/services';

import { post, throwIfFailed } from './api';
import { confirm } from './dialogs';
import { processLabel } from './format';
import { dismissNotification } from './notifications';
import { IProcess } from './status';

const NOT_ENDED = 'The process has not ended';

/** Asks the user, and then the process. If it stays, asks the user whether to kill it. */
export async function endProcess(server: ServerConnection.ISettings, process: IProcess) {
  const name = processLabel(process);
  const ending = `This frees the GPU memory of ${name}. What it has not saved is lost.`;
  const killing = `${name} was asked to end, and had not a few seconds later. It may be saving.`;
  try {
    if (!(await confirm('End the process?', ending, 'End Process'))) {
      return;
    }
    if (
      (await ends(server, process, false)) ||
      !(await confirm(NOT_ENDED, killing, 'Kill', 'Leave It'))
    ) {
      return;
    }
    if (!(await ends(server, process, true))) {
      const stuck = 'It may be stuck in the driver or on a disk. If this lasts, tell the site.';
      await showErrorMessage(NOT_ENDED, `${name} was killed, and is still there. ${stuck}`);
    }
  } catch (error) {
    await showErrorMessage('The process was not ended', (error as Error).message);
  }
}

/** Has the server signal the process, and returns whether it then ended within a few seconds. */
async function ends(
  server: ServerConnection.ISettings,
  { pid, command }: IProcess,
  force: boolean
): Promise<boolean> {
  const progress = Notification.emit(`Ending process ${pid}…`, 'in-progress', { autoClose: false });
  try {
    const response = await post(server, 'end-process', { body: { pid, command, force } });
    if (response.status === 404) {
      throw new Error(`This job's gpunb is too old for that. In a terminal, run: kill ${pid}`);
    }
    await throwIfFailed(response);
    return ((await response.json()) as { ended: boolean }).ended;
  } finally {
    dismissNotification(progress);
  }
}
