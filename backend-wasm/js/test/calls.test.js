// Loading a module, and what crosses the boundary.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { start } from '../dist/node.js';
import { mockTransports } from './support/mock-transport.js';
import { bytesOf, probeBytes, startProbe, TCP, textOf, turn, WEBRTC, WS } from './support/probe.js';

const imports = { probe: { report() {}, mixed() {} } };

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
  const header = [0, 97, 115, 109, 1, 0, 0, 0];
  const name = [...bytesOf('platform_version')];
  const version7 = [
    1,
    5,
    1,
    96,
    0,
    1,
    127,
    3,
    2,
    1,
    0,
    7,
    20,
    1,
    16,
    ...name,
    0,
    0,
    10,
    6,
    1,
    4,
    0,
    65,
    7,
    11,
  ];
  await assert.rejects(
    start(Uint8Array.from([...header, ...version7])),
    /version 7 .* this host 1/,
  );
  await assert.rejects(start(Uint8Array.from(header)), /does not export platform_version/);
  await assert.rejects(start(new Response('', { status: 404 })), /status 404/);
  await assert.rejects(start(probeBytes), /probe/);
  await assert.rejects(start('client.wasm'), /bytes, a Response or a Module/);
});

test('senseless options are refused by name', async () => {
  for (const [options, error] of [
    [{ cpuShare: 0 }, /cpuShare/],
    [{ cpuShare: 50 }, /cpuShare/],
    [{ cpuShare: NaN }, /cpuShare/],
    [{ logLevel: 'loud' }, /logLevel/],
    [{ limits: { sendBuffer: 0 } }, /send_buffer/],
    [{ limits: { readBuffer: -1 } }, /readBuffer/],
    [{ limits: { readBuffer: 1.5 } }, /readBuffer/],
    [{ limits: { inboundQueue: 2 ** 31 } }, /inbound_queue/],
    [{ limits: { connectTimeout: 0 } }, /connect_timeout/],
    [{ limits: { sendBufer: 1 } }, /sendBufer/],
    [{ policy: { transports: ['udp'] } }, /udp/],
    [{ policy: { refusePrivte: true } }, /refusePrivte/],
  ]) {
    await assert.rejects(start(probeBytes, { imports, ...options }), error);
  }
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
        assert.equal(client.call('supports', address), Number(policy.transports.includes(name)));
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

test("a caller's slip throws, and the module lives on", async (t) => {
  const { client, crashes } = await startProbe(t);
  assert.throws(() => client.call('subtract', 1, 2), /out of range/);
  assert.throws(() => client.call('subtract', -1, 0), /not a u32/);
  assert.throws(() => client.call('subtract', 1, 0.5), /not an i32/);
  assert.throws(() => client.call('subtract', 'one', 0), /not a u32/);
  assert.throws(() => client.call('join', 'a', Uint8Array.of(0xff)), /not UTF-8/);
  assert.throws(() => client.call('join', 'a', 1), /not text or bytes/);
  assert.throws(() => client.call('join', 'a'), /takes 2/);
  assert.throws(() => client.call('join', 'a', {}), /takes 2/);
  assert.throws(() => client.call('missing'), /does not export .*missing/);
  assert.equal(client.call('join', 'a', 'b'), 'ab');
  assert.deepEqual(crashes, []);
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

test('memory may grow during a call, and what came out before stays whole', async (t) => {
  const { client } = await startProbe(t);
  const earlier = client.call('echo_bytes', 'earlier');
  const large = Buffer.alloc(8 << 20, 'pattern');
  assert(large.equals(client.call('echo_bytes', large)));
  assert.equal(textOf(earlier), 'earlier');
});

test('pointers above 2 GiB are unsigned', async (t) => {
  const { transports, sockets } = mockTransports();
  const { client } = await startProbe(t, { transports, limits: { sendBuffer: 1 << 20 } });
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

test('a module that is entered through its own exports is not entered twice, nor served once dead', async (t) => {
  const { transports } = mockTransports({
    connect: ({ events }) => events.open(),
    send: ({ events }, bytes) => events.data(bytes),
  });
  const { client, crashes } = await startProbe(t, { transports });
  client.call('connect', 0, TCP);
  await turn();
  client.call('poll', 0);
  client.call('send', 0, 'echo');
  client.exports.app_poll(0);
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
  assert.equal(client.call('call_mixed', '', ''), 5);
});
