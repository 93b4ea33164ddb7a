/** How a notebook catches up on missed output (src/missed/), with no browser and no server. */

import assert from 'node:assert/strict';
import { afterEach, beforeEach, mock, suite, test } from 'node:test';

import { Signal } from '@lumino/signaling';

import { IRun } from '../../src/missed/record';
import { Message } from '../../src/missed/replay';
import { FakeClock } from './fakeclock';
import { FakePage, INotebookOptions } from './fakepage';
import { FakeServer } from './fakeserver';

const RETRY_MS = 3000;

let clock: FakeClock;
let server: FakeServer;

beforeEach(() => {
  clock = new FakeClock();
  server = new FakeServer();
  Object.assign(globalThis, { window: clock });
  mock.method(console, 'warn', () => undefined);
  // Lumino would only log an error in a signal's listener.
  Signal.setExceptionHandler(error => assert.fail(error));
});

afterEach(() => mock.restoreAll());

/** Long enough for one attempt at catching up and one report of what was seen, but for no retry. */
function settle(): Promise<void> {
  return clock.advance(1000);
}

async function open(options: INotebookOptions = {}): Promise<FakePage> {
  const page = new FakePage(server, options);
  await settle();
  return page;
}

/** Opens a notebook and runs its first cell, which prints "a" and goes on. */
async function openAndRun() {
  const page = await open();
  const [cell] = page.cells;
  return { page, cell, run: page.run(cell).print('a') };
}

/** Disconnects, lets things happen that the page does not hear of, and reconnects. */
function outage(page: FakePage, meanwhile: () => unknown): void {
  page.disconnect();
  meanwhile();
  page.reconnect();
}

/** A run of the first cell that another tab started, and that has printed "a". */
function otherTabsRun(facts: Partial<IRun> = {}) {
  return server.startRun('first', 'train()', facts).print('a');
}

suite('with nothing missed', () => {
  test('live output goes straight to its cell, and none is fetched', async () => {
    const { page, cell, run } = await openAndRun();
    run.print('b').finish();
    assert.equal(cell.text, 'ab');
    await settle();
    assert.deepEqual([cell.prompt, page.listed, server.count('output')], ['[1]', [], 0]);
  });

  test('a reconnection changes nothing', async () => {
    const { page, cell, run } = await openAndRun();
    outage(page, () => undefined);
    await settle();
    run.print('b');
    assert.deepEqual([cell.text, cell.prompt, page.listed], ['ab', '[*]', []]);
  });
});

suite('after an outage', () => {
  test('the missed output is added once, and live output follows', async () => {
    const { page, cell, run } = await openAndRun();
    outage(page, () => run.print('b').print('c'));
    await settle();
    assert.equal(cell.text, 'abc');
    outage(page, () => run.print('d'));
    await settle();
    run.print('e');
    assert.deepEqual([cell.text, page.listed], ['abcde', []]);
  });

  test('live output that comes during the requests is neither lost nor doubled', async () => {
    const { page, cell, run } = await openAndRun();
    const answer = server.delayAnswer('output');
    outage(page, () => run.print('b'));
    run.print('c'); // both live and in the answer
    await settle();
    run.print('d'); // too late for the answer
    assert.equal(cell.text, 'a');
    answer();
    await settle();
    assert.equal(cell.text, 'abcd');
  });

  test('what Jupyter had queued for the page is not shown again', async () => {
    const { page, cell, run } = await openAndRun();
    const queued: Message[] = [];
    server.kernelMessage.connect((_, message) => queued.push(message));
    outage(page, () => run.print('b'));
    await settle();
    server.kernelMessage.emit(queued[0]);
    assert.equal(cell.text, 'ab');
  });

  test('the first request waits for Jupyter to subscribe to the output', async () => {
    const { page, cell, run } = await openAndRun();
    page.disconnect();
    page.reconnect();
    await clock.advance(100);
    page.kernel.connectionStatus = 'open, but not yet subscribed';
    run.print('b');
    page.kernel.connectionStatus = 'connected';
    await settle();
    assert.equal(cell.text, 'ab');
  });

  test('cells that ended meanwhile get their output and their numbers', async () => {
    const { page, run } = await openAndRun();
    const queued = page.run(page.cells[1]);
    outage(page, () => [run.print('b').finish(), queued.print('x').finish()]);
    await settle();
    assert.deepEqual(
      page.cells.map(cell => `${cell.prompt} ${cell.text}`),
      ['[1] ab', '[2] x']
    );
  });

  test('a cell whose kernel died meanwhile says so, once', async () => {
    const { page, cell, run } = await openAndRun();
    outage(page, () => run.print('b').lose());
    await settle();
    outage(page, () => undefined);
    await settle();
    assert.match(cell.text, /^ab\[gpunb: the kernel stopped[^\]]*\]\n$/);
    assert.equal(cell.prompt, '[1]');
  });

  test('a run that the record has dropped goes on live', async () => {
    const { page, cell, run } = await openAndRun();
    const answer = server.delayAnswer('runs');
    outage(page, () => run.print('b'));
    await settle();
    server.runs = [];
    run.print('c');
    answer();
    await settle();
    assert.equal(cell.text, 'ac');
  });
});

suite('when catching up is interrupted', () => {
  test('nothing is asked while the kernel is disconnected', async () => {
    const { page } = await openAndRun();
    const before = server.count('runs');
    page.disconnect();
    await clock.advance(10 * RETRY_MS);
    assert.equal(server.count('runs'), before);
  });

  for (const route of ['runs', 'output'] as const) {
    test(`a second outage makes it ignore a late answer from "${route}"`, async () => {
      const { page, cell, run } = await openAndRun();
      const answer = server.delayAnswer(route);
      outage(page, () => run.print('b'));
      await settle();
      run.print('c');
      outage(page, () => run.print('d'));
      run.print('e');
      const asked = server.requests.length;
      answer();
      await clock.advance(0);
      assert.deepEqual([cell.text, server.requests.length], ['a', asked]);
      await settle();
      assert.deepEqual([cell.text, page.listed], ['abcde', []]);
    });

    test(`a failed request for "${route}" is retried, and live output waits`, async () => {
      const { page, cell, run } = await openAndRun();
      server.failing.add(route);
      outage(page, () => run.print('b'));
      run.print('c');
      await settle();
      await clock.advance(RETRY_MS);
      assert.equal(cell.text, 'a');
      server.failing.clear();
      await clock.advance(RETRY_MS);
      assert.deepEqual([cell.text, page.listed], ['abc', []]);
    });
  }

  test('after three failures live output goes on, and the run is listed later', async () => {
    const { page, cell, run } = await openAndRun();
    server.failing.add('runs');
    outage(page, () => run.print('b'));
    run.print('c');
    await settle();
    await clock.advance(2 * RETRY_MS);
    assert.deepEqual([cell.text, page.listed], ['ac', []]);
    server.failing.clear();
    await clock.advance(RETRY_MS);
    assert.deepEqual([cell.text, page.listed], ['ac', ['run-1']]);
  });

  test('closing the notebook stops the retries, and takes its runs off the list', async () => {
    otherTabsRun({ session: 'earlier' }).finish();
    server.failing.add('runs');
    const page = await open();
    assert.deepEqual(page.listed, ['run-1']);
    page.close();
    await clock.advance(10 * RETRY_MS);
    assert.deepEqual([page.listed, server.count('runs')], [[], 1]);
  });
});

suite('after a reload', () => {
  test("the record replaces a running cell's output, and the cell goes on to its end", async () => {
    const { page, run } = await openAndRun();
    page.close();
    run.print('b');
    const [cell] = (await open({ output: 'a' })).cells;
    assert.deepEqual([cell.text, cell.prompt, cell.model.trusted], ['ab', '[*]', true]);
    run.print('c').finish();
    await settle();
    assert.deepEqual([cell.text, cell.prompt], ['abc', '[1]']);
  });

  test('live output that comes during the requests is neither lost nor doubled', async () => {
    const run = otherTabsRun();
    const [answerRuns, answerOutput] = [server.delayAnswer('runs'), server.delayAnswer('output')];
    const [cell] = (await open()).cells;
    run.print('b');
    answerRuns();
    await settle();
    run.print('c').finish();
    answerOutput();
    await settle();
    assert.deepEqual([cell.text, cell.prompt], ['abc', '[1]']);
  });

  test('output that was seen but not saved comes back', async () => {
    const { page, run } = await openAndRun();
    run.finish();
    await settle();
    page.close();
    assert.equal((await open()).cells[0].text, 'a');
  });

  test('output that was cleared and saved stays cleared', async () => {
    const { page, cell, run } = await openAndRun();
    run.finish();
    cell.outputArea.text = '';
    page.save();
    await settle();
    page.close();
    const reloaded = await open();
    assert.deepEqual([reloaded.cells[0].text, reloaded.listed], ['', []]);
  });

  test('output that was too long to record is marked', async () => {
    otherTabsRun({ isCut: true }).output('gap', {}).print('z').finish();
    assert.match((await open()).cells[0].text, /^a\[gpunb: .*too long to record\.\]\nz$/);
  });

  test("an old notebook's cell is found by its code, unless two have the same", async () => {
    otherTabsRun().finish();
    const twins = await open({ cells: { x: 'train()', y: 'train()' }, nbformatMinor: 4 });
    assert.deepEqual([twins.cells[0].text, twins.listed], ['', ['run-1']]);
    const single = await open({ cells: { x: 'train()', y: 'plot()' }, nbformatMinor: 4 });
    assert.deepEqual([single.cells[0].text, single.listed], ['a', []]);
  });

  test('what an Output widget captures stays out of the cell', async () => {
    const run = otherTabsRun();
    const [cell] = (await open()).cells;
    const capture = (id: string) =>
      run.send('comm_msg', { comm_id: 'widget', data: { state: { msg_id: id } } });
    capture(run.facts.id);
    run.send('stream', { name: 'stdout', text: 'captured' });
    capture('');
    run.print('b');
    assert.equal(cell.text, 'ab');
  });

  test("another cell's run can update a replayed display, but not print there", async () => {
    otherTabsRun().finish();
    const page = await open();
    page.run(page.cells[1]).print('x').output('update_display_data', {});
    assert.equal(page.cells[0].text, 'a<update>');
  });

  test('a restart of the kernel ends the running cell', async () => {
    const run = otherTabsRun();
    const page = await open();
    run.lose();
    page.context.sessionContext.statusChanged.emit('restarting');
    await settle();
    assert.deepEqual([page.cells[0].text, page.cells[0].prompt], ['a', '[1]']);
  });

  test('a run on another kernel is not left running', async () => {
    otherTabsRun({ kernel: 'another' });
    const [cell] = (await open()).cells;
    assert.deepEqual([cell.text, cell.prompt], ['a', '[1]']);
  });
});

suite('a cell does not go on showing [*]', () => {
  test('if it was run into a dead link', async () => {
    const page = await open();
    page.run(page.cells[0]);
    server.runs = [];
    outage(page, () => undefined);
    await settle();
    assert.match(page.cells[0].text, /^\[gpunb: this cell did not reach the kernel[^\]]*\]\n$/);
    assert.equal(page.cells[0].prompt, '[ ]');
  });

  test('if it was queued behind a kernel that died', async () => {
    const { page, run } = await openAndRun();
    const queued = page.run(page.cells[1]);
    outage(page, () => [run.lose(), queued.skip()]);
    await settle();
    assert.deepEqual([page.cells[1].text, page.cells[1].prompt], ['', '[ ]']);
  });

  test('if it ended while the record could not be reached', async () => {
    const { page, cell, run } = await openAndRun();
    server.failing.add('runs');
    outage(page, () => run.print('b').finish());
    await clock.advance(3 * RETRY_MS);
    server.failing.clear();
    await clock.advance(RETRY_MS);
    assert.deepEqual([cell.prompt, page.listed], ['[1]', ['run-1']]);
  });

  test('once the job has ended, and nothing more is asked', async () => {
    otherTabsRun();
    const page = await open();
    page.run(page.cells[1]);
    server.failing.add('runs');
    outage(page, () => undefined);
    await settle();
    page.setJobState('ended');
    const asked = server.requests.length;
    await clock.advance(10 * RETRY_MS);
    assert.deepEqual(
      page.cells.map(cell => cell.prompt),
      ['[1]', '[ ]']
    );
    assert.equal(server.requests.length, asked);
  });
});

suite('when the session moves to its next job', () => {
  for (const hasWaited of [false, true]) {
    test(`a cell gets the rest of its output${hasWaited ? ', after a wait' : ''}`, async () => {
      const { page, cell, run } = await openAndRun();
      page.disconnect();
      run.print('b');
      server.moveToNextJob();
      page.setJobState(hasWaited ? 'waiting' : 'offline');
      await settle();
      page.move();
      await settle();
      assert.equal(cell.text, 'ab[gpunb: the job ended before this cell had finished.]\n');
      assert.deepEqual([cell.prompt, page.listed], ['[1]', []]);
    });
  }

  test('the run of a cell that has been edited is listed', async () => {
    const { page, cell, run } = await openAndRun();
    page.disconnect();
    run.print('b').finish();
    cell.code = 'edited()';
    server.moveToNextJob();
    page.move();
    await settle();
    assert.deepEqual([cell.text, cell.prompt, page.listed], ['a', '[1]', ['run-1']]);
  });

  test('a cell that no record has says so', async () => {
    const page = await open();
    page.run(page.cells[0]);
    server.runs = [];
    page.move();
    await settle();
    assert.match(page.cells[0].text, /nothing shows that this cell ran/);
    assert.equal(page.cells[0].prompt, '[ ]');
  });
});

suite('when a save lands after the run has ended', () => {
  async function reloadAfterLateSave(output: string): Promise<FakePage> {
    const { page, run } = await openAndRun();
    page.context.saveState.emit('started');
    outage(page, () => run.print('b').finish());
    await settle();
    page.context.saveState.emit('completed');
    await settle();
    page.close();
    return open({ output, lastModified: '1970-01-01T00:00:01Z' });
  }

  test('a cell that holds the start of the output gets the rest', async () => {
    const page = await reloadAfterLateSave('a');
    assert.deepEqual([page.cells[0].text, page.listed], ['ab', []]);
  });

  test('the run is listed if its cell is empty', async () => {
    const page = await reloadAfterLateSave('');
    assert.deepEqual([page.cells[0].text, page.listed], ['', ['run-1']]);
  });

  test('it is not taken for a later save that is still on its way', async () => {
    const { page, run } = await openAndRun();
    const began = run.facts.changed;
    page.context.saveState.emit('started');
    run.print('b').finish();
    page.save();
    await settle();
    assert.equal(run.facts.saved, began);
  });
});

suite("another tab's run is listed, and its cell left alone,", () => {
  const cases: [string, INotebookOptions][] = [
    ['if the code differs', { cells: { first: 'edited()' } }],
    ['if the notebook has no such cell', { cells: { other: 'train()' } }],
    ['if the file was written after it ended', { lastModified: '1970-01-01T00:00:01Z' }],
    ['in a collaborative notebook', { collaborative: true }]
  ];
  for (const [name, options] of cases) {
    test(name, async () => {
      otherTabsRun().finish();
      const page = await open({ output: 'saved', ...options });
      assert.deepEqual([page.cells[0].text, page.listed], ['saved', ['run-1']]);
    });
  }

  test('if the record is cut and the cell holds more', async () => {
    otherTabsRun({ isCut: true, size: 5 }).finish();
    const page = await open({ output: 'all of the output' });
    assert.deepEqual([page.cells[0].text, page.listed], ['all of the output', ['run-1']]);
  });

  test('if a later run has replaced it', async () => {
    otherTabsRun().finish();
    otherTabsRun().print('b').finish();
    const page = await open();
    assert.deepEqual([page.cells[0].text, page.listed], ['ab', ['run-1']]);
  });

  test('if the user runs the cell during the request', async () => {
    otherTabsRun().finish();
    const answer = server.delayAnswer('output');
    const page = await open();
    page.run(page.cells[0]).print('new');
    answer();
    await settle();
    assert.deepEqual([page.cells[0].text, page.listed], ['new', ['run-1']]);
  });

  test('if it ran in an earlier session', async () => {
    otherTabsRun({ session: 'earlier' }).finish();
    const page = await open({ output: 'saved' });
    assert.deepEqual([page.cells[0].text, page.listed], ['saved', ['run-1']]);
  });
});

suite("another tab's run is not listed", () => {
  const edited = { cells: { first: 'edited()' } };

  test('if it has no output', async () => {
    server.startRun('first', 'train()').finish();
    assert.deepEqual((await open(edited)).listed, []);
  });

  test('if a page has shown it, and its cell has changed since', async () => {
    const { facts } = otherTabsRun().finish();
    facts.seen = facts.changed;
    assert.deepEqual((await open(edited)).listed, []);
  });

  test('from an earlier session if a page showed it, unless its code is the same', async () => {
    const { facts } = otherTabsRun({ session: 'earlier' }).finish();
    facts.seen = facts.changed;
    assert.deepEqual((await open(edited)).listed, []);
    assert.deepEqual((await open()).listed, ['run-1']);
  });

  test('from an earlier session if its cell holds all of it', async () => {
    otherTabsRun({ session: 'earlier' }).print('\n10%').print('\r99%').finish();
    assert.deepEqual((await open({ output: 'a\n10%' })).listed, ['run-1']);
    assert.deepEqual((await open({ output: 'a\n99%' })).listed, []);
  });

  test('while it is running in a collaborative notebook', async () => {
    otherTabsRun();
    const page = await open({ collaborative: true });
    assert.deepEqual([page.cells[0].text, page.listed], ['', []]);
  });
});

suite('when the user changes a cell', () => {
  test('an edited cell is left alone, and its missed output listed', async () => {
    const { page, cell, run } = await openAndRun();
    outage(page, () => run.print('b').finish());
    cell.code = 'edited()';
    await settle();
    assert.deepEqual([cell.text, cell.prompt, page.listed], ['a', '[1]', ['run-1']]);
  });

  test('an edited cell that missed nothing is not listed', async () => {
    const { page, cell, run } = await openAndRun();
    cell.code = 'edited()';
    outage(page, () => undefined);
    await settle();
    run.print('b');
    assert.deepEqual([cell.text, page.listed], ['ab', []]);
  });

  test("a deleted cell's missed output is listed, and Undo gets live output again", async () => {
    const { page, cell, run } = await openAndRun();
    outage(page, () => run.print('b'));
    page.cells.shift();
    await settle();
    assert.deepEqual([page.cells[0].text, page.listed], ['', ['run-1']]);
    page.cells.unshift(cell);
    run.print('c');
    assert.equal(cell.text, 'ac');
  });

  test('a cell that is run again shows only the new run', async () => {
    const { page, cell, run } = await openAndRun();
    outage(page, () => run.print('b').finish());
    page.run(cell).print('new');
    await settle();
    assert.deepEqual([cell.text, page.listed], ['new', ['run-1']]);
  });

  test('a moved cell gets its missed output', async () => {
    const { page, cell, run } = await openAndRun();
    outage(page, () => run.print('b'));
    const future = cell.replaceWidget();
    assert.ok(future);
    cell.outputArea.takeOver(future);
    await settle();
    run.print('c');
    assert.equal(cell.text, 'abc');
  });

  test('a second view takes the run over when the first is closed', async () => {
    const run = otherTabsRun();
    const [cell] = (await open()).cells;
    cell.replaceWidget();
    run.print('b');
    await settle();
    run.print('c');
    assert.equal(cell.text, 'abc');
  });

  test('output that was cleared, but not saved, does not return after an outage', async () => {
    const { page, cell, run } = await openAndRun();
    run.finish();
    cell.replaceWidget();
    cell.outputArea.text = '';
    outage(page, () => undefined);
    await settle();
    assert.deepEqual([cell.text, page.listed], ['', []]);
  });
});

suite('the server is told', () => {
  test('that runs are seen when they end, in one request, but not as saved', async () => {
    const { page, run } = await openAndRun();
    run.finish();
    const { facts } = page.run(page.cells[1]).finish();
    await settle();
    assert.deepEqual([run.facts.seen, facts.seen], [facts.changed, facts.changed]);
    assert.deepEqual([run.facts.saved, server.count('marks')], [0, 1]);
  });

  test('that replayed output is seen', async () => {
    const { facts } = otherTabsRun().finish();
    await open();
    assert.deepEqual([facts.seen, facts.saved], [facts.changed, 0]);
  });

  test('that a run is saved up to where the save began', async () => {
    const { page, run } = await openAndRun();
    const began = run.facts.changed;
    page.context.saveState.emit('started');
    run.print('b');
    page.context.saveState.emit('completed');
    await settle();
    assert.equal(run.facts.saved, began);
  });

  test('nothing of a save that failed', async () => {
    const { page, run } = await openAndRun();
    page.context.saveState.emit('started');
    page.context.saveState.emit('failed');
    await settle();
    assert.equal(run.facts.saved, 0);
  });

  test('that a save while catching up holds only what came before the outage', async () => {
    const { page, run } = await openAndRun();
    const before = run.facts.changed;
    outage(page, () => run.print('b'));
    run.print('c');
    page.save();
    await settle();
    assert.equal(run.facts.saved, before);
  });

  test('nothing of a run that is only listed', async () => {
    const { page, cell, run } = await openAndRun();
    outage(page, () => run.print('b').finish());
    cell.code = 'edited()';
    await settle();
    page.save();
    await settle();
    assert.deepEqual([run.facts.seen, run.facts.saved], [0, 0]);
  });

  test('of a seen run again, if the first report failed', async () => {
    const { page, run } = await openAndRun();
    server.failing.add('marks');
    run.finish();
    await settle();
    server.failing.clear();
    page.run(page.cells[1]).finish();
    await settle();
    assert.ok(run.facts.seen >= run.facts.changed);
  });

  test("the notebook's new path when it is renamed", async () => {
    const page = await open();
    page.context.localPath = 'renamed.ipynb';
    page.context.pathChanged.emit();
    await settle();
    assert.equal(server.requests.pop()?.path, 'renamed.ipynb');
  });
});
