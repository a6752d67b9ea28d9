// Timers, yielding and the CPU share.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { start as startInBrowser } from '../dist/browser.js';
import { mockTransports } from './support/mock-transport.js';
import { probe, startProbe, TCP, turn, until } from './support/probe.js';

const FOREVER = 2 ** 32 - 1;

test("the wall clock is the host's, and does not move `now`", async (t) => {
  const { client } = await startProbe(t);
  const before = client.call('now');
  t.mock.method(Date, 'now', () => 4e12);
  assert.equal(client.call('unix_time'), 4e12);
  assert(client.call('now') >= before && client.call('now') < 1e9);
});

test('a delay above 2^31 ms does not fire early, nor hold up a short one', async (t) => {
  const { client, reports } = await startProbe(t);
  const delays = t.mock.method(globalThis, 'setTimeout').mock;
  for (const delay of [2 ** 31 + 1000, 2 ** 32, Infinity])
    client.call('sleep', 'long', delay, Infinity);
  await until(() => client.usage().timers === 6);
  const start = performance.now();
  client.call('sleep', 'short', 20, Infinity);
  await until(() => reports.length > 0);
  assert(performance.now() - start >= 20);
  assert.deepEqual(reports, ['short']);
  assert(delays.calls.every((call) => call.arguments[1] < 2 ** 31));
});

test('a sleep that is dropped frees its timer', async (t) => {
  const { client, reports } = await startProbe(t);
  client.call('sleep', 'long', 1e9, 5);
  await until(() => reports.length > 0);
  assert.deepEqual(reports, ['long cancelled']);
  assert.equal(client.usage().timers, 0);
});

test('tasks start after the call, and take turns', async (t) => {
  const { client, reports } = await startProbe(t);
  client.call('take_turns', 'a', 3);
  client.call('take_turns', 'b', 2);
  assert.deepEqual(reports, []);
  await until(() => reports.length === 5);
  assert.equal(reports.join(''), 'ababa');
});

test('a busy task lets timers fire, its own too', async (t) => {
  let woke = false;
  const { client } = await startProbe(t, {
    own: { report: (event) => (woke ||= event === 'woke') },
  });
  client.call('take_turns', 'busy', FOREVER);
  client.call('sleep', 'woke', 10, Infinity);
  await until(() => woke);
});

test('so does a stream whose socket always answers in a microtask', async (t) => {
  const { transports, sockets } = mockTransports({
    connect: ({ events }) => events.open(),
    send: (socket, bytes) => queueMicrotask(() => socket.events.drained(bytes.length)),
  });
  const { client } = await startProbe(t, { transports, limits: { sendBuffer: 1 } });
  client.call('flood', TCP);
  await until(() => sockets[0].sent.length > 500);
});

test("the browser's host yields without timers, which a hidden tab throttles", async (t) => {
  t.mock.method(globalThis, 'setTimeout', () => assert.fail('a timer was set'));
  let turns = 0;
  const report = () => {
    const end = performance.now() + 1;
    while (performance.now() < end);
    turns++;
  };
  const client = await startInBrowser(probe, { imports: { probe: { report, mixed() {}, flip() {}, wide() {} } } });
  client.call('take_turns', 'busy', 50);
  const seen = new Set();
  while (seen.add(turns) && !seen.has(50)) await turn();
  assert(seen.size > 3, 'the event loop turned between slices');
  await client.shutdown();
});

test('a CPU share bounds the time spent in the module', async (t) => {
  // A clock that moves only with the module's work and the host's rests.
  let clock = 0;
  let worked = 0;
  t.mock.method(performance, 'now', () => clock);
  t.mock.method(
    globalThis,
    'setTimeout',
    (resume, delay) => void setImmediate(() => ((clock += delay), resume())),
  );
  for (const cpuShare of [0.1, 0.5, 0.95, 1]) {
    [clock, worked] = [0, 0];
    const { promise, resolve } = Promise.withResolvers();
    const { client } = await startProbe(t, {
      cpuShare,
      own: { report: () => (clock++, ++worked === 1000 && resolve()) },
    });
    client.call('take_turns', 'busy', 1000);
    await promise;
    assert(Math.abs(worked / clock - cpuShare) < 0.01, `${worked} of ${clock} ms at ${cpuShare}`);
  }
});
