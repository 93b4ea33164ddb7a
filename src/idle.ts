/** The browser's part in a session's idle timeout, which releases GPUs that nobody is using. */

import { Documents } from './documents';
import { formatTimeFromNow } from './format';
import { StickyNotification } from './notifications';
import { StatusStream } from './statusstream';
import { now } from './time';

const INPUT_EVENTS = ['keydown', 'pointerdown', 'wheel'];
const LONGEST_REPORT_INTERVAL_SECONDS = 15;

/** Tells the server that the user is there, and warns before an idle session is released. */
export class IdleWarning {
  private readonly notification = new StickyNotification('warning');
  private reportedAt = 0;

  constructor(
    private readonly stream: StatusStream,
    private readonly documents: Documents
  ) {
    for (const type of INPUT_EVENTS) {
      window.addEventListener(type, event => this.onUserInput(event), {
        capture: true,
        passive: true
      });
    }
    stream.moved.connect(() => this.notification.hide());
    stream.changed.connect(() => this.updateWarning());
  }

  /** Reports activity, but not for every key press. */
  private onUserInput(event: Event): void {
    const timeout = this.stream.status?.job?.idle_timeout;
    // Input on a notification is left out: it would close the warning before a click on Keep lands.
    const onNotification = event.target instanceof Element && event.target.closest('.Toastify');
    if (timeout && !onNotification) {
      if (now() - this.reportedAt > Math.min(timeout / 10, LONGEST_REPORT_INTERVAL_SECONDS)) {
        this.reportActivity();
      }
    }
  }

  private reportActivity(): void {
    this.reportedAt = now();
    this.stream.reportActivity();
  }

  /** Warns and saves once the release is near, and takes the warning away when it no longer is. */
  private updateWarning(): void {
    const { state, status } = this.stream;
    const left = status?.job?.idle_left ?? null;
    // Keep could not reach the server, and the warning returns with it.
    if (left === null || state !== 'live') {
      this.notification.hide();
    } else if (!this.notification.isOn) {
      this.notification.show(
        `This session is idle, and its GPUs will be released at ${formatTimeFromNow(left)}.`,
        [{ label: 'Keep', callback: () => this.reportActivity() }]
      );
      void this.documents.saveAll(); // which tells the user of any failure
    }
  }
}
