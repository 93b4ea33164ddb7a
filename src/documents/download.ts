/** Hands a document to the browser as a download, with no help from the server. */

import { PathExt } from '@jupyterlab/coreutils';
import type { DocumentRegistry } from '@jupyterlab/docregistry';

import { isNotebook } from './content';

const KEEP_URL_MS = 60_000;

export function download(name: string, text: string): void {
  const link = document.createElement('a');
  link.href = URL.createObjectURL(new Blob([text], { type: 'application/octet-stream' }));
  link.download = name;
  link.click();
  window.setTimeout(() => URL.revokeObjectURL(link.href), KEEP_URL_MS);
}

/** The document as it is in this tab, with its outputs. */
export function downloadOpen({ model, path }: DocumentRegistry.Context): void {
  const text = isNotebook(model) ? JSON.stringify(model.toJSON(), null, 1) : model.toString();
  download(PathExt.basename(path), text);
}
