/** Gives one open notebook the output that it missed, when it opens and whenever it reconnects. */

import type { CodeCell } from '@jupyterlab/cells';
import { Kernel, KernelMessage } from '@jupyterlab/services';
import { ISignal, Signal } from '@lumino/signaling';

import type { StatusStream } from '../statusstream';
import { sleep } from '../time';
import { hasSameCode, NotebookCells } from './cells';
import { compareOutput } from './compare';
import { chooseAction, mayReplaceOutput } from './decisions';
import { listEarlierRuns } from './earlier';
import { OutputForwarder } from './forwarder';
import { InputBox } from './inputbox';
import { syncKernel } from './kernelsync';
import { MissedList } from './list';
import {
  IRecordedOutput,
  IRun,
  MAX_TIMESTAMP,
  MIN_TIMESTAMP,
  RecordClient,
  Timestamp,
  timestampOf
} from './record';
import { Message, runIdOf } from './replay';
import { followSaves } from './saves';
import { SeenReporter } from './seenreporter';
import { redrawLateWidgets, WIDGET_SEARCH_MS } from './widgetviews';

// The wait before the first request. Jupyter opens a busy kernel's websocket a moment before it has
// subscribed to the output.
const SUBSCRIBE_DELAY_MS = 300;
const RETRY_DELAY_MS = 3000;
/** After this many failed attempts, live output is shown again while the retries go on. */
const ATTEMPTS_WHILE_PAUSED = 3;
const NEVER_SENT_NOTE =
  '[gpunb: this cell did not reach the kernel, as the connection was down. Run it again.]\n';
const NO_RECORD_NOTE = '[gpunb: the kernel has gone, and nothing shows that this cell ran.]\n';

/** What `CatchUp` needs to know of the session's job. */
export type JobEvents = Pick<StatusStream, 'state'> &
  Record<'changed' | 'moved' | 'reconnected', ISignal<unknown, void>>;

/**
 * Watches one notebook's kernel connection, and catches up each time that it changes:
 *
 * 1. It pauses the live output of each running cell, with an `OutputForwarder` for each run.
 * 2. Once connected, it has the server repeat the kernel's state (kernelsync.ts). It then asks the
 *    server's record for the runs, and for the output that each missed.
 * 3. It replays that output into the cells, or lists it in the sidebar (decisions.ts says which).
 * 4. It resumes the live output, and tells the server what the page has now seen.
 *
 * A failed request is retried. If the connection changes meanwhile, it starts again from step 1.
 *
 * A run is *attached* to a cell when JupyterLab sends that run's messages to the cell. The *record*
 * is the server's copy of what each run has printed.
 */
export class CatchUp {
  /** By run id. */
  private readonly forwarders = new Map<string, OutputForwarder>();
  private readonly reporter: SeenReporter;
  private readonly inputBox: InputBox;
  /** The kernel of the session's last job. JupyterLab may still be trying to reach it. */
  private endedKernel: Kernel.IKernelConnection | null = null;
  private hasJobEnded = false;
  /** Runs whose live output was resumed without the output that they had missed. */
  private readonly incompleteRunIds = new Set<string>();
  /** The date of the kernel's latest message. */
  private lastMessageAt = MIN_TIMESTAMP;
  /** What `lastMessageAt` was when the connection broke. Null once the notebook has caught up. */
  private missedSince: Timestamp | null = null;
  private replayedUpTo = MIN_TIMESTAMP;
  /** Goes up each time that catching up starts again, so that older answers are ignored. */
  private generation = 0;

  constructor(
    private readonly cells: NotebookCells,
    private readonly record: RecordClient,
    private readonly list: MissedList,
    job: JobEvents
  ) {
    const { context } = cells;
    const { sessionContext } = context;
    this.reporter = new SeenReporter(record, {
      shownUpTo: () => this.missedSince ?? Math.max(this.lastMessageAt, this.replayedUpTo),
      attachedRunIds: () => cells.runIds,
      isListed: id => list.has(id)
    });
    this.inputBox = new InputBox(cells);
    sessionContext.iopubMessage.connect((_, message) => this.onKernelMessage(message as Message));
    sessionContext.connectionStatusChanged.connect(() => this.onConnectionChanged());
    sessionContext.kernelChanged.connect(() => this.onKernelEnded());
    sessionContext.statusChanged.connect(
      (_, status) => /restarting|dead/.test(status) && this.onKernelEnded()
    );
    // The answer is not needed: the request tells the server the notebook's new path.
    context.pathChanged.connect(() => void this.fetchRuns(MAX_TIMESTAMP).catch(console.warn));
    followSaves(context, () => this.reporter.noteContents());
    job.changed.connect(
      () => this.onJobState(job.state === 'waiting' || job.state === 'ended'),
      this
    );
    job.moved.connect(() => this.onMoved(), this);
    job.reconnected.connect(() => this.missedSince !== null && this.startCatchingUp(), this);
    context.disposed.connect(() => {
      this.generation += 1;
      Signal.disconnectReceiver(this);
      list.removeWhere(listed => listed.cells === cells);
    });
    this.onConnectionChanged();
    this.listEarlierRuns();
  }

  private get kernel(): Kernel.IKernelConnection | null {
    return this.cells.kernel === this.endedKernel ? null : this.cells.kernel;
  }

  /** Sees each message to or from the kernel, before JupyterLab does. */
  private readonly onAnyMessage = (_: unknown, args: Kernel.IAnyMessageArgs): void => {
    this.inputBox.onAnyMessage(args);
    if (args.msg.channel === 'stdin') {
      this.showInputBox();
    } else if (args.msg.header.msg_type === 'execute_request') {
      // The cell is given its future only after this.
      window.setTimeout(() => this.kernel?.connectionStatus !== 'connected' && this.pauseCells());
    }
  };

  private showInputBox(): void {
    if (this.missedSince === null) {
      this.inputBox.show();
    }
  }

  /** Hands a live message to the forwarders, and notes a run as seen when it ends. */
  private onKernelMessage(message: Message): void {
    this.lastMessageAt = Math.max(this.lastMessageAt, timestampOf(message));
    const request = message.parent_header as Partial<KernelMessage.IHeader>;
    if (this.forwarders.get(request.msg_id ?? '')?.needsReattaching) {
      this.startCatchingUp();
    }
    this.forwarders.forEach(forwarder => forwarder.onKernelMessage(message));
    this.showInputBox(); // the message may have cleared it away
    const isIdle = KernelMessage.isStatusMsg(message) && message.content.execution_state === 'idle';
    if (isIdle && request.msg_type === 'execute_request' && request.msg_id) {
      this.inputBox.onRunEnded(request.msg_id);
      // While catching up, a run that has lost its cell is left to `handleUnattachedRun`.
      const missedNothing = request.session === this.kernel?.clientId && this.missedSince === null;
      if (missedNothing || this.cells.findAttached(request.msg_id)) {
        this.reporter.noteSeen(request.msg_id);
      }
    }
  }

  /** Finishes the cells' runs, because a run that ends with its kernel sends no last message. */
  private onKernelEnded(): void {
    this.inputBox.remove();
    if (this.missedSince === null) {
      this.cells.runIds.forEach(id => this.reporter.noteSeen(id));
      this.forwarders.forEach(forwarder => forwarder.finish());
    }
    this.onConnectionChanged();
  }

  /** Stops asking once the job has ended, and stops showing its cells as running. */
  private onJobState(hasEnded: boolean): void {
    if (hasEnded !== this.hasJobEnded) {
      this.hasJobEnded = hasEnded;
      this.onConnectionChanged();
      if (hasEnded) {
        this.cutOffCells();
      }
    }
  }

  /** Gets the rest of the last job's runs from the next job, which can read their record. */
  private onMoved(): void {
    this.endedKernel = this.cells.kernel;
    this.hasJobEnded = false;
    this.onConnectionChanged();
    this.cutOffCells();
    this.listEarlierRuns();
  }

  private cutOffCells(): void {
    this.inputBox.remove();
    this.forwarders.forEach(forwarder => forwarder.cutOff());
  }

  private onConnectionChanged(): void {
    this.kernel?.anyMessage.connect(this.onAnyMessage, this);
    this.pauseCells();
    this.startCatchingUp();
  }

  /** Pauses the live output of every running cell. */
  private pauseCells(): void {
    for (const cell of this.cells.all) {
      const id = runIdOf(cell.outputArea);
      if (id && !this.forwarders.has(id) && !cell.outputArea.future.isDisposed) {
        this.forwarders.set(id, OutputForwarder.forOwnRun(id, cell, this.cells));
      }
    }
    this.forwarders.forEach(forwarder => forwarder.pause(this.lastMessageAt));
  }

  /** Abandons any catching up that is under way, and starts again unless the kernel is offline. */
  private startCatchingUp(): void {
    this.generation += 1;
    this.missedSince ??= this.lastMessageAt;
    this.removeForwarders(forwarder => !forwarder.wasAttached || !forwarder.cell);
    if (!this.hasJobEnded && (!this.kernel || this.kernel.connectionStatus === 'connected')) {
      void this.catchUpWithRetries(this.generation);
    }
  }

  private async catchUpWithRetries(generation: number): Promise<void> {
    await sleep(SUBSCRIBE_DELAY_MS);
    for (let attempt = 1; generation === this.generation; attempt++) {
      try {
        await this.catchUp(generation);
        return;
      } catch (error) {
        console.warn('Missed output could not be fetched.', error);
      }
      if (attempt === ATTEMPTS_WHILE_PAUSED && generation === this.generation) {
        for (const { runId, isPaused, wasAttached } of this.forwarders.values()) {
          if (isPaused && wasAttached) {
            this.incompleteRunIds.add(runId);
          }
        }
        this.resumeLiveOutput();
      }
      await sleep(RETRY_DELAY_MS);
    }
  }

  /** Asks for the runs that have news, and also for any others that have changed since then. */
  private fetchRuns(since: Timestamp): Promise<IRun[]> {
    const client = this.kernel?.clientId ?? '';
    const ids = this.runIdsWhere(forwarder => forwarder.wasAttached && forwarder.isRunning);
    return this.record.runs({ ...this.cells.identity, client, since, ids });
  }

  private runIdsWhere(matches: (forwarder: OutputForwarder) => boolean): string[] {
    return [...this.forwarders.values()].filter(matches).map(forwarder => forwarder.runId);
  }

  /** Makes one attempt at steps 2 to 4. It throws if a request fails. */
  private async catchUp(generation: number): Promise<void> {
    const missedSince = this.missedSince ?? MIN_TIMESTAMP;
    if (this.kernel) {
      const awaited = this.runIdsWhere(forwarder => forwarder.awaitsReply);
      const lost = await syncKernel(this.kernel, awaited, missedSince);
      lost.forEach(id => this.forwarders.get(id)?.abandon(NEVER_SENT_NOTE));
      window.setTimeout(() => redrawLateWidgets(this.cells), WIDGET_SEARCH_MS);
    }
    if (generation !== this.generation) {
      return;
    }
    const cutOff = this.runIdsWhere(forwarder => forwarder.isCutOff);
    const runs = await this.fetchRuns(this.forwarders.size ? missedSince : MAX_TIMESTAMP);
    if (generation !== this.generation) {
      return;
    }
    this.removeForwarders(forwarder => !forwarder.wasAttached || !forwarder.cell);
    for (const id of cutOff.filter(id => !runs.some(run => run.id === id))) {
      this.forwarders.get(id)?.abandon(NO_RECORD_NOTE);
    }
    for (const run of runs) {
      if (this.incompleteRunIds.has(run.id)) {
        this.forwarders.get(run.id)?.finishIfEnded(run);
      }
      if (this.incompleteRunIds.has(run.id) && run.changed > missedSince) {
        this.addToList(run);
      } else if (!this.cells.findAttached(run.id)) {
        this.handleUnattachedRun(run, missedSince);
      }
    }
    const outputs = await Promise.all(
      runs.flatMap(run => {
        const forwarder = this.forwarders.get(run.id);
        return forwarder?.isPaused ? [this.record.output(run, forwarder.shownUpTo)] : [];
      })
    );
    if (generation === this.generation) {
      outputs.forEach(output => output && this.replayOrList(output));
      this.resumeLiveOutput();
      this.incompleteRunIds.clear();
      this.missedSince = null;
      this.showInputBox();
      void this.reporter.report();
    }
  }

  /**
   * Lists a run that no cell is attached to, or makes a forwarder for it, or leaves it alone. The
   * cell itself is attached only once the output has been fetched, in `replayOrList`.
   */
  private handleUnattachedRun(run: IRun, missedSince: Timestamp): void {
    const cell = this.cells.findOrigin(run);
    const action = chooseAction(run, {
      seenHereUpTo: this.reporter.hasSeen(run.id) ? missedSince : null,
      isListed: this.list.has(run.id),
      isCollaborative: this.cells.isCollaborative,
      mayReplaceOutput: !!cell && this.mayReplaceOutput(cell, run)
    });
    if (cell && action === 'attach') {
      this.forwarders.set(run.id, new OutputForwarder(run.id, cell.model.id, this.cells));
    } else if (action === 'list') {
      this.addToList(run);
    }
  }

  /** Without the run's `output`, it says whether that is worth fetching. */
  private mayReplaceOutput(cell: CodeCell, run: IRun, output?: IRecordedOutput): boolean {
    const current = runIdOf(cell.outputArea);
    return mayReplaceOutput(run, {
      hasSameCode: hasSameCode(cell, run),
      hasNewerRun: !!current && !this.forwarders.has(current) && !cell.outputArea.future.isDisposed,
      outputSize: () => JSON.stringify(cell.model.outputs.toJSON()).length,
      isCollaborative: this.cells.isCollaborative,
      isFileNewer: this.cells.isFileNewerThan(run),
      holdsItsStart: () =>
        !output ||
        ((cell.model.executionCount ?? run.count) === run.count &&
          compareOutput(cell, output) !== 'other')
    });
  }

  /**
   * Replays fetched output into its cell, or else lists it. The cell is checked again here, because
   * the user may have changed it during the request.
   */
  private replayOrList(output: IRecordedOutput): void {
    const { run, entries } = output;
    const forwarder = this.forwarders.get(run.id);
    const cell = forwarder?.cell;
    const belongsInCell =
      cell &&
      (forwarder.wasAttached ? hasSameCode(cell, run) : this.mayReplaceOutput(cell, run, output));
    if (belongsInCell && !this.list.has(run.id)) {
      if (!forwarder.wasAttached) {
        forwarder.attach(run, cell);
      }
      forwarder.replayMissed(output);
      if (run.kernel !== this.kernel?.id) {
        forwarder.finish(); // no live message will come from another kernel
      }
    } else {
      forwarder?.advancePast(run);
      const isInCell = cell && !forwarder.wasAttached && compareOutput(cell, output) === 'all';
      if (entries.length && !isInCell) {
        this.addToList(run);
      }
    }
    this.replayedUpTo = Math.max(this.replayedUpTo, run.changed);
    this.reporter.noteSeen(run.id);
  }

  private listEarlierRuns(): void {
    const heardUpTo = this.missedSince ?? this.lastMessageAt;
    const isShownHere = ({ id, changed }: IRun) =>
      !!this.cells.findAttached(id) || (this.reporter.hasSeen(id) && changed <= heardUpTo);
    listEarlierRuns(this.cells, this.record, this.list, isShownHere).catch(console.warn);
  }

  private addToList(run: IRun): void {
    if (run.hasOutput) {
      this.list.add({ run, cells: this.cells });
    }
  }

  private resumeLiveOutput(): void {
    this.removeForwarders(forwarder => !forwarder.wasAttached);
    this.forwarders.forEach(forwarder => forwarder.resume());
  }

  private removeForwarders(matches: (forwarder: OutputForwarder) => boolean): void {
    for (const forwarder of [...this.forwarders.values()].filter(matches)) {
      this.forwarders.delete(forwarder.runId);
      forwarder.resume(); // it must not stay paused, as Undo may bring its cell back
    }
  }
}
