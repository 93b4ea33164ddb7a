/**
 * Missed output: what a kernel printed while this page was disconnected or closed. The server
 * records it (record.ts), and each open notebook fetches it into its cells (catchup.ts). What
 * cannot go straight into a cell is listed in the sidebar (list.ts). docs/output.md has the rules.
 */

import { JupyterFrontEnd } from '@jupyterlab/application';
import { MainAreaWidget, Notification, showErrorMessage } from '@jupyterlab/apputils';
import { PageConfig } from '@jupyterlab/coreutils';
import type { INotebookTracker, NotebookPanel } from '@jupyterlab/notebook';
import { OutputArea, OutputAreaModel } from '@jupyterlab/outputarea';
import { Panel, Widget } from '@lumino/widgets';

import { dismissNotification } from '../notifications';
import type { StatusStream } from '../statusstream';
import { CatchUp } from './catchup';
import { isBusy, NotebookCells, setPrompt, wasRunAgain } from './cells';
import { heldOutput } from './compare';
import { IListedRun, MissedList } from './list';
import { IRecordedOutput, MAX_TIMESTAMP, mayStillRun, MIN_TIMESTAMP, RecordClient } from './record';
import { attachPlaceholderFuture, replay } from './replay';
import { followSaves } from './saves';

/** Starts a `CatchUp` for each notebook, and carries out the user's actions on listed runs. */
export class MissedOutput {
  readonly list = new MissedList();
  private readonly record: RecordClient;
  private readonly watched = new WeakSet<NotebookPanel['context']>();
  private notificationId = '';
  private previousListLength = 0;

  constructor(
    private readonly app: JupyterFrontEnd,
    tracker: INotebookTracker | null,
    private readonly stream: StatusStream,
    private readonly showSidebar: () => void
  ) {
    this.record = new RecordClient(app.serviceManager.serverSettings);
    this.list.changed.connect(() => this.updateNotification());
    if (tracker && PageConfig.getOption('gpunbRecordsCells') === 'true') {
      tracker.forEach(view => void this.watch(view, tracker));
      tracker.widgetAdded.connect((_, view) => void this.watch(view, tracker));
    }
  }

  /** Opens a run's output in a tab of its own, under the code that made it. */
  async view(listed: IListedRun): Promise<void> {
    const output = await this.fetchOutput(listed);
    const rendermime = listed.cells.views[0]?.content.rendermime;
    if (output && rendermime) {
      const code = new Widget({ node: document.createElement('pre') });
      code.node.textContent = output.run.code;
      const area = new OutputArea({ model: new OutputAreaModel({ trusted: true }), rendermime });
      replay(output, attachPlaceholderFuture(area, output.run).onIOPub);
      const content = new Panel();
      content.addClass('jp-gpu-MissedView');
      [code, area].forEach(widget => content.addWidget(widget));
      const tab = new MainAreaWidget({ content });
      tab.title.label = `Missed in ${listed.cells.context.path}`;
      this.app.shell.add(tab, 'main');
      this.app.shell.activateById(tab.id);
    }
  }

  /** Replaces a cell's output with the run's, unless either is still running. */
  async putInCell(listed: IListedRun): Promise<void> {
    const output = await this.fetchOutput(listed);
    if (output && !this.place(listed, output)) {
      await showErrorMessage('The cell is still running', 'Try again once it has finished.');
    }
  }

  /** What Put all takes: each cell's last listed run, unless the cell has been run again since. */
  get placeable(): IListedRun[] {
    const byCell = new Map(
      this.list.all.map(listed => [listed.cells.findOrigin(listed.run), listed])
    );
    return [...byCell]
      .filter(([cell, { run, placed }]) => cell && placed === undefined && !wasRunAgain(cell, run))
      .map(([, listed]) => listed);
  }

  /** Puts each of `placeable` in its cell. It stops at the first that cannot be fetched. */
  async putAll(): Promise<void> {
    let areAllPlaced = true;
    for (const listed of this.placeable) {
      const output = await this.fetchOutput(listed);
      if (!output) {
        return;
      }
      areAllPlaced = this.place(listed, output) && areAllPlaced;
    }
    if (!areAllPlaced) {
      await showErrorMessage('Some cells are still running', 'Their output is still listed.');
    }
  }

  /** Takes a run off the list, and tells the server not to list that output again. */
  dismiss({ run }: IListedRun): void {
    this.list.removeWhere(listed => listed.run.id === run.id);
    void this.record.markSeen(
      [run.id],
      mayStillRun(run) ? run.changed : MAX_TIMESTAMP,
      true,
      run.session
    );
  }

  /** Writes a run's output to its cell. Returns false if either is still running. */
  private place({ cells }: IListedRun, output: IRecordedOutput): boolean {
    const { run } = output;
    const cell = cells.findOrigin(run);
    if (cell && (mayStillRun(run) || isBusy(cell))) {
      return false;
    }
    if (cell) {
      cell.model.trusted = true;
      const future = attachPlaceholderFuture(cell.outputArea, run);
      replay(output, future.onIOPub);
      future.dispose();
      window.setTimeout(() => setPrompt(cell, 'idle', run.count));
      this.list.add({ run, cells, placed: heldOutput(cell) });
      this.checkPlaced(cells);
    }
    return true;
  }

  /** Returns a notebook's placed runs that are still in their cells. The others wait again. */
  private checkPlaced(cells: NotebookCells): IListedRun[] {
    const placed = () =>
      this.list.all.filter(each => each.cells === cells && each.placed !== undefined);
    for (const listed of placed()) {
      const cell = cells.findOrigin(listed.run);
      if (!cell || heldOutput(cell) !== listed.placed) {
        this.list.add({ ...listed, placed: undefined });
      }
    }
    return placed();
  }

  /** Starts catching up for a notebook, once however many views it has. */
  private async watch({ context }: NotebookPanel, tracker: INotebookTracker): Promise<void> {
    if (!this.watched.has(context)) {
      this.watched.add(context);
      await context.ready;
      if (!context.isDisposed) {
        const cells = new NotebookCells(context, tracker);
        new CatchUp(cells, this.record, this.list, this.stream);
        followSaves(context, () => {
          const placed = this.checkPlaced(cells);
          return () => placed.forEach(listed => this.dismiss(listed));
        });
      }
    }
  }

  /** Fetches all of a run's output. If that fails, it tells the user why and returns null. */
  private async fetchOutput({ run }: IListedRun): Promise<IRecordedOutput | null> {
    let why = 'It has given way to newer output, or its session has been cleared away.';
    try {
      const output = await this.record.output(run, MIN_TIMESTAMP);
      if (output) {
        return output;
      }
    } catch (error) {
      why = (error as Error).message;
    }
    await showErrorMessage('The output could not be fetched', why);
    return null;
  }

  /** Notifies the user when the list grows, and takes the notification away once nothing waits. */
  private updateNotification(): void {
    if (!this.list.waiting.length) {
      dismissNotification(this.notificationId);
    } else if (
      !Notification.manager.has(this.notificationId) &&
      this.list.all.length > this.previousListLength
    ) {
      this.notificationId = Notification.info(
        'Output that a notebook missed is waiting in the sidebar.',
        {
          autoClose: false,
          actions: [{ label: 'Show', callback: this.showSidebar }]
        }
      );
    }
    this.previousListLength = this.list.all.length;
  }
}
