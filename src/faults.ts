/** Says that a GPU or its driver has failed, to a user who does not have the panel open. */

import { Widget } from '@lumino/widgets';

import { StickyNotification } from './notifications';
import { StatusStream } from './statusstream';
import { now } from './time';
import { GpuTrouble } from './trouble';

/** Notifies once of each trouble that the panel has not shown, until the GPUs recover. */
export function notifyOfGpuFaults(
  stream: StatusStream,
  panel: Widget,
  showSidebar: () => void
): void {
  const notification = new StickyNotification('error');
  let trouble = new GpuTrouble();
  let told: string | null = null;
  stream.moved.connect(() => (trouble = new GpuTrouble()));
  stream.changed.connect(() => {
    if (stream.status && stream.state === 'live') {
      trouble.update(stream.status, now());
    }
    const message = stream.facts.ending ? null : trouble.message;
    if (message !== told || panel.isVisible) {
      notification.hide();
    }
    if (message && message !== told && !panel.isVisible) {
      notification.show(message, [{ label: 'Details', callback: showSidebar }]);
    }
    told = message;
  });
}
