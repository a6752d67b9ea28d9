// Loading a module, and what crosses the boundary.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { runInNewContext } from 'node:vm';

import { browserTransports } from '../dist/browser.js';
import { startWith } from '../dist/loader/node.js';
import { nodeTransports, start } from '../dist/node.js';
import { mockTransports } from './support/mock-transport.js';
import { bytesOf, probeBytes, startProbe, TCP, textOf, turn, WEBRTC, WS } from './support/probe.js';

const imports = { probe: { report() {}, mixed() {}, flip() {}, wide() {} } };

test('a module loads from bytes or a response, whatever its content type', async () => {
  const headers = { 'content-type': 'application/wasm' };
  for (const source of [
    probeBytes,
    new Response(probeBytes),
    Promise.resolve(new Response(probeBytes, { headers })),
  ]) {
    const client = await start(source, { imports });
    assert.equal(client.call('join', 'a', 'b'), 'ab');
    await client.shutdown();
  }
});

test('a module that cannot run is refused with the cause', async () => {
  await assert.rejects(start(new Response('', { status: 404 })), /status 404/);
  await assert.rejects(start(probeBytes), /option imports lacks the function probe\./);
  await assert.rejects(
    start(probeBytes, { imports: { probe: { report() {}, mixed: 1, flip() {}, wide() {} } } }),
    /option imports lacks the function probe\.mixed/,
  );
  await assert.rejects(start('client.wasm'), /bytes, a Response or a Module: readFile/);
});

test('senseless options are refused by name', async () => {
  for (const [options, error] of [
    [{ cpuShare: 0 }, /cpuShare/],
    [{ cpuShare: 50 }, /cpuShare/],
    [{ cpuShare: NaN }, /cpuShare/],
    [{ logLevel: 'loud' }, /logLevel/],
    [{ limits: { sendBuffer: 0 } }, /sendBuffer/],
    [{ limits: { readBuffer: -1 } }, /readBuffer/],
    [{ limits: { readBuffer: 1.5 } }, /readBuffer/],
    [{ limits: { inboundQueue: 2 ** 31 } }, /inboundQueue/],
    [{ limits: { connectTimeout: 0 } }, /connectTimeout/],
    [{ limits: { sendBufer: 1 } }, /sendBufer/],
    [{ policy: { transports: ['udp'] } }, /udp/],
    [{ policy: { refusePrivte: true } }, /refusePrivte/],
    [{ refusePrivate: true }, /options has no member refusePrivate/],
    [{ polcy: { refusePrivate: true } }, /options has no member polcy/],
    [{ policy: true }, /option policy/],
    [{ policy: new Map([['refusePrivate', true]]) }, /policy must be an object/],
    [{ policy: { transports: null } }, /policy.transports/],
    [{ policy: { refusePrivate: '' } }, /policy.refusePrivate/],
    [{ transports: ['tcp'] }, /transports must be an object/],
    [{ transports: [] }, /transports must be an object/],
    [{ transports: null }, /option transports/],
    [{ transports: { webRtc: undefined } }, /transports has no member webRtc/],
    [{ transports: { tcp: true } }, /transports.tcp/],
    [{ log: 'debug' }, /option log/],
  ]) {
    await assert.rejects(start(probeBytes, { imports, ...options }), error);
  }
});

test('a misspelt option of the transports is refused', () => {
  assert.throws(() => nodeTransports({ CA: 'pem' }), /no member CA, only ca/);
  assert.throws(() => nodeTransports({ ca: 'roots.pem' }), /ca has no certificate/);
  assert.throws(() => nodeTransports('pem'), /must be an object/);
  assert.throws(() => browserTransports({ webrtcVersion: 2 }), /no member webrtcVersion/);
});

test('each limit reaches its place', async (t) => {
  const limits = {
    sendBuffer: 1,
    readBuffer: 2,
    websocketMessage: 3,
    inboundQueue: 4,
    inboundSubstreams: 5,
    connectTimeout: 6,
  };
  const { client } = await startProbe(t, { limits });
  assert.equal(
    client.call('limits'),
    'Limits { send_buffer: 1, read_buffer: 2, websocket_message: 3, inbound_queue: 4, inbound_substreams: 5, connect_timeout: 6ms }',
  );
});

test('every policy agrees with `supports` and with what is dialled', async (t) => {
  const names = ['tcp', 'ws', 'wss', 'webrtc'];
  const local = [TCP, WS, `${WS}s`, WEBRTC];
  for (let bits = 0; bits < 32; bits++) {
    const policy = {
      transports: names.filter((_, n) => bits & (1 << n)),
      refusePrivate: bits >= 16,
    };
    // Only mocks are given these addresses.
    const { transports, sockets, connections } = mockTransports();
    const { client } = await startProbe(t, { policy, transports });
    for (const [n, name] of names.entries()) {
      for (const isPrivate of [true, false]) {
        const address = isPrivate
          ? local[n]
          : local[n].replace('/ip4/127.0.0.1', '/dns/node.example');
        const allowed = policy.transports.includes(name) && !(isPrivate && policy.refusePrivate);
        const before = sockets.length + connections.length;
        client.call('connect', 0, address);
        assert.match(client.call('poll', 0), allowed ? /^connecting/ : /^Forbidden/);
        assert.equal(sockets.length + connections.length - before, Number(allowed));
        assert.equal(client.call('supports', address), policy.transports.includes(name));
      }
    }
  }
});

test('bytes, text and numbers cross both ways unchanged', async (t) => {
  let seen;
  const { client } = await startProbe(t, {
    own: { mixed: (...args) => ((seen = args), 2 ** 32 - 1) },
  });
  assert.equal(client.call('join', '\ufeffé', '\0😀'), '\ufeffé\0😀');
  assert.deepEqual(client.call('echo_bytes', new Uint8Array()), new Uint8Array());
  assert.equal(client.call('subtract', 2 ** 32 - 2, -1), 2 ** 32 - 1);
  assert.equal(client.call('call_mixed', Uint8Array.of(1, 2), 'text'), 2 ** 32 - 1);
  assert.deepEqual(seen, [2 ** 32 - 1, Uint8Array.of(1, 2), -1, 'text']);
});

test('the last of sixteen arguments keeps its kind', async (t) => {
  const { client } = await startProbe(t);
  assert.equal(client.call('last_of_sixteen', ...Array(15).fill(true), 'last'), 'last');
  assert.throws(() => client.call('last_of_sixteen', ...Array(15).fill(true), 1), TypeError);
});

test('booleans cross both ways as booleans', async (t) => {
  const seen = [];
  const { client } = await startProbe(t, { own: { flip: (value) => (seen.push(value), !value) } });
  assert.equal(client.call('call_flip', true), false);
  assert.equal(client.call('call_flip', false), true);
  assert.deepEqual(seen, [true, false]);
});

test("a caller's slip throws, and the module lives on", async (t) => {
  const { client, crashes } = await startProbe(t);
  assert.throws(() => client.call('subtract', 1, 2), /out of range/);
  assert.throws(() => client.call('subtract', -1, 0), /not a u32/);
  assert.throws(() => client.call('subtract', 1, 0.5), /not an i32/);
  assert.throws(() => client.call('join', 'a', Uint8Array.of(0xff)), /not UTF-8/);
  assert.throws(() => client.call('join', 'a'), /: join takes 2/);
  assert.throws(() => client.call('missing'), /does not export missing/);
  assert.equal(client.call('join', 'a', 'b'), 'ab');
  assert.deepEqual(crashes, []);
});

test('a value of another type is refused, with the names of the function and the argument', async (t) => {
  const { client, crashes } = await startProbe(t);
  const [numbers, buffers] = [[0, 1, 1.5, 2.5], ['1', Uint8Array.of(1)]];
  const others = [null, undefined, {}, [1], 1n, Symbol(), new Uint16Array(1)];
  for (const [name, argument, around, wrong] of [
    ['join', 'second', (value) => ['secret', value], [...numbers, true]],
    ['echo_bytes', 'bytes', (value) => [value], [...numbers, true, '0xdeadbeef', '']],
    ['keep', 'buffer', (value) => [value], [...numbers, true]],
    ['subtract', 'from', (value) => [value, 0], [...buffers, true]],
    ['subtract', 'amount', (value) => [9, value], [...buffers, true]],
    ['negate_if', 'number', (value) => [value, false], [...buffers, true]],
    ['negate_if', 'negate', (value) => [1, value], [...buffers, 2]],
  ]) {
    const message = new RegExp(`argument \`${argument}\` of \`${name}\`: the value is not`);
    for (const value of [...wrong, ...others])
      assert.throws(() => client.call(name, ...around(value)), { name: 'TypeError', message });
  }
  assert.equal(client.call('negate_if', 1.5, true), -1.5);
  assert.equal(client.call('negate_if', 1.5, 0), 1.5);
  assert.deepEqual(crashes, []);
});

test('what an import returns is not looked at if Rust declares no result', async (t) => {
  for (const result of [{ toString: 1, valueOf: 1 }, Object.create(null), 1n, Symbol()]) {
    const { client } = await startProbe(t, { own: { report: () => result } });
    assert.equal(client.call('call_report', 'event'), undefined);
  }
});

test('`supports` is asked about every name as `dns`', async (t) => {
  const asked = [];
  const tcp = { supports: (kind) => asked.push(kind), connect: () => assert.fail() };
  const { client } = await startProbe(t, { transports: { tcp } });
  for (const host of ['ip4/127.0.0.1', 'ip6/::1', 'dns/localhost', 'dns4/localhost', 'dns6/localhost'])
    client.call('supports', `/${host}/tcp/1`);
  assert.deepEqual(asked, ['ip4', 'ip6', 'dns', 'dns', 'dns']);
});

test('an index dies with its call, and never names other data', async (t) => {
  const { client } = await startProbe(t);
  assert.equal(client.call('keep', 'first'), 5);
  assert.equal(client.usage().buffers, 0);
  assert.throws(() => client.call('read_kept', 'other'), /stale buffer index/);
});

test('a slice of a pool keeps its offset and length', async (t) => {
  const { client } = await startProbe(t);
  assert.equal(
    textOf(client.call('echo_bytes', Buffer.from('<<middle>>').subarray(2, 8))),
    'middle',
  );
});

test("an ArrayBuffer is bytes, as are another realm's", async (t) => {
  const { client, crashes } = await startProbe(t);
  const [own, foreign] = [Uint8Array.of(1, 2, 3), runInNewContext('Uint8Array.of(1, 2, 3)')];
  for (const bytes of [own.buffer, foreign, foreign.buffer])
    assert.deepEqual(client.call('echo_bytes', bytes), own);
  assert.deepEqual(client.call('echo_bytes', new SharedArrayBuffer(1)), Uint8Array.of(0));

  structuredClone(own.buffer, { transfer: [own.buffer] });
  for (const gone of [own, own.buffer]) assert.throws(() => client.call('echo_bytes', gone), /detached/);
  assert.deepEqual([client.call('join', 'a', 'b'), crashes], ['ab', []]);

  const module = runInNewContext('(bytes) => new WebAssembly.Module(bytes)')(probeBytes);
  await (await start(module, { imports })).shutdown();
});

test('memory may grow during a call, and what came out before stays whole', async (t) => {
  const { client } = await startProbe(t);
  const earlier = client.call('echo_bytes', bytesOf('earlier'));
  const large = Buffer.alloc(8 << 20, 'pattern');
  assert(large.equals(client.call('echo_bytes', large)));
  assert.equal(textOf(earlier), 'earlier');
});

test('pointers above 2 GiB are unsigned', async (t) => {
  const { transports, sockets } = mockTransports();
  // `start` would clear all of that memory at the end.
  const begin = (module, options) => startWith((all) => new WebAssembly.Instance(module, all).exports, options);
  const { client } = await startProbe(t, { begin, transports, limits: { sendBuffer: 1 << 20 } });
  client.call('occupy', 2 ** 31 - 1);
  const bytes = Buffer.alloc(1 << 20, 'pattern');
  assert(client.call('pointer_of', bytes) > 2 ** 31);
  assert(bytes.equals(client.call('echo_bytes', bytes)));
  assert(client.call('random', 1 << 20).some(Boolean));
  client.call('connect', 0, TCP);
  sockets[0].events.open();
  await turn();
  client.call('poll', 0);
  client.call('send', 0, bytes);
  client.call('poll', 0);
  assert(bytes.equals(sockets[0].sent[0]));
});

test('more than 64 KiB of randomness is all filled, and two instances differ', async (t) => {
  const [a, b] = [await startProbe(t), await startProbe(t)].map(({ client }) =>
    client.call('random', 200_001),
  );
  assert.equal(Buffer.from(a).indexOf(Buffer.alloc(16)), -1);
  assert.notDeepEqual(a.subarray(-16), b.subarray(-16));
});

test('log records reach the sink, down to its level', async (t) => {
  for (const [logLevel, levels] of [
    ['off', []],
    [undefined, ['error', 'warn', 'info']],
    ['trace', ['error', 'warn', 'info', 'debug', 'trace']],
  ]) {
    const records = [];
    const { client } = await startProbe(t, { logLevel, log: (...record) => records.push(record) });
    client.call('log_at_each_level', 'héllo');
    assert.deepEqual(
      records,
      levels.map((level) => [level, 'probe', 'héllo']),
    );
  }
});

test('with logging off, the module can set a logger of its own', async (t) => {
  assert.equal((await startProbe(t)).client.call('set_logger'), false);
  const { client, reports } = await startProbe(t, { logLevel: 'off' });
  assert.equal(client.call('set_logger'), true);
  client.call('log_at_each_level', 'own');
  assert.deepEqual(reports, ['own']);
});

test('a module that is entered through its own exports is not entered twice, nor served once dead', async (t) => {
  const { transports } = mockTransports({
    connect: ({ events }) => events.open(),
    send: ({ events }, bytes) => events.data(bytes),
  });
  const { client, crashes } = await startProbe(t, { transports });
  client.call('connect', 0, TCP);
  await turn();
  client.call('poll', 0);
  client.call('send', 0, bytesOf('echo'));
  client.exports.app_poll(0, 0);
  await turn();
  client.call('poll', 0);
  assert.equal(textOf(client.call('read', 0)), 'echo');
  assert.deepEqual(crashes, []);
  await client.shutdown();
  assert.throws(() => client.exports.app_now(), /shut down/);
});

test('an import cannot enter the module', async (t) => {
  const { client } = await startProbe(t, {
    own: {
      mixed() {
        assert.throws(() => client.call('now'), /from an import/);
        return 5;
      },
    },
  });
  assert.equal(client.call('call_mixed', bytesOf(''), ''), 5);
});
