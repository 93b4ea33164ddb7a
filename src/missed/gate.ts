import type { CodeCell } from '@jupyterlab/cells';
import { KernelMessage } from '@jupyterlab/services';

import { Future, Message, play, runOf, Show, standIn } from './playback';
import { BEGINNING, hasEnded, IOutput, IRun, Moment, momentOf } from './record';

/**
 * The way from one run into its cell.
 *
 * After a break it holds live messages back until the record has filled the hole, and then lets
 * through only those that are newer than the record. So each is shown once, and in order.
 */
export class Gate {
  /** Up to when the cell had everything, as of the last break or replay. */
  position: Moment = BEGINNING;

  private held: Message[] | null = [];
  private future: Future | null = null;
  private show: Show = () => undefined;
  /** Whether the kernel's connection still hands this run's messages to `future`. */
  private isNative = false;
  private isRunning = true;
  private count: number | null = null;
  private readonly capturingWidgets = new Set<string>();

  /** For a run that another page started, until `adopt`. */
  constructor(
    readonly id: string,
    readonly cell: CodeCell
  ) {}

  /** For the run that this page started in a cell. */
  static around(id: string, cell: CodeCell): Gate {
    const gate = new Gate(id, cell);
    const future = (gate.future = cell.outputArea.future);
    gate.show = future.onIOPub;
    gate.isNative = true;
    gate.held = null;
    future.onIOPub = message => gate.pass(message);
    const stop = () => (gate.isRunning = false);
    void future.done.then(stop, stop);
    return gate;
  }

  /** Whether the cell has been deleted, or run again. */
  get isStale(): boolean {
    return this.cell.isDisposed || (!!this.future && runOf(this.cell.outputArea) !== this.id);
  }

  get hasCell(): boolean {
    return this.future !== null;
  }

  hold(heard: Moment): void {
    if (!this.held) {
      this.held = [];
      this.position = Math.max(this.position, heard);
    }
  }

  adopt(run: IRun): void {
    this.future = standIn(this.cell.outputArea, run);
    this.show = this.future.onIOPub;
    this.cell.model.trusted = true; // as running it here would
    this.count = run.count;
    showState(this.cell, 'running', null);
  }

  /** Takes each message from the kernel, whichever run it belongs to. */
  hear(message: Message): void {
    const isOurs = (message.parent_header as Partial<Message['header']>).msg_id === this.id;
    // The connection routes updates only to those displays that it saw arrive.
    if (isOurs ? !this.isNative : KernelMessage.isUpdateDisplayDataMsg(message)) {
      this.pass(message);
    }
  }

  fill(output: IOutput): void {
    play(output, this.show, this.isRunning);
    this.skip(output.run);
  }

  /** Leaves the hole as it is. */
  skip(run: IRun): void {
    this.position = Math.max(this.position, run.changed);
    this.count = run.count;
    if (hasEnded(run)) {
      this.finish();
    }
  }

  release(): void {
    const held = this.held ?? [];
    this.held = null;
    held.forEach(message => this.pass(message));
  }

  /** Does for the cell what the kernel's reply would have, had it come here. */
  finish(): void {
    if (this.isRunning && this.future) {
      this.isRunning = false;
      if (this.isNative) {
        this.isNative = false;
        this.future.dispose();
      }
      // After JupyterLab has cleared the prompt of the run that it now takes for cancelled.
      window.setTimeout(() => this.isStale || showState(this.cell, 'idle', this.count));
    }
  }

  private pass(message: Message): void {
    if (this.held) {
      this.held.push(message);
    } else if (!this.isStale && momentOf(message) > this.position) {
      if (!this.isNative) {
        this.follow(message);
      }
      if (!this.capturingWidgets.size) {
        this.show(message);
      }
    }
  }

  private follow(message: Message): void {
    if (KernelMessage.isExecuteInputMsg(message)) {
      this.count = message.content.execution_count;
    } else if (KernelMessage.isStatusMsg(message) && message.content.execution_state === 'idle') {
      this.finish();
    } else if (KernelMessage.isCommMsgMsg(message)) {
      // What an Output widget captures is not the cell's, and least of all its clear_output.
      const { comm_id, data } = message.content;
      const run = (data.state as { msg_id?: string } | undefined)?.msg_id;
      if (run === this.id) {
        this.capturingWidgets.add(comm_id);
      } else if (run !== undefined) {
        this.capturingWidgets.delete(comm_id);
      }
    }
  }
}

export function showState(cell: CodeCell, state: 'running' | 'idle', count: number | null): void {
  cell.model.executionCount = count;
  if (typeof cell.model.executionState === 'string') {
    cell.model.executionState = state;
  } else {
    cell.setPrompt(state === 'running' ? '*' : `${count ?? ''}`); // before JupyterLab 4.3
  }
}
