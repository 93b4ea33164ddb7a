/** Knows whether each open document is safe, and makes it so. docs/output.md describes how. */

import { JupyterFrontEnd } from '@jupyterlab/application';
import { PageConfig } from '@jupyterlab/coreutils';
import { IDocumentManager, SaveHandler } from '@jupyterlab/docmanager';
import { Signal } from '@lumino/signaling';

import { StreamState } from '../session/facts';
import { StatusStream } from '../statusstream';
import { KeptCopies } from './copies';
import { ISaveOptions, OpenDocument } from './document';
import { Unreachable } from './files';
import { KeptEdits } from './keptedits';
import { DocumentNotifications, IAtRisk } from './notifications';
import { followOpening, IOpened } from './opening';
import { Schedule } from './schedule';
import { saveForUser } from './usersave';

/** Less than the server waits for a page's answer. */
const SAVE_ALL_SECONDS = 25;

const OUTAGES: Partial<Record<StreamState, string>> = {
  offline: 'the server cannot be reached',
  waiting: 'the next job has not started',
  ended: 'the job has ended'
};

export class Documents {
  /** Emitted when `unsaved`, or anything else that the panel shows of documents, changes. */
  readonly changed = new Signal<this, void>(this);

  private readonly stream: StatusStream;
  private readonly open = new Map<OpenDocument, Schedule>();
  /** Null outside any job, where nothing is going to end. */
  private readonly copies: KeptCopies | null;
  private readonly notifications: DocumentNotifications;
  /** Outside a session, JupyterLab goes on doing the user's saves and the autosaves. */
  private readonly inSession: boolean;
  private state: StreamState = 'connecting';

  constructor(
    app: JupyterFrontEnd,
    private readonly manager: IDocumentManager,
    page: { stream: StatusStream; showSidebar: () => void }
  ) {
    const [account, root, session] = ['gpunbAccount', 'gpunbRoot', 'gpunbSession'].map(name =>
      PageConfig.getOption(name)
    );
    this.stream = page.stream;
    this.inSession = !!session;
    this.copies = account ? new KeptCopies({ account, root, session }) : null;
    this.notifications = new DocumentNotifications(page.showSidebar);
    if (this.inSession) {
      // Its saves raise dialogs in an outage, and after one that hung it waits ten times as long.
      SaveHandler.prototype.start = () => undefined;
    }
    followOpening(app, manager, opened => this.add(opened));
    this.copies?.changed.connect(() => this.onCopiesChanged());
    this.stream.changed.connect(() => this.followStream());
    for (const leaving of ['beforeunload', 'pagehide', 'visibilitychange']) {
      window.addEventListener(leaving, () => this.all.forEach(each => each.readTyped()), true);
    }
  }

  /** The paths of the open documents that have changes which are not on disk. */
  get unsaved(): string[] {
    return this.all.filter(each => each.unsaved).map(each => each.context.path);
  }

  /** Those of them whose save has failed, or that cannot be saved now. */
  get atRisk(): IAtRisk[] {
    const outage = OUTAGES[this.stream.state];
    return this.all.flatMap(document => {
      const { unsaved, edited, failure, saveOwed } = document;
      const refusal = failure instanceof Unreachable ? undefined : failure?.message;
      const reason = refusal ?? outage ?? (failure ? 'the last save got no answer' : undefined);
      if (!unsaved || reason === undefined) {
        return [];
      }
      const kept = edited ? this.copies?.has(document) : undefined;
      const urgent = refusal !== undefined || saveOwed || kept === false;
      return [{ document, reason: reason.replace(/\.$/, ''), kept, urgent }];
    });
  }

  /** The edits that closed tabs and ended jobs have left in this browser, at this site. */
  get keptEdits(): KeptEdits[] {
    const { copies } = this;
    return (
      copies?.abandoned.map(copy => {
        // A notebook can be open as text too.
        const document = this.all.find(
          each =>
            copies.fileOf(each) === copy.file &&
            Array.isArray(each.typed) === Array.isArray(copy.typed)
        );
        return new KeptEdits(copy, document, copies, this.manager);
      }) ?? []
    );
  }

  get canReachFiles(): boolean {
    return this.stream.state === 'live';
  }

  /** Saves every open document that has changed. Returns "path: reason" for each that failed. */
  async saveAll(): Promise<string[]> {
    const tooLong = new Promise<never>((_, reject) =>
      window.setTimeout(() => reject(new Error('saving did not finish')), SAVE_ALL_SECONDS * 1000)
    );
    tooLong.catch(() => undefined);
    const outcomes = this.all.map(async document => {
      document.readTyped();
      if (!document.unsaved) {
        return [];
      }
      document.saveOwed = true;
      try {
        await Promise.race([this.save(document, { automatic: true }), tooLong]);
        return [];
      } catch (error) {
        return [`${document.context.path}: ${(error as Error).message}`];
      }
    });
    return (await Promise.all(outcomes)).flat();
  }

  private get all(): OpenDocument[] {
    return [...this.open.keys()];
  }

  private add(opened: IOpened): void {
    const { context, isAsLoaded } = opened;
    const { contents } = this.manager.services;
    const document = new OpenDocument(context, contents, this.stream.server, isAsLoaded);
    this.open.set(document, new Schedule(document, this.inSession ? this.manager : null));
    if (this.inSession && document.isPlainFile) {
      context.save = () =>
        saveForUser(document, over => this.save(document, { automatic: false, over }));
    }
    document.changed.connect(() => {
      this.onDocumentChanged(document);
      // Not from inside the save that may have emitted this.
      window.setTimeout(() => this.saveWhatIsDue());
    });
    context.disposed.connect(() => {
      this.open.delete(document);
      void (opened.closing ? this.copies?.forget(document) : this.copies?.leave(document));
      this.announce();
    });
    this.onDocumentChanged(document);
  }

  private async save(document: OpenDocument, options: ISaveOptions): Promise<void> {
    // Outside a session the server may well take a save while only the stream is down.
    const outage = this.inSession && OUTAGES[this.stream.state];
    if (outage) {
      const error = new Unreachable(outage);
      document.fail(error);
      throw error;
    }
    try {
      await document.save(options);
    } finally {
      this.open.get(document)?.noteSave();
    }
  }

  private onDocumentChanged(document: OpenDocument): void {
    if (this.open.has(document)) {
      if (document.isOnServersDisk) {
        void this.copies?.update(document);
      }
      this.announce();
    }
  }

  private onCopiesChanged(): void {
    this.all.forEach(document => this.copies?.dropIfOnDisk(document));
    this.announce();
  }

  private followStream(): void {
    const { state } = this.stream;
    if (state !== this.state) {
      const isReturn = this.state in OUTAGES;
      this.state = state;
      for (const [document, schedule] of this.open) {
        if (state in OUTAGES) {
          document.abandonSave();
        } else if (isReturn) {
          schedule.noteReturn();
        }
      }
      this.copies?.setMaySave(state !== 'ended');
      this.announce();
    }
    this.saveWhatIsDue();
  }

  private saveWhatIsDue(): void {
    for (const [document, schedule] of this.open) {
      if (this.stream.state === 'live' && schedule.isDue(this.stream.timeLeft)) {
        // The document holds the reason, and a notification gives it.
        this.save(document, { automatic: true }).catch(() => undefined);
      }
    }
  }

  private announce(): void {
    this.notifications.update(this.atRisk, this.keptEdits);
    this.changed.emit();
  }
}
