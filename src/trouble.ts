/** Decides when something that is wrong with the GPUs is worth interrupting the user for. */

import { IGpu, IStatus } from './status';

/** A driver that is waking or busy is silent for a while, and then carries on. */
export const LASTING_SECONDS = 30;

/** Follows one job's statuses. */
export class GpuTrouble {
  /** What to tell the user, or null while there is nothing to tell. */
  message: string | null = null;
  /** A problem that came with the GPUs, such as a driver that gives no readings. */
  private standing: string | null = null;
  private hasHadGpus = false;
  private severities: number[] = [];
  private since: number | null = null;

  update({ gpus, problem }: IStatus, at: number): void {
    const faulty = gpus.some(severity);
    // Not whenever a fault's words change: they may count its errors.
    const change = gpus.map((gpu, place) => severity(gpu) - (this.severities[place] ?? 0));
    const worst = [...gpus].sort((a, b) => severity(b) - severity(a))[0];
    const news = gpus.find((_, place) => change[place] > 0) ?? (change.some(Boolean) && worst);
    this.severities = gpus.map(severity);
    if (!problem || !this.hasHadGpus) {
      this.standing = faulty ? null : problem;
    }
    this.hasHadGpus ||= gpus.length > 0;
    if (faulty) {
      this.message = news ? (news.fault ?? 'The driver has lost a GPU.') : this.message;
    } else if (problem === this.standing) {
      this.message = this.since = null;
    } else {
      // A fault's message stays meanwhile: a driver that falls silent has not recovered.
      this.since ??= at;
      this.message ??= at - this.since >= LASTING_SECONDS ? problem : null;
    }
  }
}

function severity({ fault, lost }: IGpu): number {
  return Number(!!fault) + Number(lost);
}
