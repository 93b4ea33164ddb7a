/** Tells the user which of a notebook's variables came along from the session's last job. */

import { JupyterFrontEnd } from '@jupyterlab/application';
import { PageConfig, URLExt } from '@jupyterlab/coreutils';
import type { INotebookTracker, NotebookPanel } from '@jupyterlab/notebook';
import { Kernel, ServerConnection } from '@jupyterlab/services';
import { Widget } from '@lumino/widgets';

import { routeUrl } from './api';
import { sleep } from './time';

const ASK_AGAIN_MS = 500;

interface INote {
  summary: string;
  warnings: string[];
}

interface IAnswer {
  loading: boolean;
  note: INote | null;
}

const LOADING: INote = { summary: 'Loading the variables from the last job…', warnings: [] };

export function reportVariables(app: JupyterFrontEnd, notebooks: INotebookTracker | null): void {
  if (PageConfig.getOption('gpunbSession')) {
    const follow = (panel: NotebookPanel) =>
      new NoteFollower(panel, app.serviceManager.serverSettings);
    notebooks?.forEach(follow);
    notebooks?.widgetAdded.connect((_, panel) => follow(panel));
  }
}

/** Keeps the note on a notebook's present kernel above its cells, until the user closes it. */
class NoteFollower {
  private bar: NoteBar | null = null;
  private questions = 0;

  constructor(
    private readonly panel: NotebookPanel,
    private readonly server: ServerConnection.ISettings
  ) {
    const context = panel.sessionContext;
    context.kernelChanged.connect(() => {
      this.show(null);
      void this.refresh();
    }, this);
    // Also after a restart, which makes the note untrue.
    context.connectionStatusChanged.connect((_, status) => {
      if (status === 'connected') {
        void this.refresh();
      }
    }, this);
    context.statusChanged.connect((_, status) => {
      if (status === 'autorestarting') {
        void this.refresh();
      }
    }, this);
    void this.refresh();
  }

  private async refresh(): Promise<void> {
    const kernel = this.panel.sessionContext.session?.kernel;
    const question = ++this.questions;
    const isCurrent = () => question === this.questions && !this.panel.isDisposed;
    while (kernel && !kernel.isDisposed && isCurrent()) {
      const answer = await this.ask(kernel, 'GET');
      if (!answer || !isCurrent()) {
        return; // it asks again when the kernel reconnects
      }
      if (!answer.loading) {
        return this.show(answer.note, () => void this.ask(kernel, 'DELETE'));
      }
      this.show(LOADING);
      await sleep(ASK_AGAIN_MS);
    }
  }

  private show(note: INote | null, onClose?: () => void): void {
    if (JSON.stringify(note) !== JSON.stringify(this.bar?.note ?? null)) {
      this.bar?.dispose();
      this.bar = note && new NoteBar(note, onClose);
      if (this.bar) {
        this.panel.contentHeader.addWidget(this.bar);
      }
    }
  }

  private async ask(kernel: Kernel.IKernelConnection, method: string): Promise<IAnswer | null> {
    const query = URLExt.objectToQueryString({ kernel: kernel.id, client: kernel.clientId });
    const url = routeUrl(this.server, 'variables/note') + query;
    try {
      const response = await ServerConnection.makeRequest(url, { method }, this.server);
      return response.ok ? ((await response.json()) as IAnswer) : null;
    } catch {
      return null;
    }
  }
}

class NoteBar extends Widget {
  private readonly sizes: ResizeObserver;

  constructor(
    readonly note: INote,
    onClose?: () => void
  ) {
    super();
    const box = element('div', 'jp-gpu-Variables');
    box.setAttribute('role', 'status');
    box.dataset.warns = String(note.warnings.length > 0);
    const lines = element('div', 'jp-gpu-Variables-lines');
    lines.append(...[note.summary, ...note.warnings].map(line => element('p', '', line)));
    box.append(lines);
    if (onClose) {
      const close = element('button', 'jp-Button jp-mod-styled', 'Close');
      close.onclick = () => {
        this.dispose();
        onClose();
      };
      box.append(close);
    }
    this.node.append(box);
    // The notebook's header gives each of its parts only the least height that it asks for.
    this.sizes = new ResizeObserver(() => {
      this.node.style.minHeight = `${box.offsetHeight}px`;
      this.parent?.fit();
    });
    this.sizes.observe(box);
  }

  dispose(): void {
    this.sizes.disconnect();
    super.dispose();
  }
}

function element(tag: string, className: string, textContent = ''): HTMLElement {
  return Object.assign(document.createElement(tag), { className, textContent });
}
