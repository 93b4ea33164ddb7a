/**
 * Has the server repeat what a kernel's connection missed besides output: the kernel's status, its
 * widgets and its prompt. jupyterlab_gpu/server/recording/clients.py is the other end.
 */

import { Kernel, KernelMessage } from '@jupyterlab/services';

import { Timestamp } from './record';

const TIMEOUT_MS = 20_000;

interface ISyncRequest {
  /** The runs that this page started, and still waits for. */
  runs: string[];
  /** The date of the last message that it heard before the break. */
  since: Timestamp;
  /** Those of the last reply's `widgets` that it has. */
  widgets?: string[];
}

interface ISyncReply {
  /** Those of `runs` that never reached the server. */
  lost: string[];
  /** The comm ids of the widgets that the server needs to know about. */
  widgets: string[];
}

/** Resolves once JupyterLab has handled all of that, with the runs that never reached the kernel. */
export async function syncKernel(
  kernel: Kernel.IKernelConnection,
  runs: string[],
  since: Timestamp
): Promise<string[]> {
  const { lost, widgets } = await ask(kernel, { runs, since });
  if (widgets.length) {
    await ask(kernel, { runs: [], since, widgets: widgets.filter(id => kernel.hasComm(id)) });
  }
  return lost;
}

/**
 * Asks on the kernel's websocket, where the server answers in the kernel's place. So the request
 * comes after any cells that JupyterLab had held back, and the reply after the widgets.
 */
async function ask(kernel: Kernel.IKernelConnection, content: ISyncRequest): Promise<ISyncReply> {
  const request = KernelMessage.createMessage({
    msgType: 'gpunb_sync_request',
    channel: 'shell',
    session: kernel.clientId,
    content
  } as unknown as KernelMessage.IOptions<KernelMessage.IInfoRequestMsg>);
  const future = kernel.sendShellMessage(request, true);
  try {
    return await new Promise((resolve, reject) => {
      future.onReply = reply => resolve(reply.content as unknown as ISyncReply);
      future.done.catch(reject);
      window.setTimeout(() => reject(new Error('The server did not answer.')), TIMEOUT_MS);
    });
  } finally {
    future.dispose();
  }
}
