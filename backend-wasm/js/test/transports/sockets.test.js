// What the conformance suite cannot see of TCP and WebSocket. This runs in Node, Deno and Bun.

import assert from 'node:assert/strict';
import { Buffer } from 'node:buffer';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { test } from 'node:test';

import { errorBehindEnd } from '../../dist/transports/node/skipped-read.js';
import { nodeTransports } from '../../dist/transports/node.js';
import { recorder, target } from './recorder.js';

const BINARY = 0x82;
const CLOSE = 0x88;
const PING = 0x89;
const frame = (head, payload) => Buffer.from([head, payload.length, ...Buffer.from(payload)]);
const closed = (socket) => new Promise((resolve) => socket.once('close', resolve));

async function upgrade(peer) {
  const [request] = await once(peer, 'data');
  const [, key] = /^sec-websocket-key: (\S+)/im.exec(request);
  const accept = createHash('sha1').update(`${key}258EAFA5-E914-47DA-95CA-C5AB0DC85B11`);
  peer.write(
    'HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n' +
      `Sec-WebSocket-Accept: ${accept.digest('base64')}\r\n\r\n`,
  );
}

/** Runs `body` with a socket that is being dialled, and the peer's bare end of it. */
async function dialling(transport, body) {
  const server = createServer({ allowHalfOpen: true }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const seen = recorder();
  const to = target(transport, server.address().port);
  const socket = nodeTransports()[transport].connect(to, seen.events);
  const [peer] = await once(server, 'connection');
  peer.on('error', () => {});
  try {
    await body({ socket, seen, peer });
  } finally {
    peer.destroy();
    server.close();
    await socket.release();
  }
}

function connected(transport, body) {
  return dialling(transport, async (pair) => {
    if (transport === 'ws') await upgrade(pair.peer);
    assert.equal((await pair.seen.first('open', 'fail'))[0], 'open');
    await body(pair);
  });
}

for (const transport of ['tcp', 'ws']) {
  test(`${transport}: a send that meets a reset leaves the reply readable`, () =>
    connected(transport, async ({ socket, seen, peer }) => {
      socket.pause();
      const reply = transport === 'ws' ? frame(BINARY, 'reply') : 'reply';
      await new Promise((resolve) => peer.write(reply, resolve));
      await closed(peer.resetAndDestroy());
      socket.send(new Uint8Array(10));
      await seen.first('sendFailed', 'fail');
      socket.resume();
      assert.deepEqual((await seen.first('fail', 'end')).slice(0, 2), ['fail', 'peer']);
      assert.equal(seen.text(), 'reply');
      assert.equal(seen.drained(), 0);
    }));

  test(`${transport}: an abort frees a socket whose peer does not read`, () =>
    connected(transport, async ({ socket, peer }) => {
      peer.pause();
      socket.send(new Uint8Array(32 << 20));
      await socket.abort();
      const error = await new Promise((resolve) => {
        peer.resume().on('error', resolve).on('end', () => resolve(errorBehindEnd(peer)));
      });
      assert.equal(error?.code, 'ECONNRESET');
    }));

  test(`${transport}: an abort in the turn of the dial frees the socket, and it never opens`, async () => {
    const server = createServer((peer) => peer.destroy()).listen(0, '127.0.0.1');
    await once(server, 'listening');
    const seen = recorder();
    const to = target(transport, server.address().port);
    await nodeTransports()[transport].connect(to, seen.events).abort();
    await once(server.close(), 'close');
    assert.deepEqual(seen.names(), []);
  });
}

for (const hasEnded of [false, true]) {
  test(`tcp: half a reply and a reset is no clean end, ${hasEnded ? 'after' : 'before'} our FIN`, () =>
    connected('tcp', async ({ socket, seen, peer }) => {
      if (hasEnded) {
        socket.endSend();
        await once(peer.resume(), 'end');
      }
      // Both are then there at the next poll.
      await new Promise((resolve) => peer.write('half', () => resolve(peer.resetAndDestroy())));
      assert.deepEqual((await seen.first('fail', 'end')).slice(0, 2), ['fail', 'peer']);
      assert.equal(seen.text(), 'half');
    }));
}

test('ws: a hang-up is a clean end only after our Close', async () => {
  await connected('ws', async ({ seen, peer }) => {
    peer.end();
    assert.deepEqual((await seen.first('fail', 'end')).slice(0, 2), ['fail', 'lost']);
  });
  await connected('ws', async ({ socket, seen, peer }) => {
    socket.close();
    peer.once('data', () => peer.end());
    assert.deepEqual(await seen.first('fail', 'end'), ['end']);
  });
});

test('tcp: an abort in the turn of the FIN frees the socket', () =>
  connected('tcp', async ({ socket, seen }) => {
    socket.endSend();
    await socket.abort();
    assert.deepEqual(seen.names(), ['open']);
  }));

for (const transport of ['ws', 'wss']) {
  test(`${transport}: an abort frees a socket whose handshake is not answered`, () =>
    dialling(transport, async ({ socket, seen, peer }) => {
      await once(peer, 'data');
      const gone = closed(peer.on('end', () => peer.end()));
      await socket.abort();
      await gone;
      assert.ok(!seen.names().includes('open'));
    }));
}

test('ws: a Close is reported while the peer keeps TCP open and reads nothing', () =>
  connected('ws', async ({ socket, seen, peer }) => {
    peer.pause();
    socket.send(new Uint8Array(32 << 20));
    peer.write(frame(CLOSE, [0x03, 0xe8]));
    await seen.first('end', 'fail');
    assert.deepEqual(seen.names(), ['open', 'stopped', 'end']);
  }));

test('ws: a release frees a socket whose Close is not answered', () =>
  connected('ws', async ({ socket, peer }) => {
    const sent = once(peer, 'data');
    await socket.release();
    assert.equal((await sent)[0][0], CLOSE);
  }));

test('ws: pongs do not pile up behind a peer that reads nothing', () =>
  connected('ws', async ({ socket, seen, peer }) => {
    const size = 32 << 20;
    peer.pause();
    socket.send(new Uint8Array(size));
    const pings = Array.from({ length: 1000 }, () => frame(PING, 'ping'));
    peer.write(Buffer.concat([...pings, frame(BINARY, 'done')]));
    await seen.first('data');
    socket.close();

    // The message has a header of 14 bytes, each pong has 10 bytes, and the Close comes last.
    const pongs = await new Promise((resolve) => {
      let skip = 14 + size;
      let rest = Buffer.alloc(0);
      peer.resume().on('data', (bytes) => {
        rest = Buffer.concat([rest, bytes.subarray(skip)]);
        skip = Math.max(skip - bytes.length, 0);
        if (rest.length % 10 === 8 && rest.at(-8) === CLOSE) resolve((rest.length - 8) / 10);
      });
    });
    // Those that may be in flight, and perhaps one for the latest ping.
    assert.ok(pongs === 16 || pongs === 17, `${pongs} pongs`);
  }));

test('ws: a broken frame is a protocol error, and not the Close that answers it', () =>
  connected('ws', async ({ seen, peer }) => {
    peer.write(Buffer.concat([frame(BINARY, 'fine'), frame(0x83, '')]));
    assert.deepEqual((await seen.first('fail', 'end')).slice(0, 2), ['fail', 'protocol']);
    assert.equal(seen.text(), 'fine');
  }));
