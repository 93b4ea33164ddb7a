/** Says that a kernel or another process was killed because the job ran out of memory. */

import { Notification } from '@jupyterlab/apputils';

import { dismissNotification } from './notifications';
import { StatusStream } from './statusstream';

/** Notifies of each kill after the page has loaded. The panel shows the latest, however old. */
export function notifyOfMemoryKills(stream: StatusStream, show: () => void): void {
  let known: number | null | undefined;
  let notificationId = '';
  stream.changed.connect(() => {
    if (!stream.status) {
      return;
    }
    const kill = stream.status.out_of_memory;
    if (kill && known !== undefined && kill.at !== known) {
      dismissNotification(notificationId);
      // JupyterLab cuts a long notification short, so it has only the first sentence.
      notificationId = Notification.error(kill.message.replace(/(out of memory[^.]*\.).*/, '$1'), {
        autoClose: false,
        actions: [{ label: 'Details', callback: show }]
      });
    }
    known = kill?.at ?? null;
  });
}
