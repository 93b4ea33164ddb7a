import type { CodeCell } from '@jupyterlab/cells';
import type { INotebookTracker, NotebookPanel } from '@jupyterlab/notebook';

import { runOf } from './playback';
import { hasEnded, IRun } from './record';

const FIRST_MINOR_WITH_IDS = 5;

/** One notebook's code cells, in each of its views. */
export class Cells {
  constructor(
    readonly context: NotebookPanel['context'],
    private readonly tracker: INotebookTracker
  ) {}

  get views(): NotebookPanel[] {
    return this.tracker.filter(view => view.context === this.context && !view.isDisposed);
  }

  get all(): CodeCell[] {
    return this.views.flatMap(codeCells);
  }

  /** The ids of the runs that they show. */
  get runs(): string[] {
    return this.all.flatMap(cell => runOf(cell.outputArea) ?? []);
  }

  /** A shared notebook has other writers, each of which would add the same output. */
  get isShared(): boolean {
    return !!this.context.model.collaborative;
  }

  showing(run: string): CodeCell | undefined {
    return this.all.find(cell => runOf(cell.outputArea) === run);
  }

  withId(id: string | null): CodeCell | undefined {
    return this.all.find(cell => cell.model.id === id);
  }

  /** Whether the file has been written since the run ended, and so may hold newer output. */
  isNewerThan(run: IRun): boolean {
    const written = Date.parse(this.context.contentsModel?.last_modified ?? '');
    return hasEnded(run) && written * 1000 > run.changed;
  }

  /** The cell that a run came from, edited or not. */
  of(run: IRun): CodeCell | undefined {
    const named = this.withId(run.cell);
    if (named || this.context.model.nbformatMinor >= FIRST_MINOR_WITH_IDS) {
      return named;
    }
    // An older notebook's cells get new ids each time that it is opened.
    const alike = this.views
      .slice(0, 1)
      .flatMap(codeCells)
      .filter(cell => isUnchanged(cell, run));
    return alike.length === 1 ? alike[0] : undefined;
  }
}

export function isUnchanged(cell: CodeCell, run: IRun): boolean {
  return !cell.isDisposed && cell.model.sharedModel.getSource() === run.code;
}

function codeCells(view: NotebookPanel): CodeCell[] {
  return view.content.widgets.filter((cell): cell is CodeCell => cell.model.type === 'code');
}
