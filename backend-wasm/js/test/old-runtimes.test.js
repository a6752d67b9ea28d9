// What is withheld from versions of Deno and Bun that would give a wrong result.

import assert from 'node:assert/strict';
import process from 'node:process';
import { test } from 'node:test';

import { nodeTransports } from '../dist/transports/node.js';

function offeredIn(runtime, version) {
  process.versions[runtime] = version;
  try {
    return Object.keys(nodeTransports());
  } finally {
    delete process.versions[runtime];
  }
}

test('a Deno that may trust any certificate has no tls or wss', () => {
  assert.deepEqual(offeredIn('deno', '2.5.6'), ['tcp', 'ws']);
  for (const version of ['2.9.6', '2.10.0']) assert.deepEqual(offeredIn('deno', version), ['tcp', 'tls', 'ws', 'wss']);
});

test('a Bun that loses bytes has no transport', () => {
  assert.deepEqual(offeredIn('bun', '1.3.14'), []);
  assert.deepEqual(offeredIn('bun', '1.5.0'), ['tcp', 'tls', 'ws', 'wss']);
});
