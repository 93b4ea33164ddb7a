/** Keeps import circles out of src/. An import of types alone counts too. */

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import ts from 'typescript';

/** The files in src/ that a file imports, as paths from the repository's root. */
function importsOf(file: string): string[] {
  const names = ts.preProcessFile(readFileSync(file, 'utf8')).importedFiles.map(at => at.fileName);
  const options = { moduleResolution: ts.ModuleResolutionKind.Bundler, jsx: ts.JsxEmit.React };
  return names
    .filter(name => name.startsWith('.'))
    .map(name => {
      const { resolvedModule } = ts.resolveModuleName(name, path.resolve(file), options, ts.sys);
      assert.ok(resolvedModule, `${file} imports ${name}, which was not found`);
      return path.relative('.', resolvedModule.resolvedFileName);
    });
}

test('no file in src/ imports itself through others', () => {
  const checked = new Set<string>();
  const visit = (file: string, importers: string[]) => {
    const chain = [...importers, file];
    assert.ok(!importers.includes(file), chain.slice(chain.indexOf(file)).join(' imports '));
    if (!checked.has(file)) {
      checked.add(file);
      importsOf(file).forEach(imported => visit(imported, chain));
    }
  };
  ts.sys.readDirectory('src', ['.ts', '.tsx']).forEach(file => visit(file, []));
  assert.ok(checked.has('src/index.tsx'));
});
