/** What the page makes of a series of statuses: the charts' samples, and when to notify. */

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { gpuKeys, History, HISTORY_SECONDS } from '../../src/history';
import { IGpu, IStatus } from '../../src/status';
import { GpuTrouble, LASTING_SECONDS } from '../../src/trouble';

const SILENT = 'The driver is not answering.';
const ECC = 'cuda:0 has an uncorrectable memory error.';

function gpu(changes: Partial<IGpu> = {}): IGpu {
  return { uuid: 'a', utilization: 0, memory_used: 1, lost: false, ...changes } as IGpu;
}

function loads(history: History, uuid: string) {
  return history.samples.map(sample => sample.gpus[gpuKeys([uuid])[0]]?.[0]);
}

/** The message after each status. They come `LASTING_SECONDS` apart. */
function messages(...statuses: [gpus: IGpu[], problem: string | null][]) {
  const trouble = new GpuTrouble();
  return statuses.map(([gpus, problem], step) => {
    trouble.update({ gpus, problem } as IStatus, step * LASTING_SECONDS);
    return trouble.message;
  });
}

test('readings stay with their GPU when the list changes', () => {
  const history = new History();
  history.restartFrom({ uuids: ['b'], samples: [{ age: 9, gpus: [[20, 1]] }] }, 0);
  history.add([], 1);
  history.add([gpu({ utilization: 10 }), gpu({ uuid: 'b', utilization: 30 })], 2);

  assert.deepEqual(loads(history, 'a'), [undefined, undefined, 10]);
  assert.deepEqual(loads(history, 'b'), [20, undefined, 30]);
});

test("an older server's samples are in the order of its status", () => {
  const history = new History();
  history.restartFrom(
    {
      samples: [
        {
          age: 9,
          gpus: [
            [10, 1],
            [20, 1]
          ]
        }
      ]
    },
    0
  );
  history.add([gpu(), gpu({ uuid: 'b', utilization: 30 })], 1);

  assert.deepEqual(loads(history, 'b'), [20, 30]);
});

test('after a long gap nothing old is drawn', () => {
  const history = new History();
  history.restartFrom({ samples: [{ age: HISTORY_SECONDS + 1, gpus: [[10, 1]] }] }, 0);
  history.add([gpu({ utilization: 30 })], 0);

  assert.deepEqual(loads(history, 'a'), [30]);
});

test('a fault is told at once, also on loading, and lasts through silence until recovery', () => {
  const faulty = [gpu({ fault: ECC })];

  assert.deepEqual(messages([faulty, ECC], [[gpu()], SILENT], [[gpu()], SILENT], [[gpu()], null]), [
    ECC,
    ECC,
    ECC,
    null
  ]);
});

test('a rising count of errors is not news, and a second faulty card is', () => {
  const first = gpu({ fault: ECC });
  const more = gpu({ fault: 'Two errors.' });
  const lost = gpu({ fault: 'Lost.', lost: true });

  assert.deepEqual(messages([[first, gpu()], ECC], [[more, gpu()], ECC], [[more, lost], 'Lost.']), [
    ECC,
    ECC,
    'Lost.'
  ]);
});

test('when one of two faults clears, the other is told', () => {
  const [worn, lost] = [gpu({ fault: ECC }), gpu({ fault: 'Lost.', lost: true })];

  assert.deepEqual(messages([[gpu(), worn], ECC], [[lost, worn], 'Lost.'], [[gpu(), worn], ECC]), [
    ECC,
    'Lost.',
    ECC
  ]);
});

test("an older server's lost card is told too", () => {
  assert.deepEqual(messages([[gpu({ lost: true })], null]), ['The driver has lost a GPU.']);
});

test('a slow answer is told only if it lasts', () => {
  const [well, silent] = [null, SILENT].map((problem): [IGpu[], string | null] => [
    [gpu()],
    problem
  ]);

  assert.deepEqual(messages(well, silent, well, silent, silent, well), [
    null,
    null,
    null,
    null,
    SILENT,
    null
  ]);
});

test('a driver that fails and takes the list of GPUs with it is told', () => {
  assert.deepEqual(messages([[gpu()], null], [[], 'Gone.'], [[], 'Gone.']), [null, null, 'Gone.']);
});

test('a job that has no GPU is told nothing', () => {
  assert.deepEqual(
    messages([[], SILENT], [[], 'None.'], [[], 'None.'], [[], SILENT], [[], SILENT]),
    Array(5).fill(null)
  );
});

test('a problem that came with the GPUs is not news', () => {
  const limited: [IGpu[], string] = [[gpu()], 'No readings.'];

  assert.deepEqual(messages([[], SILENT], limited, limited, limited), Array(4).fill(null));
});
