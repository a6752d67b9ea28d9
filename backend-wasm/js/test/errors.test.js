// The classes and fields of what reaches JavaScript.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:net';
import { test } from 'node:test';

import { callAsync } from '../dist/async.js';
import { ConnectError, LoadError, ModuleError, nodeTransports, start, StreamError } from '../dist/node.js';
import { startProbe } from './support/probe.js';
import { serveWebSocket } from './support/ws-server.js';

const failureOf = (promise) => promise.then(assert.fail, (error) => error);

test('a failed dial has its kind and HTTP status, boxed or not', async (t) => {
  const { client } = await startProbe(t, { transports: nodeTransports(), policy: { transports: ['ws'] } });
  const refuse = (peer) => peer.on('error', () => {}).once('data', () => peer.end('HTTP/1.1 429 \r\n\r\n'));
  const server = createServer(refuse).listen(0, '127.0.0.1');
  t.after(() => server.close());
  await once(server, 'listening');
  const authority = `127.0.0.1:${server.address().port}`;
  for (const name of ['dial', 'receive']) {
    for (const [address, kind, httpStatus, message] of [
      [`ws://${authority}`, 'Handshake', 429, /^handshake failed: the server answered HTTP 429/],
      [`wss://${authority}`, 'Forbidden', undefined, /^forbidden address: /],
      ['nonsense', 'Malformed', undefined, /^malformed address: /],
    ]) {
      const error = await failureOf(callAsync(client, name, address));
      assert(error instanceof ConnectError && error instanceof ModuleError);
      assert.deepEqual({ ...error }, { name: 'ConnectError', kind, httpStatus });
      assert.match(error.message, message);
    }
  }
});

test('a reset has its kind and close code, also inside another error', async (t) => {
  const { client } = await startProbe(t, { transports: nodeTransports(), limits: { websocketMessage: 10 } });
  for (const [act, kind, closeCode, message] of [
    [(peer) => peer.close(4001, 'no\nkey'), 'Peer', 4001, /^reset by the peer: .* 4001/],
    [(peer) => peer.send('eleven byte'), 'Overflow', undefined, /more than 10 bytes, the limit websocketMessage/],
  ]) {
    const error = await failureOf(callAsync(client, 'receive', await serveWebSocket(t, act)));
    assert(error instanceof StreamError && error instanceof ModuleError);
    assert.deepEqual({ ...error }, { name: 'StreamError', kind, closeCode });
    assert.match(error.message, message);
  }
  assert.throws(() => client.call('wrapped_reset'), { name: 'StreamError', kind: 'Local' });
});

test("the module's own error and a failed load have classes of their own", async (t) => {
  const { client } = await startProbe(t);
  assert.throws(() => client.call('subtract', 1, 2), { name: 'ModuleError', message: 'out of range' });
  await assert.rejects(start(new Response('', { status: 404 })), LoadError);
});

test("the declared kinds are Rust's", async () => {
  const read = (path) => readFile(new URL(path, import.meta.url), 'utf8');
  const declarations = await read('../dist/errors.d.ts');
  for (const [type, file, name, more] of [
    ['ConnectErrorKind', 'dial/error.rs', 'ConnectErrorKind', []],
    ['StreamErrorKind', 'stream/reset.rs', 'ResetKind', ['CutOff', 'Stopped', 'Closed']],
  ]) {
    const [body] = new RegExp(`pub enum ${name} .*?\\n}`, 's').exec(await read(`../../../platform-core/src/${file}`));
    const [union] = new RegExp(`type ${type} = [^;]*`).exec(declarations);
    assert.deepEqual(new Set(union.match(/(?<=')\w+(?=')/g)), new Set([...body.match(/(?<=^ {4})\w+(?=,)/gm), ...more]));
  }
});
