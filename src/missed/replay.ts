/** Feeds recorded output to a JupyterLab output area, as if it came from the kernel. */

import type { OutputArea } from '@jupyterlab/outputarea';
import type { Kernel, KernelMessage } from '@jupyterlab/services';
import { PromiseDelegate } from '@lumino/coreutils';

import { IEntry, IRecordedOutput, IRun } from './record';

export type Message = KernelMessage.IIOPubMessage;
/** JupyterLab's handle on one execute request, through which an output area gets its messages. */
export type Future = OutputArea['future'];
export type OutputHandler = Future['onIOPub'];

const GAP_NOTE = '[gpunb: the middle of this output was too long to record.]\n';
const LOST_NOTE = '[gpunb: the kernel stopped before this cell had finished.]\n';
const JOB_ENDED_NOTE = '[gpunb: the job ended before this cell had finished.]\n';

/** The id of the run that an output area is attached to, which may have ended. */
export function runIdOf(area: OutputArea): string | undefined {
  return (area.future as Future | undefined)?.msg.header.msg_id;
}

/**
 * Gives recorded output to JupyterLab's own handler, as the kernel would have. It adds a note where
 * output was left out and, with `noteIfLost`, another if the kernel stopped during the run.
 */
export function replay(
  { run, entries }: IRecordedOutput,
  handler: OutputHandler,
  noteIfLost = true
): void {
  const all = entries.map(entry => (entry.type === 'gap' ? stderrEntry(GAP_NOTE) : entry));
  const note = run.isEarlierJob ? JOB_ENDED_NOTE : LOST_NOTE;
  const ending = noteIfLost && run.state === 'lost' ? [stderrEntry(note)] : [];
  mergeStreams([...all, ...ending]).forEach(entry => write(entry, handler));
}

/** Adds a note of ours to a cell's output. */
export function writeNote(note: string, handler: OutputHandler): void {
  write(stderrEntry(note), handler);
}

/**
 * Attaches an output area to a run for which this page has no future, such as one that another page
 * started. That empties the area. The returned future's `onIOPub` writes to it, and the answer
 * to an `input()` goes to `kernel`.
 */
export function attachPlaceholderFuture(
  area: OutputArea,
  run: IRun,
  kernel?: () => Kernel.IKernelConnection | null
): Future {
  const done = new PromiseDelegate<void>();
  const future = {
    msg: { header: { msg_id: run.id }, metadata: {}, content: { code: run.code } },
    done: done.promise,
    isDisposed: false,
    dispose() {
      future.isDisposed = true;
      done.resolve();
    },
    sendInputReply: (...reply: Parameters<Future['sendInputReply']>) =>
      kernel?.()?.sendInputReply(...reply),
    registerMessageHook: () => undefined,
    removeMessageHook: () => undefined
  };
  area.future = future as unknown as Future;
  return area.future;
}

function write({ type, content }: IEntry, handler: OutputHandler): void {
  void handler({ channel: 'iopub', header: { msg_type: type }, content } as unknown as Message);
}

function stderrEntry(text: string): IEntry {
  return { type: 'stream', content: { name: 'stderr', text } };
}

/**
 * Joins neighbouring entries of the same stream into one. JupyterLab redraws a stream for each
 * message, and a run that went on all night has thousands.
 */
function mergeStreams(entries: IEntry[]): IEntry[] {
  const result: IEntry[] = [];
  for (const { type, content } of entries) {
    const last = result[result.length - 1] as IEntry | undefined;
    if (type === 'stream' && last?.type === type && last.content.name === content.name) {
      last.content.text = `${last.content.text}${content.text}`;
    } else {
      result.push({ type, content: { ...content } });
    }
  }
  return result;
}
