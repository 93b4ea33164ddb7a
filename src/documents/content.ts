/** What a document holds, and the part of that which its user has typed. */

import type { DocumentRegistry } from '@jupyterlab/docregistry';
import type { INotebookModel } from '@jupyterlab/notebook';
import { JSONExt, PartialJSONObject, PartialJSONValue } from '@lumino/coreutils';

/** A cell as its user wrote it, in nbformat's terms. */
export type TypedCell = {
  id: string;
  cell_type: string;
  source: string;
  metadata: { tags?: string[] };
  attachments?: PartialJSONObject;
};

/**
 * A text file's text, or a notebook's cells with no outputs. So it is small, however large the
 * notebook, and it stands still while a cell prints.
 */
export type Typed = string | TypedCell[];

type Notebook = { metadata: PartialJSONObject; cells: PartialJSONObject[] };

export function isNotebook(model: DocumentRegistry.IModel): model is INotebookModel {
  return 'cells' in model && 'nbformat' in model;
}

export function typedIn(model: DocumentRegistry.IModel): Typed {
  if (!isNotebook(model)) {
    return model.toString();
  }
  return model.sharedModel.cells.map(cell => {
    const tags = cell.getMetadata('tags') as string[] | undefined;
    const attachments = 'getAttachments' in cell ? cell.getAttachments() : undefined;
    return {
      id: cell.id,
      cell_type: cell.cell_type,
      source: cell.getSource(),
      metadata: tags?.length ? { tags } : {},
      ...(attachments && Object.keys(attachments).length ? { attachments } : {})
    };
  });
}

/** Cells' ids do not count: a notebook in an older format gets new ones each time it is opened. */
export function sameTyped(a: Typed | null, b: Typed | null): boolean {
  if (!Array.isArray(a) || !Array.isArray(b)) {
    return a === b;
  }
  const withoutIds = (cells: TypedCell[]) => cells.map(cell => ({ ...cell, id: '' }));
  return JSONExt.deepEqual(withoutIds(a), withoutIds(b));
}

/** The text of a file that holds `typed`. A notebook needs its `metadata` too. */
export function asFile(typed: Typed, metadata: PartialJSONObject): string {
  if (!Array.isArray(typed)) {
    return typed;
  }
  const cells = typed.map(cell =>
    cell.cell_type === 'code' ? { ...cell, execution_count: null, outputs: [] } : cell
  );
  return JSON.stringify({ cells, metadata, nbformat: 4, nbformat_minor: 5 }, null, 1);
}

/**
 * Whether two versions of a file hold the same, outputs included. It passes over what Jupyter
 * changes in a notebook by merely opening or saving it.
 */
export function sameContent(a: unknown, b: unknown): boolean {
  const isObject = (content: unknown) => typeof content === 'object' && content !== null;
  return isObject(a) && isObject(b)
    ? JSONExt.deepEqual(essentials(a as Notebook), essentials(b as Notebook))
    : a === b;
}

function essentials(notebook: Notebook): PartialJSONValue {
  if (!Array.isArray(notebook.cells)) {
    return notebook;
  }
  return joinLines({
    kernel: (notebook.metadata.kernelspec as { name?: string } | undefined)?.name ?? '',
    metadata: without(notebook.metadata, 'kernelspec', 'language_info', 'orig_nbformat'),
    cells: notebook.cells.map(cell => ({
      ...without(cell, 'id'),
      metadata: without(cell.metadata as PartialJSONObject, 'trusted'),
      attachments: cell.attachments ?? {}
    }))
  });
}

function without(object: PartialJSONObject, ...keys: string[]): PartialJSONObject {
  return Object.fromEntries(Object.entries(object).filter(([key]) => !keys.includes(key)));
}

/** nbformat lets any text be one string or a list of lines. */
function joinLines(value: PartialJSONValue): PartialJSONValue {
  if (JSONExt.isPrimitive(value)) {
    return value;
  }
  if (JSONExt.isArray(value)) {
    return value.every(item => typeof item === 'string') ? value.join('') : value.map(joinLines);
  }
  return Object.fromEntries(
    Object.entries(value).flatMap(([key, item]) =>
      item === undefined ? [] : [[key, joinLines(item)]]
    )
  );
}
