// How a module's sockets end, against a real server.

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';

import { callAsync } from '../dist/async.js';
import { nodeTransports } from '../dist/node.js';
import { bytesOf, startProbe, textOf } from './support/probe.js';
import { serveWebSocket } from './support/ws-server.js';

const SCRIPT = fileURLToPath(new URL('support/submit-and-end.js', import.meta.url));

for (const [ending, size, code] of [
  ['return', 200, 1000],
  ['return', 8 << 20, 1000],
  ['shutdown', 200, 1000],
  ['shutdown', 8 << 20, 1000],
  ['exit', 200, undefined],
]) {
  test(`a message of ${size} bytes is delivered after a drop and a ${ending}`, async (t) => {
    const { promise: closed, resolve } = Promise.withResolvers();
    const messages = [];
    const url = await serveWebSocket(t, (peer) => {
      peer.on('message', (message) => messages.push(message)).on('close', resolve);
      if (ending === 'exit') return;
      // It is slow to read, and talks meanwhile.
      peer.pause();
      const talking = setInterval(() => peer.send('notification'), 20);
      setTimeout(() => peer.resume(), 300);
      peer.on('close', () => clearInterval(talking));
    });
    const child = spawn(process.execPath, [SCRIPT, url, size, ending], { stdio: 'inherit', timeout: 120_000 });
    assert.deepEqual(await once(child, 'exit'), [0, null]);
    const closeCode = await closed;
    assert.equal(messages.length, 1);
    assert(messages[0].equals(Buffer.alloc(size, 'transaction')));
    if (code) assert.equal(closeCode, code);
  });
}

test('a server that hangs up at our Close has ended in order', async (t) => {
  const { client } = await startProbe(t, { transports: nodeTransports() });
  const url = await serveWebSocket(t, (peer, { socket }) => {
    peer.close = () => socket.end();
    peer.send('reply');
  });
  assert.equal(textOf(await callAsync(client, 'receive', url)), 'reply');
});

test("a server's Close in the middle of a large message is answered", async (t) => {
  const { client } = await startProbe(t, { transports: nodeTransports(), logLevel: 'off' });
  const { promise: closed, resolve } = Promise.withResolvers();
  const url = await serveWebSocket(t, (peer, { socket }) => {
    peer.on('close', resolve);
    socket.once('data', () => peer.close(1009));
  });
  await callAsync(client, 'submit', url, new Uint8Array(20_000_000));
  assert.equal(await closed, 1009);
});

test('a close that the server never answers ends by itself', async (t) => {
  const { client } = await startProbe(t, { transports: nodeTransports(), limits: { connectTimeout: 3000 } });
  const url = await serveWebSocket(t, (peer) => {
    peer.close = () => {};
    peer.send(bytesOf('reply'));
  });
  await assert.rejects(callAsync(client, 'receive', url), { kind: 'TimedOut' });
});
