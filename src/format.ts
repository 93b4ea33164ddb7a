/** Turns sizes, times, GPUs and kernels into the text that the sidebar shows. */

import { IGpu, IKernel, IProcess } from './status';

const MIB = 2 ** 20;
const GIB = 2 ** 30;

export function formatBytes(count: number): string {
  return count < GIB ? `${Math.round(count / MIB)} MiB` : `${formatDecimal(count / GIB)} GiB`;
}

/** Memory in use against its total, as "3.5 / 80 GiB". With no total, "3.5 GiB". */
export function formatUsage(used: number, total: number | null): string {
  if (!total) {
    return formatBytes(used);
  }
  const sameUnit = used < GIB === total < GIB;
  const usedText = sameUnit ? formatBytes(used).split(' ')[0] : formatBytes(used);
  return `${usedText} / ${formatBytes(total)}`;
}

/** Rounds to one decimal place, or to none from 100 up. */
export function formatDecimal(value: number): string {
  return String(value >= 100 ? Math.round(value) : Math.round(value * 10) / 10);
}

/** "4:59", "3:04:59" or "2d 3:04:59". */
export function formatCountdown(seconds: number): string {
  const left = Math.max(0, Math.floor(seconds));
  const twoDigits = (count: number) => String(count % 60).padStart(2, '0');
  const minutes = Math.floor(left / 60);
  const hours = Math.floor(minutes / 60);
  if (!hours) {
    return `${minutes}:${twoDigits(left)}`;
  }
  const days = hours >= 24 ? `${Math.floor(hours / 24)}d ` : '';
  return `${days}${hours % 24}:${twoDigits(minutes)}:${twoDigits(left)}`;
}

export function formatMinutes(seconds: number): string {
  const count = Math.round(seconds / 60);
  return count <= 1 ? 'a minute' : `${count} minutes`;
}

export function gpuLabel(gpu: IGpu): string {
  return gpu.cuda_index === null ? 'no cuda number' : `cuda:${gpu.cuda_index}`;
}

/** A notebook goes by its whole path, as each experiment's folder may have a train.ipynb. */
export function kernelLabel(kernel: IKernel): string {
  const path = kernel.type === 'notebook' ? kernel.path : null;
  return path || kernel.name || `Kernel ${kernel.kernel_id.slice(0, 8)}`;
}

export function processLabel({ command, pid }: IProcess): string {
  return `${command} (pid ${pid})`;
}

/** Adds up the values that are not null. Returns null if all of them are. */
export function sumKnown(values: (number | null)[]): number | null {
  const known = values.filter(value => value !== null);
  return known.length ? known.reduce((a, b) => a + b) : null;
}

/**
 * The time of day that many seconds from now, as "14:05". Notifications use it because they may be
 * read long after they appear.
 */
export function formatTimeFromNow(seconds: number): string {
  return formatTime(Date.now() / 1000 + seconds);
}

/** The time of day, from seconds since 1970. */
export function formatTime(seconds: number): string {
  return new Date(seconds * 1000).toLocaleTimeString([], { timeStyle: 'short' });
}

/** The day and the time, from milliseconds since 1970. */
export function formatDate(milliseconds: number): string {
  return new Date(milliseconds).toLocaleString([], { dateStyle: 'medium', timeStyle: 'short' });
}
