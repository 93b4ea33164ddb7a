/** A save may replace another version of a file only if that holds nothing new. */

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { sameContent } from '../../src/documents/content';

function notebook(cell: object = {}, metadata: object = {}): object {
  const outputs = [{ output_type: 'stream', name: 'stdout', text: 'a\nb\n' }];
  const base = { id: 'x', cell_type: 'code', source: 'f()\ng()', metadata: {}, execution_count: 1 };
  return { metadata, cells: [{ ...base, outputs, ...cell }] };
}

test('what Jupyter changes by opening or saving a notebook is no difference', () => {
  const outputs = [{ text: ['a\n', 'b\n'], name: 'stdout', output_type: 'stream' }];
  const cell = { id: 'y', source: ['f()\n', 'g()'], metadata: { trusted: true }, outputs };

  assert.ok(sameContent(notebook(), notebook(cell, { language_info: { name: 'python' } })));
});

test('other text, output, counts or metadata are a difference', () => {
  const changes = [{ source: 'f()' }, { outputs: [] }, { execution_count: 2 }];
  for (const cell of [...changes, { metadata: { tags: ['slow'] } }]) {
    assert.ok(!sameContent(notebook(), notebook(cell)), JSON.stringify(cell));
  }
  assert.ok(!sameContent(notebook(), notebook({}, { title: 'Mine' })));
  assert.ok(!sameContent(notebook(), notebook({}, { kernelspec: { name: 'julia' } })));
  assert.ok(!sameContent('text', 'text\n'));
  assert.ok(!sameContent(undefined, notebook()));
});
