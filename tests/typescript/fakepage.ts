/**
 * A browser tab with one notebook: the real code of src/missed/, on fakes of the few parts of
 * JupyterLab that it uses. The browser tests in tests/sidebar/ check it against JupyterLab itself.
 */

import type { INotebookTracker, NotebookPanel } from '@jupyterlab/notebook';
import { KernelMessage } from '@jupyterlab/services';
import { PromiseDelegate } from '@lumino/coreutils';
import { Signal } from '@lumino/signaling';

import { CatchUp } from '../../src/missed/catchup';
import { NotebookCells } from '../../src/missed/cells';
import { MissedList } from '../../src/missed/list';
import { RecordClient } from '../../src/missed/record';
import { Message } from '../../src/missed/replay';
import type { StreamState } from '../../src/session/facts';
import { FakeRun, FakeServer } from './fakeserver';

/** JupyterLab's handle on a run that this page started. */
class FakeFuture {
  readonly msg;
  readonly ended = new PromiseDelegate<void>();
  readonly done = this.ended.promise;
  isDisposed = false;
  onIOPub: (message: Message) => void = () => undefined;

  constructor(runId: string) {
    this.msg = { header: { msg_id: runId } };
  }

  dispose(): void {
    this.isDisposed = true;
    this.onIOPub = () => undefined;
    this.ended.reject(new Error('Canceled future'));
  }
}

/** Keeps its output as plain text. */
class FakeOutputArea {
  text = '';
  readonly model = { length: 0 };
  readonly widgets = [];
  private current?: FakeFuture;

  get future(): FakeFuture | undefined {
    return this.current;
  }

  /** As in JupyterLab, this disposes of the last future, empties the area and sets the handler. */
  set future(future: FakeFuture) {
    this.current?.dispose();
    this.text = '';
    this.takeOver(future);
  }

  takeOver(future: FakeFuture): void {
    this.current = future;
    future.onIOPub = message => {
      if (KernelMessage.isStreamMsg(message)) {
        this.text += message.content.text;
      } else if (KernelMessage.isUpdateDisplayDataMsg(message)) {
        this.text += '<update>';
      }
    };
  }
}

export class FakeCell {
  outputArea = new FakeOutputArea();
  readonly model;

  constructor(
    id: string,
    public code: string
  ) {
    this.model = {
      id,
      type: 'code',
      trusted: false,
      executionState: 'idle',
      executionCount: null as number | null,
      sharedModel: { getSource: () => this.code },
      outputs: { toJSON: () => [{ text: this.text }] }
    };
  }

  get text(): string {
    return this.outputArea.text;
  }

  get prompt(): string {
    const { executionState, executionCount } = this.model;
    return `[${executionState === 'running' ? '*' : (executionCount ?? ' ')}]`;
  }

  /** Gives it a new output area with the same text, as a new widget has. Returns the old future. */
  replaceWidget(): FakeFuture | undefined {
    const { text, future } = this.outputArea;
    this.outputArea = new FakeOutputArea();
    this.outputArea.text = text;
    return future;
  }
}

/** A notebook's file, and how it is opened. */
export interface INotebookOptions {
  /** The code of each cell, by the cell's id. */
  cells?: Record<string, string>;
  /** The first cell's saved output. */
  output?: string;
  lastModified?: string;
  nbformatMinor?: number;
  collaborative?: boolean;
}

interface ISyncRequest {
  content: { runs: string[] };
}

export class FakePage {
  cells: FakeCell[];
  readonly kernel = {
    id: 'kernel',
    clientId: 'this-tab',
    connectionStatus: 'connected',
    anyMessage: new Signal<object, unknown>(this),
    sendShellMessage: (request: ISyncRequest) => this.answerSync(request)
  };
  readonly job = {
    state: 'live' as StreamState,
    changed: new Signal<object, void>(this),
    moved: new Signal<object, void>(this),
    reconnected: new Signal<object, void>(this)
  };
  readonly context;

  private readonly list = new MissedList();
  private readonly futures = new Map<string, FakeFuture>();

  constructor(
    private readonly server: FakeServer,
    options: INotebookOptions
  ) {
    const { cells = { first: 'train()', second: 'plot()' }, nbformatMinor = 5 } = options;
    this.cells = Object.entries(cells).map(([id, code]) => new FakeCell(id, code));
    this.cells[0].outputArea.text = options.output ?? '';
    this.context = {
      localPath: 'train.ipynb',
      isDisposed: false,
      model: { nbformatMinor, collaborative: options.collaborative },
      contentsModel: { last_modified: options.lastModified ?? '1970-01-01T00:00:00Z' },
      pathChanged: new Signal<this, void>(this),
      saveState: new Signal<this, 'started' | 'completed' | 'failed'>(this),
      disposed: new Signal<this, void>(this),
      sessionContext: {
        session: { kernel: this.kernel },
        iopubMessage: new Signal<this, Message>(this),
        connectionStatusChanged: new Signal<this, void>(this),
        kernelChanged: new Signal<this, void>(this),
        statusChanged: new Signal<this, string>(this)
      }
    };
    server.kernelMessage.connect((_, message) => this.receive(message));

    const context = this.context as unknown as NotebookPanel['context'];
    const tracker = { filter: () => [{ content: { widgets: this.cells } }] };
    const notebook = new NotebookCells(context, tracker as unknown as INotebookTracker);
    new CatchUp(notebook, new RecordClient(server.settings), this.list, this.job);
  }

  /** The ids of the runs that the sidebar lists. */
  get listed(): string[] {
    return this.list.all.map(({ run }) => run.id);
  }

  /** Runs a cell, as Shift+Enter does. */
  run(cell: FakeCell): FakeRun {
    const run = this.server.startRun(cell.model.id, cell.code, {}, this.kernel.clientId);
    const future = new FakeFuture(run.facts.id);
    const setIdle = (count: number | null) => {
      if (cell.outputArea.future === future) {
        Object.assign(cell.model, { executionState: 'idle', executionCount: count });
      }
    };
    cell.outputArea.future = future;
    cell.model.executionState = 'running';
    future.done.then(
      () => setIdle(run.facts.count),
      () => setIdle(null)
    );
    this.futures.set(run.facts.id, future);
    return run;
  }

  /** From now on, the kernel's messages are lost. */
  disconnect(): void {
    this.setConnection('connecting');
  }

  reconnect(): void {
    this.setConnection('connected');
  }

  setJobState(state: StreamState): void {
    this.job.state = state;
    this.job.changed.emit();
  }

  /** The session's next job answers. The old kernel is still being tried. */
  move(): void {
    this.job.state = 'live';
    this.job.moved.emit();
    this.job.reconnected.emit();
  }

  save(): void {
    this.context.saveState.emit('started');
    this.context.saveState.emit('completed');
  }

  close(): void {
    this.kernel.connectionStatus = 'disconnected';
    this.context.isDisposed = true;
    this.context.disposed.emit();
  }

  private answerSync({ content }: ISyncRequest) {
    const lost = content.runs.filter(id => !this.server.runs.some(run => run.facts.id === id));
    return {
      done: new Promise(() => undefined),
      dispose: () => undefined,
      set onReply(handler: (reply: object) => void) {
        handler({ content: { lost, widgets: [] } });
      }
    };
  }

  private setConnection(status: string): void {
    this.kernel.connectionStatus = status;
    this.context.sessionContext.connectionStatusChanged.emit();
  }

  /** Gives a message to its run's future and then to every listener, as JupyterLab does. */
  private receive(message: Message): void {
    if (this.kernel.connectionStatus === 'connected') {
      const future = this.futures.get((message.parent_header as KernelMessage.IHeader).msg_id);
      if (future && !future.isDisposed) {
        future.onIOPub(message);
        if (KernelMessage.isStatusMsg(message)) {
          future.ended.resolve();
        }
      }
      this.context.sessionContext.iopubMessage.emit(message);
    }
  }
}
