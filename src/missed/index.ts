import { JupyterFrontEnd } from '@jupyterlab/application';
import { MainAreaWidget, Notification, showErrorMessage } from '@jupyterlab/apputils';
import { PageConfig, PathExt } from '@jupyterlab/coreutils';
import type { INotebookTracker, NotebookPanel } from '@jupyterlab/notebook';
import { OutputArea, OutputAreaModel } from '@jupyterlab/outputarea';
import { Panel, Widget } from '@lumino/widgets';

import { dismiss } from '../reminders';
import { CatchUp } from './catchup';
import { Cells } from './cells';
import { isBusy, showState } from './gate';
import { IOffer, Offers } from './offers';
import { play, standIn } from './playback';
import { BEGINNING, CellRecord, FOREVER, IOutput, mayGoOn } from './record';

/** Gives each notebook the output that it missed, and holds what the user may do with an offer. */
export class MissedOutput {
  readonly offers = new Offers();
  private readonly record: CellRecord;
  private readonly watched = new WeakSet<NotebookPanel['context']>();
  private notice = '';
  private announced = 0;

  constructor(
    private readonly app: JupyterFrontEnd,
    tracker: INotebookTracker | null,
    private readonly showSidebar: () => void
  ) {
    this.record = new CellRecord(app.serviceManager.serverSettings);
    this.offers.changed.connect(() => this.announce());
    if (tracker && PageConfig.getOption('gpunbRecordsCells') === 'true') {
      tracker.forEach(view => void this.watch(view, tracker));
      tracker.widgetAdded.connect((_, view) => void this.watch(view, tracker));
    }
  }

  /** In a tab of its own, under the code that made it. */
  async view(offer: IOffer): Promise<void> {
    const output = await this.fetch(offer);
    const rendermime = offer.cells.views[0]?.content.rendermime;
    if (output && rendermime) {
      const code = new Widget({ node: document.createElement('pre') });
      code.node.textContent = output.run.code;
      const area = new OutputArea({ model: new OutputAreaModel({ trusted: true }), rendermime });
      play(output, standIn(area, output.run).onIOPub);
      const content = new Panel();
      content.addClass('jp-gpu-MissedView');
      [code, area].forEach(widget => content.addWidget(widget));
      const tab = new MainAreaWidget({ content });
      tab.title.label = `Missed in ${PathExt.basename(offer.cells.context.path)}`;
      this.app.shell.add(tab, 'main');
      this.app.shell.activateById(tab.id);
    }
  }

  /** In place of what its cell holds. */
  async restore(offer: IOffer): Promise<void> {
    const output = await this.fetch(offer);
    const cell = offer.cells.of(offer.run);
    if (output && cell && (mayGoOn(output.run) || isBusy(cell))) {
      await showErrorMessage('The cell is still running', 'Try again once it has finished.');
    } else if (output && cell) {
      cell.model.trusted = true;
      const future = standIn(cell.outputArea, output.run);
      play(output, future.onIOPub);
      future.dispose();
      window.setTimeout(() => showState(cell, 'idle', output.run.count));
      this.dismiss({ ...offer, run: output.run });
    }
  }

  dismiss({ run }: IOffer): void {
    this.offers.withdraw(offer => offer.run.id === run.id);
    void this.record.mark([run.id], mayGoOn(run) ? run.changed : FOREVER, true, run.session);
  }

  private async watch({ context }: NotebookPanel, tracker: INotebookTracker): Promise<void> {
    if (!this.watched.has(context)) {
      this.watched.add(context);
      await context.ready;
      if (!context.isDisposed) {
        new CatchUp(new Cells(context, tracker), this.record, this.offers);
      }
    }
  }

  private async fetch({ run }: IOffer): Promise<IOutput | null> {
    let why = 'It has given way to newer output, or its session has been cleared away.';
    try {
      const output = await this.record.output(run, BEGINNING);
      if (output) {
        return output;
      }
    } catch (error) {
      why = (error as Error).message;
    }
    await showErrorMessage('The output could not be fetched', why);
    return null;
  }

  private announce(): void {
    if (!this.offers.all.length) {
      dismiss(this.notice);
    } else if (!Notification.manager.has(this.notice) && this.offers.all.length > this.announced) {
      this.notice = Notification.info('Output that a notebook missed is waiting in the sidebar.', {
        autoClose: false,
        actions: [{ label: 'Show', callback: this.showSidebar }]
      });
    }
    this.announced = this.offers.all.length;
  }
}
