/** Takes JupyterLab through an outage, a change of job and the session's end, with no reload. */

import { JupyterFrontEnd } from '@jupyterlab/application';
import { Dialog } from '@jupyterlab/apputils';
import { IDocumentManager } from '@jupyterlab/docmanager';
import { ServerConnection, ServiceManager } from '@jupyterlab/services';
import { ITranslator, nullTranslator } from '@jupyterlab/translation';

import { loadNotifications } from '../notifications';
import { StatusStream } from '../statusstream';
import { now } from '../time';
import { guardCells } from './cells';
import { Connections } from './connections';
import { shouldShutGate } from './facts';
import { Gate } from './gate';
import { KernelMover } from './kernels';
import { endTerminal } from './terminals';

const OUTAGE_DIALOGS = ['Server Connection Error'];
/** A scheduler may kill the kernels a moment before Jupyter can say why. */
const ENDING_DIALOGS = [...OUTAGE_DIALOGS, 'Kernel Restarting', 'Error Starting Kernel'];

/**
 * Shuts and opens the gate, and moves the kernels, as the stream's state changes. Call it before
 * anything else listens to the stream, so that the gate is open for their requests.
 */
export function followSession(
  app: JupyterFrontEnd,
  manager: IDocumentManager,
  stream: StatusStream,
  translator: ITranslator | null
): void {
  const gate = installGate(app.serviceManager, stream.facts.inSession);
  const connections = new Connections(app.shell, manager);
  const kernels = new KernelMover(app.serviceManager, connections, gate.ungated);
  let hasLeftJob = false;
  /** Pending while the next job's kernels are being started. */
  let kernelsStarting: Promise<unknown> | null = null;

  const leaveJob = () => {
    if (!hasLeftJob) {
      hasLeftJob = true;
      kernels.disconnectAll();
      connections.terminals.forEach(endTerminal);
      closeDialogs(ENDING_DIALOGS, translator);
    }
  };

  stream.changed.connect(() => {
    if (shouldShutGate(stream.facts)) {
      gate.shut(stream.notice?.headline ?? '');
    }
    if (stream.facts.ending) {
      leaveJob();
    } else if (stream.state === 'live') {
      kernels.noteKernels(now());
    }
  });
  stream.moved.connect(leaveJob);
  stream.reconnected.connect(() => {
    closeDialogs(OUTAGE_DIALOGS, translator);
    const opening = gate
      .open(() => kernels.replaceAll())
      .then(isOpen => {
        kernelsStarting = kernelsStarting === opening ? null : kernelsStarting;
        return isOpen && reconnect(app.serviceManager, connections);
      });
    kernelsStarting = hasLeftJob || kernelsStarting ? opening : null;
    hasLeftJob = false;
  });
  guardCells(stream, () => kernelsStarting);
  void app.restored.then(loadNotifications);
}

function installGate(services: ServiceManager.IManager, inSession: boolean): Gate {
  const gate = new Gate(ServerConnection.makeRequest, inSession);
  ServerConnection.makeRequest = gate.makeRequest;
  const { kernels, sessions, terminals, events } = services;
  const owners = [services, kernels, sessions, terminals, events];
  for (const settings of new Set(owners.flatMap(owner => owner.serverSettings ?? []))) {
    Object.assign(settings, { WebSocket: gate.guard(settings.WebSocket) });
  }
  return gate;
}

/** Reconnects kernels and terminals, which by now have given up or wait minutes between tries. */
function reconnect({ kernels, sessions }: ServiceManager.IManager, open: Connections): void {
  const connections = [
    ...open.contexts.map(context => context.session?.kernel),
    ...open.terminals.map(terminal => terminal.session)
  ];
  for (const connection of connections) {
    if (connection && !connection.isDisposed && connection.connectionStatus !== 'connected') {
      connection.reconnect().catch(() => undefined); // tried again after the next outage
    }
  }
  void Promise.allSettled([kernels.refreshRunning(), sessions.refreshRunning()]);
}

/** Closes those of JupyterLab's own dialogs that have these titles in English. */
function closeDialogs(titles: string[], translator: ITranslator | null): void {
  const bundle = (translator ?? nullTranslator).load('jupyterlab');
  const shown = titles.map(title => bundle.__(title));
  Dialog.tracker.forEach(dialog => {
    if (shown.includes(dialog.node.querySelector('.jp-Dialog-header')?.textContent ?? '')) {
      dialog.reject();
    }
  });
}
