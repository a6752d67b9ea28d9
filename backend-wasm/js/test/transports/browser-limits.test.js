// What a browser runs out of, on mocks of its rules: stream numbers, patience, and failed handshakes.

import assert from 'node:assert/strict';
import { beforeEach, test } from 'node:test';
import { setImmediate as turn } from 'node:timers/promises';

import { browserTransports } from '../../dist/transports/browser.js';
import { recorder, target } from './recorder.js';

let peer;
let now = 0;

class FakeChannel extends EventTarget {
  readyState = 'open';
  bufferedAmount = 0;

  constructor(id, negotiated) {
    super();
    Object.assign(this, { id, negotiated });
  }

  close() {
    this.readyState = 'closing';
  }

  /** The browser's network thread frees the number, and JavaScript is yet to hear of it. */
  free() {
    if (peer.holders.get(this.id) === this) peer.holders.delete(this.id);
  }

  closed() {
    this.free();
    this.readyState = 'closed';
    this.dispatchEvent(new Event('close'));
    this.onclose?.();
  }
}

/** It gives a new channel the lowest free number, as Chromium and Firefox do. */
class FakePeerConnection {
  holders = new Map();
  announced = [];
  sctp = { maxChannels: 65535, transport: {} };
  counts = { type: 'candidate-pair', bytesSent: 1, bytesReceived: 1 };
  isClosed = false;

  constructor() {
    // oxlint-disable-next-line no-this-alias
    peer = this;
  }

  createDataChannel(_, { negotiated = false, id = 0 } = {}) {
    if (negotiated && this.holders.has(id)) throw new Error('OperationError');
    while (this.holders.has(id)) id += 2;
    const channel = new FakeChannel(id, negotiated);
    this.holders.set(id, channel);
    if (!negotiated) this.announced.push(channel);
    return channel;
  }

  createOffer = async () => ({ sdp: 'a=ice-pwd:secret\r\na=fingerprint:sha-256 AB\r\n' });
  setLocalDescription = async () => {};
  setRemoteDescription = async () => {};
  getStats = async () => [this.counts];
  close = () => void (this.isClosed = true);
}

let pass;

beforeEach((t) => {
  globalThis.RTCPeerConnection = FakePeerConnection;
  t.mock.timers.enable({ apis: ['setTimeout', 'setInterval'] });
  t.mock.method(performance, 'now', () => now);
  pass = async (milliseconds) => {
    await turn();
    now += milliseconds;
    t.mock.timers.tick(milliseconds);
    await turn();
  };
});

async function webRtc() {
  const link = recorder();
  const connection = browserTransports().webrtc.connect(target('webrtc', 1), link.events);
  await link.first('ready');
  const handshake = connection.openChannel(recorder().events, true);
  const open = async () => {
    const seen = recorder();
    const socket = connection.openChannel(seen.events, false);
    await turn();
    return { seen, socket, channel: peer.announced.at(-1) };
  };
  return { link, connection, handshake, open };
}

const announced = () => peer.announced.map(({ id }) => id);

test('no number is used again: not 0, and not one whose placeholder the peer has closed', async () => {
  const { open } = await webRtc();
  (await open()).channel.closed();
  peer.holders.get(0).closed();
  await open();
  peer.holders.get(2).closed();
  await open();
  assert.deepEqual(announced(), [2, 4, 6]);
});

test('a channel on a number that was freed unheard is closed, and the open goes on', async () => {
  const { open } = await webRtc();
  const first = await open();
  first.channel.free();
  const second = await open();
  assert.deepEqual(announced(), [2, 2, 4]);
  assert.equal(peer.announced[1].readyState, 'closing');
  assert.deepEqual(second.seen.names(), ['open']);
  first.channel.closed();
  peer.announced[1].closed();
  await open();
  assert.deepEqual(announced(), [2, 2, 4, 6]);
});

test('a channel closes in the next task, behind an open of the same task', async () => {
  const { open } = await webRtc();
  const first = await open();
  first.socket.release();
  assert.deepEqual((await open()).seen.names(), ['open']);
  await pass(1);
  assert.equal(first.channel.readyState, 'closing');
});

for (const isAnswered of [true, false]) {
  test(`an open waits for our close, until it ${isAnswered ? 'is answered' : 'is overdue'}`, async () => {
    const { open } = await webRtc();
    const first = await open();
    first.socket.release();
    await pass(1);
    const second = await open();
    assert.deepEqual(second.seen.names(), []);
    if (isAnswered) first.channel.closed();
    await pass(isAnswered ? 0 : 500);
    assert.deepEqual(second.seen.names(), ['open']);
    assert.deepEqual(announced(), [2, 4]);
  });
}

test('a channel that is given up before it is made is closed', async () => {
  const { connection } = await webRtc();
  connection.openChannel(recorder().events, false).abort();
  await pass(1);
  assert.equal(peer.announced[0].readyState, 'closing');
});

const shortages = {
  'the peer has no more streams': () => (peer.sctp.maxChannels = 4),
  'the browser throws': () => (peer.createDataChannel = () => assert.fail('OperationError')),
};
for (const [shortage, cause] of Object.entries(shortages)) {
  for (const finishes of [true, false]) {
    test(`when ${shortage}, it fails once its substream ${finishes ? 'finishes' : 'has had 10 s'}`, async () => {
      const { link, open } = await webRtc();
      const last = await open();
      cause();
      const refused = await open();
      await pass(9000);
      assert.deepEqual([link.all('fail'), refused.seen.names()], [[], []]);
      if (finishes) last.channel.closed();
      await pass(finishes ? 10 : 1000);
      assert.match(link.all('fail').join(), /^io,.*no stream numbers left/);
    });
  }
}

for (const isDelivered of [true, false]) {
  test(`a released connection closes when its channels ${isDelivered ? 'have' : 'have had 20 s'}`, async () => {
    const { connection, handshake } = await webRtc();
    handshake.release();
    connection.release();
    await pass(19_000);
    assert.equal(peer.isClosed, false);
    if (isDelivered) peer.holders.get(0).closed();
    await pass(isDelivered ? 10 : 1000);
    assert.equal(peer.isClosed, true);
  });
}

for (const [missed, lostAt] of [[2, undefined], [3, 105]]) {
  test(`an idle connection that misses ${missed} heartbeats is ${lostAt ? 'lost' : 'kept'}`, async () => {
    const { link } = await webRtc();
    let failedAt;
    for (let seconds = 5; seconds <= 300; seconds += 5) {
      if (seconds % 30 === 0) peer.counts.bytesSent++;
      if (seconds % 30 === 0 && seconds > 30 * missed + 15) peer.counts.bytesReceived++;
      await pass(5000);
      if (link.all('fail').length > 0) failedAt ??= seconds;
    }
    assert.equal(failedAt, lostAt);
  });
}

/** Gives a function that dials a port, and says whether the browser was asked. */
function webTransport(t, navigator) {
  // The record of failures is the page's, so those of earlier tests must lapse.
  now += 300_000;
  t.mock.getter(globalThis, 'navigator', () => navigator);
  return async (port, outcome) => {
    let wasAsked = false;
    globalThis.WebTransport = class {
      ready = outcome === 'succeeds' ? Promise.resolve() : Promise.reject(new Error());
      closed = new Promise(() => (wasAsked = true));
      incomingBidirectionalStreams = new ReadableStream();
      incomingUnidirectionalStreams = new ReadableStream();
    };
    try {
      browserTransports().webtransport.connect(target('webtransport', port), recorder().events);
    } catch (error) {
      assert.match(error.message, /Chromium throttles/);
    }
    await turn();
    return wasAsked;
  };
}

async function countAsked(dials, dial) {
  let asked = 0;
  for (let index = 0; index < dials; index++) asked += await dial(index);
  return asked;
}

test('one stale address cannot use up the failures that Chromium allows', async (t) => {
  const dial = webTransport(t, { userAgentData: {} });
  assert.equal(await countAsked(12, () => dial(1, 'fails')), 4);
  assert.equal(await dial(2, 'succeeds'), true);
  await pass(60_000);
  assert.equal(await dial(1, 'succeeds'), true);
});

test('after many stale addresses, one that was reached still is, and the rest later', async (t) => {
  const dial = webTransport(t, { userAgentData: {} });
  await dial(100, 'succeeds');
  assert.equal(await countAsked(20, (index) => dial(10 + index, 'fails')), 11);
  assert.deepEqual([await dial(100, 'succeeds'), await dial(101, 'succeeds')], [true, false]);
  await pass(300_000);
  assert.equal(await dial(101, 'succeeds'), true);
});

test('a browser with no throttle is always asked', async (t) => {
  const dial = webTransport(t, {});
  assert.equal(await countAsked(20, () => dial(3, 'fails')), 20);
});
