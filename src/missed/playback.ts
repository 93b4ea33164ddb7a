import type { OutputArea } from '@jupyterlab/outputarea';
import { KernelMessage } from '@jupyterlab/services';
import { PromiseDelegate } from '@lumino/coreutils';

import { IEntry, IOutput, IRun } from './record';

export type Message = KernelMessage.IIOPubMessage;
export type Future = OutputArea['future'];
export type Show = Future['onIOPub'];

const GAP = '[gpunb: the middle of this output was too long to record.]\n';
const LOST = '[gpunb: the kernel stopped before this cell had finished.]\n';

export function runOf(area: OutputArea): string | undefined {
  return (area.future as Future | undefined)?.msg.header.msg_id;
}

/** Gives recorded output to JupyterLab's own handler, as the kernel would have. */
export function play({ run, entries }: IOutput, show: Show, tellOfLoss = true): void {
  const all = entries.map(entry => (entry.type === 'gap' ? notice(GAP) : entry));
  const ending = tellOfLoss && run.state === 'lost' ? [notice(LOST)] : [];
  for (const { type, content } of joined([...all, ...ending])) {
    void show({ channel: 'iopub', header: { msg_type: type }, content } as unknown as Message);
  }
}

/** Makes an output area take a run that another page started. It empties the area. */
export function standIn(area: OutputArea, run: IRun): Future {
  const done = new PromiseDelegate<void>();
  const future = {
    msg: { header: { msg_id: run.id }, metadata: {}, content: { code: run.code } },
    done: done.promise,
    isDisposed: false,
    dispose() {
      future.isDisposed = true;
      done.resolve();
    },
    registerMessageHook: () => undefined,
    removeMessageHook: () => undefined
  };
  area.future = future as unknown as Future;
  return area.future;
}

function notice(text: string): IEntry {
  return { type: 'stream', content: { name: 'stderr', text } };
}

/** JupyterLab draws a stream afresh for each message, and a night has thousands. */
function joined(entries: IEntry[]): IEntry[] {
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
