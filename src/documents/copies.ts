/** Keeps this tab's edits in the browser, and finds those that other tabs have left there. */

import { Signal } from '@lumino/signaling';

import { isNotebook, sameTyped } from './content';
import { OpenDocument } from './document';
import { ICopy, Store } from './store';

const CHANNEL = 'gpunb-unsaved-edits';

/** Whose files this server has, and where. */
export interface IPlace {
  account: string;
  root: string;
  session: string;
}

/**
 * This tab's copies of its unsaved edits, and the copies that other tabs have abandoned.
 *
 * A tab holds a lock in its copy's name for as long as it may still save those edits itself. The
 * browser releases it when the tab is closed, reloaded or crashes, and the copy is then abandoned.
 */
export class KeptCopies {
  readonly changed = new Signal<this, void>(this);
  /** The copies at this site that no tab is going to save, newest first. */
  abandoned: ICopy[] = [];

  private readonly store = new Store();
  private readonly channel = new BroadcastChannel(CHANNEL);
  /** By id, the copy of each of this tab's open documents, and whether the store has taken it. */
  private readonly own = new Map<string, { copy: ICopy; stored: Promise<boolean>; ok?: boolean }>();
  private readonly unlockers = new Map<string, () => void>();
  private readonly awaited = new Set<string>();
  private maySave = true;
  private refreshes = 0;

  constructor(private readonly place: IPlace) {
    this.channel.onmessage = event => this.awaited.has(event.data as string) || void this.refresh();
    void this.refresh();
  }

  fileOf(document: OpenDocument): string {
    return `${this.rootPrefix}${document.context.localPath}`;
  }

  /** The path that this server knows a copy's file by. Null if it is outside the root. */
  pathOf({ file }: ICopy): string | null {
    return file.startsWith(this.rootPrefix) ? file.slice(this.rootPrefix.length) : null;
  }

  /** Whether the store has the document's edits. Undefined if it has none, or is still writing. */
  has(document: OpenDocument): boolean | undefined {
    return this.own.get(document.id)?.ok;
  }

  /** Makes the store follow the document. Returns false if it cannot. */
  async update(document: OpenDocument): Promise<boolean> {
    const file = this.fileOf(document);
    const { id, typed, onDisk: base } = document;
    this.dropIfOnDisk(document);
    if (!document.edited) {
      await this.forget(document);
      return true;
    }
    const last = this.own.get(id);
    const same = last?.copy.typed === typed && last.copy.base === base && last.copy.file === file;
    if (same && last.ok !== false) {
      return last.stored;
    }
    const { model } = document.context;
    const metadata = !model.isDisposed && isNotebook(model) ? model.metadata : {};
    const { account, session } = this.place;
    const copy = { id, account, file, session, at: Date.now(), typed, base, metadata };
    this.lock(id);
    const entry = { copy, stored: this.write(this.store.put(copy), id), ok: last?.ok };
    this.own.set(id, entry);
    entry.ok = await entry.stored;
    if (entry.ok !== last?.ok) {
      this.changed.emit();
    }
    return entry.ok;
  }

  /** Removes the abandoned copies whose text this document's file has held since they were made. */
  dropIfOnDisk(document: OpenDocument): void {
    this.abandoned
      .filter(({ file, at }) => file === this.fileOf(document) && at <= document.onDiskAt)
      .filter(({ typed }) => sameTyped(typed, document.onDisk))
      .forEach(copy => void this.discard(copy));
  }

  /** Removes an open document's copy: its edits are saved, or the user has thrown them away. */
  async forget({ id }: OpenDocument): Promise<void> {
    if (this.own.delete(id)) {
      await this.write(this.store.removeOwn(id), id);
      if (!this.own.has(id)) {
        this.unlock(id);
      }
    }
  }

  /** Leaves a closed document's copy to be offered. */
  async leave({ id }: OpenDocument): Promise<void> {
    await this.own.get(id)?.stored;
    this.own.delete(id);
    this.unlock(id);
    await this.refresh();
  }

  /** Once this tab's job has ended, other tabs offer its edits. */
  setMaySave(maySave: boolean): void {
    this.maySave = maySave;
    for (const id of this.own.keys()) {
      if (maySave) {
        this.lock(id);
      } else {
        this.unlock(id);
      }
    }
  }

  async discard(copy: ICopy): Promise<void> {
    this.abandoned = this.abandoned.filter(other => other.id !== copy.id);
    this.changed.emit();
    if (await this.write(this.store.remove(copy), copy.id)) {
      await this.refresh();
    }
  }

  private get rootPrefix(): string {
    return this.place.root.replace(/\/?$/, '/');
  }

  private write(writing: Promise<void>, id: string): Promise<boolean> {
    return writing.then(
      () => {
        this.channel.postMessage(id);
        return true;
      },
      error => {
        console.warn('The browser did not store unsaved edits.', error);
        return false;
      }
    );
  }

  private lock(id: string): void {
    if (this.maySave && !this.unlockers.has(id)) {
      const held = new Promise<void>(resolve => this.unlockers.set(id, resolve));
      locks()
        ?.request(id, () => held)
        .catch(console.warn);
    }
  }

  private unlock(id: string): void {
    this.unlockers.get(id)?.();
    this.unlockers.delete(id);
  }

  private async refresh(): Promise<void> {
    const number = ++this.refreshes;
    const stored = [...this.own.values()].filter(entry => entry.ok);
    const all = await this.store.all().catch(() => []);
    const { held = [] } = (await locks()?.query().catch(console.warn)) ?? {};
    if (number !== this.refreshes) {
      return;
    }
    for (const entry of stored) {
      entry.ok = all.some(copy => copy.id === entry.copy.id); // another tab may have discarded it
    }
    const others = all.filter(
      copy => copy.account === this.place.account && !this.own.has(copy.id)
    );
    // A tab of an earlier session may still be waiting for a server that will never return.
    const inUse = others.filter(
      ({ id, session }) =>
        session === this.place.session &&
        held.some(lock => lock.name === id && lock.mode === 'exclusive')
    );
    inUse.forEach(({ id }) => this.refreshWhenAbandoned(id));
    this.abandoned = others.filter(copy => !inUse.includes(copy)).sort((a, b) => b.at - a.at);
    this.changed.emit();
  }

  private refreshWhenAbandoned(id: string): void {
    if (!this.awaited.has(id)) {
      this.awaited.add(id);
      void locks()?.request(id, { mode: 'shared' }, () => {
        this.awaited.delete(id);
        void this.refresh();
      });
    }
  }
}

/** The browser's locks. Plain HTTP to another machine has none, so all copies seem abandoned. */
function locks(): LockManager | undefined {
  return navigator.locks;
}
