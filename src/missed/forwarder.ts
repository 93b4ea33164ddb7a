/** Carries one run's output into its cell, each message once and in order, across outages. */

import type { CodeCell } from '@jupyterlab/cells';
import { KernelMessage } from '@jupyterlab/services';

import { NotebookCells, setPrompt } from './cells';
import { hasEnded, IRecordedOutput, IRun, MIN_TIMESTAMP, Timestamp, timestampOf } from './record';
import {
  attachPlaceholderFuture,
  Future,
  Message,
  OutputHandler,
  replay,
  writeNote
} from './replay';
import { replaceEndedWidgets } from './widgetviews';

/**
 * Sits between the kernel's messages for one run and JupyterLab's handler for its cell.
 *
 * When the connection breaks it is paused, and buffers live messages. The missed output is then
 * replayed from the record. On resuming it forwards only messages that are newer than the replay.
 */
export class OutputForwarder {
  /** Up to when the cell had all of the run's output, as of the last pause or replay. */
  shownUpTo: Timestamp = MIN_TIMESTAMP;

  /** Whether the page has yet to learn how the run ended. */
  isRunning = true;
  /** Whether its kernel, or the page's connection to it, has gone for good. */
  isCutOff = false;

  /** The live messages that came while it was paused. Null while it is not paused. */
  private buffer: Message[] | null = [];
  private future: Future | null = null;
  /** JupyterLab's own handler for `future`, which writes to the cell. */
  private cellHandler: OutputHandler = () => undefined;
  /** Whether the kernel's connection still hands this run's messages to `future`. */
  private hasKernelFuture = false;
  private executionCount: number | null = null;
  /** The comm ids of the ipywidgets `Output` widgets that are capturing this run's output. */
  private capturingWidgets = new Set<string>();
  private readonly interceptor: OutputHandler = message => this.forward(message);

  /** Makes a forwarder for a run that another page started. It is paused, and needs `attach`. */
  constructor(
    readonly runId: string,
    private readonly cellId: string,
    private readonly cells: NotebookCells
  ) {}

  /** Makes a forwarder for the run that this page started in a cell. It is already attached. */
  static forOwnRun(runId: string, cell: CodeCell, cells: NotebookCells): OutputForwarder {
    const forwarder = new OutputForwarder(runId, cell.model.id, cells);
    forwarder.future = cell.outputArea.future;
    forwarder.hasKernelFuture = true;
    forwarder.buffer = null;
    void forwarder.future.done.then(
      () => (forwarder.isRunning = false),
      () => (forwarder.isCutOff = true)
    );
    return forwarder;
  }

  /** The run's cell. It is looked up each time, because a cell that is moved gets a new widget. */
  get cell(): CodeCell | undefined {
    return this.future ? this.cells.findAttached(this.runId) : this.cells.findById(this.cellId);
  }

  /** Whether a cell was ever attached to the run. That cell may have gone since. */
  get wasAttached(): boolean {
    return this.future !== null;
  }

  /** Whether this page started the run, and JupyterLab still waits for the kernel to finish it. */
  get awaitsReply(): boolean {
    return this.hasKernelFuture && this.isRunning && !this.isCutOff;
  }

  get isPaused(): boolean {
    return this.buffer !== null;
  }

  /**
   * Whether the run goes on and its cell is still there, but attached to no run. That happens when
   * the view that showed the run is closed, and another view stays open.
   */
  get needsReattaching(): boolean {
    const cell = this.isRunning && !this.cell && this.cells.findById(this.cellId);
    return !!cell && !cell.outputArea.future;
  }

  /** Starts to buffer live messages. `lastMessageAt` is the date of the kernel's latest one. */
  pause(lastMessageAt: Timestamp): void {
    this.interceptHandler();
    if (!this.buffer) {
      this.buffer = [];
      this.shownUpTo = Math.max(this.shownUpTo, lastMessageAt);
    }
  }

  /** Forwards the buffered messages, and from then on each one as it comes. */
  resume(): void {
    const buffered = this.buffer ?? [];
    this.buffer = null;
    buffered.forEach(message => this.forward(message));
  }

  /** Empties a cell, and attaches it to a run that another page started. */
  attach(run: IRun, cell: CodeCell): void {
    this.future = attachPlaceholderFuture(cell.outputArea, run, () => this.cells.kernel);
    cell.model.trusted = true; // as running it here would
    this.executionCount = run.count;
    setPrompt(cell, 'running', null);
  }

  /** Takes every message from the kernel, and forwards those that `future` would not be given. */
  onKernelMessage(message: Message): void {
    const isOurs = (message.parent_header as Partial<Message['header']>).msg_id === this.runId;
    // Another run may update a display of this one. The connection routes such an update only to
    // displays that it saw arrive, and so not to replayed ones.
    if (isOurs ? !this.hasKernelFuture : KernelMessage.isUpdateDisplayDataMsg(message)) {
      this.forward(message);
    }
  }

  /** Writes the missed output to the cell. */
  replayMissed(output: IRecordedOutput): void {
    this.interceptHandler();
    const outputs = this.cell?.model.outputs;
    const saysWhy = !!outputs?.length && outputs.get(outputs.length - 1).type === 'error';
    replay(output, this.cellHandler, this.isRunning && !saysWhy);
    if (this.cell) {
      replaceEndedWidgets(this.cell.outputArea, output.entries);
    }
    this.advancePast(output.run);
  }

  /** Moves past all that the record holds of the run, without writing any of it to the cell. */
  advancePast(run: IRun): void {
    this.shownUpTo = Math.max(this.shownUpTo, run.changed);
    this.capturingWidgets = new Set(this.hasKernelFuture ? [] : run.capturedBy);
    this.finishIfEnded(run);
  }

  finishIfEnded(run: IRun): void {
    this.executionCount = run.count;
    if (hasEnded(run)) {
      this.finish();
    }
  }

  /** Shows the cell as finished, as the kernel's reply would have if it had reached this page. */
  finish(): void {
    if (this.isRunning && this.future) {
      this.isRunning = false;
      this.showAsIdle();
    }
  }

  /** Finishes a run that the record does not have, with a note in its cell. */
  abandon(note: string): void {
    if (this.isRunning && this.cell) {
      this.interceptHandler();
      writeNote(note, this.cellHandler);
    }
    this.finish();
  }

  /** Stops showing the cell as running, as its job has ended. The record may yet say more. */
  cutOff(): void {
    // A forwarder that is new has yet to hear from its future that the run finished long ago.
    const hadFinished = this.hasKernelFuture && typeof this.cell?.model.executionCount === 'number';
    if (this.isRunning && this.future && !this.isCutOff && !hadFinished) {
      this.isCutOff = true;
      this.showAsIdle();
    }
  }

  private showAsIdle(): void {
    if (this.hasKernelFuture) {
      this.hasKernelFuture = false;
      this.future?.dispose();
    }
    // JupyterLab takes a disposed future for a cancelled run and clears the prompt. Set it after.
    window.setTimeout(() => this.cell && setPrompt(this.cell, 'idle', this.executionCount));
  }

  /**
   * Whether the run's output still has somewhere to go. JupyterLab keeps a deleted cell's future
   * alive, for Undo, and disposes of one that a newer run has replaced.
   */
  private get hasDestination(): boolean {
    return !!this.future && (this.hasKernelFuture ? !this.future.isDisposed : !!this.cell);
  }

  /**
   * Puts this forwarder in front of the future's handler, unless it is there already. It is called
   * often, because a cell that is moved gives its future a new handler. A disposed one has none.
   */
  private interceptHandler(): void {
    if (this.future && !this.future.isDisposed && this.future.onIOPub !== this.interceptor) {
      this.cellHandler = this.future.onIOPub;
      this.future.onIOPub = this.interceptor;
    }
  }

  /** Buffers a live message while paused. Otherwise gives it to the cell, unless it has it. */
  private forward(message: Message): void {
    this.interceptHandler();
    if (this.buffer) {
      this.buffer.push(message);
    } else if (timestampOf(message) > this.shownUpTo && this.hasDestination) {
      if (!this.hasKernelFuture) {
        this.trackRunState(message);
      }
      if (!this.capturingWidgets.size) {
        void this.cellHandler(message);
      }
    }
  }

  /** Follows the run's count, end and `Output` widgets, as JupyterLab does for its own futures. */
  private trackRunState(message: Message): void {
    if (KernelMessage.isExecuteInputMsg(message)) {
      this.executionCount = message.content.execution_count;
    } else if (KernelMessage.isStatusMsg(message) && message.content.execution_state === 'idle') {
      this.finish();
    } else if (KernelMessage.isCommMsgMsg(message)) {
      // What an Output widget captures must not reach the cell, least of all a clear_output.
      const { comm_id, data } = message.content;
      const capturedRunId = (data.state as { msg_id?: string } | undefined)?.msg_id;
      if (capturedRunId === this.runId) {
        this.capturingWidgets.add(comm_id);
      } else if (capturedRunId !== undefined) {
        this.capturingWidgets.delete(comm_id);
      }
    }
  }
}
