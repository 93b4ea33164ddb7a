import type { CodeCell } from '@jupyterlab/cells';
import { KernelMessage } from '@jupyterlab/services';

import { Cells } from './cells';
import { Future, Message, play, Show, standIn } from './playback';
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
  /** JupyterLab's own handler for `future`. */
  private show: Show = () => undefined;
  /** Whether the kernel's connection still hands this run's messages to `future`. */
  private isNative = false;
  private isRunning = true;
  private count: number | null = null;
  private readonly capturingWidgets = new Set<string>();
  private readonly entrance: Show = message => this.pass(message);

  /** For a run that another page started, until `adopt`. */
  constructor(
    readonly id: string,
    private readonly cellId: string,
    private readonly cells: Cells
  ) {}

  /** For the run that this page started in a cell. */
  static around(id: string, cell: CodeCell, cells: Cells): Gate {
    const gate = new Gate(id, cell.model.id, cells);
    const stop = () => (gate.isRunning = false);
    gate.future = cell.outputArea.future;
    gate.isNative = true;
    gate.held = null;
    void gate.future.done.then(stop, stop);
    return gate;
  }

  /** Found afresh, as a cell that is moved gets a new widget. */
  get cell(): CodeCell | undefined {
    return this.future ? this.cells.showing(this.id) : this.cells.withId(this.cellId);
  }

  get hasFuture(): boolean {
    return this.future !== null;
  }

  get isHeld(): boolean {
    return this.held !== null;
  }

  /** Whether its cell is still there, but has dropped the run: a view has closed, perhaps. */
  get isDropped(): boolean {
    const cell = this.isRunning && !this.cell && this.cells.withId(this.cellId);
    return !!cell && !cell.outputArea.future;
  }

  hold(heard: Moment): void {
    this.standBeforeHandler();
    if (!this.held) {
      this.held = [];
      this.position = Math.max(this.position, heard);
    }
  }

  adopt(run: IRun, cell: CodeCell): void {
    this.future = standIn(cell.outputArea, run);
    cell.model.trusted = true; // as running it here would
    this.count = run.count;
    showState(cell, 'running', null);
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
    this.standBeforeHandler();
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
      window.setTimeout(() => this.cell && showState(this.cell, 'idle', this.count));
    }
  }

  /** JupyterLab keeps a deleted cell's future alive, for Undo, and disposes of a replaced one. */
  private get isWanted(): boolean {
    return !!this.future && (this.isNative ? !this.future.isDisposed : !!this.cell);
  }

  /** A cell that is moved gives its future a new handler. */
  private standBeforeHandler(): void {
    if (this.future && this.future.onIOPub !== this.entrance) {
      this.show = this.future.onIOPub;
      this.future.onIOPub = this.entrance;
    }
  }

  private pass(message: Message): void {
    this.standBeforeHandler();
    if (this.held) {
      this.held.push(message);
    } else if (momentOf(message) > this.position && this.isWanted) {
      if (!this.isNative) {
        this.follow(message);
      }
      if (!this.capturingWidgets.size) {
        void this.show(message);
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

export function isBusy(cell: CodeCell): boolean {
  return cell.model.executionState === 'running' || !!cell.promptNode?.textContent?.includes('*');
}

export function showState(cell: CodeCell, state: 'running' | 'idle', count: number | null): void {
  cell.model.executionCount = count;
  if (typeof cell.model.executionState === 'string') {
    cell.model.executionState = state;
  } else {
    cell.setPrompt(state === 'running' ? '*' : `${count ?? ''}`); // before JupyterLab 4.3
  }
}
