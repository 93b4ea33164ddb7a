/** The browser's own store (IndexedDB) of edits that are not on disk. All tabs share it. */

import { PartialJSONObject } from '@lumino/coreutils';

import { Typed } from './content';

const DATABASE = 'gpunb';
const COPIES = 'unsaved-edits';

/** One tab's edits to one file. */
export interface ICopy {
  id: string;
  /** The user and the cluster. One address can serve several in turn. */
  account: string;
  /** The file's absolute path, since another session may have another root. */
  file: string;
  session: string;
  /** In milliseconds since 1970. */
  at: number;
  typed: Typed;
  /** What the file held before the edits. */
  base: Typed | null;
  /** A notebook's metadata. */
  metadata: PartialJSONObject;
}

/** Each method rejects if the browser refuses the store, or if it is full. */
export class Store {
  private database: IDBDatabase | null = null;

  async all(): Promise<ICopy[]> {
    return (await this.transact('readonly', copies => copies.getAll())).result as ICopy[];
  }

  async put(copy: ICopy): Promise<void> {
    await this.transact('readwrite', copies => {
      copies.put(copy);
      copies.transaction.commit(); // at once, since the tab may be closing
    });
  }

  async removeOwn(id: string): Promise<void> {
    await this.transact('readwrite', copies => {
      copies.delete(id);
      copies.transaction.commit();
    });
  }

  /** Removes another tab's copy, unless that tab has written it again since. */
  async remove({ id, at }: ICopy): Promise<void> {
    await this.transact('readwrite', copies => {
      const stored = copies.get(id);
      stored.onsuccess = () => (stored.result as ICopy | undefined)?.at === at && copies.delete(id);
    });
  }

  private async transact<T>(
    mode: IDBTransactionMode,
    work: (copies: IDBObjectStore) => T
  ): Promise<T> {
    const transaction = (this.database ?? (await this.open())).transaction(COPIES, mode);
    const result = work(transaction.objectStore(COPIES));
    await new Promise((resolve, reject) => {
      transaction.oncomplete = resolve;
      transaction.onabort = () => reject(transaction.error ?? new Error('aborted'));
    });
    return result;
  }

  private open(): Promise<IDBDatabase> {
    return new Promise((resolve, reject) => {
      const opening = indexedDB.open(DATABASE, 1);
      opening.onupgradeneeded = () => opening.result.createObjectStore(COPIES, { keyPath: 'id' });
      opening.onerror = () => reject(opening.error ?? new Error('refused'));
      opening.onsuccess = () => {
        const database = (this.database = opening.result);
        // As when the user clears the site's data. The next write opens it again.
        database.onclose = database.onversionchange = () => {
          database.close();
          this.database = null;
        };
        resolve(database);
      };
    });
  }
}
