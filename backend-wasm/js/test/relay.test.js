// The relay. The conformance suite runs through it in browsers; here are the orders of events that
// no peer gives on demand, and real sockets that can pause.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { test } from 'node:test';
import { Worker } from 'node:worker_threads';

import { nodeTransports } from '../dist/node.js';
import { connectRelay, serveTransports } from '../dist/relay.js';
import { OVERHEAD, WINDOW } from '../dist/relay/protocol.js';
import { mockTransports } from './support/mock-transport.js';
import { bytesOf, startProbe, TCP, textOf, turn, until, WEBRTC, WS } from './support/probe.js';

const KIB = 1024;

/** A relay whose remote side can be stalled, as a busy worker is. */
async function relay(t, transports) {
  const { port1, port2 } = new MessageChannel();
  const server = serveTransports(port1, transports);
  let backlog;
  const remote = await connectRelay({
    postMessage: (...args) => port2.postMessage(...args),
    start: () => port2.start(),
    close: () => port2.close(),
    addEventListener: (type, listener) =>
      port2.addEventListener(type, (event) => (backlog ? backlog.push(() => listener(event)) : listener(event))),
  });
  t.after(() => server.close());
  function stall() {
    backlog = [];
    return () => {
      for (const deliver of backlog) deliver();
      backlog = undefined;
    };
  }
  return { server, remote, stall, port: port1 };
}

/** Events that note their calls, with the bytes of `data` apart. */
function recorder(...names) {
  const seen = { log: [], chunks: [], bytes: () => Buffer.concat(seen.chunks) };
  const note = (name) => [name, (...args) => void seen.log.push([name, ...args])];
  seen.events = Object.fromEntries(['open', 'drained', 'end', 'stopped', 'sendFailed', 'fail', ...names].map(note));
  seen.events.data = (bytes) => void seen.chunks.push(bytes);
  return seen;
}

async function relayedProbe(t, options) {
  const mocks = mockTransports({ connect: ({ events }) => events.open() });
  const ends = await relay(t, mocks.transports);
  const { client } = await startProbe(t, { transports: ends.remote.transports, ...options });
  async function open(slot, address) {
    client.call('connect', slot, address);
    await until(() => client.call('poll', slot) === 'Open/Open');
  }
  return { ...mocks, ...ends, client, open };
}

test('`supports` and `honours` are those of the served transports, until it closes', async (t) => {
  const ws = { connect() {}, supports: (kind, local) => kind === 'ip6' && !local };
  Object.defineProperty(ws, 'honours', { value: ['headers'] });
  const { remote, server } = await relay(t, { ws, tcp: { connect() {} }, webrtc: undefined });
  const { transports } = remote;
  assert.deepEqual(Object.keys(transports), ['ws', 'tcp']);
  assert.deepEqual(transports.ws.honours, ['headers']);
  for (const kind of ['ip4', 'ip6', 'dns']) {
    for (const local of [false, true]) {
      assert.equal(transports.ws.supports(kind, local), ws.supports(kind, local));
      assert.equal(transports.tcp.supports(kind, local), true);
    }
  }
  await server.close();
  assert.equal(await remote.closed, 'the relay was closed');
  assert.equal(transports.tcp.supports('ip4', true), false);
});

test('targets, arguments and methods that the relay does not know pass through', async (t) => {
  const calls = [];
  const ws = {
    connect(target, events) {
      events.open({ chosen: target.wishes[0] });
      events.novel(1, 2);
      return { send() {}, abort() {}, release() {}, greet: (...args) => calls.push(args) };
    },
  };
  const { remote } = await relay(t, { ws });
  const seen = recorder('novel');
  const socket = remote.transports.ws.connect({ wishes: ['a'] }, seen.events);
  await until(() => seen.log.length === 2);
  assert.deepEqual(seen.log, [['open', { chosen: 'a' }], ['novel', 1, 2]]);
  assert.deepEqual([socket.pause, socket.endSend], [undefined, undefined]);
  socket.greet('x', 3);
  await socket.release();
  assert.deepEqual(calls, [['x', 3]]);
});

test('buffers are transferred, and borrowed or shared ones are copied', async (t) => {
  const { transports, sockets } = mockTransports({ connect: ({ events }) => events.open() });
  const { remote } = await relay(t, transports);
  const seen = recorder();
  const out = bytesOf('out');
  remote.transports.tcp.connect({ inboundQueue: 32 * WINDOW }, seen.events).send(out);
  await until(() => sockets[0]?.sent.length === 1);
  const [given, borrowed, slab] = ['given ', 'borrowed ', '[part]'].map(bytesOf);
  sockets[0].events.data(given);
  sockets[0].events.data(borrowed, true);
  borrowed.fill(0);
  sockets[0].events.data(slab.subarray(1, 5));
  await until(() => seen.chunks.length === 3);
  assert.deepEqual([textOf(sockets[0].sent[0]), textOf(seen.bytes())], ['out', 'given borrowed part']);
  assert.deepEqual([out, given, borrowed, slab].map(({ length }) => length), [0, 0, 9, 6]);
});

test('send credit and half-close cross the port', async (t) => {
  const { client, sockets, open } = await relayedProbe(t, { limits: { sendBuffer: 8 } });
  await open(0, TCP);
  client.call('send', 0, bytesOf('12345678'));
  client.call('poll', 0);
  await until(() => sockets[0].sent.length === 1);
  assert.equal(client.call('writable', 0), 0);
  sockets[0].events.drained(3);
  await until(() => client.call('poll', 0) && client.call('writable', 0) === 3);
  sockets[0].events.drained(5);
  client.call('close_send', 0);
  await until(() => client.call('poll', 0) && sockets[0].calls.includes('endSend'));
});

test('a stalled remote side pauses a socket within the window, and then gets all, in order', async (t) => {
  const { transports, sockets } = mockTransports({ connect: ({ events }) => events.open() });
  const { remote, stall } = await relay(t, transports);
  const seen = recorder();
  remote.transports.tcp.connect({ inboundQueue: 32 * WINDOW }, seen.events);
  await until(() => seen.log.length === 1);
  const release = stall();
  const sent = [];
  while (!sockets[0].calls.includes('pause')) {
    sent.push(Buffer.alloc(64 * KIB, sent.length));
    sockets[0].events.data(sent.at(-1), true);
    assert(sent.length <= WINDOW / (64 * KIB) + 2);
  }
  sockets[0].events.end();
  sockets[0].events.fail('peer', 'after its end');
  let before;
  seen.events.end = () => (before = seen.bytes().length);
  release();
  await until(() => seen.log.at(-1)[0] === 'fail');
  assert(seen.bytes().equals(Buffer.concat(sent)));
  assert.equal(before, seen.bytes().length);
});

test('a socket that cannot pause is reset at the limit, however small its messages', async (t) => {
  for (const size of [1, 16 * KIB]) {
    const { transports, sockets, faults } = mockTransports({ connect: ({ events }) => events.open() });
    const { remote, stall } = await relay(t, transports);
    const seen = recorder();
    const socket = remote.transports.ws.connect({ inboundQueue: 64 * KIB }, seen.events);
    await until(() => seen.log.length === 1);
    const release = stall();
    for (let count = 0; !sockets[0].calls.includes('abort'); count++) {
      assert(count <= WINDOW / (size + OVERHEAD) + (64 * KIB) / size + 2);
      sockets[0].events.data(new Uint8Array(size));
    }
    release();
    await until(() => seen.log.length === 2);
    assert.deepEqual(seen.log[1].slice(0, 2), ['fail', 'overflow']);
    await socket.release();
    assert.deepEqual([sockets[0].calls, faults], [['abort'], []]);
  }
});

test("a connection's channels share one limit, and a flood of new ones is refused", async (t) => {
  const { transports, sockets, connections } = mockTransports();
  const { remote, stall } = await relay(t, transports);
  const channels = [];
  const accept = (attach) => attach(channels[channels.push(recorder()) - 1].events);
  let failedAfter;
  const fail = () => (failedAfter = textOf(channels[2].bytes().subarray(-5)));
  remote.transports.webrtc.connect({ inboundQueue: 100 * KIB }, { ready() {}, channel: accept, fail });
  await until(() => connections.length === 1);
  for (let count = 0; count < 3; count++) connections[0].offer();
  await until(() => channels.length === 3);

  const release = stall();
  sockets[0].events.data(new Uint8Array(WINDOW));
  sockets[1].events.data(new Uint8Array(70 * KIB));
  sockets[2].events.data(new Uint8Array(40 * KIB));
  sockets[2].events.data(bytesOf('reply'));
  assert.deepEqual(sockets.map(({ calls }) => calls), [[], ['abort'], []]);
  while (sockets.at(-1).calls.length === 0) {
    connections[0].offer();
    assert(sockets.length < WINDOW / OVERHEAD);
  }
  assert.deepEqual(sockets.at(-1).calls, ['abort']);
  connections[0].events.fail('lost', 'gone');
  release();
  await until(() => failedAfter !== undefined);
  assert.equal(failedAfter, 'reply');
});

test('orders that cross with a failure do not reach the socket, and nothing is reset twice', async (t) => {
  const { client, sockets, faults, open } = await relayedProbe(t);
  await open(0, TCP);
  await open(1, TCP);
  sockets[0].events.fail('io', 'first');
  sockets[1].events.sendFailed('peer', 'first');
  for (const slot of [0, 1]) {
    client.call('send', slot, bytesOf('late'));
    client.call('poll', slot);
    client.call('reset', slot);
  }
  await until(() => client.usage().sockets === 0);
  assert.deepEqual([sockets.map(({ calls }) => calls), faults], [[['release'], ['release']], []]);
});

test('what a served transport throws fails that socket alone', async (t) => {
  const { transports } = mockTransports({ connect: ({ events }) => events.open(), send: () => assert.fail('no send') });
  const { remote } = await relay(t, { ...transports, ws: { connect: () => assert.fail('no connect') } });
  const { client } = await startProbe(t, { transports: remote.transports });
  client.call('connect', 0, WS);
  client.call('connect', 1, TCP);
  await until(() => client.call('poll', 1) === 'Open/Open');
  assert.equal(client.call('poll', 0), 'Unreachable: no connect');
  client.call('send', 1, bytesOf('x'));
  await until(() => client.call('poll', 1) === 'Reset/Reset Io: no send');
});

for (const [how, end, reason] of [
  ['the server closes', ({ server }) => server.close(), /was closed/],
  ['the remote side closes', ({ remote }) => remote.close(), /was closed/],
  ['the port closes', ({ port }) => port.close(), /has gone/],
  ['the port carries something else', ({ port }) => port.postMessage('hello'), /not the relay's/],
]) {
  test(`when ${how}, both sides reset and free everything`, async (t) => {
    const rig = await relayedProbe(t);
    const { client, sockets, connections, faults, server, remote } = rig;
    await rig.open(0, TCP);
    client.call('connect', 1, WEBRTC);
    await until(() => connections.length === 1);
    end(rig);
    for (const said of await Promise.all([server.closed, remote.closed])) assert.match(said, reason);
    await turn();
    assert.match(client.call('poll', 0), /^Reset\/Reset ConnectionLost/);
    assert.match(client.call('poll', 1), /^Unreachable/);
    assert.deepEqual([sockets[0].calls, connections[0].releases, faults], [['abort'], 1, []]);
    await until(() => client.usage().sockets === 0);
  });
}

test('a slip in setting it up is named', async () => {
  const { port1, port2 } = new MessageChannel();
  assert.throws(() => serveTransports({ postMessage() {} }, {}), /needs a MessagePort/);
  assert.throws(() => serveTransports(port1), /pass the transports/);
  assert.throws(() => serveTransports(port1, { webRtc: undefined }), /no member webRtc/);
  await assert.rejects(connectRelay(port2, { timout: 1 }), /no member timout/);
  await assert.rejects(connectRelay(port2, { timeout: 1 }), /call serveTransports/);
});

test('real TCP from a thread that is then terminated: all bytes arrive, and then a reset', async (t) => {
  const download = Buffer.alloc(8 << 20, 'a pattern');
  const ends = [];
  const listener = createServer((socket) => {
    ends.push(once(socket, 'error'));
    socket.resume().write(download);
  }).listen(0, '127.0.0.1');
  t.after(() => listener.close());
  await once(listener, 'listening');

  const { port1, port2 } = new MessageChannel();
  const server = serveTransports(port1, nodeTransports());
  const workerData = { port: port2, address: `/ip4/127.0.0.1/tcp/${listener.address().port}`, size: download.length };
  const worker = new Worker(new URL('support/relay-worker.js', import.meta.url), { workerData, transferList: [port2] });
  const [received] = await once(worker, 'message');
  assert(download.equals(received));
  await worker.terminate();
  assert.match(await server.closed, /has gone/);
  assert.equal((await ends[0])[0].code, 'ECONNRESET');
});
