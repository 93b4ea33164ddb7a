/**
 * Tells the server which runs this page has shown and saved, so that no other page replays them.
 */

import { RecordClient, Timestamp } from './record';

const REPORT_DELAY_MS = 500;

/**
 * Sends one notebook's `seen` and `saved` times to the record. Runs that are listed in the sidebar
 * are left out, because their output is not in the notebook.
 */
export class SeenReporter {
  /** Runs that this page has shown, until the server knows that they are saved. */
  private readonly unsaved = new Set<string>();
  private readonly unreported = new Set<string>();
  private timer = 0;

  constructor(
    private readonly record: RecordClient,
    private readonly page: {
      /** Up to when the page has shown all of the kernel's output. */
      shownUpTo(): Timestamp;
      /** The runs that its cells are attached to now. */
      attachedRunIds(): string[];
      isListed(id: string): boolean;
    }
  ) {}

  /** Whether this page has shown a run since the notebook was last saved. */
  hasSeen(id: string): boolean {
    return this.unsaved.has(id);
  }

  /** Notes that this page has shown a run. The server is told shortly, of several runs at once. */
  noteSeen(id: string): void {
    this.unsaved.add(id);
    this.unreported.add(id);
    this.timer ||= window.setTimeout(() => void this.report(), REPORT_DELAY_MS);
  }

  /** Notes what a save that begins now holds. Returns a function that reports that as saved. */
  noteContents(): () => Promise<void> {
    const ids = this.withoutListed([...this.unsaved, ...this.page.attachedRunIds()]);
    const at = this.page.shownUpTo();
    return async () => {
      if (ids.length && (await this.record.markSeen(ids, at, true))) {
        ids.forEach(id => this.unsaved.delete(id));
      }
    };
  }

  /** Reports the newly seen runs now. If that fails, they go with the next report. */
  async report(): Promise<void> {
    const ids = this.withoutListed([...this.unreported]);
    this.timer = 0;
    this.unreported.clear();
    if (ids.length && !(await this.record.markSeen(ids, this.page.shownUpTo(), false))) {
      ids.forEach(id => this.unreported.add(id));
    }
  }

  private withoutListed(ids: string[]): string[] {
    return [...new Set(ids)].filter(id => !this.page.isListed(id));
  }
}
