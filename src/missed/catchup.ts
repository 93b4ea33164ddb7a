import type { CodeCell } from '@jupyterlab/cells';
import { Kernel, KernelMessage } from '@jupyterlab/services';

import { Cells, isUnchanged } from './cells';
import { Gate } from './gate';
import { Marks } from './marks';
import { Offers } from './offers';
import { Message, runOf } from './playback';
import {
  BEGINNING,
  CellRecord,
  FOREVER,
  hasEnded,
  IOutput,
  IRun,
  Moment,
  momentOf
} from './record';

// Jupyter opens a busy kernel's websocket a moment before it has subscribed to the output.
const SUBSCRIBE_MS = 300;
const RETRY_MS = 3000;
const ATTEMPTS_WHILE_HOLDING = 3;

/** Brings one open notebook up to date each time that it gets its kernel back. */
export class CatchUp {
  private readonly gates = new Map<string, Gate>();
  private readonly marks: Marks;
  /** Runs that had to go on with their holes unfilled. */
  private readonly holed = new Set<string>();
  /** The date of the kernel's latest message, and what it was when the connection broke. */
  private heard = BEGINNING;
  private brokeAt: Moment | null = null;
  private replayed = BEGINNING;
  /** Goes up with each change of the connection, which outdates any request under way. */
  private round = 0;

  constructor(
    private readonly cells: Cells,
    private readonly record: CellRecord,
    private readonly offers: Offers
  ) {
    const { context } = cells;
    const { sessionContext } = context;
    this.marks = new Marks(record, {
      position: () => this.brokeAt ?? Math.max(this.heard, this.replayed),
      showing: () => cells.runs,
      isOffered: id => offers.has(id)
    });
    sessionContext.iopubMessage.connect((_, message) => this.hear(message as Message));
    sessionContext.connectionStatusChanged.connect(() => this.connectionChanged());
    sessionContext.kernelChanged.connect(() => this.kernelEnded());
    sessionContext.statusChanged.connect(
      (_, status) => /restarting|dead/.test(status) && this.kernelEnded()
    );
    context.pathChanged.connect(() => void this.fetchRuns(FOREVER).catch(console.warn));
    context.saveState.connect((_, state) => {
      if (state === 'started') {
        this.marks.saveStarted();
      } else if (state === 'completed') {
        void this.marks.saveCompleted();
      }
    });
    context.disposed.connect(() => {
      this.round += 1;
      offers.withdraw(offer => offer.cells === cells);
    });
    this.connectionChanged();
    void record.earlierRuns(context.localPath).then(runs => this.offerEarlier(runs), console.warn);
  }

  private get kernel(): Kernel.IKernelConnection | null {
    return this.cells.context.sessionContext.session?.kernel ?? null;
  }

  private hear(message: Message): void {
    this.heard = Math.max(this.heard, momentOf(message));
    const request = message.parent_header as Partial<KernelMessage.IHeader>;
    if (this.gates.get(request.msg_id ?? '')?.isDropped) {
      this.begin();
    }
    this.gates.forEach(gate => gate.hear(message));
    const isIdle = KernelMessage.isStatusMsg(message) && message.content.execution_state === 'idle';
    if (isIdle && request.msg_type === 'execute_request' && request.msg_id) {
      // After a break, a run that has lost its cell is for `offerOrAdopt` to deal with.
      const isWhole = request.session === this.kernel?.clientId && this.brokeAt === null;
      if (isWhole || this.cells.showing(request.msg_id)) {
        this.marks.shown(request.msg_id);
      }
    }
  }

  /** A run that ends with its kernel sends no last message. */
  private kernelEnded(): void {
    if (this.brokeAt === null) {
      this.cells.runs.forEach(id => this.marks.shown(id));
      this.gates.forEach(gate => gate.finish());
    }
    this.connectionChanged();
  }

  private connectionChanged(): void {
    for (const cell of this.cells.all) {
      const id = runOf(cell.outputArea);
      if (id && !this.gates.has(id) && !cell.outputArea.future.isDisposed) {
        this.gates.set(id, Gate.around(id, cell, this.cells));
      }
    }
    this.gates.forEach(gate => gate.hold(this.heard));
    this.begin();
  }

  private begin(): void {
    this.round += 1;
    this.brokeAt ??= this.heard;
    this.dropGates(gate => !gate.hasFuture || !gate.cell);
    if (!this.kernel || this.kernel.connectionStatus === 'connected') {
      void this.persist(this.round);
    }
  }

  private async persist(round: number): Promise<void> {
    await pause(SUBSCRIBE_MS);
    for (let attempt = 1; round === this.round; attempt++) {
      try {
        await this.catchUp(round);
        return;
      } catch (error) {
        console.warn('Missed output could not be fetched.', error);
      }
      if (attempt === ATTEMPTS_WHILE_HOLDING && round === this.round) {
        this.gates.forEach(gate => gate.isHeld && gate.hasFuture && this.holed.add(gate.id));
        this.releaseGates();
      }
      await pause(RETRY_MS);
    }
  }

  private fetchRuns(since: Moment): Promise<IRun[]> {
    const client = this.kernel?.clientId ?? '';
    return this.record.runs({ path: this.cells.context.localPath, client, since });
  }

  private async catchUp(round: number): Promise<void> {
    const brokeAt = this.brokeAt ?? BEGINNING;
    const runs = await this.fetchRuns(this.gates.size ? brokeAt : FOREVER);
    if (round !== this.round) {
      return;
    }
    this.dropGates(gate => !gate.hasFuture || !gate.cell);
    for (const run of runs) {
      if (this.holed.has(run.id) && run.changed > brokeAt) {
        this.offer(run);
      } else if (!this.cells.showing(run.id)) {
        this.offerOrAdopt(run, brokeAt);
      }
    }
    const outputs = await Promise.all(
      runs.flatMap(run => {
        const gate = this.gates.get(run.id);
        return gate?.isHeld ? [this.record.output(run, gate.position)] : [];
      })
    );
    if (round === this.round) {
      outputs.forEach(output => output && this.apply(output));
      this.releaseGates();
      this.holed.clear();
      this.brokeAt = null;
      void this.marks.report();
    }
  }

  private offerOrAdopt(run: IRun, brokeAt: Moment): void {
    const cell = this.cells.of(run);
    const shownHere = this.marks.hasShown(run.id);
    const isSeen = Math.max(run.seen, shownHere ? brokeAt : 0) >= run.changed;
    const isSettled = isSeen && hasEnded(run) && (shownHere || run.saved >= run.changed);
    if (isSettled || this.offers.has(run.id)) {
      return;
    }
    if (cell && run.isLatest && this.suits(cell, run)) {
      this.gates.set(run.id, new Gate(run.id, cell.model.id, this.cells));
    } else if (!isSeen && (hasEnded(run) || !this.cells.isShared)) {
      this.offer(run);
    }
  }

  /** Whether a run may replace what a cell holds, unasked. */
  private suits(cell: CodeCell, run: IRun): boolean {
    const own = runOf(cell.outputArea);
    const hasNewerRun = !!own && !this.gates.has(own) && !cell.outputArea.future.isDisposed;
    const holdsMore = run.isCut && JSON.stringify(cell.model.outputs.toJSON()).length > run.size;
    const isOurs = !this.cells.isShared && !this.cells.isNewerThan(run);
    return isOurs && isUnchanged(cell, run) && !hasNewerRun && !holdsMore;
  }

  private apply(output: IOutput): void {
    const { run, entries } = output;
    const gate = this.gates.get(run.id);
    const cell = gate?.cell;
    const fits = cell && (gate.hasFuture ? isUnchanged(cell, run) : this.suits(cell, run));
    if (fits && !this.offers.has(run.id)) {
      if (!gate.hasFuture) {
        gate.adopt(run, cell);
      }
      gate.fill(output);
      if (run.kernel !== this.kernel?.id) {
        gate.finish();
      }
    } else {
      gate?.skip(run);
      if (entries.length) {
        this.offer(run);
      }
    }
    this.replayed = Math.max(this.replayed, run.changed);
    this.marks.shown(run.id);
  }

  /** What a page saw but did not save is worth an offer only while its cell is as it was. */
  private offerEarlier(runs: IRun[]): void {
    for (const run of runs) {
      const cell = this.cells.of(run);
      if (run.seen < run.changed || (cell && isUnchanged(cell, run))) {
        this.offer(run);
      }
    }
  }

  private offer(run: IRun): void {
    if (run.hasOutput) {
      this.offers.add({ run, cells: this.cells });
    }
  }

  private releaseGates(): void {
    this.dropGates(gate => !gate.hasFuture);
    this.gates.forEach(gate => gate.release());
  }

  private dropGates(unwanted: (gate: Gate) => boolean): void {
    for (const gate of [...this.gates.values()].filter(unwanted)) {
      this.gates.delete(gate.id);
      gate.release(); // its cell may come back, by Undo
    }
  }
}

function pause(milliseconds: number): Promise<void> {
  return new Promise(resolve => window.setTimeout(resolve, milliseconds));
}
