// Keeps docs/wasm-abi.md, a real module and the host in step.

import assert from 'node:assert/strict';
import { readFile } from 'node:fs/promises';
import { test } from 'node:test';

import * as abi from '../dist/module/abi.js';
import { platformImports } from '../dist/module/imports.js';
import { codes, functions, page } from './support/abi-doc.js';
import { MockHost } from './support/mock-host.js';
import { probe, probeBytes } from './support/probe.js';

/** A module's imported and exported functions with their types, which the JavaScript API hides. */
function signatures(bytes) {
  let at = 8;
  const number = () => {
    const byte = bytes[at++];
    return byte < 128 ? byte : byte - 128 + 128 * number();
  };
  const list = (item) => Array.from({ length: number() }, item);
  const name = () => String.fromCharCode(...list(() => bytes[at++]));
  const values = () => list(() => ({ 127: 'i32', 124: 'f64' })[number()]).join(', ');

  const found = { imports: {}, exports: {} };
  const typeOfFunction = [];
  let types;
  const sections = {
    1: () => (types = list(() => (number(), `(${values()}) -> ${values()}`.replace(/ -> $/, '')))),
    2: () =>
      list(() => {
        const [module, field, kind, type] = [name(), name(), number(), types[number()]];
        assert.equal(kind, 0, 'only functions are imported');
        typeOfFunction.push(type);
        if (module === 'platform') found.imports[field] = type;
        else assert.equal(module, 'probe');
      }),
    3: () => list(() => typeOfFunction.push(types[number()])),
    7: () =>
      list(() => {
        const [field, kind, index] = [name(), number(), number()];
        if (kind === 0 && !field.startsWith('app_')) found.exports[field] = typeOfFunction[index];
      }),
  };
  while (at < bytes.length) {
    const [id, size] = [number(), number()];
    const end = at + size;
    sections[id]?.();
    at = end;
  }
  return found;
}

test('a module that uses everything has the documented functions and no others', () => {
  assert.deepEqual(signatures(probeBytes), {
    imports: functions('Imports'),
    exports: functions('Exports'),
  });
  assert(
    WebAssembly.Module.exports(probe).some(
      ({ name, kind }) => name === 'memory' && kind === 'memory',
    ),
  );
});

test('the host has the documented imports, each with its number of parameters', () => {
  const ours = Object.entries(platformImports(undefined, {}, {})).map(([name, f]) => [
    name,
    f.length,
  ]);
  const documented = Object.entries(functions('Imports')).map(([name, type]) => [
    name,
    type.split(')')[0].match(/\w+/g)?.length ?? 0,
  ]);
  assert.deepEqual(new Map(ours), new Map(documented));
});

test('the host declares the documented exports', async () => {
  const declared = await readFile(new URL('../dist/module/abi.d.ts', import.meta.url), 'utf8');
  assert.deepEqual(declared.match(/platform_\w+/g), Object.keys(functions('Exports')));
});

// The module's codes are held to the same tables by the mock host, which reads them from the page.
test('the host has the documented codes', () => {
  const tables = [
    'Events',
    'Transports',
    'Needs',
    'Details',
    'Host kinds',
    'Failures',
    'Settings',
    'Log levels',
    'Value kinds',
    'Argument kinds',
  ];
  for (const table of tables) {
    const names = abi[table.toUpperCase().replace(' ', '_')];
    const inSnakeCase = names.map((name) =>
      name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`),
    );
    assert.deepEqual(inSnakeCase, codes(table));
  }
});

test('all three have one version', () => {
  assert.equal(new MockHost().exports.platform_version(), abi.VERSION);
  assert(page.includes(`This is version ${abi.VERSION}.`));
});
