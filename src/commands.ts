/** The sidebar's JupyterLab commands, which its buttons and the command palette run. */

import { JupyterFrontEnd } from '@jupyterlab/application';
import { showErrorMessage } from '@jupyterlab/apputils';
import { Widget } from '@lumino/widgets';

import { confirm } from './dialogs';
import { Documents } from './documents';
import { endProcess } from './endprocess';
import { release } from './release';
import { cancelNextJob, mayRenew, renew } from './session/renew';
import { StatusStream } from './statusstream';

export const PLUGIN_ID = 'jupyterlab-gpu:plugin';

export const Command = {
  show: 'jupyterlab-gpu:show',
  release: 'jupyterlab-gpu:release',
  renew: 'jupyterlab-gpu:renew',
  cancelNext: 'jupyterlab-gpu:cancel-next-job',
  settings: 'jupyterlab-gpu:settings',
  shutDown: 'jupyterlab-gpu:shut-down-kernel',
  endProcess: 'jupyterlab-gpu:end-process'
};

const OPEN_SETTINGS = 'settingeditor:open';

export function addCommands(
  { commands, shell, serviceManager }: JupyterFrontEnd,
  { stream, panel, documents }: { stream: StatusStream; panel: Widget; documents: Documents }
): void {
  commands.addCommand(Command.show, {
    label: 'Show GPUs',
    execute: () => shell.activateById(panel.id)
  });

  commands.addCommand(Command.release, {
    label: 'Release GPUs…',
    caption: 'Save open documents and end the job',
    isEnabled: () => !!stream.status?.job && !stream.facts.ending,
    execute: () => release(stream, documents)
  });

  commands.addCommand(Command.renew, {
    label: 'Renew Session…',
    caption: "Queue the session's next job",
    isVisible: () => stream.facts.inSession,
    isEnabled: () => mayRenew(stream),
    execute: () => renew(stream)
  });

  commands.addCommand(Command.cancelNext, {
    label: 'Cancel the Next Job',
    caption: 'Take the next job out of the queue',
    execute: async () => {
      const body = 'No job is running, so the session ends if its next job is cancelled.';
      if (stream.state !== 'waiting' || (await confirm('End the session?', body, 'End Session'))) {
        await cancelNextJob(stream);
      }
    }
  });

  commands.addCommand(Command.settings, {
    label: 'GPU Settings',
    isVisible: () => commands.hasCommand(OPEN_SETTINGS),
    execute: () => commands.execute(OPEN_SETTINGS, { query: 'GPUs' })
  });

  commands.addCommand(Command.shutDown, {
    label: 'Shut Down Kernel',
    execute: async args => {
      const { id, name } = args as { id: string; name: string };
      const body =
        `This frees the GPU memory of ${name}. Its variables are lost, and the programs that it ` +
        'started end too, unless they were detached.';
      if (await confirm('Shut down the kernel?', body, 'Shut Down')) {
        try {
          await serviceManager.kernels.shutdown(id);
          await serviceManager.sessions.refreshRunning();
        } catch (error) {
          await showErrorMessage('The kernel was not shut down', (error as Error).message);
        }
      }
    }
  });

  commands.addCommand(Command.endProcess, {
    label: 'End Process',
    execute: args => endProcess(stream.server, args as { pid: number; command: string })
  });
}
