// The `fetch` transport under a page's own wrapper of `fetch`. tests/http runs it on real ones.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { fetchTransport } from '../../dist/fetch.js';

const PREFIX = 4;

/** The status and the scheme that the module is told for a GET of `url`. */
function ask(url) {
  return new Promise((resolve, reject) => {
    const socket = fetchTransport.connect(undefined, {
      open() {},
      drained() {},
      end() {},
      data: (head) => resolve(new TextDecoder().decode(head.subarray(PREFIX)).split('\n', 2)),
      fail: (_, cause) => reject(new Error(cause)),
    });
    const request = Buffer.from(`${'\0'.repeat(PREFIX)}GET\n${url}\nfollow`);
    request.writeUInt32LE(request.length - PREFIX);
    socket.send(request);
    socket.endSend();
  });
}

test('a Response with no URL has the scheme of its request', async (t) => {
  t.mock.method(globalThis, 'fetch', async () => new Response());
  assert.deepEqual(await ask('https://node.example/'), ['200', 'https']);
});

test('a redirect of https is followed only on a web page', async (t) => {
  const { mock } = t.mock.method(globalThis, 'fetch', async () => new Response());
  t.after(() => delete globalThis.origin);
  for (const [origin, url, redirect] of [
    ['https://app.example', 'https://node.example/', 'follow'],
    ['http://localhost:8000', 'https://node.example/', 'follow'],
    ['chrome-extension://wallet', 'https://node.example/', 'manual'],
    ['null', 'https://node.example/', 'manual'],
    ['null', 'http://node.example/', 'follow'],
  ]) {
    globalThis.origin = origin;
    // oxlint-disable-next-line no-await-in-loop
    await ask(url);
    assert.equal(mock.calls.at(-1).arguments[1].redirect, redirect, `${url} from ${origin}`);
  }
});

test('a Response that has fallen to http says so', async (t) => {
  const fallen = Object.defineProperty(new Response(), 'url', { value: 'http://node.example/' });
  t.mock.method(globalThis, 'fetch', async () => fallen);
  assert.deepEqual(await ask('https://node.example/'), ['200', 'http']);
});
