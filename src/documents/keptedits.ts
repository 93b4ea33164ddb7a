/** The edits that a closed tab or an ended job left in this browser, and what to do with them. */

import { showErrorMessage } from '@jupyterlab/apputils';
import { PathExt } from '@jupyterlab/coreutils';
import { IDocumentManager } from '@jupyterlab/docmanager';

import { confirm } from '../dialogs';
import { formatDate } from '../format';
import { asFile, sameTyped } from './content';
import { KeptCopies } from './copies';
import { OpenDocument } from './document';
import { download } from './download';
import { putBack } from './restore';
import { ICopy } from './store';

export class KeptEdits {
  /** The file's path under this server's root, or null if it lies outside. */
  readonly path: string | null;

  /** `document` is that file, if it is open in this tab. */
  constructor(
    readonly copy: ICopy,
    readonly document: OpenDocument | undefined,
    private readonly copies: KeptCopies,
    private readonly manager: IDocumentManager
  ) {
    this.path = copies.pathOf(copy);
  }

  /** What to call it, so that it differs from a file of the same name in another folder. */
  get label(): string {
    return this.path ?? this.name;
  }

  private get name(): string {
    return PathExt.basename(this.copy.file);
  }

  /** The day and time of the last edit. */
  get when(): string {
    return formatDate(this.copy.at);
  }

  /** Whether the open document is still what the edits were made to, so that they replace nothing. */
  get canRestore(): boolean {
    return !!this.document && sameTyped(this.document.typed, this.copy.base);
  }

  /** Puts the edits into the open document. The copy stays until they are safe somewhere else. */
  async restore(): Promise<void> {
    const { document, copy, copies } = this;
    document?.readTyped();
    if (document && this.canRestore) {
      putBack(copy.typed, document.context.model);
      document.readTyped();
      if (await copies.update(document)) {
        await copies.discard(copy);
      }
    }
  }

  open(): void {
    if (this.path !== null) {
      this.manager.openOrReveal(this.path);
    }
  }

  /** Writes the edits to a new file beside the old one, and opens that. */
  async saveAsNewFile(): Promise<void> {
    const { contents } = this.manager.services;
    const folder = PathExt.dirname(this.path ?? '');
    const extension = PathExt.extname(this.name);
    const stem = PathExt.join(folder, `${PathExt.basename(this.name, extension)}-recovered`);
    try {
      // Jupyter finds a free name for a new file, and refuses to rename one over another.
      let { path } = await contents.newUntitled({ path: folder, type: 'file', ext: extension });
      await contents.save(path, { type: 'file', format: 'text', content: this.text });
      const taken = ((await contents.get(folder)).content as { path: string }[]).map(f => f.path);
      const names = [...taken, ''].map((_, n) => `${stem}${n ? `-${n + 1}` : ''}${extension}`);
      ({ path } = await contents.rename(path, names.find(name => !taken.includes(name)) ?? path));
      await this.copies.discard(this.copy);
      this.manager.openOrReveal(path);
    } catch (error) {
      await showErrorMessage('The edits were not saved', (error as Error).message);
    }
  }

  download(): void {
    download(this.name, this.text);
  }

  async discard(): Promise<void> {
    const body = `The edits to ${this.label} that this browser has kept will be lost.`;
    if (await confirm('Discard these edits?', body, 'Discard')) {
      await this.copies.discard(this.copy);
    }
  }

  private get text(): string {
    return asFile(this.copy.typed, this.copy.metadata);
  }
}
