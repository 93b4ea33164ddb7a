/** Works out what a notebook's file is known to hold. */

import type { NotebookPanel } from '@jupyterlab/notebook';

/**
 * Calls `noteContents` when a save begins, and the function that it returns once that save is on
 * disk. What the notebook gains meanwhile is not in the file, however late the save lands.
 *
 * Of saves that overlap only the first counts, as JupyterLab does not say which one has ended.
 */
export function followSaves(
  context: NotebookPanel['context'],
  noteContents: () => () => unknown
): void {
  let onSaved: (() => unknown) | null = null;
  context.saveState.connect((_, state) => {
    if (state === 'started') {
      onSaved ??= noteContents();
      return;
    }
    if (state === 'completed') {
      onSaved?.();
    }
    onSaved = null;
  });
}
