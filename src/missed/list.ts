/** The data behind the panel's "Missed output" section. */

import { Signal } from '@lumino/signaling';

import { NotebookCells } from './cells';
import { IRun } from './record';

/** A run in the list, and the notebook that it belongs to. */
export interface IListedRun {
  run: IRun;
  cells: NotebookCells;
  /** What its cell held once the user had put it there. It stays listed until that is saved. */
  placed?: string;
}

/** The runs whose missed output could not go straight into a cell, and waits for the user. */
export class MissedList {
  readonly changed = new Signal<this, void>(this);
  private readonly byRunId = new Map<string, IListedRun>();

  /** Oldest first. */
  get all(): IListedRun[] {
    return [...this.byRunId.values()].sort((a, b) => a.run.sent - b.run.sent);
  }

  /** Those that the user has yet to deal with. */
  get waiting(): IListedRun[] {
    return this.all.filter(listed => listed.placed === undefined);
  }

  has(id: string): boolean {
    return this.byRunId.has(id);
  }

  add(listed: IListedRun): void {
    if (!listed.cells.context.isDisposed) {
      this.byRunId.set(listed.run.id, { ...this.byRunId.get(listed.run.id), ...listed });
      this.changed.emit();
    }
  }

  removeWhere(matches: (listed: IListedRun) => boolean): void {
    this.byRunId.forEach((listed, id) => matches(listed) && this.byRunId.delete(id));
    this.changed.emit();
  }
}
