import { Notification } from '@jupyterlab/apputils';

import { Feed, now } from './feed';
import { hour } from './format';
import { dismiss } from './reminders';

const SIGNS_OF_A_USER = ['keydown', 'pointerdown', 'wheel'];
const LONGEST_REPORT_SECONDS = 15;

/** Tells the server that the user is there, and warns before an idle session is released. */
export class IdleWatch {
  private notice = '';
  private reportedAt = 0;

  constructor(
    private readonly feed: Feed,
    private readonly save: () => Promise<string[]>
  ) {
    for (const sign of SIGNS_OF_A_USER) {
      window.addEventListener(sign, event => this.noticeUser(event), {
        capture: true,
        passive: true
      });
    }
    feed.changed.connect(() => this.check());
  }

  private noticeUser(event: Event): void {
    const timeout = this.feed.status?.job?.idle_timeout;
    // The notice would vanish from under a finger that is on its way down to Keep.
    const onNotice = event.target instanceof Element && event.target.closest('.Toastify');
    if (timeout && !onNotice) {
      if (now() - this.reportedAt > Math.min(timeout / 10, LONGEST_REPORT_SECONDS)) {
        this.keep();
      }
    }
  }

  private keep(): void {
    this.reportedAt = now();
    this.feed.reportActivity();
  }

  private check(): void {
    const left = this.feed.status?.job?.idle_left ?? null;
    if (left === null) {
      dismiss(this.notice);
      this.notice = '';
    } else if (!this.notice && this.feed.link === 'live') {
      this.notice = Notification.warning(
        `This session is idle, and its GPUs will be released at ${hour(left)}.`,
        { autoClose: false, actions: [{ label: 'Keep', callback: () => this.keep() }] }
      );
      void this.save();
    }
  }
}
