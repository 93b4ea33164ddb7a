/**
 * A kernel that prints when a test says so, and the server's record of it. The routes answer as
 * those in jupyterlab_gpu/server/recording/handlers.py do.
 */

import { ServerConnection } from '@jupyterlab/services';
import { PromiseDelegate } from '@lumino/coreutils';
import { Signal } from '@lumino/signaling';

import { hasEnded, IEntry, IRun, Timestamp } from '../../src/missed/record';
import { Message } from '../../src/missed/replay';

type Route = 'runs' | 'earlier' | 'output' | 'marks';

/** The keys of every route's request. */
interface IRequest {
  path: string;
  since: Timestamp;
  id: string;
  after: Timestamp;
  ids: string[];
  at: Timestamp;
  saved: boolean;
}

/** One run of a cell. Its methods are what the kernel does. */
export class FakeRun {
  readonly entries: (IEntry & { at: Timestamp })[] = [];

  constructor(
    private readonly server: FakeServer,
    readonly facts: IRun,
    private readonly client: string
  ) {}

  print(text: string): this {
    return this.output('stream', { name: 'stdout', text });
  }

  /** Records a message, and sends it to the pages that are connected. */
  output(type: string, content: object): this {
    this.facts.changed = this.send(type, content);
    this.facts.hasOutput = true;
    this.entries.push({ type, content, at: this.facts.changed });
    return this;
  }

  /** Ends it before it has begun, as the death of its kernel does. That gives it no new date. */
  skip(): this {
    Object.assign(this.facts, { state: 'skipped', count: null, changed: 0 });
    return this;
  }

  finish(): this {
    this.facts.state = 'done';
    this.facts.changed = this.send('status', { execution_state: 'idle' });
    return this;
  }

  /** Ends it with no message, as the death of its kernel does. */
  lose(): this {
    this.facts.state = 'lost';
    this.facts.changed = this.server.tick();
    return this;
  }

  /** Sends a message without recording it, and returns its date. */
  send(type: string, content: object): Timestamp {
    const at = this.server.tick();
    const date = `1970-01-01T00:00:00.${String(at).padStart(6, '0')}Z`;
    const request = { msg_id: this.facts.id, msg_type: 'execute_request', session: this.client };
    const message = { header: { msg_type: type, date }, parent_header: request, content };
    this.server.kernelMessage.emit(message as Message);
    return at;
  }
}

export class FakeServer {
  readonly kernelMessage = new Signal<this, Message>(this);
  /** The routes that cannot be reached. */
  readonly failing = new Set<Route>();
  readonly requests: ({ route: Route } & IRequest)[] = [];
  runs: FakeRun[] = [];

  readonly settings = ServerConnection.makeSettings({
    baseUrl: 'http://jupyter.invalid/',
    fetch: request => this.fetch(request as Request)
  });

  private time: Timestamp = 0;
  private readonly delays = new Map<Route, Promise<void>>();

  /** The kernel's next date. Dates are a microsecond apart, so any rounding would merge them. */
  tick(): Timestamp {
    return ++this.time;
  }

  /** Adds a run of a cell, by default one that another tab has started. */
  startRun(cell: string, code: string, facts: Partial<IRun> = {}, client = 'another-tab'): FakeRun {
    const count = this.runs.length + 1;
    const sent = this.tick();
    const names = { id: `run-${count}`, session: null, kernel: 'kernel', cell, code, count };
    const times = { sent, changed: sent, seen: 0, saved: 0 };
    const output = { size: 100, isCut: false, hasOutput: false };
    const all: IRun = { ...names, ...times, ...output, state: 'running', ...facts };
    const run = new FakeRun(this, all, client);
    this.runs.push(run);
    return run;
  }

  /** Starts the session's next job. The runs so far are then an earlier job's. */
  moveToNextJob(): void {
    for (const { facts } of this.runs) {
      const state = facts.state === 'running' ? 'lost' : facts.state;
      Object.assign(facts, { session: 'job', isEarlierJob: true, state });
    }
  }

  /** Delays the answer to a route's next request, until the returned function is called. */
  delayAnswer(route: Route): () => void {
    const delay = new PromiseDelegate<void>();
    this.delays.set(route, delay.promise);
    return () => delay.resolve();
  }

  count(route: Route): number {
    return this.requests.filter(request => request.route === route).length;
  }

  private async fetch(request: Request): Promise<Response> {
    const route = /jupyterlab-gpu\/v1\/cells\/(\w+)/.exec(request.url)?.[1] as Route;
    const body = (await request.json()) as IRequest;
    this.requests.push({ route, ...body });
    if (this.failing.has(route)) {
      throw new TypeError('Failed to fetch');
    }
    const answer = this.answer(route, body);
    const response = new Response(JSON.stringify(answer ?? {}), { status: answer ? 200 : 404 });
    const delay = this.delays.get(route);
    this.delays.delete(route);
    await delay;
    return response;
  }

  private answer(route: Route, { since, id, after, ids, at, saved }: IRequest): object | undefined {
    const all = this.runs.map(run => run.facts);
    const isLatest = (run: IRun) => all.filter(other => other.cell === run.cell).pop() === run;
    const isOutstanding = (run: IRun) => (isLatest(run) ? run.saved : run.seen) < run.changed;
    const hasNews = (run: IRun) => isOutstanding(run) || !hasEnded(run) || run.changed >= since;
    switch (route) {
      case 'runs':
        return all
          .filter(run => ids.includes(run.id) || (!run.session && hasNews(run)))
          .map(run => ({ ...run, isLatest: isLatest(run) }));
      case 'earlier':
        return all.filter(run => run.session && isOutstanding(run));
      case 'output': {
        const run = this.runs.find(run => run.facts.id === id);
        return run && { run: run.facts, entries: run.entries.filter(entry => entry.at > after) };
      }
      case 'marks':
        for (const run of all.filter(run => ids.includes(run.id))) {
          run.seen = Math.max(run.seen, at);
          run.saved = Math.max(run.saved, saved ? at : 0);
        }
        return {};
    }
  }
}
