/**
 * Finds a notebook's code cells by the runs that they belong to, and reads and sets their prompts.
 */

import type { CodeCell } from '@jupyterlab/cells';
import type { INotebookTracker, NotebookPanel } from '@jupyterlab/notebook';
import type { Kernel } from '@jupyterlab/services';

import { hasEnded, INotebookIdentity, IRun } from './record';
import { runIdOf } from './replay';

/** Cells have had lasting ids since nbformat 4.5. */
const FIRST_MINOR_WITH_IDS = 5;

/** One notebook's code cells, in each of its views (a notebook can be open in several). */
export class NotebookCells {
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

  /** Its connection to its kernel, unless that has been closed for good. */
  get kernel(): Kernel.IKernelConnection | null {
    const kernel = this.context.sessionContext.session?.kernel;
    return kernel && !kernel.isDisposed ? kernel : null;
  }

  get identity(): INotebookIdentity {
    const cells = this.all.map(({ model }) => [model.id, model.sharedModel.getSource()] as const);
    return { path: this.context.localPath, cells: Object.fromEntries(cells) };
  }

  /** The ids of the runs that the cells are attached to. */
  get runIds(): string[] {
    return this.all.flatMap(cell => runIdOf(cell.outputArea) ?? []);
  }

  /** Whether real-time collaboration is on. Each of the writers would then add the same output. */
  get isCollaborative(): boolean {
    return !!this.context.model.collaborative;
  }

  /** The cell that is attached to a run, and so shows its output. */
  findAttached(runId: string): CodeCell | undefined {
    return this.all.find(cell => runIdOf(cell.outputArea) === runId);
  }

  findById(id: string | null): CodeCell | undefined {
    return this.all.find(cell => cell.model.id === id);
  }

  /** Whether the file has been written since the run ended, and so may hold newer output. */
  isFileNewerThan(run: IRun): boolean {
    const written = Date.parse(this.context.contentsModel?.last_modified ?? '');
    return hasEnded(run) && written * 1000 > run.changed;
  }

  /** The cell that a run came from, edited or not. */
  findOrigin(run: IRun): CodeCell | undefined {
    const byId = this.findById(run.cell);
    if (byId || this.context.model.nbformatMinor >= FIRST_MINOR_WITH_IDS) {
      return byId;
    }
    // An older notebook's cells get new ids each time that it is opened, so match by code.
    const withSameCode = this.views
      .slice(0, 1)
      .flatMap(codeCells)
      .filter(cell => hasSameCode(cell, run));
    return withSameCode.length === 1 ? withSameCode[0] : undefined;
  }
}

/** Whether a cell still holds the code that the run executed. */
export function hasSameCode(cell: CodeCell, run: IRun): boolean {
  return !cell.isDisposed && cell.model.sharedModel.getSource() === run.code;
}

/** Whether the user has run a cell since that run of it, as far as this page knows. */
export function wasRunAgain(cell: CodeCell, run: IRun): boolean {
  return run.isLatest === false || (runIdOf(cell.outputArea) ?? run.id) !== run.id;
}

/** Whether a cell is queued or running, as far as this page knows. */
export function isBusy(cell: CodeCell): boolean {
  return cell.model.executionState === 'running' || !!cell.promptNode?.textContent?.includes('*');
}

/** Sets a cell's prompt to `[*]` while it runs, and otherwise to its execution count. */
export function setPrompt(cell: CodeCell, state: 'running' | 'idle', count: number | null): void {
  cell.model.executionCount = count;
  if (typeof cell.model.executionState === 'string') {
    cell.model.executionState = state;
  } else {
    cell.setPrompt(state === 'running' ? '*' : `${count ?? ''}`); // before JupyterLab 4.3
  }
}

function codeCells(view: NotebookPanel): CodeCell[] {
  return view.content.widgets.filter((cell): cell is CodeCell => cell.model.type === 'code');
}
