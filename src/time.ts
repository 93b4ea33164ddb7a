/** The clock, and waiting. */

/** The time in seconds. Unlike `performance.now`, it goes on while a laptop sleeps. */
export function now(): number {
  return Date.now() / 1000;
}

export function sleep(milliseconds: number): Promise<void> {
  return new Promise(resolve => window.setTimeout(resolve, milliseconds));
}
