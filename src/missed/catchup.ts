/** Gives one open notebook the output that it missed, when it opens and whenever it reconnects. */

import type { CodeCell } from '@jupyterlab/cells';
import { Kernel, KernelMessage } from '@jupyterlab/services';

import { hasSameCode, NotebookCells } from './cells';
import { chooseAction, mayReplaceOutput, shouldListEarlierRun } from './decisions';
import { OutputForwarder } from './forwarder';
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
import { SeenReporter } from './seenreporter';

// The wait before the first request. Jupyter opens a busy kernel's websocket a moment before it has
// subscribed to the output.
const SUBSCRIBE_DELAY_MS = 300;
const RETRY_DELAY_MS = 3000;
/** After this many failed attempts, live output is shown again while the retries go on. */
const ATTEMPTS_WHILE_PAUSED = 3;

/**
 * Watches one notebook's kernel connection, and catches up each time that it changes:
 *
 * 1. It pauses the live output of each running cell, with an `OutputForwarder` for each run.
 * 2. Once connected, it asks the server's record for the runs, and for the output that each missed.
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
    private readonly list: MissedList
  ) {
    const { context } = cells;
    const { sessionContext } = context;
    this.reporter = new SeenReporter(record, {
      shownUpTo: () => this.missedSince ?? Math.max(this.lastMessageAt, this.replayedUpTo),
      attachedRunIds: () => cells.runIds,
      isListed: id => list.has(id)
    });
    sessionContext.iopubMessage.connect((_, message) => this.onKernelMessage(message as Message));
    sessionContext.connectionStatusChanged.connect(() => this.onConnectionChanged());
    sessionContext.kernelChanged.connect(() => this.onKernelEnded());
    sessionContext.statusChanged.connect(
      (_, status) => /restarting|dead/.test(status) && this.onKernelEnded()
    );
    // The answer is not needed: the request tells the server the notebook's new path.
    context.pathChanged.connect(() => void this.fetchRuns(MAX_TIMESTAMP).catch(console.warn));
    context.saveState.connect((_, state) => {
      if (state === 'started') {
        this.reporter.saveStarted();
      } else if (state === 'completed') {
        void this.reporter.saveCompleted();
      }
    });
    context.disposed.connect(() => {
      this.generation += 1;
      list.removeWhere(listed => listed.cells === cells);
    });
    this.onConnectionChanged();
    void record
      .earlierRuns(context.localPath)
      .then(runs => this.listEarlierRuns(runs), console.warn);
  }

  private get kernel(): Kernel.IKernelConnection | null {
    return this.cells.context.sessionContext.session?.kernel ?? null;
  }

  /** Hands a live message to the forwarders, and notes a run as seen when it ends. */
  private onKernelMessage(message: Message): void {
    this.lastMessageAt = Math.max(this.lastMessageAt, timestampOf(message));
    const request = message.parent_header as Partial<KernelMessage.IHeader>;
    if (this.forwarders.get(request.msg_id ?? '')?.needsReattaching) {
      this.startCatchingUp();
    }
    this.forwarders.forEach(forwarder => forwarder.onKernelMessage(message));
    const isIdle = KernelMessage.isStatusMsg(message) && message.content.execution_state === 'idle';
    if (isIdle && request.msg_type === 'execute_request' && request.msg_id) {
      // While catching up, a run that has lost its cell is left to `handleUnattachedRun`.
      const missedNothing = request.session === this.kernel?.clientId && this.missedSince === null;
      if (missedNothing || this.cells.findAttached(request.msg_id)) {
        this.reporter.noteSeen(request.msg_id);
      }
    }
  }

  /** Finishes the cells' runs, because a run that ends with its kernel sends no last message. */
  private onKernelEnded(): void {
    if (this.missedSince === null) {
      this.cells.runIds.forEach(id => this.reporter.noteSeen(id));
      this.forwarders.forEach(forwarder => forwarder.finish());
    }
    this.onConnectionChanged();
  }

  /** Pauses the live output of every running cell, and starts catching up. */
  private onConnectionChanged(): void {
    for (const cell of this.cells.all) {
      const id = runIdOf(cell.outputArea);
      if (id && !this.forwarders.has(id) && !cell.outputArea.future.isDisposed) {
        this.forwarders.set(id, OutputForwarder.forOwnRun(id, cell, this.cells));
      }
    }
    this.forwarders.forEach(forwarder => forwarder.pause(this.lastMessageAt));
    this.startCatchingUp();
  }

  /** Abandons any catching up that is under way, and starts again unless the kernel is offline. */
  private startCatchingUp(): void {
    this.generation += 1;
    this.missedSince ??= this.lastMessageAt;
    this.removeForwarders(forwarder => !forwarder.wasAttached || !forwarder.cell);
    if (!this.kernel || this.kernel.connectionStatus === 'connected') {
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
    return this.record.runs({ path: this.cells.context.localPath, client, since });
  }

  /** Makes one attempt at steps 2 to 4. It throws if a request fails. */
  private async catchUp(generation: number): Promise<void> {
    const missedSince = this.missedSince ?? MIN_TIMESTAMP;
    const runs = await this.fetchRuns(this.forwarders.size ? missedSince : MAX_TIMESTAMP);
    if (generation !== this.generation) {
      return;
    }
    this.removeForwarders(forwarder => !forwarder.wasAttached || !forwarder.cell);
    for (const run of runs) {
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

  private mayReplaceOutput(cell: CodeCell, run: IRun): boolean {
    const current = runIdOf(cell.outputArea);
    return mayReplaceOutput(run, {
      hasSameCode: hasSameCode(cell, run),
      hasNewerRun: !!current && !this.forwarders.has(current) && !cell.outputArea.future.isDisposed,
      outputSize: () => JSON.stringify(cell.model.outputs.toJSON()).length,
      isCollaborative: this.cells.isCollaborative,
      isFileNewer: this.cells.isFileNewerThan(run)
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
      cell && (forwarder.wasAttached ? hasSameCode(cell, run) : this.mayReplaceOutput(cell, run));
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
      if (entries.length) {
        this.addToList(run);
      }
    }
    this.replayedUpTo = Math.max(this.replayedUpTo, run.changed);
    this.reporter.noteSeen(run.id);
  }

  /** Lists runs from sessions that have ended. They never go into a cell unasked. */
  private listEarlierRuns(runs: IRun[]): void {
    for (const run of runs) {
      const cell = this.cells.findOrigin(run);
      if (shouldListEarlierRun(run, !!cell && hasSameCode(cell, run))) {
        this.addToList(run);
      }
    }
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

function sleep(milliseconds: number): Promise<void> {
  return new Promise(resolve => window.setTimeout(resolve, milliseconds));
}
