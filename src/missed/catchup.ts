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
const PAUSES_MS = [SUBSCRIBE_MS, 1000, 3000, 10000];

/** Brings one open notebook up to date each time that it gets its kernel back. */
export class CatchUp {
  private readonly gates = new Map<string, Gate>();
  private readonly marks: Marks;
  private path: string;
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
    this.path = context.localPath;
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
    void record.earlierRuns(this.path).then(runs => this.offerEarlier(runs), console.warn);
  }

  private get kernel(): Kernel.IKernelConnection | null {
    return this.cells.context.sessionContext.session?.kernel ?? null;
  }

  private hear(message: Message): void {
    this.heard = Math.max(this.heard, momentOf(message));
    this.gates.forEach(gate => gate.hear(message));
    const request = message.parent_header as Partial<KernelMessage.IHeader>;
    const isIdle = KernelMessage.isStatusMsg(message) && message.content.execution_state === 'idle';
    if (isIdle && request.msg_type === 'execute_request' && request.msg_id) {
      // After a break, a run that has lost its cell is for `offerOrAdopt` to deal with.
      const isWhole = request.session === this.kernel?.clientId && this.brokeAt === null;
      if (isWhole || this.cells.runs.includes(request.msg_id)) {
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
    this.round += 1;
    this.brokeAt ??= this.heard;
    for (const cell of this.cells.all) {
      const id = runOf(cell.outputArea);
      if (id && !this.gates.has(id) && !cell.outputArea.future.isDisposed) {
        this.gates.set(id, Gate.around(id, cell));
      }
    }
    this.gates.forEach(gate => gate.hold(this.heard));
    if (!this.kernel || this.kernel.connectionStatus === 'connected') {
      void this.persist(this.round);
    }
  }

  /** Whatever happens to the record, live output must flow again. */
  private async persist(round: number): Promise<void> {
    for (const pause of PAUSES_MS) {
      await new Promise(resolve => window.setTimeout(resolve, pause));
      try {
        if (round === this.round) {
          await this.catchUp(round);
        }
        break;
      } catch (error) {
        console.warn('Missed output could not be fetched.', error);
      }
    }
    if (round === this.round) {
      this.dropGates(gate => !gate.hasCell);
      this.gates.forEach(gate => gate.release());
      this.brokeAt = null;
      void this.marks.report();
    }
  }

  private async fetchRuns(since: Moment): Promise<IRun[]> {
    const path = this.cells.context.localPath;
    const was = path === this.path ? null : this.path;
    const runs = await this.record.runs({ path, was, client: this.kernel?.clientId ?? '', since });
    this.path = path;
    return runs;
  }

  private async catchUp(round: number): Promise<void> {
    const runs = await this.fetchRuns(this.gates.size ? (this.brokeAt ?? BEGINNING) : FOREVER);
    if (round !== this.round) {
      return;
    }
    this.dropGates(gate => gate.isStale || !gate.hasCell);
    runs.filter(run => !this.gates.has(run.id)).forEach(run => this.offerOrAdopt(run));
    const outputs = await Promise.all(
      runs.flatMap(run => {
        const gate = this.gates.get(run.id);
        return gate ? [this.record.output(run, gate.position)] : [];
      })
    );
    if (round === this.round) {
      outputs.forEach(output => output && this.apply(output));
    }
  }

  /** For a run that no cell is showing. */
  private offerOrAdopt(run: IRun): void {
    const cell = this.cells.of(run);
    const shownHere = this.marks.hasShown(run.id);
    const isSeen = Math.max(run.seen, (shownHere && this.brokeAt) || 0) >= run.changed;
    const isSettled = isSeen && hasEnded(run) && (shownHere || run.saved >= run.changed);
    if (isSettled || this.offers.has(run.id)) {
      return;
    }
    if (cell && runOf(cell.outputArea) === run.id) {
      return; // sent since the break, so nothing of it was missed
    }
    if (cell && run.isLatest && this.suits(cell, run)) {
      this.gates.set(run.id, new Gate(run.id, cell));
    } else if (run.hasOutput && !isSeen) {
      this.offers.add({ run, cells: this.cells });
    }
  }

  private suits(cell: CodeCell, run: IRun): boolean {
    const own = runOf(cell.outputArea);
    const hasNewerRun = !!own && !this.gates.has(own) && !cell.outputArea.future.isDisposed;
    const holdsMore = run.isCut && JSON.stringify(cell.model.outputs.toJSON()).length > run.size;
    return isUnchanged(cell, run) && !hasNewerRun && !holdsMore;
  }

  private apply(output: IOutput): void {
    const { run, entries } = output;
    const gate = this.gates.get(run.id);
    if (!gate) {
      return;
    }
    const fits = gate.hasCell ? isUnchanged(gate.cell, run) : this.suits(gate.cell, run);
    if (gate.isStale || !fits || this.offers.has(run.id)) {
      gate.skip(run);
      if (entries.length) {
        this.offers.add({ run, cells: this.cells });
      }
    } else {
      if (!gate.hasCell) {
        gate.adopt(run);
      }
      gate.fill(output);
      if (run.kernel !== this.kernel?.id) {
        gate.finish();
      }
    }
    this.replayed = Math.max(this.replayed, run.changed);
    this.marks.shown(run.id);
  }

  /** What a page saw but did not save is worth an offer only while its cell is as it was. */
  private offerEarlier(runs: IRun[]): void {
    for (const run of runs) {
      const cell = this.cells.of(run);
      if (run.hasOutput && (run.seen < run.changed || (cell && isUnchanged(cell, run)))) {
        this.offers.add({ run, cells: this.cells });
      }
    }
  }

  private dropGates(unwanted: (gate: Gate) => boolean): void {
    this.gates.forEach((gate, id) => unwanted(gate) && this.gates.delete(id));
  }
}
