/** Says that a kernel or another process was killed because the job ran out of memory. */

import { Notice } from './notifications';
import { StatusStream } from './statusstream';

/** Notifies of each kill after the page has loaded. The panel shows the latest, however old. */
export function notifyOfMemoryKills(stream: StatusStream, show: () => void): void {
  const notice = new Notice('error');
  let known: number | null | undefined;
  stream.changed.connect(() => {
    if (!stream.status) {
      return;
    }
    const kill = stream.status.out_of_memory;
    if (kill && known !== undefined && kill.at !== known) {
      notice.hide(); // each kill is news, though its words are the same
      // JupyterLab cuts a long notification short, so it has only the first sentence.
      notice.show(kill.message.replace(/(out of memory[^.]*\.).*/, '$1'), [
        { label: 'Details', callback: show }
      ]);
    }
    known = kill?.at ?? null;
  });
}
