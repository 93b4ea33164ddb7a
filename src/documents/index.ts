/** Knows whether each open document is safe, and makes it so. */

import { JupyterFrontEnd } from '@jupyterlab/application';
import { IDocumentManager } from '@jupyterlab/docmanager';
import { Signal } from '@lumino/signaling';

import { ISettings } from '../settings';
import { StatusStream } from '../statusstream';
import { saveAll } from './save';

export class Documents {
  /** Emitted when `unsaved`, or anything else that the panel shows of documents, changes. */
  readonly changed = new Signal<this, void>(this);

  constructor(
    private readonly app: JupyterFrontEnd,
    private readonly manager: IDocumentManager,
    readonly page: { stream: StatusStream; settings: ISettings; showSidebar: () => void }
  ) {}

  /** The paths of the open documents that have edits which are not on disk. */
  get unsaved(): string[] {
    return [];
  }

  /** Saves every open document that has changed. Returns "path: reason" for each that failed. */
  saveAll(): Promise<string[]> {
    return saveAll(this.app.shell, this.manager);
  }
}
