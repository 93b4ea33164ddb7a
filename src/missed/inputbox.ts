/** Shows the box of an `input()` that was reached while this page was away, or that another ran. */

import type { Kernel, KernelMessage } from '@jupyterlab/services';
import type { Widget } from '@lumino/widgets';

import { NotebookCells } from './cells';

const BOX_CLASS = 'jp-OutputArea-stdin-item';
/** JupyterLab leaves an answered box in place for a moment, to hold the focus. */
const ANSWERED_CLASS = 'jp-OutputArea-stdin-hiding';

type Prompt = KernelMessage.IInputRequestMsg;

/** Keeps one notebook's input box in step with the prompt that its kernel is waiting at. */
export class InputBox {
  private prompt: Prompt | null = null;
  /** False if JupyterLab has the prompt from the kernel, or if the user has answered it. */
  private isOursToShow = false;

  constructor(private readonly cells: NotebookCells) {}

  /** Takes each message to or from the kernel, before JupyterLab handles it. */
  onAnyMessage({ msg }: Kernel.IAnyMessageArgs): void {
    const type: string = msg.header.msg_type;
    if (type === 'input_request') {
      this.remove();
      this.prompt = msg as Prompt;
    } else if (type === 'input_reply') {
      this.isOursToShow = false;
    } else if (type === 'gpunb_prompt') {
      const { prompt } = msg.content as unknown as { prompt: Prompt | null };
      if (prompt?.header.msg_id !== this.prompt?.header.msg_id) {
        this.remove();
      }
      this.prompt = prompt;
      this.isOursToShow = !!prompt;
    }
  }

  /** Shows the prompt in the cell of its run, unless it is there already. */
  show(): void {
    const { kernel } = this.cells;
    const area = this.isOursToShow && this.cells.findAttached(this.runId)?.outputArea;
    if (kernel && area && this.prompt && !area.widgets.some(isOpenBox)) {
      kernel.hasPendingInput = true;
      void area.future.onStdin(this.prompt);
    }
  }

  onRunEnded(runId: string): void {
    if (runId === this.runId) {
      this.remove();
    }
  }

  /** Takes the box away, and lets cells be run again, which JupyterLab refuses while it waits. */
  remove(): void {
    if (this.prompt) {
      const items = [...(this.cells.findAttached(this.runId)?.outputArea.widgets ?? [])];
      items.filter(isOpenBox).forEach(item => item.dispose());
      this.cells.kernel?.removeInputGuard();
    }
    this.prompt = null;
    this.isOursToShow = false;
  }

  private get runId(): string {
    return (this.prompt?.parent_header as Partial<KernelMessage.IHeader>)?.msg_id ?? '';
  }
}

function isOpenBox(item: Widget): boolean {
  return item.hasClass(BOX_CLASS) && !item.hasClass(ANSWERED_CLASS);
}
