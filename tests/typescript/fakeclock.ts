/** Timers that fire only when a test moves the time on. */

import { setImmediate } from 'node:timers/promises';

/** Stands in for `window`, of which the tested code uses only `setTimeout`. */
export class FakeClock {
  private now = 0;
  private lastId = 0;
  private readonly timers: { at: number; callback: () => void }[] = [];

  setTimeout(callback: () => void, delay = 0): number {
    this.timers.push({ at: this.now + delay, callback });
    this.timers.sort((a, b) => a.at - b.at);
    return ++this.lastId;
  }

  /** Fires the timers that fall due, in order, and lets promises settle before and after each. */
  async advance(milliseconds: number): Promise<void> {
    const end = this.now + milliseconds;
    await setImmediate();
    while (this.timers.length && this.timers[0].at <= end) {
      const [timer] = this.timers.splice(0, 1);
      this.now = timer.at;
      timer.callback();
      await setImmediate();
    }
    this.now = end;
  }
}
