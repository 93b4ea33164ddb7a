/** Notifications that the job is near its time limit (walltime), or that its GPUs are unused. */

import { Notification } from '@jupyterlab/apputils';

import { dismissNotification } from './dialogs';
import { Documents } from './documents';
import { formatMinutes, formatTimeFromNow } from './format';
import { ISettings } from './settings';
import { StatusStream } from './statusstream';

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

/** Warns once at each threshold before the time limit, and once each time the GPUs fall unused. */
export class JobWarnings {
  private warnedThreshold: number | null = null;
  private timeNotificationId = '';
  private unusedNotificationId = '';

  constructor(
    private readonly stream: StatusStream,
    private readonly settings: ISettings,
    private readonly documents: Documents,
    private readonly actions: { release: () => void; renew: () => void; mayRenew: () => boolean }
  ) {
    stream.changed.connect(() => {
      if (stream.state === 'live') {
        this.checkTimeLimit();
        this.checkUnusedGpus();
      }
    });
  }

  private checkTimeLimit(): void {
    const left = this.stream.timeLeft;
    const threshold = lowestThresholdPassed(left, this.settings);
    if (left !== null && threshold !== null && threshold < (this.warnedThreshold ?? Infinity)) {
      this.warnedThreshold = threshold;
      void this.saveAndWarn(left);
    } else if (
      this.warnedThreshold !== null &&
      (left ?? Infinity) > this.warnedThreshold * 60 + 30
    ) {
      this.warnedThreshold = threshold; // the limit was extended
      dismissNotification(this.timeNotificationId);
    }
  }

  private async saveAndWarn(left: number): Promise<void> {
    const end = formatTimeFromNow(left);
    const failures = this.settings.saveAtWarnings ? await this.documents.saveAll() : null;
    const saved = failures?.length === 0 ? ' Open documents are saved.' : '';
    dismissNotification(this.timeNotificationId);
    this.timeNotificationId = Notification.warning(
      `The job ends in ${formatMinutes(left)}, at ${end}.${saved}`,
      {
        autoClose: false
      }
    );
    for (const failure of failures ?? []) {
      Notification.error(`Not saved: ${failure}`, { autoClose: false });
    }
  }

  private checkUnusedGpus(): void {
    const unused = areGpusUnused(this.stream, this.settings);
    if (unused && !this.unusedNotificationId) {
      const since = formatMinutes(this.stream.status?.unused_for ?? 0);
      this.unusedNotificationId = Notification.info(`Your GPUs have been unused for ${since}.`, {
        autoClose: false,
        actions: [{ label: 'Release GPUs…', callback: () => this.actions.release() }]
      });
    } else if (!unused) {
      dismissNotification(this.unusedNotificationId);
      this.unusedNotificationId = '';
    }
  }
}
