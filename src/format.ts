import { PathExt } from '@jupyterlab/coreutils';

import { IGpu, IKernel } from './status';

const MIB = 2 ** 20;
const GIB = 2 ** 30;

export function bytes(count: number): string {
  return count < GIB ? `${Math.round(count / MIB)} MiB` : `${decimal(count / GIB)} GiB`;
}

/** "3.5 / 80 GiB", or the first alone when there is no second. */
export function bytesOf(used: number, total: number | null): string {
  if (!total) {
    return bytes(used);
  }
  const sameUnit = used < GIB === total < GIB;
  return `${sameUnit ? bytes(used).split(' ')[0] : bytes(used)} / ${bytes(total)}`;
}

export function decimal(value: number): string {
  return String(value >= 100 ? Math.round(value) : Math.round(value * 10) / 10);
}

/** "4:59", "3:04:59" or "2d 3:04:59". */
export function clock(seconds: number): string {
  const left = Math.max(0, Math.floor(seconds));
  const two = (count: number) => String(count % 60).padStart(2, '0');
  const minutes = Math.floor(left / 60);
  const hours = Math.floor(minutes / 60);
  if (!hours) {
    return `${minutes}:${two(left)}`;
  }
  return `${hours >= 24 ? `${Math.floor(hours / 24)}d ` : ''}${hours % 24}:${two(minutes)}:${two(left)}`;
}

export function minutes(seconds: number): string {
  const count = Math.round(seconds / 60);
  return count <= 1 ? 'a minute' : `${count} minutes`;
}

export function gpuLabel(gpu: IGpu): string {
  return gpu.cuda_index === null ? 'no cuda number' : `cuda:${gpu.cuda_index}`;
}

export function kernelLabel(kernel: IKernel): string {
  const file = kernel.type === 'notebook' && kernel.path ? PathExt.basename(kernel.path) : '';
  return file || kernel.name || `Kernel ${kernel.kernel_id.slice(0, 8)}`;
}

/** The sum of what is known, or null if nothing is. */
export function sum(values: (number | null)[]): number | null {
  const known = values.filter(value => value !== null);
  return known.length ? known.reduce((a, b) => a + b) : null;
}

/** The time of day that many seconds from now. A notice may be read long after it was made. */
export function hour(seconds: number): string {
  return new Date(Date.now() + seconds * 1000).toLocaleTimeString([], { timeStyle: 'short' });
}
