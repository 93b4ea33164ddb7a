/** The Renew command, which has the client queue the session's next job, and its Cancel. */

import { Dialog, Notification, showDialog, showErrorMessage } from '@jupyterlab/apputils';
import * as React from 'react';

import { showCommand } from '../dialogs';
import { StickyNotification } from '../notifications';
import { StatusStream } from '../statusstream';
import { RenewalRequest } from './clientlink';
import { hasNextJob, presentClient } from './facts';
import { commandFor } from './notice';

const AUTO_CLOSE_MS = 5000;
const NOW = 'Now';

/** Whether a next job could be queued, by the client or else by the user's own command. */
export function mayRenew({ facts, state, status }: StatusStream): boolean {
  const client = presentClient(facts);
  if (!facts.inSession || state === 'waiting' || (state !== 'ended' && hasNextJob(client))) {
    return false;
  }
  return facts.client?.may_renew ?? !!status?.job?.id;
}

/** Asks when the next job should start, and queues it. With no client, it gives the command. */
export async function renew(stream: StatusStream): Promise<void> {
  if (stream.state === 'ended' || !presentClient(stream.facts)) {
    return showRenewCommand(stream);
  }
  const { button } = await showDialog({
    title: 'Renew the session?',
    body: (
      <div className="jp-gpu-DialogText">
        <p>
          This queues another job with the same request. This tab carries on in it, with the
          variables that can be saved. Terminals and their programs end with this job.
        </p>
        <p>
          <b>After This Job</b> starts it once this one has ended. A running cell is interrupted
          shortly before the time limit.
        </p>
        <p>
          <b>{NOW}</b> queues it at once, and moves when it has started and no cell is running.
        </p>
      </div>
    ),
    buttons: [
      Dialog.cancelButton(),
      Dialog.createButton({ label: NOW, accept: true }),
      Dialog.okButton({ label: 'After This Job' })
    ]
  });
  if (button.accept) {
    await (presentClient(stream.facts)
      ? ask(stream, { type: 'renew', now: button.label === NOW })
      : showRenewCommand(stream));
  }
}

export function cancelNextJob(stream: StatusStream): Promise<void> {
  return ask(stream, { type: 'cancel' });
}

/** Says so when the next job fails, since the panel that shows it may be closed. */
export function notifyOfFailedRenewals(stream: StatusStream, showSidebar: () => void): void {
  const notification = new StickyNotification('error');
  stream.changed.connect(() => {
    if (stream.facts.client?.next?.state !== 'failed' || stream.facts.ending) {
      notification.hide();
    } else if (stream.state === 'live') {
      notification.show('The next job did not take over. This one goes on.', [
        { label: 'Show', callback: showSidebar }
      ]);
    }
  });
}

async function ask(stream: StatusStream, request: RenewalRequest): Promise<void> {
  const [doing, done, failed] = {
    renew: ['Queuing the next job…', 'The next job is queued.', 'The session was not renewed'],
    cancel: ['Cancelling…', 'The next job was cancelled.', 'The next job was not cancelled']
  }[request.type];
  const progress = Notification.emit(doing, 'in-progress', { autoClose: false });
  const error = await stream.client.ask(request);
  Notification.dismiss(progress);
  if (error) {
    await showErrorMessage(failed, error);
  } else {
    Notification.success(done, { autoClose: AUTO_CLOSE_MS });
  }
}

function showRenewCommand({ facts, status }: StatusStream): Promise<void> {
  return showCommand(
    'Renew the session',
    'No gpunb on this computer can submit the next job for this tab. In a terminal, run:',
    commandFor('renew', facts, status?.job ?? null)
  );
}
