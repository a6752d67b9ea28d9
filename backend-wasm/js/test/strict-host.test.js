// The module against a host that throws at any broken rule.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { MockHost, TAKEN } from './support/mock-host.js';
import { bytesOf, sequences, TCP, textOf, WEBRTC, WS } from './support/probe.js';

const FINGERPRINT = new Uint8Array(32).fill(9);
const FRAME = Uint8Array.of(4, 0x12, 2, 104, 105);

/** Calls the probe, which may refuse because of the slot's state. */
function attempt(host, ...call) {
  try {
    host.call(...call);
  } catch (error) {
    if (error.constructor !== Error) throw error;
  }
}

/** Sends an event as an honest host would: not once the handle has failed or is free. */
function tell(host, to, event, details) {
  if (!host.live.has(to.handle) || to.failed || to.connection?.failed) return;
  if (event === 'failed') to.failed = true;
  assert.equal(host.event(to, event, details), TAKEN);
}

function connectWebRtc(host) {
  const connection = host.dial(0, WEBRTC);
  host.event(connection, 'open', { buffer: FINGERPRINT });
  assert.equal(host.call('poll', 0), 'local 9');
  const channel = [...host.live.values()].find((record) => record.handshake);
  host.event(channel, 'open');
  host.call('open_substream', 0);
  assert.equal(host.call('next_substream', 0, 1), 'Outbound');
  return { connection, channel };
}

function inEveryOrder(steps, length, setUp) {
  const host = new MockHost();
  for (const order of sequences(Object.keys(steps), length)) {
    try {
      const subject = setUp(host);
      for (const step of order) steps[step](host, subject);
      host.call('discard', 0);
      host.call('discard', 1);
      host.outwaitLingering();
      assert.equal(host.live.size, 0);
    } catch (cause) {
      throw new Error(`after ${order.join(', ')}`, { cause });
    }
  }
}

const streamSteps = {
  poll: (host) => attempt(host, 'poll', 0),
  send: (host) => attempt(host, 'send', 0, bytesOf('hello')),
  closeSend: (host) => attempt(host, 'close_send', 0),
  close: (host) => attempt(host, 'close', 0),
  reset: (host) => attempt(host, 'reset', 0),
  drop: (host) => host.call('discard', 0),
  run: (host) => host.run(),
  drained: (host, stream) => tell(host, stream, 'drained', { value: stream.inFlight }),
  end(host, stream) {
    if (stream.ended) return;
    stream.ended = true;
    if (stream.transport === 'ws') tell(host, stream, 'stopped');
    tell(host, stream, 'end');
  },
  sendFailed: (host, stream) => tell(host, stream, 'send_failed', { value: 'peer' }),
  failed: (host, stream) => tell(host, stream, 'failed', { value: 'peer' }),
};

for (const address of [TCP, WS]) {
  test(`no stream that the remote has reset is reset again, in any order of events: ${address}`, () => {
    inEveryOrder(streamSteps, 4, (host) => host.open(0, address));
  });
}

test('nor is a connect that failed, before or after it opened', () => {
  const { poll, reset, drop, failed } = streamSteps;
  const steps = {
    poll,
    reset,
    drop,
    failed,
    open: (host, stream) => stream.halfClose === undefined && tell(host, stream, 'open'),
    timeOut: (host) => (host.time += 20_001),
  };
  inEveryOrder(steps, 4, (host) => host.dial(0, TCP));
});

test('nor is a connection or a substream', () => {
  const steps = {
    poll: (host) => attempt(host, 'poll', 1),
    send: (host) => attempt(host, 'send', 1, bytesOf('hello')),
    closeSend: (host) => attempt(host, 'close_send', 1),
    resetSubstream: (host) => attempt(host, 'reset', 1),
    dropSubstream: (host) => host.call('discard', 1),
    resetConnection: (host) => attempt(host, 'reset', 0),
    dropConnection: (host) => host.call('discard', 0),
    channelFailed: (host, { channel }) => tell(host, channel, 'failed', { value: 'peer' }),
    connectionFailed: (host, { connection }) => tell(host, connection, 'failed', { value: 'lost' }),
  };
  inEveryOrder(steps, 4, connectWebRtc);
});

test('a reset aborts, and a drop does so only if its bytes never leave', () => {
  const calls = (address, ...steps) => {
    const host = new MockHost();
    const stream = host.open(0, address);
    for (const step of steps) streamSteps[step](host, stream);
    host.outwaitLingering();
    return stream.calls.join();
  };
  assert.equal(calls(TCP, 'reset'), 'abort');
  assert.equal(calls(TCP, 'drop'), 'end_send,release');
  assert.equal(calls(TCP, 'send', 'drop'), 'abort');
  assert.equal(calls(TCP, 'send', 'drop', 'drained'), 'end_send,release');
  assert.equal(calls(WS, 'closeSend', 'poll'), '');
  assert.equal(calls(WS, 'send', 'drop', 'drained'), 'close,release');
});

test('10,000 connects, failed ones included, leave no handle and no memory', () => {
  const host = new MockHost();
  const endings = [
    () => {},
    (to) => host.event(to, 'failed', { value: 'refused', buffer: 'nothing listens' }),
    () => (host.time += 20_001),
    (to) => host.event(to, 'open', { buffer: FINGERPRINT }),
    (to) => [
      host.event(to, 'open', { buffer: FINGERPRINT }),
      host.event(to, 'failed', { value: 'lost' }),
    ],
  ];
  let memory;
  for (let count = 0; count < 10_000; count++) {
    const dialled = host.dial(0, [TCP, WS, WEBRTC][count % 3]);
    assert.equal(host.call('poll', 0), 'connecting');
    assert.equal(host.live.size, 2, 'the connect and its time limit');
    endings[count % 5](dialled);
    host.call('poll', 0);
    host.call('discard', 0);
    host.outwaitLingering();
    assert.equal(host.live.size, 0);
    if (count === 100) memory = host.exports.memory.buffer.byteLength;
  }
  assert.equal(host.exports.memory.buffer.byteLength, memory);
});

test('the handle 0 works like any other', () => {
  const host = new MockHost();
  const stream = host.open(0, TCP);
  assert.equal(stream.handle, 0);
  host.event(stream, 'data', { buffer: 'hello' });
  host.call('poll', 0);
  assert.equal(textOf(host.call('read', 0)), 'hello');
});

test('credit flows both ways, byte for byte', () => {
  const host = new MockHost({ send_buffer: 10, read_buffer: 8 });
  const stream = host.open(0, TCP);
  host.call('send', 0, bytesOf('0123456789'));
  host.call('poll', 0);
  assert.equal(host.call('writable', 0), 0);
  host.event(stream, 'drained', { value: 3 });
  host.call('poll', 0);
  assert.equal(host.call('writable', 0), 3);

  host.event(stream, 'data', { buffer: 'abcde' });
  host.call('poll', 0);
  assert.equal(stream.credit, 8, 'unread bytes earn no credit');
  host.call('read', 0);
  host.call('poll', 0);
  assert.equal(stream.credit, 8 + 5);
});

test('each failure has its documented meaning, before and after the opening', () => {
  const meanings = {
    unreachable: ['Unreachable', 'Io'],
    unsupported: ['Unsupported', 'Io'],
    forbidden: ['Forbidden', 'Io'],
    lookup: ['Lookup', 'Io'],
    refused: ['Refused', 'Io'],
    tls: ['Tls', 'Protocol'],
    handshake: ['Handshake', 'Protocol'],
    timeout: ['TimedOut', 'TimedOut'],
    peer: ['Unreachable', 'Peer'],
    io: ['Unreachable', 'Io'],
    protocol: ['Handshake', 'Protocol'],
    overflow: ['Unreachable', 'Overflow'],
    lost: ['Unreachable', 'ConnectionLost'],
  };
  const host = new MockHost();
  for (const [value, [before, after]] of Object.entries(meanings)) {
    host.event(host.dial(0, WS), 'failed', { value, buffer: 'why' });
    assert.equal(host.call('poll', 0), `${before}: why`);
    host.event(host.open(0, WS), 'failed', { value, code: 4001, buffer: 'why' });
    assert.equal(host.call('poll', 0), `Reset/Reset ${after} 4001: why`);
  }
});

test('a connection that nobody polls takes its input, and refuses channels past its backlog', () => {
  const host = new MockHost({ inbound_substreams: 2 });
  const { connection, channel } = connectWebRtc(host);
  const credit = channel.credit;
  host.event(channel, 'data', { buffer: FRAME });
  assert.equal(channel.credit, credit + FRAME.length);
  for (let count = 0; count < 50; count++) host.event(connection, 'channel');
  assert.equal([...host.live.values()].filter((record) => record.connection).length, 1 + 2);
  assert.equal(host.call('next_substream', 0, 2), 'Inbound');
  host.call('poll', 1);
  assert.deepEqual(host.call('read', 1), bytesOf('hi'));
});
