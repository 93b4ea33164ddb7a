import { Notification } from '@jupyterlab/apputils';

import { Feed } from './feed';
import { hour, minutes } from './format';
import { ISettings } from './settings';

/** The lowest of the user's marks that the time left has passed. */
export function markPassed(timeLeft: number | null, settings: ISettings): number | null {
  const passed = settings.warnAtMinutes.filter(mark => timeLeft !== null && timeLeft <= mark * 60);
  return passed.length ? Math.min(...passed) : null;
}

export function isUnused(feed: Feed, settings: ISettings): boolean {
  const { job, unused_for } = feed.status ?? {};
  return !!job && settings.unusedMinutes > 0 && (unused_for ?? 0) >= settings.unusedMinutes * 60;
}

/** Warns of the time limit and of unused GPUs, once each time. */
export class Reminders {
  private mark: number | null = null;
  private timeNotice = '';
  private unusedNotice = '';

  constructor(
    private readonly feed: Feed,
    private readonly settings: ISettings,
    private readonly actions: { save(): Promise<string[]>; release(): void }
  ) {
    feed.changed.connect(() => {
      if (feed.link === 'live') {
        this.checkTime();
        this.checkUse();
      }
    });
  }

  private checkTime(): void {
    const left = this.feed.timeLeft;
    const mark = markPassed(left, this.settings);
    if (left !== null && mark !== null && mark < (this.mark ?? Infinity)) {
      this.mark = mark;
      void this.warn(left);
    } else if (this.mark !== null && (left ?? Infinity) > this.mark * 60 + 30) {
      this.mark = mark; // the limit was extended
      dismiss(this.timeNotice);
    }
  }

  private async warn(left: number): Promise<void> {
    const end = hour(left);
    const failures = this.settings.saveAtWarnings ? await this.actions.save() : null;
    const saved = failures?.length === 0 ? ' Open documents are saved.' : '';
    dismiss(this.timeNotice);
    this.timeNotice = Notification.warning(`The job ends in ${minutes(left)}, at ${end}.${saved}`, {
      autoClose: false
    });
    for (const failure of failures ?? []) {
      Notification.error(`Not saved: ${failure}`, { autoClose: false });
    }
  }

  private checkUse(): void {
    const unused = isUnused(this.feed, this.settings);
    if (unused && !this.unusedNotice) {
      const since = minutes(this.feed.status?.unused_for ?? 0);
      this.unusedNotice = Notification.info(`Your GPUs have been unused for ${since}.`, {
        autoClose: false,
        actions: [{ label: 'Release GPUs…', callback: () => this.actions.release() }]
      });
    } else if (!unused) {
      dismiss(this.unusedNotice);
      this.unusedNotice = '';
    }
  }
}

/** With no id, JupyterLab would dismiss everyone's notifications. */
export function dismiss(id: string): void {
  if (id) {
    Notification.dismiss(id);
  }
}
