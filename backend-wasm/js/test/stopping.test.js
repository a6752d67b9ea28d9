// Crashes and shutdown.

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';

import { callAsync, subscribe } from '../dist/async.js';
import { CrashError } from '../dist/node.js';
import { mockTransports } from './support/mock-transport.js';
import { bytesOf, startProbe, TCP, turn, until, WEBRTC } from './support/probe.js';

const crashes = {
  'a panic in a call': [
    (client) => assert.throws(() => client.call('panic_now', 'boom'), /boom/),
    /panicked at .*boundary.rs.*\nboom/,
  ],
  'a panic in a task': [
    (client) => client.call('panic_later', 'boom'),
    /panicked at .*tasks.rs.*\nboom/,
  ],
  'a trap': [(client) => assert.throws(() => client.call('trap')), /crashed: unreachable/],
  'an import that throws': [(client) => client.call('take_turns', 'throw', 9), /crashed: thrown/],
  "a failure of the host, in another binding layer's call": [
    (client, t) => {
      t.mock.method(crypto, 'getRandomValues', () => assert.fail('no entropy'));
      assert.throws(() => client.exports.app_random(0, 16), /no entropy/);
    },
    /crashed: no entropy/,
  ],
  'an import with a senseless result': [
    (client) => assert.throws(() => client.call('call_mixed', bytesOf(''), '')),
    /import mixed: .* not a u32/,
  ],
};

for (const [name, [crash, message]] of Object.entries(crashes)) {
  test(`${name} kills that instance, frees what it held and tells the cause once`, async (t) => {
    const { transports, sockets, connections, faults } = mockTransports();
    const own = { report: () => assert.fail('thrown'), mixed: () => -1 };
    const { client, crashes: told } = await startProbe(t, { transports, own });
    const neighbour = await startProbe(t);
    client.call('connect', 0, TCP);
    client.call('connect', 1, WEBRTC);
    client.call('sleep', 'never', 1e9, Infinity);
    await until(() => client.usage().timers > 0);
    assert.deepEqual(client.usage(), { sockets: 2, timers: 2, buffers: 0 });

    crash(client, t);
    const error = await client.stopped;
    assert.match(error.message, message);
    assert(error instanceof CrashError);
    sockets[0].events.open();
    sockets[0].events.data(bytesOf('late'));
    await turn();
    assert.deepEqual(told, [error]);
    assert.throws(() => client.call('now'), error);
    assert.deepEqual(client.usage(), { sockets: 0, timers: 0, buffers: 0 });
    assert.deepEqual([sockets[0].calls, connections[0].releases, faults], [['abort'], 1, []]);
    assert.equal(neighbour.client.call('join', 'a', 'b'), 'ab');
  });
}

test('shutdown waits for sockets to be free, also if they fail to', async (t) => {
  const { promise, reject } = Promise.withResolvers();
  const { transports } = mockTransports({ abort: () => promise });
  const { client } = await startProbe(t, { transports });
  client.call('connect', 0, TCP);
  let done = false;
  const shutdowns = Promise.all([client.shutdown(), client.shutdown()]).then(() => (done = true));
  await turn();
  assert.equal(done, false);
  assert.equal(client.usage().sockets, 1);
  reject(new Error('cannot close'));
  await shutdowns;
  assert.equal(await client.stopped, undefined);
  assert.throws(() => client.call('now'), /shut down/);
});

test('shutdown drops the tasks, and no key is left in memory', async (t) => {
  for (const end of [(client) => client.shutdown(), (client) => client.call('panic_later', 'boom')]) {
    const { client } = await startProbe(t);
    const key = Buffer.from('a key that a task holds');
    client.call('sleep', String(key), 1e9, Infinity);
    const memory = Buffer.from(client.exports.memory.buffer);
    assert(memory.includes(key));
    end(client);
    await client.stopped;
    assert(Buffer.from(client.exports.memory.buffer).every((byte) => byte === 0));
  }
  const { client, reports } = await startProbe(t);
  const waiting = assert.rejects(callAsync(client, 'wait_for_ever'), { name: 'ShutdownError' });
  await until(() => reports.length === 1);
  await Promise.all([client.shutdown(), waiting]);
  assert.deepEqual(reports, ['waiting', 'dropped']);
});

/** A client whose task has sent five bytes, which the socket has yet to drain. */
async function sending(t) {
  const { transports, sockets } = mockTransports({ connect: ({ events }) => events.open() });
  const { client } = await startProbe(t, { transports });
  subscribe(client, 'listen', TCP, bytesOf('hello')).next().catch(() => {});
  await until(() => sockets[0]?.sent.length === 1);
  return { client, socket: sockets[0] };
}

test("shutdown waits until a task's stream has ended in order, and takes no call meanwhile", async (t) => {
  const { client, socket } = await sending(t);
  const shutdown = client.shutdown();
  assert.throws(() => client.call('now'), { name: 'ShutdownError' });
  await turn();
  assert.deepEqual(socket.calls, ['send']);
  socket.events.drained(5);
  await until(() => socket.calls.length > 1);
  assert.deepEqual(socket.calls, ['send', 'endSend']);
  socket.events.end();
  await shutdown;
  assert.deepEqual(socket.calls, ['send', 'endSend', 'release']);
});

test("a shutdown's time-out resets what is undelivered", async (t) => {
  const { client, socket } = await sending(t);
  for (const timeout of [null, NaN, -1, '5']) await assert.rejects(client.shutdown({ timeout }), /invalid option timeout/);
  await client.shutdown({ timeout: 10 });
  assert.deepEqual(socket.calls, ['send', 'abort']);
});

test('a stream that no task owns is reset by a shutdown only if bytes are unsent', async (t) => {
  const { transports, sockets } = mockTransports({ connect: ({ events }) => events.open() });
  const { client } = await startProbe(t, { transports });
  for (const slot of [0, 1]) client.call('connect', slot, TCP);
  await turn();
  for (const slot of [0, 1]) {
    client.call('poll', slot);
    client.call('send', slot, bytesOf('hello'));
    client.call('poll', slot);
  }
  sockets[0].events.drained(5);
  await turn();
  await client.shutdown();
  assert.deepEqual(sockets.map(({ calls }) => calls.at(-1)), ['release', 'abort']);
});

test('an import may shut the module down', async (t) => {
  const { client, crashes: told } = await startProbe(t, {
    own: { report: () => void client.shutdown() },
  });
  client.call('take_turns', 'busy', 2 ** 32 - 1);
  assert.equal(await client.stopped, undefined);
  assert.deepEqual(told, []);
});

test('stopped while busy on real sockets, Node exits by itself', async (t) => {
  const ends = [];
  const server = createServer((socket) => {
    ends.push(new Promise((resolve) => socket.on('error', resolve).on('close', resolve)));
    socket.resume();
  }).listen(0, '127.0.0.1');
  t.after(() => server.close());
  await once(server, 'listening');
  const script = fileURLToPath(new URL('support/stop-while-busy.js', import.meta.url));
  const child = spawn(process.execPath, [script, server.address().port], {
    stdio: 'inherit',
    timeout: 60_000,
  });
  assert.deepEqual(await once(child, 'exit'), [0, null]);
  await Promise.all(ends);
});
