/** Reconnects the open notebooks, consoles and terminals after an outage, with no reload. */

import { JupyterFrontEnd } from '@jupyterlab/application';
import { Dialog, ISessionContext } from '@jupyterlab/apputils';
import { IDocumentManager } from '@jupyterlab/docmanager';
import { Kernel, Terminal } from '@jupyterlab/services';
import { ITranslator, nullTranslator } from '@jupyterlab/translation';
import { Widget } from '@lumino/widgets';

import { StatusStream } from './statusstream';
import { openWidgets } from './widgets';

type Connection = Kernel.IKernelConnection | Terminal.ITerminalConnection;

/**
 * Where a widget keeps its connection: a console in `sessionContext`, a terminal in `content`.
 * Their own types are not imported, so neither extension need be installed.
 */
interface IConnectedWidget {
  sessionContext?: ISessionContext;
  content?: { session?: Terminal.ITerminalConnection };
}

/**
 * Reconnects every kernel and terminal each time that the status stream reconnects. By then
 * JupyterLab's own connections have given up, or wait for up to minutes between tries.
 */
export function reconnectAfterOutages(
  app: JupyterFrontEnd,
  documents: IDocumentManager,
  stream: StatusStream,
  translator: ITranslator | null
): void {
  stream.reconnected.connect(() => {
    closeConnectionError(translator ?? nullTranslator);
    const connections = openWidgets(app.shell).flatMap(widget => connectionsOf(widget, documents));
    for (const connection of new Set(connections)) {
      if (connection && !connection.isDisposed && connection.connectionStatus !== 'connected') {
        connection.reconnect().catch(() => undefined); // tried again after the next outage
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
  const { sessionContext, content } = widget as IConnectedWidget;
  const context = sessionContext ?? documents.contextForWidget(widget)?.sessionContext;
  const terminal = typeof content?.session?.reconnect === 'function' ? content.session : null;
  return [context?.session?.kernel, terminal];
}

/** Closes JupyterLab's "Server Connection Error" dialog, which would outlast the outage. */
function closeConnectionError(translator: ITranslator): void {
  const title = translator.load('jupyterlab').__('Server Connection Error');
  Dialog.tracker.forEach(dialog => {
    if (dialog.node.querySelector('.jp-Dialog-header')?.textContent === title) {
      dialog.reject();
    }
  });
}
