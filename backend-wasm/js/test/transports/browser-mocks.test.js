// Orders of events that a real browser cannot be made to produce on demand.

import assert from 'node:assert/strict';
import { afterEach, beforeEach, test } from 'node:test';
import { setImmediate as turn } from 'node:timers/promises';

import { browserTransports } from '../../dist/transports/browser.js';
import { recorder, target } from './recorder.js';

const FINGERPRINT = Array(32).fill('AB').join(':');
const OFFER = `a=ice-ufrag:user\r\na=ice-pwd:secret\r\na=fingerprint:sha-256 ${FINGERPRINT}\r\n`;

let made;
const connections = [];

class FakeSocket {
  OPEN = 1;
  bufferedAmount = 0;
  readyState = 'connecting';
  closes = [];

  constructor() {
    made.push(this);
  }

  send(bytes) {
    if (this.readyState === 'closing') throw new Error('InvalidStateError');
    this.bufferedAmount += bytes.length;
  }

  close(code) {
    this.closes.push(code);
  }

  addEventListener() {}
}

class FakePeerConnection extends FakeSocket {
  static forbidsEdits;

  createDataChannel = () => new FakeSocket();
  getStats = async () => new Map();
  createOffer = async () => ({ sdp: OFFER });

  async setLocalDescription({ sdp }) {
    if (FakePeerConnection.forbidsEdits && sdp !== OFFER) throw new Error('no edits');
    this.offer = sdp;
  }

  async setRemoteDescription({ sdp }) {
    this.answer = sdp;
    this.sctp = { transport: {} };
  }
}

beforeEach(() => {
  made = [];
  FakePeerConnection.forbidsEdits = false;
  Object.assign(globalThis, {
    WebSocket: FakeSocket,
    RTCPeerConnection: FakePeerConnection,
    origin: 'http://example.org',
  });
});

afterEach(() => connections.splice(0).forEach((connection) => connection.release()));

function webSocket(rest) {
  const seen = recorder();
  const socket = browserTransports().ws.connect(target('ws', 1, rest), seen.events);
  connections.push(socket);
  return { seen, socket, fake: made[0] };
}

async function webRtc(options) {
  const link = recorder();
  const connection = browserTransports(options).webrtc.connect(target('webrtc', 1), link.events);
  connections.push(connection);
  await link.first('ready', 'fail');
  const seen = recorder();
  const socket = connection.openChannel(seen.events, true);
  await turn();
  return { link, connection, seen, socket, peer: made[0], fake: made[1] };
}

test('an https page supports ws only on loopback', () => {
  const { ws } = browserTransports();
  assert.equal(ws.supports('dns', false), true);
  globalThis.origin = 'https://example.org';
  assert.deepEqual([ws.supports('dns', false), ws.supports('ip4', true)], [false, true]);
});

test('credit is what has drained, also when bufferedAmount counts framing', (t) => {
  t.mock.timers.enable({ apis: ['setTimeout'] });
  const { seen, socket, fake } = webSocket();
  fake.onopen();
  socket.send(new Uint8Array(100));
  for (const [bufferedAmount, drained] of [[106, 0], [70, 30], [76, 30], [0, 100]]) {
    fake.bufferedAmount = bufferedAmount;
    t.mock.timers.tick(1000);
    assert.equal(seen.drained(), drained);
  }
});

test('a busy sender gets credit in lumps, and a timer reports what is left', (t) => {
  t.mock.timers.enable({ apis: ['setTimeout'] });
  const { seen, socket, fake } = webSocket({ sendBuffer: 1000 });
  t.after(() => socket.abort());
  const sendAfterDrain = (drained, length) => {
    fake.bufferedAmount -= drained;
    socket.send(new Uint8Array(length));
    return seen.drained();
  };
  fake.onopen();
  assert.equal(sendAfterDrain(0, 600), 0);
  assert.equal(sendAfterDrain(499, 1), 0);
  assert.equal(sendAfterDrain(1, 1), 500);
  assert.equal(sendAfterDrain(10, 1), 500);
  t.mock.timers.tick(1000);
  assert.equal(seen.drained(), 510);
});

test('a slow link that keeps draining needs no timer, which a hidden tab would hold up', async (t) => {
  t.mock.timers.enable({ apis: ['setTimeout'] });
  let now = 0;
  t.mock.method(performance, 'now', () => now);
  const { seen, socket, fake } = webSocket({ sendBuffer: 1000 });
  t.after(() => socket.abort());
  fake.onopen();
  socket.send(new Uint8Array(1000));
  for (let turns = 0; turns < 900 && seen.drained() === 0; turns++) {
    now += 1;
    fake.bufferedAmount -= 1;
    await turn();
  }
  assert(seen.drained() >= 500);
});

test('a socket is looked at only while bytes are queued, and it is held', (t) => {
  t.mock.timers.enable({ apis: ['setTimeout'] });
  const { socket, fake } = webSocket();
  const looks = t.mock.fn(() => 0);
  const isPolled = () => {
    const before = looks.mock.callCount();
    t.mock.timers.tick(1000);
    return looks.mock.callCount() > before;
  };
  Object.defineProperty(fake, 'bufferedAmount', { get: looks, set() {} });
  fake.onopen();
  socket.send(new Uint8Array(1));
  assert.equal(isPolled(), false);
  looks.mock.mockImplementation(() => 1);
  socket.send(new Uint8Array(1));
  assert.equal(isPolled(), true);
  socket.abort();
  assert.equal(isPolled(), false);
});

/** An open WebSocket, on a clock that only `wait` moves. */
function timedWebSocket(t) {
  t.mock.timers.enable({ apis: ['setTimeout'] });
  let now = 0;
  t.mock.method(performance, 'now', () => now);
  const dialled = webSocket();
  dialled.fake.readyState = 1;
  dialled.fake.onopen();
  const wait = (milliseconds) => {
    now += milliseconds;
    t.mock.timers.tick(milliseconds);
  };
  return { ...dialled, wait };
}

for (const [when, readyState, drained] of [['before', 1, 100], ['only after', 2, 0]]) {
  test(`bytes that are seen to drain ${when} the peer's Close count ${drained} of 100`, (t) => {
    const { seen, socket, fake, wait } = timedWebSocket(t);
    socket.send(new Uint8Array(100));
    Object.assign(fake, { readyState, bufferedAmount: 0 });
    wait(10);
    fake.readyState = 3;
    fake.onclose({ code: 1000 });
    assert.equal(seen.drained(), drained);
    assert.deepEqual(seen.names().slice(-2), ['stopped', 'end']);
  });
}

const ask = ({ socket, fake }) => (socket.send(new Uint8Array(1)), (fake.bufferedAmount = 0));

for (const [what, before, waited, ending] of [
  ['a hang-up at our Close, after a reply', (pair) => (ask(pair), pair.fake.onmessage({ data: 'reply' })), 100, 'end'],
  ['a hang-up that may be an RST over unread bytes', ask, 100, 'lost'],
  ['a hang-up with an error', ({ fake }) => fake.onerror(), 100, 'lost'],
  ["the browser's own time-out for our Close", () => {}, 20_000, 'timeout'],
  ['a loss that came before our Close', ({ fake }) => (fake.readyState = 2), 100, 'lost'],
]) {
  test(`${what} is reported as ${ending}`, (t) => {
    const { seen, socket, fake, wait } = timedWebSocket(t);
    before({ socket, fake });
    socket.close();
    wait(waited);
    fake.onclose({ code: 1006 });
    assert.equal(seen.all('fail')[0]?.[0] ?? seen.names().at(-1), ending);
  });
}

for (const [what, change] of [
  ['coming back online', (page) => page.dispatchEvent(new Event('online'))],
  ['a frozen page', (page) => page.dispatchEvent(new Event('resume'))],
  ['a sleep', (_, clock) => (clock.now += 600_000)],
]) {
  test(`after ${what}, only a WebSocket that stays silent is given up`, (t) => {
    t.mock.timers.enable({ apis: ['setInterval'] });
    const [page, clock] = [new EventTarget(), { now: 0 }];
    t.mock.method(Date, 'now', () => clock.now);
    globalThis.addEventListener = page.addEventListener.bind(page);
    t.after(() => delete globalThis.addEventListener);
    const wait = (seconds) => {
      for (let second = 0; second < seconds; second++) {
        clock.now += 1000;
        t.mock.timers.tick(1000);
      }
    };
    const [silent, alive] = [webSocket().seen, webSocket().seen];
    for (const fake of made) fake.onopen();
    wait(3600);
    change(page, clock);
    made[0].onmessage({ data: 'queued before the change' });
    wait(39);
    made[1].onmessage({ data: 'the answer to a probe' });
    assert.deepEqual(silent.all('fail'), []);
    wait(21);
    assert.deepEqual([silent.all('fail')[0][0], made[0].closes], ['lost', [4000]]);
    wait(3600);
    assert.deepEqual(alive.names(), ['open', 'data']);
  });
}

test('a hidden service is given to the browser only if the embedder says that it reaches those', (t) => {
  globalThis.WebTransport = FakeSocket;
  t.after(() => delete globalThis.WebTransport);
  for (const name of ['ws', 'wss', 'webtransport']) {
    for (const [overlays, rest] of [
      [undefined, { host: 'a.ONION.' }],
      [undefined, { serverName: 'a.onion' }],
      [['onion'], { host: 'a.b32.i2p' }],
    ]) {
      const seen = recorder();
      browserTransports({ overlays })[name].connect(target(name, 1, rest), seen.events).release();
      assert.deepEqual([seen.all('fail')[0][0], made], ['unsupported', []]);
    }
  }
  browserTransports({ overlays: ['onion'] }).ws.connect(target('ws', 1, { host: 'a.onion' }), recorder().events);
  assert.equal(made.length, 1);
});

test('an abort closes with a code that browsers allow, also while connecting', () => {
  const { socket, fake } = webSocket();
  socket.abort();
  assert.deepEqual(fake.closes, [4000]);
  assert.equal(fake.onclose, null);
});

test('the close code decides how a WebSocket ended, whatever wasClean says', () => {
  const endings = { 1000: 'end', 1005: 'end', 1001: 'peer', 1006: 'lost', 4000: 'peer' };
  for (const [code, ending] of Object.entries(endings)) {
    made = [];
    const { seen, fake } = webSocket();
    fake.onopen();
    fake.onclose({ code: Number(code), wasClean: ending !== 'end' });
    assert.equal(seen.all('fail')[0]?.[0] ?? seen.names().at(-1), ending);
  }
});

test('a message above the limit is not delivered, and the peer sees no clean end', () => {
  const { seen, fake } = webSocket({ websocketMessage: 3 });
  fake.onopen();
  fake.onmessage({ data: 'abc' });
  fake.onmessage({ data: 'éé' });
  assert.equal(seen.text(), 'abc');
  assert.equal(seen.all('fail')[0][0], 'overflow');
  assert.deepEqual(fake.closes, [4000]);
});

test('WebRTC is unsupported where the API is absent, and for names', () => {
  assert.equal(browserTransports().webrtc.supports('dns'), false);
  delete globalThis.RTCPeerConnection;
  assert.equal(browserTransports().webrtc, undefined);
});

test('an unknown WebRTC version is refused', () => {
  assert.throws(() => browserTransports({ webRtcVersion: 3 }), RangeError);
});

for (const [webRtcVersion, forbidsEdits, used] of [
  [undefined, false, 1],
  [undefined, true, 2],
  [1, false, 1],
  [2, false, 2],
]) {
  test(`version ${webRtcVersion} is ${used} when edits are forbidden: ${forbidsEdits}`, async () => {
    FakePeerConnection.forbidsEdits = forbidsEdits;
    const { link, peer } = await webRtc({ webRtcVersion });
    const credential = `libp2p+webrtc+v${used}/secret`;
    const both = `a=ice-ufrag:${credential}\r\na=ice-pwd:${credential}\r\n`;
    assert.ok(peer.answer.includes(both));
    assert.ok(peer.answer.includes('sha-256 00:08:10:'));
    assert.ok(used === 1 ? peer.offer.startsWith(both) : peer.offer === OFFER);
    assert.deepEqual(link.all('ready'), [[new Uint8Array(32).fill(0xab), used]]);
  });
}

test('a channel that closes before it opens is reported, and takes no send', async () => {
  const { seen, socket, fake } = await webRtc();
  fake.readyState = 'closing';
  socket.send(new Uint8Array(1));
  fake.onclose();
  assert.deepEqual(seen.names(), ['stopped', 'end']);
});

test('a reply to a message that came before the channel opened is not lost', async () => {
  const { socket, fake } = await webRtc();
  fake.onmessage({ data: new ArrayBuffer(1) });
  socket.send(new Uint8Array(3));
  assert.equal(fake.bufferedAmount, 0);
  fake.readyState = 'open';
  fake.onopen();
  assert.equal(fake.bufferedAmount, 3);
});

test('a dead connection fails before its channels close', async () => {
  const { link, peer, fake } = await webRtc();
  peer.sctp.transport.state = 'closed';
  fake.onclose();
  assert.equal(link.all('fail')[0][0], 'peer');
});

test('the threshold follows a channel down to its last byte', async () => {
  const { seen, socket, fake } = await webRtc();
  fake.readyState = 'open';
  fake.onopen();
  socket.send(new Uint8Array(1000));
  while (fake.bufferedAmount > 0) {
    assert.ok(fake.bufferedAmountLowThreshold < fake.bufferedAmount);
    fake.bufferedAmount = fake.bufferedAmountLowThreshold;
    fake.onbufferedamountlow();
    assert.equal(seen.drained(), 1000 - fake.bufferedAmount);
  }
});

for (const ending of ['waits', 'is released']) {
  test(`the first sends on the peer's channel are held, and leave when it ${ending}`, async () => {
    const { link, peer } = await webRtc();
    const channel = Object.assign(new FakeSocket(), { readyState: 'open' });
    peer.ondatachannel({ channel });
    const [[attach]] = link.all('channel');
    const socket = attach(recorder().events);
    socket.send(new Uint8Array(3));
    socket.send(new Uint8Array(4));
    assert.equal(channel.bufferedAmount, 0);
    if (ending === 'waits') await turn();
    else socket.release();
    assert.equal(channel.bufferedAmount, 7);
  });
}
