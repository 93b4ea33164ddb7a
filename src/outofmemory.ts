/** Says that a kernel or another process was killed because the job ran out of memory. */

import { StickyNotification } from './notifications';
import { StatusStream } from './statusstream';

/** Notifies of each kill after the page has loaded. The panel shows the latest, however old. */
export function notifyOfMemoryKills(stream: StatusStream, showSidebar: () => void): void {
  const notification = new StickyNotification('error');
  let known: number | null | undefined;
  stream.changed.connect(() => {
    if (!stream.status) {
      return;
    }
    const kill = stream.status.out_of_memory;
    if (kill && known !== undefined && kill.at !== known) {
      notification.hide(); // each kill is news, though its words are the same
      // JupyterLab cuts a long notification short, so it has only the first sentence.
      notification.show(kill.message.replace(/(out of memory[^.]*\.).*/, '$1'), [
        { label: 'Details', callback: showSidebar }
      ]);
    }
    known = kill?.at ?? null;
  });
}
