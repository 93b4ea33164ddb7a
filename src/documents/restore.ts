/** Puts kept edits back into an open document. */

import type { DocumentRegistry } from '@jupyterlab/docregistry';
import type { INotebookModel } from '@jupyterlab/notebook';

import { isNotebook, Typed, TypedCell } from './content';

type SharedNotebook = INotebookModel['sharedModel'];
type SharedCell = SharedNotebook['cells'][number];

export function putBack(typed: Typed, model: DocumentRegistry.IModel): void {
  if (typeof typed === 'string') {
    model.fromString(typed);
  } else if (isNotebook(model)) {
    putCellsBack(typed, model.sharedModel);
  }
  model.dirty = true;
}

/** Changes the cells in place, so that they keep their outputs, and one that runs goes on. */
function putCellsBack(wanted: TypedCell[], notebook: SharedNotebook): void {
  const ids = matchCells(wanted, notebook.cells);
  const unwanted = notebook.cells.map(cell => cell.id).filter(id => !ids.includes(id));
  const placeOf = (id: string) => notebook.cells.findIndex(cell => cell.id === id);
  // These go first, because a cell that has to be moved is made anew.
  unwanted.forEach(id => notebook.deleteCell(placeOf(id)));
  wanted.forEach((cell, place) => {
    const id = ids[place];
    if (id === undefined) {
      notebook.insertCell(place, cell);
      return;
    }
    if (placeOf(id) !== place) {
      notebook.moveCell(placeOf(id), place);
    }
    rewrite(notebook.getCell(place), cell);
  });
}

/** For each wanted cell, the id of the notebook's cell that it is: by id, or else by its text. */
function matchCells(wanted: TypedCell[], cells: SharedCell[]): (string | undefined)[] {
  const free = new Set(cells);
  const take = (cell: TypedCell, isIt: (other: SharedCell) => boolean) => {
    const found = [...free].find(other => other.cell_type === cell.cell_type && isIt(other));
    return found && free.delete(found) ? found.id : undefined;
  };
  return wanted
    .map(cell => take(cell, other => other.id === cell.id))
    .map((id, place) => id ?? take(wanted[place], other => other.source === wanted[place].source));
}

function rewrite(cell: SharedCell, { source, metadata, attachments }: TypedCell): void {
  if (cell.getSource() !== source) {
    cell.setSource(source);
  }
  if (metadata.tags) {
    cell.setMetadata('tags', metadata.tags);
  } else {
    cell.deleteMetadata('tags');
  }
  if ('setAttachments' in cell) {
    cell.setAttachments(attachments as Parameters<typeof cell.setAttachments>[0]);
  }
}
