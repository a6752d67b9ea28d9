// Promises, subscriptions and wide integers.

import assert from 'node:assert/strict';
import { getEventListeners } from 'node:events';
import { test } from 'node:test';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

import { callAsync, subscribe } from '../dist/async.js';
import { mockTransports } from './support/mock-transport.js';
import { bytesOf, startProbe, TCP, textOf, turn, until } from './support/probe.js';

const NOTHING = { sockets: 0, timers: 0, buffers: 0 };
const DONE = { done: true, value: undefined };

test('an async function resolves with each kind of value, or rejects with its error', async (t) => {
  const { client } = await startProbe(t);
  const outcomes = await Promise.all([
    callAsync(client, 'halve_later', 3),
    callAsync(client, 'echo_later', bytesOf('first')),
    callAsync(client, 'echo_later', bytesOf('second')),
    callAsync(client, 'nothing_later'),
    callAsync(client, 'negate_later', true),
    callAsync(client, 'halve_later', 0).catch(({ message }) => message),
    callAsync(client, 'join', 'not ', 'async'),
  ]);
  const [first, second] = ['first', 'second'].map(bytesOf);
  assert.deepEqual(outcomes, [1.5, first, second, undefined, false, 'nothing to halve', 'not async']);
  assert.deepEqual(client.usage(), NOTHING);
});

test("a caller's slip rejects, names the remedy, and starts nothing", async (t) => {
  const { client, crashes, reports } = await startProbe(t);
  assert.throws(() => client.call('wait_for_ever'), /is async: call it with callAsync/);
  assert.throws(() => client.call('silence', TCP), /gives a stream: read it with subscribe/);
  for (const [slip, error] of [
    [() => callAsync(client, 'silence', TCP), /read it with subscribe/],
    [() => subscribe(client, 'wait_for_ever').next(), /call it with callAsync/],
    [() => subscribe(client, 'join', 'a', 'b').next(), /join gives no stream/],
    [() => callAsync(client, 'halve_later', 'text'), /argument `number` of `halve_later`/],
    [() => callAsync(client, 'halve_later'), /takes 1 argument/],
    [() => callAsync(client, 'missing'), /does not export missing/],
    [() => callAsync(client, 'wait_for_ever', { singal: null }), /no member singal/],
    [() => callAsync(client, 'wait_for_ever', { signal: new AbortController() }), /an AbortSignal/],
    [() => callAsync(Promise.resolve(client), 'wait_for_ever'), /must be the client/],
  ]) {
    await assert.rejects(slip, error);
  }
  await turn();
  assert.deepEqual([reports, crashes, client.usage()], [['dropped', 'dropped'], [], NOTHING]);
});

test('a signal rejects with its reason, and drops the future', async (t) => {
  const { client, reports } = await startProbe(t);
  const reason = new Error('enough');
  await assert.rejects(callAsync(client, 'wait_for_ever', { signal: AbortSignal.abort(reason) }), reason);

  const beforeFirstPoll = new AbortController();
  const early = callAsync(client, 'wait_for_ever', { signal: beforeFirstPoll.signal });
  beforeFirstPoll.abort(reason);
  await assert.rejects(early, reason);
  await turn();
  assert.deepEqual(reports, []);

  const controller = new AbortController();
  const waiting = callAsync(client, 'wait_for_ever', { signal: controller.signal });
  await until(() => client.usage().timers === 1);
  controller.abort(reason);
  await assert.rejects(waiting, reason);
  await until(() => reports.length === 2);
  assert.deepEqual([reports, client.usage()], [['waiting', 'dropped'], NOTHING]);
});

test('a signal that outlives its calls keeps no listener', async (t) => {
  const { client } = await startProbe(t);
  const { signal } = new AbortController();
  await callAsync(client, 'nothing_later', { signal });
  await callAsync(client, 'now', { signal });
  await assert.rejects(callAsync(client, 'missing', { signal }));
  await Array.fromAsync(subscribe(client, 'count', 0n, 2, { signal }));
  assert.deepEqual(getEventListeners(signal, 'abort'), []);
});

test('a stream is polled once for each read, in order, to its end', async (t) => {
  const { client, reports } = await startProbe(t);
  const numbers = subscribe(client, 'count', 2n ** 60n, 3);
  await turn();
  assert.deepEqual(reports, []);
  assert.deepEqual(await numbers.next(), { done: false, value: 2n ** 60n });
  await turn();
  assert.equal(reports.length, 1);
  const rest = await Promise.all([numbers.next(), numbers.next(), numbers.next(), numbers.next()]);
  assert.deepEqual(rest.map(({ value }) => value), [2n ** 60n + 1n, 2n ** 60n + 2n, undefined, undefined]);
  assert.deepEqual([reports.at(-1), await numbers.next()], ['dropped', DONE]);
});

test('a loop that leaves or throws drops the stream, and the module lives on', async (t) => {
  const { client, reports, crashes } = await startProbe(t);
  for await (const number of subscribe(client, 'count', 0, 1000)) {
    assert.equal(client.call('join', 'a', 'b'), 'ab');
    if (number === 1n) break;
  }
  await assert.rejects(async () => {
    for await (const number of subscribe(client, 'count', 7, 1000)) throw new Error(`saw ${number}`);
  }, /saw 7/);
  await until(() => reports.length === 5);
  assert.deepEqual([reports.toSorted(), crashes], [['0', '1', '7', 'dropped', 'dropped'], []]);
});

test('a subscription ends while a read waits, by `return` or by its signal', async (t) => {
  const { client, reports } = await startProbe(t);
  const left = subscribe(client, 'silence', TCP);
  const read = left.next();
  await turn();
  await left.return();
  assert.deepEqual(await read, DONE);

  const controller = new AbortController();
  const [waiting, unread] = [0, 1].map(() => subscribe(client, 'silence', TCP, { signal: controller.signal }));
  const pending = waiting.next();
  await turn();
  controller.abort();
  await assert.rejects(pending, { name: 'AbortError' });
  await until(() => reports.length === 3);
  await assert.rejects(unread.next(), { name: 'AbortError' });
});

test('a subscription that is dropped is freed by a collection, after the reads that wait', async (t) => {
  setFlagsFromString('--expose-gc');
  const collect = runInNewContext('gc');
  const { transports, sockets } = mockTransports({ connect: ({ events }) => events.open() });
  const { client, reports } = await startProbe(t, { transports });
  const read = subscribe(client, 'listen', TCP, bytesOf('hello')).next();
  const { next } = subscribe(client, 'count', 7, 9);
  subscribe(client, 'silence', TCP);
  await until(() => (collect(), reports.includes('dropped') && sockets[0]?.sent.length === 1));
  collect();
  await turn();

  assert.equal((await next()).value, 7n);
  sockets[0].events.data(bytesOf('reply'));
  assert.equal(textOf((await read).value), 'reply');
  await until(() => (collect(), sockets[0].events.drained(5), sockets[0].calls.includes('endSend')));
});

test('an error before or among the items ends a subscription', async (t) => {
  const { client } = await startProbe(t);
  await assert.rejects(subscribe(client, 'silence', 'nonsense').next(), /malformed address/);
  await assert.rejects(subscribe(client, 'listen', TCP, bytesOf('')).next(), /unsupported/);
  const numbers = subscribe(client, 'parse_each', '-5 x 6');
  assert.equal((await numbers.next()).value, -5);
  await assert.rejects(numbers.next(), /invalid digit/);
  assert.deepEqual(await numbers.next(), DONE);
});

test('an unread subscription holds its socket back', async (t) => {
  const { transports, sockets } = mockTransports({ connect: ({ events }) => events.open() });
  const { client } = await startProbe(t, { transports });
  const input = subscribe(client, 'listen', TCP, bytesOf('hello'));
  const first = input.next();
  await until(() => sockets[0]?.sent.length === 1);
  sockets[0].events.data(bytesOf('reply'));
  assert.equal(textOf((await first).value), 'reply');
  sockets[0].events.data(new Uint8Array(1 << 20));
  await until(() => sockets[0].calls.includes('pause'));
  await input.return();
  sockets[0].events.drained(5);
  await until(() => client.usage().sockets === 0);
});

for (const [name, kill, error] of [
  ['a shutdown', (client) => client.shutdown(), /shut down/],
  ['a crash', (client) => client.call('panic_later', 'boom'), /boom/],
]) {
  test(`${name} rejects what waits, what is unread, and what comes after`, async (t) => {
    const { client } = await startProbe(t);
    const waiting = [callAsync(client, 'wait_for_ever'), subscribe(client, 'silence', TCP).next()];
    const unread = subscribe(client, 'count', 0, 9);
    const rejected = waiting.map((promise) => assert.rejects(promise, error));
    await until(() => client.usage().timers === 1);
    kill(client);
    await Promise.all(rejected);
    await assert.rejects(unread.next(), error);
    await assert.rejects(callAsync(client, 'nothing_later'), error);
    await assert.rejects(subscribe(client, 'count', 0, 9).next(), error);
  });
}

test('a stream that is always ready lets timers run', async (t) => {
  const { client } = await startProbe(t, { own: { report() {} } });
  let fired = false;
  setTimeout(() => (fired = true));
  for await (const number of subscribe(client, 'count', 0, 2 ** 32 - 1)) {
    if (fired) break;
    assert(number < 1_000_000n);
  }
});

test('a proxy of the client, as UI frameworks make, is the client', async (t) => {
  const { client } = await startProbe(t);
  assert.equal(await callAsync(new Proxy(client, {}), 'negate_later', false), true);
});

test('wide integers cross whole, and are refused if they do not fit', async (t) => {
  const { client, crashes } = await startProbe(t);
  assert.equal(client.call('add_wide', 2n ** 64n - 1n, 2n ** 63n - 1n), 2n ** 64n + 2n ** 63n - 2n);
  assert.equal(client.call('add_wide', 0, -(2n ** 63n)), -(2n ** 63n));
  assert.equal(client.call('add_wide', Number.MAX_SAFE_INTEGER, -1), 2n ** 53n - 2n);
  assert.equal(client.call('echo_widest', 2n ** 128n - 1n), 2n ** 128n - 1n);
  for (const wrong of [-1n, 2n ** 64n, 10n ** 100n, -1, 0.5, 2 ** 53, NaN, '1', true, null]) {
    assert.throws(() => client.call('add_wide', wrong, 0), /`unsigned` of `add_wide`: .* fits a u64/);
  }
  assert.throws(() => client.call('add_wide', 0, 2n ** 63n), /fits an i64/);
  assert.deepEqual(crashes, []);
});

test('an import takes and gives wide integers, and one that does not fit is a crash', async (t) => {
  const { client } = await startProbe(t, { own: { wide: (number) => -2n * number - 1n } });
  assert.equal(client.call('call_wide', -(2n ** 63n)), 2n ** 64n - 1n);
  assert.throws(() => client.call('call_wide', 0n), /import wide: .* fits a u64/);
});
