// The host's part of a stream, with orders of events that a real socket cannot be made to give.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { ByteQueue } from '../dist/byte-queue.js';
import { mockTransports } from './support/mock-transport.js';
import {
  bytesOf,
  sequences,
  startProbe,
  TCP,
  textOf,
  turn,
  until,
  WEBRTC,
  WS,
} from './support/probe.js';

const NOTHING = { sockets: 0, timers: 0, buffers: 0 };

async function setUp(t, { overrides, ...options } = {}) {
  const mocks = mockTransports(overrides);
  const { client, crashes } = await startProbe(t, { transports: mocks.transports, ...options });
  t.after(() => assert.deepEqual([...mocks.faults, ...crashes], []));
  const poll = async (slot = 0) => {
    await turn();
    client.call('poll', slot);
    await turn();
    return client.call('poll', slot);
  };
  const open = async (address) => {
    client.call('connect', 0, address);
    mocks.sockets.at(-1).events.open();
    assert.equal(await poll(), 'Open/Open');
    return mocks.sockets.at(-1);
  };
  const readAll = async () => {
    const parts = [];
    do {
      await poll();
      parts.push(client.call('read', 0));
    } while (parts.at(-1).length > 0);
    return Buffer.concat(parts);
  };
  return { ...mocks, client, poll, open, readAll };
}

test('a transport is given each form of address', async (t) => {
  const { client, sockets, connections } = await setUp(t);
  const target = (address) => (client.call('connect', 0, address), sockets.at(-1).target);
  assert.partialDeepStrictEqual(target('/ip6/::1/tcp/9'), {
    transport: 'tcp',
    hostKind: 'ip6',
    host: '::1',
    port: 9,
    url: '',
  });
  assert.partialDeepStrictEqual(target('/dns4/localhost/tcp/9'), {
    hostKind: 'dns4',
    host: 'localhost',
  });
  assert.partialDeepStrictEqual(target('/dns6/localhost/tcp/9'), {
    hostKind: 'dns6',
    sendBuffer: 131072,
    websocketMessage: 16 << 20,
  });
  assert.partialDeepStrictEqual(target('ws://localhost/a?b=%20'), {
    hostKind: 'dns',
    path: '/a?b=%20',
    url: 'ws://localhost:80/a?b=%20',
  });
  assert.equal(target('wss://[::1]:9').url, 'wss://[::1]:9/');
  assert.partialDeepStrictEqual(target('/ip4/127.0.0.1/tcp/9/tls/sni/localhost/ws'), {
    host: '127.0.0.1',
    serverName: 'localhost',
    url: 'wss://localhost:9/',
  });
  client.call('connect', 0, WEBRTC);
  assert.equal(
    Buffer.from([0x12, 32, ...connections[0].target.certhash]).toString('base64url'),
    WEBRTC.split('/u').at(-1),
  );
});

test('a transport that is absent, or declines a host, is unsupported', async (t) => {
  const ws = { supports: (_, local) => !local, connect: () => assert.fail() };
  const { client } = await startProbe(t, { transports: { ws } });
  for (const address of [TCP, WS, WEBRTC]) {
    assert.equal(client.call('supports', address), false);
    client.call('connect', 0, address);
    assert.match(client.call('poll', 0), /^Unsupported/);
  }
  assert.equal(client.call('supports', 'ws://node.example'), true);
});

test('a connect that throws is an ordinary error', async (t) => {
  const { client, poll } = await setUp(t, {
    overrides: { connect: () => assert.fail('insecure') },
  });
  client.call('connect', 0, WS);
  assert.equal(await poll(), 'Unreachable: insecure');
  assert.deepEqual(client.usage(), NOTHING);
});

test('a connect that stalls is given up at its time limit', async (t) => {
  const { client, sockets } = await setUp(t, { limits: { connectTimeout: 5 } });
  client.call('connect', 0, TCP);
  await until(() => client.call('poll', 0).startsWith('TimedOut'));
  assert.deepEqual(sockets[0].calls, ['abort']);
});

test('a send that throws is one reset', async (t) => {
  const { client, open, poll } = await setUp(t, {
    overrides: { send: () => assert.fail('dead socket') },
  });
  const socket = await open(WS);
  client.call('send', 0, bytesOf('hello'));
  assert.equal(await poll(), 'Reset/Reset Io: dead socket');
  socket.events.fail('peer', 'late');
  client.call('discard', 0);
  assert.deepEqual(socket.calls, ['send', 'release']);
});

test('a transport may report from inside its own methods', async (t) => {
  const overrides = {
    connect: ({ events }) => [events.open(), events.data(bytesOf('welcome '))],
    send: ({ events }, bytes) => void [events.drained(bytes.length), events.data(bytes)],
    endSend: ({ events }) => events.end(),
  };
  const { client, poll, readAll } = await setUp(t, { overrides });
  client.call('connect', 0, TCP);
  await poll();
  client.call('send', 0, bytesOf('echo'));
  client.call('close_send', 0);
  assert.equal(textOf(await readAll()), 'welcome echo');
  assert.equal(await poll(), 'Closed/Closed');
});

test('no more credit returns than was spent', async (t) => {
  const { client, open, poll } = await setUp(t, { limits: { sendBuffer: 10 } });
  const socket = await open(WS);
  client.call('send', 0, bytesOf('0123456789'));
  await poll();
  for (const [drained, writable] of [
    [4, 4],
    [-1, 4],
    [NaN, 4],
    [100, 10],
  ]) {
    socket.events.drained(drained);
    assert.equal(await poll(), 'Open/Open');
    assert.equal(client.call('writable', 0), writable);
  }
});

test('a socket is paused while input waits, and a borrowed array is not kept', async (t) => {
  const { open, readAll } = await setUp(t, { limits: { readBuffer: 50_000, inboundQueue: 1 } });
  const socket = await open(TCP);
  const bytes = Buffer.alloc(200_000, 'pattern');
  const borrowed = Buffer.from(bytes);
  socket.events.data(borrowed, true);
  borrowed.fill(0);
  await turn();
  assert.deepEqual(socket.calls, ['pause']);
  assert(bytes.equals(await readAll()));
  assert.deepEqual(socket.calls, ['pause', 'resume']);
});

test('a socket that cannot pause is reset when its queue passes the limit', async (t) => {
  const { open, poll } = await setUp(t, { limits: { readBuffer: 10, inboundQueue: 100 } });
  const socket = await open(WS);
  socket.events.data(new Uint8Array(110));
  assert.equal(await poll(), 'Open/Open');
  socket.events.data(new Uint8Array(1));
  socket.events.end();
  assert.match(await poll(), /^Reset\/Reset Overflow: more than 100 bytes/);
  assert.deepEqual(socket.calls, ['abort']);
});

test('queued input is all read before a clean end or a reset shows', async (t) => {
  const { open, poll, readAll } = await setUp(t, { limits: { readBuffer: 4 } });
  for (const [finish, early, late] of [
    [(events) => [events.stopped(), events.end()], 'Open/Stopped', 'Closed/Stopped'],
    [
      (events) => events.fail('peer', 'gone', 1011),
      'Open/Reset Peer 1011: gone',
      'Reset/Reset Peer 1011: gone',
    ],
    [
      (events) => [events.end(), events.fail('io', 'gone')],
      'Open/Reset Io: gone',
      'Closed/Reset Io: gone',
    ],
  ]) {
    const { events } = await open(WS);
    events.data(bytesOf('a long reply'));
    finish(events);
    assert.equal(await poll(), early);
    assert.equal(textOf(await readAll()), 'a long reply');
    assert.equal(await poll(), late);
  }
});

test('in any order of events a socket ends once, and is not reset after its failure', async (t) => {
  const { client, sockets } = await setUp(t);
  const call =
    (...args) =>
    () => {
      try {
        client.call(...args);
      } catch (error) {
        assert.doesNotMatch(error.message, /the module/);
      }
    };
  const steps = {
    open: (events) => events.open(),
    data: (events) => events.data(bytesOf('x')),
    end: (events) => events.end(),
    fail: (events) => events.fail('peer', 'reset'),
    send: () => [call('poll', 0)(), call('send', 0, bytesOf('x'))(), call('poll', 0)()],
    reset: call('reset', 0),
    drop: call('discard', 0),
    turn,
  };
  for (const order of sequences(Object.keys(steps), 4)) {
    client.call('connect', 0, TCP);
    const socket = sockets.pop();
    for (const step of order) {
      const result = steps[step](socket.events);
      if (step === 'turn') await result;
      if (step === 'turn' && !order.includes('drop'))
        assert.doesNotMatch(client.call('poll', 0), /the host/, order.join());
    }
    client.call('discard', 0);
    // A dropped stream lingers until its peer has ended.
    socket.events.drained(Infinity);
    socket.events.end();
    await until(() => client.usage().sockets === 0, turn);
    assert.equal(
      socket.calls.filter((name) => name === 'abort' || name === 'release').length,
      1,
      order.join(),
    );
  }
});

test('10,000 connects, failed ones included, leave no buffer, socket or timer', async (t) => {
  const { client, sockets, connections } = await setUp(t);
  const open = (events) => (events.open ? events.open() : events.ready(new Uint8Array(32)));
  const endings = [
    () => {},
    open,
    (events) => events.fail('refused', 'no'),
    (events) => [open(events), events.fail('lost', 'gone')],
  ];
  for (let count = 0; count < 10_000; count++) {
    const address = [TCP, WS, WEBRTC][count % 3];
    client.call('connect', count % 100, address);
    client.call('poll', count % 100);
    endings[count % 4]((address === WEBRTC ? connections : sockets).at(-1).events);
    if (count % 100 < 99) continue;
    assert.partialDeepStrictEqual(client.usage(), { timers: 100 });
    await turn();
    for (let slot = 0; slot < 100; slot++) {
      client.call('poll', slot);
      client.call('discard', slot);
    }
    for (const { events } of sockets.slice(-100)) events.end();
    await until(() => client.usage().sockets === 0, turn);
  }
  assert.deepEqual(client.usage(), NOTHING);
  assert(
    sockets.every(({ calls }) => calls.filter((name) => name === 'abort' || name === 'release').length === 1) &&
      connections.every(({ releases }) => releases === 1),
  );
});

test("channels carry substreams, and a connection's failure frees them without a reset", async (t) => {
  const { client, sockets, connections, poll } = await setUp(t);
  client.call('connect', 0, WEBRTC);
  connections[0].events.ready(new Uint8Array(32).fill(3));
  assert.equal(await poll(), 'local 3');
  assert.deepEqual(sockets[0].target, { handshake: true });

  connections[0].offer();
  sockets[1].events.data(Uint8Array.of(4, 0x12, 2, 104, 105));
  await turn();
  assert.equal(client.call('next_substream', 0, 1), 'Inbound');
  assert.equal(await poll(1), 'Open/Open');
  assert.equal(textOf(client.call('read', 1)), 'hi');

  connections[0].events.fail('lost', 'ICE failed');
  sockets[1].events.end();
  assert.equal(await poll(1), 'Reset/Reset ConnectionLost: ICE failed');
  assert.deepEqual(
    sockets.map(({ calls }) => calls.join()),
    ['release', 'release'],
  );
  assert.equal(connections[0].releases, 1);
  assert.deepEqual(client.usage(), NOTHING);
});

test("a channel's own failure reaches its substream, after its bytes", async (t) => {
  const { client, sockets, connections, poll } = await setUp(t);
  client.call('connect', 0, WEBRTC);
  connections[0].events.ready(new Uint8Array(32));
  await poll();
  for (const sendFailsFirst of [false, true]) {
    connections[0].offer();
    const { events, calls } = sockets.at(-1);
    events.open();
    await turn();
    assert.equal(client.call('next_substream', 0, 1), 'Inbound');
    if (sendFailsFirst) {
      events.sendFailed('io', 'broken');
      assert.equal(await poll(1), 'Open/Reset Io: broken');
    }
    events.data(Uint8Array.of(4, 0x12, 2, 104, 105));
    events.fail('io', 'broken');
    await poll(1);
    assert.equal(textOf(client.call('read', 1)), 'hi');
    assert.equal(await poll(1), 'Reset/Reset Io: broken');
    assert.deepEqual(calls, ['release']);
  }
  assert.equal(client.call('next_substream', 0, 1), 'none');
});

test("only a socket that copies is given a view of the module's memory", async (t) => {
  for (const copies of [undefined, true]) {
    const seen = [];
    const send = (bytes) => seen.push(textOf(bytes), bytes.buffer === client.exports.memory.buffer);
    const connect = (_, events) => (events.open(), { copies, send, abort() {}, release() {} });
    const { client, poll } = await setUp(t, { transports: { tcp: { connect } } });
    client.call('connect', 0, TCP);
    await poll();
    client.call('send', 0, bytesOf('bytes'));
    await poll();
    assert.deepEqual(seen, ['bytes', copies === true]);
  }
});

test('the queue gives back what was put in, and gathers tiny pieces', () => {
  let seed = 1;
  const below = (limit) => (seed = (seed * 48271) % 2147483647) % limit;
  const source = Buffer.from(Uint8Array.from({ length: 1 << 20 }, () => below(256)));
  const queue = new ByteQueue();
  const taken = [];
  for (let at = 0; at < source.length || queue.length > 0;) {
    const piece = source.subarray(at, (at += below([3, 300, 9000][below(3)])));
    queue.push(piece, below(2) === 0);
    if (queue.length > 0 && below(2) === 0) taken.push(queue.take(1 + below(9000)));
  }
  assert(source.equals(Buffer.concat(taken)));

  for (let count = 0; count < 10_000; count++) queue.push(Uint8Array.of(1), false);
  assert.equal(queue.take(Infinity).length, 10_000);
});
