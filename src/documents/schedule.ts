/** Decides when a document is saved with nobody asking. */

import { IDocumentManager } from '@jupyterlab/docmanager';

import { now } from '../time';
import { OpenDocument } from './document';
import { Unreachable } from './files';

const LAST_SECONDS = 60;
/** In the last minute: for edits, and for output alone, of which there may be a great deal. */
const EDIT_SECONDS = 0.5;
const OUTPUT_SECONDS = 10;
const RETRY_SECONDS = 3;
const DEFAULT_AUTOSAVE_SECONDS = 120;

export class Schedule {
  /** When the last save ended, so that a slow one is followed by a whole pause. */
  private savedAt = 0;
  private autosaveFrom = now();

  /** `autosave` has JupyterLab's settings, where autosaving is ours to do. */
  constructor(
    private readonly document: OpenDocument,
    private readonly autosave: Pick<IDocumentManager, 'autosave' | 'autosaveInterval'> | null
  ) {}

  noteSave(): void {
    this.savedAt = this.autosaveFrom = now();
  }

  /** Makes up at once for the saves that an outage prevented. */
  noteReturn(): void {
    this.savedAt = this.autosaveFrom = 0;
  }

  /** Whether to save now. It is asked each second while the server answers. */
  isDue(timeLeft: number | null): boolean {
    const { isSaving, unsaved, edited, failure, saveOwed, context } = this.document;
    if (isSaving) {
      return false;
    }
    const autosaveIsDue = this.autosaveIsDue();
    if (!unsaved || context.model.collaborative) {
      return false;
    }
    const pause = now() - this.savedAt;
    if (timeLeft !== null && timeLeft <= LAST_SECONDS) {
      const seconds = failure ? RETRY_SECONDS : edited ? EDIT_SECONDS : OUTPUT_SECONDS;
      return autosaveIsDue || pause >= seconds;
    }
    const owed = saveOwed || failure instanceof Unreachable;
    return autosaveIsDue || (owed && pause >= RETRY_SECONDS);
  }

  /** True once in each interval, as JupyterLab's own timer is. */
  private autosaveIsDue(): boolean {
    const interval = this.autosave?.autosaveInterval || DEFAULT_AUTOSAVE_SECONDS;
    if (now() - this.autosaveFrom < interval) {
      return false;
    }
    this.autosaveFrom = now();
    return !!this.autosave?.autosave && !!this.document.context.contentsModel?.writable;
  }
}
