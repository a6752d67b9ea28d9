// The `fetch` transport of Node, Deno and Bun undoes gzip itself. These are the replies that tests/http lacks.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';

import { fetchTransport } from '../../dist/fetch/node.js';

const PREFIX = 4;

/** Gives the sizes of the chunks of the body, or rejects with the reason and the message. */
async function download(t, coding, body) {
  const server = createServer((_, reply) => reply.setHeader('content-encoding', coding).end(body));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => {
    server.close();
    server.closeAllConnections();
  });
  return new Promise((resolve, reject) => {
    const sizes = [];
    const socket = fetchTransport.connect(undefined, {
      open() {},
      drained() {},
      data: (bytes) => sizes.push(bytes.length),
      end: () => resolve(sizes.slice(1)),
      fail: (reason, message) => reject(new Error(`${reason}: ${message}`)),
    });
    const request = Buffer.from(`${'\0'.repeat(PREFIX)}GET\nhttp://127.0.0.1:${server.address().port}/\nfollow`);
    request.writeUInt32LE(request.length - PREFIX);
    socket.send(request);
    socket.endSend();
  });
}

test('an empty body is no gzip stream', async (t) => {
  assert.deepEqual(await download(t, 'gzip', ''), []);
});

test('identity is no coding', async (t) => {
  assert.deepEqual(await download(t, 'identity', 'plain'), [5]);
});

test('damaged gzip is a fault of the server', async (t) => {
  await assert.rejects(download(t, 'gzip', 'this is not gzip'), /protocol: .*damaged/);
});

test('a coding that was not asked for is not passed off as the body', async (t) => {
  await assert.rejects(download(t, 'br', 'anything'), /protocol: .*not asked for/);
});

test('gzip that expands far comes in small chunks', async (t) => {
  const length = 8 << 20;
  const sizes = await download(t, 'GZIP', gzipSync(Buffer.alloc(length)));
  assert.equal(sizes.reduce((sum, size) => sum + size), length);
  assert.ok(Math.max(...sizes) <= 1 << 20);
});
