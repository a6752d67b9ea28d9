// The module that `cargo xtask size` measured does its job.

import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { test } from 'node:test';

import { start } from '../../../backend-wasm/js/dist/node.js';

const module = await WebAssembly.compile(await readFile(process.env.MINIMAL_WASM));

test('it echoes over TCP, and ends after the peer', async (t) => {
  const server = createServer({ allowHalfOpen: true }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const client = await start(module);
  t.after(() => Promise.all([client.shutdown(), server.close()]));

  assert.throws(() => client.call('echo', 'nonsense'), /malformed address/);
  client.call('echo', `/ip4/127.0.0.1/tcp/${server.address().port}`);
  const [socket] = await once(server, 'connection');
  const bytes = randomBytes(1 << 20);
  assert(bytes.equals(await buffer(socket.end(bytes))));
});

test('it links no WebRTC', () => {
  const names = WebAssembly.Module.imports(module).map(({ name }) => name);
  assert(names.includes('connect') && !names.some((name) => name.startsWith('channel_')));
});
