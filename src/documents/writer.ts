/** Writes one document's versions to its file, and never over a version that someone else wrote. */

import { UUID } from '@lumino/coreutils';
import { Contents } from '@jupyterlab/services';

import { sameContent } from './content';
import { FileContent, IRequestOptions, NewerFile, readFile, Version, writeFile } from './files';

export class Writer {
  private readonly id = UUID.uuid4();
  private saves = 0;
  /** What the file may hold by this tab's doing: the last known, and each save with no answer. */
  private ours: unknown[] = [];
  /** The last version found to be someone else's, so that it is downloaded only once. */
  private foreign = '';

  /** Notes what the file holds, as it has just been read or written. */
  fileHolds(content: unknown): void {
    this.ours = [content];
    this.foreign = '';
  }

  /** Throws NewerFile unless the file is at `version`, or holds nothing that would be lost. */
  async write(
    file: FileContent,
    version: Version,
    options: IRequestOptions
  ): Promise<Contents.IModel> {
    try {
      return await this.send(file, version, options);
    } catch (error) {
      if (!(error instanceof NewerFile) || identify(error.version) === this.foreign) {
        throw error;
      }
      // A save may have landed though its answer was lost, or only the file's time has changed.
      const onDisk = await readFile(file, options);
      if (![file.content, ...this.ours].some(content => sameContent(content, onDisk.content))) {
        this.foreign = identify(onDisk);
        throw new NewerFile(onDisk);
      }
      return this.send(file, onDisk, options);
    }
  }

  private async send(
    file: FileContent,
    version: Version,
    options: IRequestOptions
  ): Promise<Contents.IModel> {
    options.signal?.throwIfAborted();
    const known = this.ours;
    const isNew = !known.includes(file.content);
    if (isNew) {
      known.push(file.content);
    }
    try {
      return await writeFile(file, { writer: this.id, number: ++this.saves, version }, options);
    } catch (error) {
      // The server has said that it wrote nothing.
      if (isNew && (error instanceof NewerFile || 'response' in (error as Error))) {
        known.splice(known.indexOf(file.content), 1);
      }
      throw error;
    }
  }
}

function identify(version: Version): string {
  return version.hash ?? version.last_modified;
}
