/** The rules for where a run's missed output goes: into its cell, into the sidebar, or nowhere. */

import { hasEnded, IRun, Timestamp } from './record';

/** What is known of a run's cell and of its notebook. */
export interface ICellFacts {
  hasSameCode: boolean;
  /** Whether the user has since started another run in it, which is still going. */
  hasNewerRun: boolean;
  /** The size of its output as JSON. A function, because it is slow and seldom needed. */
  outputSize(): number;
  isCollaborative: boolean;
  /** Whether the notebook's file was written after the run had ended. */
  isFileNewer: boolean;
  /** Whether the cell holds only the start of this output, as after a save that landed late. */
  holdsItsStart(): boolean;
}

/** What this page knows of a run that none of its cells is attached to. */
export interface IPageFacts {
  /** Up to when this page has shown the run. Null if it has not, or has saved it since. */
  seenHereUpTo: Timestamp | null;
  isListed: boolean;
  isCollaborative: boolean;
  /** Whether its cell is still there, and may pass `mayReplaceOutput` once that is fetched. */
  mayReplaceOutput: boolean;
}

/** Whether a run's recorded output may replace what its cell holds, without asking the user. */
export function mayReplaceOutput(run: IRun, cell: ICellFacts): boolean {
  const holdsMoreThanRecord = run.isCut && cell.outputSize() > run.size;
  const isInUse = cell.isCollaborative || cell.hasNewerRun;
  const mayReplace = cell.hasSameCode && !isInUse && !holdsMoreThanRecord;
  return mayReplace && (!cell.isFileNewer || cell.holdsItsStart());
}

/**
 * Chooses what to do with a run that no cell is attached to, as after a reload: attach its cell to
 * it, list it in the sidebar, or leave it alone.
 */
export function chooseAction(run: IRun, page: IPageFacts): 'attach' | 'list' | 'ignore' {
  const isSeen = Math.max(run.seen, page.seenHereUpTo ?? 0) >= run.changed;
  const wasInThisNotebook = page.seenHereUpTo !== null || run.saved >= run.changed;
  if ((isSeen && hasEnded(run) && wasInThisNotebook) || page.isListed) {
    return 'ignore';
  }
  if (run.isLatest && page.mayReplaceOutput) {
    return 'attach';
  }
  // In a collaborative notebook, the page that started an unfinished run may still be writing it.
  return !isSeen && (hasEnded(run) || !page.isCollaborative) ? 'list' : 'ignore';
}

/**
 * Whether to list an unsaved run from an earlier session. One that no page showed is always listed.
 * One that a page showed is worth listing only while its cell still has the same code.
 */
export function shouldListEarlierRun(run: IRun, cellHasSameCode: boolean): boolean {
  return run.seen < run.changed || cellHasSameCode;
}
