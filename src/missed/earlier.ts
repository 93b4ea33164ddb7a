/** Lists a notebook's missed output from jobs that have ended. It never goes into a cell unasked. */

import { hasSameCode, NotebookCells } from './cells';
import { compareOutput, heldOutput } from './compare';
import { shouldListEarlierRun } from './decisions';
import { MissedList } from './list';
import { IRun, MIN_TIMESTAMP, RecordClient } from './record';

/** `isShownHere` picks out the runs that this page followed itself, before the session moved. */
export async function listEarlierRuns(
  cells: NotebookCells,
  record: RecordClient,
  list: MissedList,
  isShownHere: (run: IRun) => boolean
): Promise<void> {
  for (const run of await record.earlierRuns(cells.identity)) {
    if (list.has(run.id) || (!isShownHere(run) && (await isMissing(run, cells, record)))) {
      list.add({ run, cells });
    }
  }
}

async function isMissing(run: IRun, cells: NotebookCells, record: RecordClient): Promise<boolean> {
  const cell = cells.findOrigin(run);
  if (!run.hasOutput || !shouldListEarlierRun(run, !!cell && hasSameCode(cell, run))) {
    return false;
  }
  // A job can end between a save and the page's report of it.
  const output =
    cell && heldOutput(cell) && (await record.output(run, MIN_TIMESTAMP).catch(() => null));
  return !output || compareOutput(cell, output) !== 'all';
}
