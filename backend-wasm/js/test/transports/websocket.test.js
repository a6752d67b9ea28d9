// The upgrade, Close codes and keep-alive against raw servers. This runs in Node, Deno and Bun.

import assert from 'node:assert/strict';
import { Buffer } from 'node:buffer';
import { createHash } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { createServer } from 'node:net';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';

import { Receiver } from 'ws-package';

import { ByteQueue } from '../../dist/byte-queue.js';
import { compactFragments } from '../../dist/transports/node/fragments.js';
import { nodeTransports } from '../../dist/transports/node.js';
import { recorder, target } from './recorder.js';

/** Runs `body` once the server has answered with `edit` of the reply that accepts. */
async function answering(edit, request, body) {
  const server = createServer({ allowHalfOpen: true, noDelay: true }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const seen = recorder();
  const socket = nodeTransports().ws.connect(target('ws', server.address().port, request), seen.events);
  const [peer] = await once(server, 'connection');
  peer.on('error', () => {});
  try {
    const [, key] = /^sec-websocket-key: (\S+)/im.exec((await once(peer, 'data'))[0]);
    const accept = createHash('sha1').update(`${key}258EAFA5-E914-47DA-95CA-C5AB0DC85B11`);
    peer.write(
      edit(
        'HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n' +
          `Sec-WebSocket-Accept: ${accept.digest('base64')}\r\n\r\n`,
      ),
    );
    await body({ socket, seen, peer, outcome: await seen.first('open', 'fail') });
  } finally {
    peer.destroy();
    server.close();
    await socket.abort();
  }
}

const good = (reply) => reply;

/** A binary message of so many fragments, each with one "x". */
function fragments(count) {
  const bytes = Buffer.alloc(3 * count, Buffer.from([0, 1, 0x78]));
  [bytes[0], bytes[bytes.length - 3]] = [0x02, 0x80];
  return bytes;
}

const adding = (header) => (reply) => reply.replace('\r\n', `\r\n${header}\r\n`);

test('a reply is judged as it is natively', async () => {
  for (const [edit, expected] of [
    [(reply) => reply.replace('n: Upgrade', 'n: keep-alive, Upgrade'), 'open'],
    [(reply) => `HTTP/1.1 103 Early Hints\r\nLink: </>\r\n\r\n${reply}`, 'open'],
    [adding('Server: one\r\n two\r\n\tthree'), 'open'],
    [(reply) => reply.replace('n: Upgrade', 'n: keep-alive,\r\n Upgrade'), 'open'],
    [adding('Sec-WebSocket-Extensions: permessage-deflate'), 'fail'],
    [adding('Sec-WebSocket-Protocol: unasked'), 'fail'],
  ]) {
    await answering(edit, {}, ({ outcome }) => assert.equal(outcome[0], expected, String(outcome)));
  }
});

test('a refusal in HTTP/1.0 has its status and headers', () =>
  answering(() => 'HTTP/1.0 503 Service Unavailable\r\nRetry-After: 9\r\n\r\n', {}, ({ outcome }) => {
    const [, reason, , , [headers, status]] = outcome;
    assert.deepEqual([reason, headers.toLowerCase(), status], ['handshake', 'retry-after: 9\n', 503]);
  }));

test('a refusal with no headers has none', () =>
  answering(() => 'HTTP/1.1 403 Forbidden\r\n\r\n', {}, ({ outcome }) => assert.deepEqual(outcome[4], ['', 403])));

test('a valid close code is kept with its reason, and an invalid one is a protocol error', async () => {
  for (const [code, expected] of [[1014, 'peer'], [1005, 'protocol'], [2000, 'protocol']]) {
    await answering(good, {}, async ({ seen, peer }) => {
      peer.write(Buffer.from([0x88, 5, code >> 8, code & 255, ...Buffer.from('why')]));
      const [, reason, message, closeCode] = await seen.first('fail', 'end');
      assert.equal(reason, expected);
      if (expected === 'peer') assert.deepEqual([closeCode, message.endsWith('"why"')], [code, true]);
    });
  }
});

test('a fragment is refused at the header that passes the limit', () =>
  answering(good, { websocketMessage: 3 }, async ({ seen, peer }) => {
    peer.write(Buffer.from([0x02, 3, 1, 2, 3, 0x00, 1]));
    assert.equal((await seen.first('fail'))[1], 'overflow');
  }));

test('a message may come in many fragments, but not without end', () =>
  answering(good, { websocketMessage: 64 * 20_000 }, async ({ seen, peer }) => {
    peer.write(fragments(20_000));
    await seen.first('data', 'fail');
    assert.equal(seen.text(), 'x'.repeat(20_000));
    peer.write(fragments(20_001));
    assert.equal((await seen.first('fail'))[1], 'overflow');
  }));

test('a small fragment does not keep the read that brought it', () => {
  const [receiver, socket] = [new Receiver(), new EventEmitter()];
  socket.on('data', (bytes) => receiver.write(bytes));
  compactFragments({ _receiver: receiver }, socket);
  const pongs = Buffer.alloc(60_000, Buffer.from([0x8a, 0]));
  for (let read = 0; read < 20; read++) socket.emit('data', Buffer.concat([Buffer.from([read ? 0 : 2, 1, read]), pongs]));
  const { _fragments: kept } = receiver;
  assert.deepEqual(
    kept.map((fragment) => [fragment[0], fragment.buffer.byteLength]),
    Array.from({ length: 20 }, (_, read) => [read, 1]),
  );
});

for (const [mode, request] of [['bytes', {}], ['messages', { messages: true }]]) {
  test(`a small message that waits does not keep the read that brought it, as ${mode}`, () =>
    answering(good, request, async ({ seen, peer }) => {
      const queue = new ByteQueue();
      seen.events.data = (bytes, borrowed) => queue.push(bytes, borrowed);
      const message = Buffer.concat([Buffer.from([0x82, 126, 16, 0]), Buffer.alloc(4096)]);
      const pongs = Buffer.alloc(127 * 2000, Buffer.from([0x8a, 125, ...Buffer.alloc(125)]));
      for (let sent = 0; sent < 16; sent++) peer.write(Buffer.concat([message, pongs]));
      peer.write(Buffer.from([0x88, 2, 3, 232]));
      assert.equal((await seen.first('end', 'fail'))[0], 'end');
      assert.ok(queue.length >= 16 * 4096, `${queue.length} bytes came`);
      const buffers = new Set();
      while (queue.length > 0) buffers.add(queue.take(Infinity).buffer);
      const kept = [...buffers].reduce((sum, { byteLength }) => sum + byteLength, 0);
      assert.ok(kept <= 2 * 16 * 4096, `${kept} bytes are kept`);
    }));
}

test('a server that says nothing is pinged, and then given up', () =>
  answering(good, { keepAlive: { silence: 50, answer: 50 } }, async ({ seen, peer }) => {
    assert.equal((await once(peer, 'data'))[0][0], 0x89);
    assert.deepEqual((await seen.first('fail')).slice(0, 2), ['fail', 'lost']);
  }));

test('a server that answers is pinged again', () =>
  answering(good, { keepAlive: { silence: 20, answer: 3_600_000 } }, async ({ seen, peer }) => {
    for (let pings = 0; pings < 3; pings++) {
      assert.equal((await once(peer, 'data'))[0][0], 0x89);
      peer.write(Buffer.from([0x8a, 0]));
    }
    assert.deepEqual(seen.names(), ['open']);
  }));

test('a ping behind what the system holds waits for a slow reader', () =>
  answering(good, { keepAlive: { silence: 50, answer: 50 } }, async ({ socket, seen, peer }) => {
    peer.pause();
    for (let sent = 0; sent < 16; sent++) socket.send(new Uint8Array(65536));
    await sleep(600);
    assert.ok(!seen.names().includes('fail'), String(seen.names()));
  }));

test('a slow answer to our Close is not taken for a silent peer', () =>
  answering(good, { keepAlive: { silence: 50, answer: 50 } }, async ({ socket, seen, peer }) => {
    socket.close();
    await sleep(400);
    peer.write(Buffer.from([0x88, 2, 3, 232]));
    assert.equal((await seen.first('end', 'fail'))[0], 'end');
  }));

test('a paused socket is not taken for a silent peer', () =>
  answering(good, { keepAlive: { silence: 50, answer: 50 } }, async ({ socket, seen }) => {
    socket.pause();
    await sleep(400);
    assert.deepEqual(seen.names(), ['open']);
    socket.resume();
    assert.equal((await seen.first('fail'))[1], 'lost');
  }));
