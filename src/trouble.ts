/** Decides when something that is wrong with the GPUs is worth interrupting the user for. */

import { IStatus } from './status';

/** A driver that is waking or busy is silent for a while, and then carries on. */
export const LASTING_SECONDS = 30;

/** Follows one job's statuses. */
export class GpuTrouble {
  /** What to tell the user, or null while there is nothing to tell. */
  message: string | null = null;
  /** A problem that came with the GPUs, such as a driver that gives no readings. */
  private standing: string | null = null;
  private hasHadGpus = false;
  private since: number | null = null;

  update({ gpus, problem }: IStatus, at: number): void {
    const faulty = gpus.find(gpu => gpu.fault || gpu.lost);
    if (!problem || !this.hasHadGpus) {
      this.standing = faulty ? null : problem;
    }
    this.hasHadGpus ||= gpus.length > 0;
    if (faulty) {
      this.message = faulty.fault ?? this.message ?? 'The driver has lost a GPU.';
    } else if (problem === this.standing) {
      this.message = this.since = null;
    } else {
      // A fault's message stays meanwhile: a driver that falls silent has not recovered.
      this.since ??= at;
      this.message ??= at - this.since >= LASTING_SECONDS ? problem : null;
    }
  }
}
