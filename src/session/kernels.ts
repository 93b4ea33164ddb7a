/** Gives each open notebook and console a kernel in the session's next job. */

import { ISessionContext, Notification } from '@jupyterlab/apputils';
import { URLExt } from '@jupyterlab/coreutils';
import { ServerConnection, ServiceManager, Session } from '@jupyterlab/services';

import { routeUrl, throwIfFailed } from '../api';
import { Connections } from './connections';

/** A kernel that goes this shortly before the last status may have gone with its job. */
const LAST_MOMENTS_SECONDS = 15;
const ATTEMPTS = 3;

interface IFormerKernel {
  id: string;
  name: string;
  seenAt: number;
}

/** JupyterLab's public ways to connect a context all make a second session for its path. */
interface IConnectable {
  _handleNewSession?(session: Session.ISessionConnection): void;
}

/** Remembers the running job's kernels, and replaces them once the next one answers. */
export class KernelMover {
  private readonly seen = new WeakMap<ISessionContext, IFormerKernel>();
  private lastSeenAt = 0;
  /** The contexts whose kernels went with a job, until they have new ones. */
  private readonly orphans = new Map<ISessionContext, IFormerKernel>();
  /** By the old kernel's id, so that a console goes on sharing its notebook's kernel. */
  private readonly successors = new Map<string, string>();

  constructor(
    private readonly services: ServiceManager.IManager,
    private readonly connections: Connections,
    private readonly request: typeof ServerConnection.makeRequest
  ) {}

  /** Notes which kernel each context has, while the job runs. */
  noteKernels(at: number): void {
    this.lastSeenAt = at;
    for (const context of this.connections.contexts) {
      const kernel = context.session?.kernel;
      if (kernel) {
        this.seen.set(context, { id: kernel.id, name: kernel.name, seenAt: at });
      }
    }
  }

  /** Disconnects from the kernels of a job that has ended, which also ends their cells' runs. */
  disconnectAll(): void {
    this.noteKernels(this.lastSeenAt);
    this.successors.clear();
    for (const context of this.connections.contexts) {
      const former = this.seen.get(context);
      if (former && former.seenAt >= this.lastSeenAt - LAST_MOMENTS_SECONDS) {
        this.orphans.set(context, former);
      }
      const kernel = context.session?.kernel;
      if (kernel && !kernel.isDisposed) {
        kernel.removeInputGuard(); // or no cell could run until the dead prompt was answered
        kernel.dispose();
      }
    }
  }

  /** Starts the new kernels. Any that an outage prevents are left for the next call. */
  async replaceAll(): Promise<void> {
    const isNotebook = (context: ISessionContext) => Number(context.type === 'notebook');
    const orphans = [...this.orphans].sort(([a], [b]) => isNotebook(b) - isNotebook(a));
    for (const [context, former] of orphans) {
      for (let attempt = 0; attempt < ATTEMPTS && this.orphans.has(context); attempt++) {
        await this.replace(context, former);
      }
    }
  }

  private async replace(context: ISessionContext, former: IFormerKernel): Promise<void> {
    try {
      if (!context.isDisposed) {
        const model = await inOneTabAtATime(() => this.findOrStart(context, former));
        this.successors.set(former.id, model.kernel?.id ?? '');
        if (context.type === 'notebook') {
          await this.expectVariables(model);
        }
        this.connect(context, model);
      }
    } catch (error) {
      if (error instanceof ServerConnection.NetworkError) {
        return;
      }
      context.session?.dispose();
      Notification.error(`${context.path} has no kernel in this job: ${(error as Error).message}`, {
        autoClose: false
      });
    }
    this.orphans.delete(context);
  }

  /** The session for a context's path. Jupyter starts one only if the path has none yet. */
  private async findOrStart(
    { path, type, name }: ISessionContext,
    former: IFormerKernel
  ): Promise<Session.IModel> {
    const shared = this.successors.get(former.id);
    const kernel = shared ? { id: shared } : { name: former.name };
    const body = JSON.stringify({ path, type, name, kernel });
    const ours = (await (await this.ask('', { method: 'POST', body })).json()) as Session.IModel;
    // A page in another browser may have asked at the same moment. Both then keep the first.
    const all = (await (await this.ask('', {})).json()) as Session.IModel[];
    const first = all.find(session => session.path === path) ?? ours;
    if (first.kernel?.id !== ours.kernel?.id && !shared) {
      await this.ask(ours.id, { method: 'DELETE' });
    }
    return first;
  }

  /** Tells the server that variables are expected, so that it says so if none were saved. */
  private async expectVariables({ kernel }: Session.IModel): Promise<void> {
    const server = this.services.serverSettings;
    const url = routeUrl(server, 'variables/note');
    await this.request(`${url}?kernel=${kernel?.id}`, { method: 'POST' }, server);
  }

  private connect(context: ISessionContext, model: Session.IModel): void {
    const connectable = context as IConnectable;
    if (context.isDisposed) {
      return;
    }
    if (!connectable._handleNewSession) {
      // Not awaited: it lists the sessions, which the gate holds back until this has returned.
      context.session?.dispose();
      context.changeKernel({ id: model.kernel?.id }).catch(console.warn);
      return;
    }
    // A console wipes its cells when its kernel changes, and they are kept nowhere else.
    const consoles = this.connections.consoles.filter(open => open.sessionContext === context);
    consoles.forEach(open => (open.clear = () => undefined));
    try {
      connectable._handleNewSession(this.services.sessions.connectTo({ model }));
    } finally {
      consoles.forEach(open => Reflect.deleteProperty(open, 'clear'));
    }
  }

  private async ask(id: string, init: RequestInit): Promise<Response> {
    const server = this.services.serverSettings;
    const url = URLExt.join(server.baseUrl, 'api/sessions', id);
    const response = await this.request(url, init, server);
    await throwIfFailed(response);
    return response;
  }
}

/** Jupyter would start two kernels for a path that two tabs ask for at once. */
async function inOneTabAtATime<T>(work: () => Promise<T>): Promise<T> {
  return navigator.locks ? await navigator.locks.request('gpunb-next-kernel', work) : work();
}
