/** One open document: whether its file has everything in it, and the saves that make it so. */

import type { DocumentRegistry } from '@jupyterlab/docregistry';
import { Contents, ServerConnection } from '@jupyterlab/services';
import { UUID } from '@lumino/coreutils';
import { Signal } from '@lumino/signaling';

import { sleep } from '../time';
import { sameTyped, Typed, typedIn } from './content';
import { FileContent, Unreachable, Version } from './files';
import { Writer } from './writer';

/** How soon a change is read. A cell that prints changes a notebook many times a second. */
const READ_DELAY_MS = 150;
/** How long a save waits for the one before it, which may have hung. */
const QUEUE_MS = 1500;
/** Enough for a large notebook on a slow link. An outage ends a save much sooner. */
const LONGEST_SAVE_MS = 10 * 60 * 1000;

/** The two private methods of JupyterLab's context that a save needs, there since 4.0. */
interface IContextInternals {
  _createSaveOptions(): FileContent;
  _updateContentsModel(file: Contents.IModel): void;
}

export interface ISaveOptions {
  automatic: boolean;
  /** A newer version of the file that the user has agreed to overwrite. */
  over?: Version;
}

export class OpenDocument {
  readonly id = UUID.uuid4();
  /** Emitted when `typed`, `onDisk`, `unsaved`, `failure` or the path changes. */
  readonly changed = new Signal<this, void>(this);
  /** What has been typed, as of the last `readTyped`. */
  typed: Typed;
  /** That part of the file, when this tab last read or wrote it. Null if it is not known. */
  onDisk: Typed | null = null;
  onDiskAt = 0;
  /** Why the last save failed, until the document is saved or reloaded. */
  failure: Error | null = null;
  /** Whether a save was asked for that has yet to reach the server. */
  saveOwed = false;

  private readonly writer = new Writer();
  private readonly saveAsJupyterLab: () => Promise<void>;
  private saving: { done: Promise<unknown>; stop: AbortController } | null = null;
  private changes = 0;
  private loads = 0;
  private readTimer = 0;

  /** `isAsLoaded` says that nothing has changed the document since it was read from its file. */
  constructor(
    readonly context: DocumentRegistry.Context,
    private readonly contents: Contents.IManager,
    private readonly server: ServerConnection.ISettings,
    isAsLoaded: boolean
  ) {
    this.saveAsJupyterLab = context.save.bind(context);
    this.typed = typedIn(context.model);
    if (isAsLoaded) {
      this.onLoaded();
    }
    this.followContext();
  }

  /** Whether the user has typed something that is not in the file. */
  get edited(): boolean {
    return !sameTyped(this.typed, this.onDisk);
  }

  /** Whether anything is not in the file, be it only a cell's output. */
  get unsaved(): boolean {
    return this.context.model.dirty || this.edited;
  }

  get isSaving(): boolean {
    return this.saving !== null;
  }

  /** False for a shared document, or one on another extension's drive. JupyterLab saves those. */
  get isPlainFile(): boolean {
    const { model, path } = this.context;
    const known = '_createSaveOptions' in this.context && '_updateContentsModel' in this.context;
    return known && !model.collaborative && !this.contents.driveName(path);
  }

  get isOnServersDisk(): boolean {
    return this.context.model.collaborative || !this.contents.driveName(this.context.path);
  }

  /** Brings `typed` up to date now. */
  readTyped(): void {
    window.clearTimeout(this.readTimer);
    this.readTimer = 0;
    const typed = this.context.isDisposed ? this.typed : typedIn(this.context.model);
    if (!sameTyped(typed, this.typed)) {
      this.typed = typed;
      this.changed.emit();
    }
  }

  /** Saves with no question to the user. It throws, and sets `failure`, if that cannot be done. */
  async save(options: ISaveOptions): Promise<void> {
    while (this.saving) {
      const { done, stop } = this.saving;
      const timer = window.setTimeout(() => stop.abort('overtaken'), QUEUE_MS);
      await done;
      window.clearTimeout(timer);
    }
    const stop = new AbortController();
    const saving = this.saveUntil(stop.signal, options);
    const limit = window.setTimeout(() => stop.abort(), LONGEST_SAVE_MS);
    const done = saving
      .catch(() => undefined)
      .then(() => {
        window.clearTimeout(limit);
        this.saving = null;
      });
    this.saving = { done, stop };
    await done;
    // The save that overtook this one holds all that it held, and answers for both.
    return stop.signal.reason === 'overtaken' ? this.outcomeOfNextSave() : saving;
  }

  /** Gives up the save that is under way, because its connection is gone. */
  abandonSave(): void {
    this.saving?.stop.abort();
  }

  private async outcomeOfNextSave(): Promise<void> {
    do {
      await (this.saving?.done ?? sleep(0));
    } while (this.saving);
    if (this.failure) {
      throw this.failure;
    }
  }

  private async saveUntil(signal: AbortSignal, options: ISaveOptions): Promise<void> {
    try {
      await (this.isPlainFile
        ? this.write(signal, options)
        : unlessAborted(this.saveThroughJupyterLab(), signal));
    } catch (error) {
      if (signal.reason !== 'overtaken') {
        this.fail(error as Error);
      }
      throw error;
    }
  }

  /** Notes that a save failed, or could not begin. */
  fail(error: Error): void {
    this.readTyped();
    this.failure = this.unsaved ? error : null;
    this.saveOwed &&= this.failure instanceof Unreachable;
    this.changed.emit();
  }

  private async write(signal: AbortSignal, { automatic, over }: ISaveOptions): Promise<void> {
    const { context } = this;
    const version = context.contentsModel;
    if (context.isDisposed || !version?.writable) {
      throw new Error(context.isDisposed ? 'it has been closed' : 'the file is read-only');
    }
    const saveState = context.saveState as Signal<unknown, DocumentRegistry.SaveState>;
    saveState.emit('started');
    const file = this.internals._createSaveOptions();
    this.readTyped();
    const { typed, changes, loads } = this;
    const request = { server: this.server, path: context.path, automatic, signal };
    let saved: Contents.IModel;
    try {
      saved = await unlessAborted(this.writer.write(file, over ?? version, request), signal);
    } catch (error) {
      saveState.emit('failed');
      throw error;
    }
    // After a reload or a rename meanwhile, the document is not what was written.
    if (context.isDisposed || loads !== this.loads || request.path !== context.path) {
      saveState.emit('failed');
      return;
    }
    this.internals._updateContentsModel(saved);
    this.writer.fileHolds(file.content);
    this.onSaved(typed);
    context.model.dirty = changes !== this.changes;
    saveState.emit('completed');
    const fileChanged = this.contents.fileChanged as Signal<unknown, Contents.IChangedArgs>;
    fileChanged.emit({ type: 'save', oldValue: null, newValue: saved });
  }

  /** JupyterLab's own save, with its dialogs. */
  private async saveThroughJupyterLab(): Promise<void> {
    this.readTyped();
    const { typed, loads } = this;
    await this.saveAsJupyterLab();
    // Its dialog about a newer file can reload the document instead.
    if (loads === this.loads && !this.context.isDisposed) {
      if (this.isPlainFile) {
        this.writer.fileHolds(undefined);
      }
      this.onSaved(typed);
    }
  }

  private get internals(): IContextInternals {
    return this.context as unknown as IContextInternals;
  }

  private onLoaded(): void {
    this.loads += 1;
    if (this.isPlainFile) {
      this.writer.fileHolds(this.internals._createSaveOptions().content);
    }
    this.onSaved(typedIn(this.context.model));
  }

  private onSaved(typed: Typed): void {
    this.typed = typedIn(this.context.model);
    this.onDisk = typed;
    this.onDiskAt = Date.now();
    this.failure = null;
    this.saveOwed = false;
    this.changed.emit();
  }

  private followContext(): void {
    const { context } = this;
    const revert = context.revert.bind(context);
    context.revert = () => revert().then(() => void (context.isDisposed || this.onLoaded()));
    context.save = () => this.saveThroughJupyterLab();
    context.pathChanged.connect(() => this.changed.emit());
    context.model.contentChanged.connect(() => {
      this.changes += 1;
      this.readTimer ||= window.setTimeout(() => this.readTyped(), READ_DELAY_MS);
    });
    context.model.stateChanged.connect((model, { name }) => {
      // The server saves a shared document by itself, and this is how it says so.
      if (name === 'dirty' && model.collaborative && !model.dirty) {
        this.onSaved(typedIn(model));
      } else if (name === 'dirty') {
        this.changed.emit();
      }
    });
  }
}

/** A request that is held back during an outage does not notice its own signal. */
function unlessAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    signal.addEventListener('abort', () => reject(new Unreachable()));
    work.then(resolve, reject);
  });
}
