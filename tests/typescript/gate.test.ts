/** How the gate (src/session/gate.ts) treats JupyterLab's requests and websockets. */

import assert from 'node:assert/strict';
import { beforeEach, test } from 'node:test';

import { ServerConnection } from '@jupyterlab/services';
import { PromiseDelegate } from '@lumino/coreutils';

import { Gate } from '../../src/session/gate';
import { FakeClock } from './fakeclock';

const MINUTE_MS = 60_000;
const failure = new ServerConnection.NetworkError(new TypeError('Failed to fetch'));

let clock: FakeClock;
let gate: Gate;
let sent: { url: string; answer: PromiseDelegate<Response> }[];

function makeGate(inSession: boolean): Gate {
  return new Gate(url => {
    sent.push({ url, answer: new PromiseDelegate() });
    return sent[sent.length - 1].answer.promise;
  }, inSession);
}

beforeEach(() => {
  clock = new FakeClock();
  Object.assign(globalThis, { window: clock });
  sent = [];
  gate = makeGate(true);
});

/** Makes a request, and returns where its status or its error's message will be. */
function ask(url: string, method?: string): { outcome?: number | string } {
  const asked: { outcome?: number | string } = {};
  gate.makeRequest(url, { method }, {} as ServerConnection.ISettings).then(
    response => (asked.outcome = response.status),
    (error: Error) => (asked.outcome = error.message)
  );
  return asked;
}

async function answer(place: number, outcome: number | Error): Promise<void> {
  await clock.advance(0);
  if (typeof outcome === 'number') {
    sent[place].answer.resolve(new Response(null, { status: outcome }));
  } else {
    sent[place].answer.reject(outcome);
  }
  await clock.advance(0);
}

test('while it is shut, a write fails at once and is never sent, and a read waits', async () => {
  gate.shut('The job has ended.');
  const [write, read] = [ask('/api/contents/a', 'PUT'), ask('/api/contents')];
  await clock.advance(MINUTE_MS);
  assert.deepEqual(
    [write.outcome, read.outcome, sent.length],
    ['The job has ended.', undefined, 0]
  );

  void gate.open(() => Promise.resolve());
  await answer(0, 200);
  assert.deepEqual([read.outcome, sent.map(({ url }) => url)], [200, ['/api/contents']]);
});

for (const outcome of [failure, 404]) {
  test(`a read that was under way as it shut is made again: ${String(outcome)}`, async () => {
    const read = ask('/api/contents');
    await clock.advance(0);
    gate.shut('Offline.');
    await answer(0, outcome);
    await clock.advance(MINUTE_MS);
    assert.deepEqual([read.outcome, sent.length], [undefined, 1]);

    void gate.open(() => Promise.resolve());
    await answer(1, 200);
    assert.equal(read.outcome, 200);
  });
}

test('a read that goes on failing while it is open fails in the end', async () => {
  const read = ask('/api/contents');
  for (let place = 0; place < 4; place++) {
    assert.equal(read.outcome, undefined);
    await answer(place, failure);
    await clock.advance(1000);
  }
  assert.deepEqual([read.outcome, sent.length], ['Failed to fetch', 4]);
});

test('outside a session, a failure is passed straight on', async () => {
  gate = makeGate(false);
  const reads = [ask('/api/contents'), ask('/api/sessions')];
  await answer(0, failure);
  await answer(1, 503);
  assert.deepEqual(reads, [{ outcome: 'Failed to fetch' }, { outcome: 503 }]);
});

test('files are served while kernels are being replaced, but no list of kernels', async () => {
  const replaced = new PromiseDelegate<void>();
  gate.shut('Waiting.');
  ask('/api/sessions');
  void gate.open(() => replaced.promise);
  ask('/api/contents/a', 'PUT');
  await clock.advance(MINUTE_MS);
  assert.deepEqual(
    sent.map(({ url }) => url),
    ['/api/contents/a']
  );

  replaced.resolve();
  await clock.advance(0);
  assert.equal(sent[1].url, '/api/sessions');
});

test('no websocket is opened while it is shut, and their owners are then told to retry', async () => {
  const events: string[] = [];
  const Socket = gate.guard(
    class {
      constructor(url: string) {
        events.push(`opened ${url}`);
      }
    } as typeof WebSocket
  );
  gate.shut('Offline.');
  const [kept, dropped] = [new Socket('kept'), new Socket('dropped')];
  kept.onclose = () => new Socket('again');
  dropped.onclose = () => events.push('told of one that was closed');
  dropped.close();

  const interrupted = gate.open(() => Promise.resolve());
  gate.shut('Offline again.');
  await clock.advance(MINUTE_MS);
  assert.deepEqual([await interrupted, events], [false, []]);

  void gate.open(() => Promise.resolve());
  await clock.advance(MINUTE_MS);
  assert.deepEqual(events, ['opened again']);
});
