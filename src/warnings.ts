/** Notifications that the job is near its time limit (walltime), or that its GPUs are unused. */

import { Documents } from './documents';
import { formatMinutes, formatTime } from './format';
import { StickyNotification } from './notifications';
import { ISettings } from './settings';
import { StatusStream } from './statusstream';
import { now } from './time';

/** How far the job's end must move for its limit to count as changed. */
const MOVED_SECONDS = 30;

/** The lowest of the `warnAtMinutes` thresholds that the time left has reached, or null. */
export function lowestThresholdPassed(timeLeft: number | null, settings: ISettings): number | null {
  const passed = settings.warnAtMinutes.filter(
    minutes => timeLeft !== null && timeLeft <= minutes * 60
  );
  return passed.length ? Math.min(...passed) : null;
}

/** Whether the job's GPUs have been unused for long enough to suggest releasing them. */
export function areGpusUnused(stream: StatusStream, settings: ISettings): boolean {
  const { job, unused_for } = stream.status ?? {};
  return !!job && settings.unusedMinutes > 0 && (unused_for ?? 0) >= settings.unusedMinutes * 60;
}

/** What a warning about the time limit says. */
interface ITimeWarning {
  threshold: number;
  minutes: number;
  endsAt: number;
  /** Whether its save worked, and nothing has changed since. */
  saved: boolean;
}

/** Warns once at each threshold before the time limit, and once each time the GPUs fall unused. */
export class JobWarnings {
  private warning: ITimeWarning | null = null;
  private endsAt = Infinity;
  private readonly timeNotification = new StickyNotification('warning');
  private readonly unusedNotification = new StickyNotification('info');

  constructor(
    private readonly stream: StatusStream,
    private readonly settings: ISettings,
    private readonly documents: Documents,
    private readonly actions: { release: () => void; renew: () => void; mayRenew: () => boolean }
  ) {
    stream.moved.connect(() => this.clear());
    documents.changed.connect(() => this.showTimeWarning());
    stream.changed.connect(() => {
      if (stream.state === 'live') {
        this.checkTimeLimit();
        this.checkUnusedGpus();
      } else if (stream.state !== 'offline' || !stream.timeLeft) {
        this.clear();
      }
      this.showTimeWarning();
    });
  }

  private clear(): void {
    this.warning = null;
    this.timeNotification.hide();
    this.unusedNotification.hide();
  }

  private checkTimeLimit(): void {
    const left = this.stream.timeLeft;
    const threshold = lowestThresholdPassed(left, this.settings);
    const endsAt = now() + (left ?? Infinity);
    if (Math.abs(endsAt - this.endsAt) > MOVED_SECONDS) {
      this.warning = null;
      this.timeNotification.hide();
    }
    this.endsAt = endsAt;
    if (left !== null && threshold !== null && threshold < (this.warning?.threshold ?? Infinity)) {
      this.timeNotification.hide();
      this.warning = { threshold, minutes: Math.ceil(left / 60), endsAt, saved: false };
      if (this.settings.saveAtWarnings) {
        void this.save(this.warning);
      }
    }
  }

  private async save(warning: ITimeWarning): Promise<void> {
    warning.saved = (await this.documents.saveAll()).length === 0;
    this.showTimeWarning();
  }

  private showTimeWarning(): void {
    const { warning, actions } = this;
    if (warning) {
      warning.saved &&= this.documents.unsaved.length === 0;
      // "Within" stays true for as long as the notification is up.
      const end = `within ${formatMinutes(warning.minutes * 60)}, at ${formatTime(warning.endsAt)}`;
      this.timeNotification.show(
        `The job ends ${end}.${warning.saved ? " This tab's documents are saved." : ''}`,
        actions.mayRenew() ? [{ label: 'Renew', callback: () => actions.renew() }] : []
      );
    }
  }

  private checkUnusedGpus(): void {
    if (!areGpusUnused(this.stream, this.settings)) {
      this.unusedNotification.hide();
    } else if (!this.unusedNotification.isOn) {
      const since = formatMinutes(this.stream.status?.unused_for ?? 0);
      this.unusedNotification.show(`Your GPUs have been unused for ${since}.`, [
        { label: 'Release GPUs…', callback: () => this.actions.release() }
      ]);
    }
  }
}
