import { JupyterFrontEnd } from '@jupyterlab/application';
import { Dialog, ISessionContext } from '@jupyterlab/apputils';
import { IDocumentManager } from '@jupyterlab/docmanager';
import { Kernel, Terminal } from '@jupyterlab/services';
import { ITranslator, nullTranslator } from '@jupyterlab/translation';
import { Widget } from '@lumino/widgets';

import { widgetsOf } from './documents';
import { Feed } from './feed';

type Connection = Kernel.IKernelConnection | Terminal.ITerminalConnection;

/** A console has the first, and a terminal the second. Neither extension need be installed. */
interface IConnected {
  sessionContext?: ISessionContext;
  content?: { session?: Terminal.ITerminalConnection };
}

/** After an outage, JupyterLab's connections have given up, or wait for up to minutes. */
export function recoverAfterOutages(
  app: JupyterFrontEnd,
  documents: IDocumentManager,
  feed: Feed,
  translator: ITranslator | null
): void {
  feed.returned.connect(() => {
    closeConnectionError(translator ?? nullTranslator);
    const connections = widgetsOf(app.shell).flatMap(widget => connectionsOf(widget, documents));
    for (const connection of new Set(connections)) {
      if (connection && !connection.isDisposed && connection.connectionStatus !== 'connected') {
        connection.reconnect().catch(() => undefined); // the next return tries again
      }
    }
    const { kernels, sessions } = app.serviceManager;
    void Promise.allSettled([kernels.refreshRunning(), sessions.refreshRunning()]);
  });
}

function connectionsOf(
  widget: Widget,
  documents: IDocumentManager
): (Connection | null | undefined)[] {
  const { sessionContext, content } = widget as IConnected;
  const context = sessionContext ?? documents.contextForWidget(widget)?.sessionContext;
  const terminal = typeof content?.session?.reconnect === 'function' ? content.session : null;
  return [context?.session?.kernel, terminal];
}

/** It would stay in front of the page, though it is no longer true. */
function closeConnectionError(translator: ITranslator): void {
  const title = translator.load('jupyterlab').__('Server Connection Error');
  Dialog.tracker.forEach(dialog => {
    if (dialog.node.querySelector('.jp-Dialog-header')?.textContent === title) {
      dialog.reject();
    }
  });
}
