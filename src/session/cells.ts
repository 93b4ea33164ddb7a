/** Keeps cells from being run while there is no job to run them. */

import { Notification } from '@jupyterlab/apputils';
import { CodeCell } from '@jupyterlab/cells';

import { dismissNotification } from '../notifications';
import { StatusStream } from '../statusstream';

const AUTO_CLOSE_MS = 5000;

/**
 * Refuses to run a cell between jobs or after the last, since JupyterLab would clear its output and
 * wait for ever. A cell waits for `kernelsStarting`, if that gives a promise.
 */
export function guardCells(
  stream: StatusStream,
  kernelsStarting: () => Promise<unknown> | null
): void {
  const execute = CodeCell.execute;
  let notificationId = '';
  const refuse = () => {
    const why = stream.state === 'ended' ? 'the job has ended' : 'the next job has not started yet';
    dismissNotification(notificationId);
    notificationId = Notification.warning(`The cell was not run: ${why}.`, {
      autoClose: AUTO_CLOSE_MS
    });
    // By this first word JupyterLab knows to stop quietly.
    return Promise.reject(new Error(`Canceled: ${why}`));
  };
  const executeIfPossible: typeof execute = (cell, context, ...rest) => {
    const hasNoJob = stream.state === 'waiting' || stream.state === 'ended';
    return hasNoJob || context.session?.kernel?.isDisposed
      ? refuse()
      : execute(cell, context, ...rest);
  };
  CodeCell.execute = (...args) =>
    kernelsStarting()?.then(() => executeIfPossible(...args)) ?? executeIfPossible(...args);
}
