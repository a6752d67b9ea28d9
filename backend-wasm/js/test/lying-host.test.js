// The module against a host that lies. A panic would throw out of the mock.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { MockHost, NOT_UNDERSTOOD, TAKEN, UNKNOWN_HANDLE, VIOLATION } from './support/mock-host.js';
import { bytesOf, TCP, textOf, WEBRTC } from './support/probe.js';

const LIMITS = { read_buffer: 16, send_buffer: 16 };

const lies = {
  'data beyond the credit': (host, to) => host.event(to, 'data', { buffer: 'x'.repeat(13) }),
  'an unknown index': (host, to) => host.event(to, 'data', { buffer: 123456 }),
  'no index': (host, to) => host.event(to, 'data'),
  'more drained than was sent': (host, to) => host.event(to, 'drained', { value: 1 }),
  'a drain of 2^32 - 1': (host, to) => host.event(to, 'drained', { value: -1 }),
  'a second opening': (host, to) => host.event(to, 'open'),
  "a timer's event": (host, to) => host.event(to, 'timer'),
  "a connection's event": (host, to) => host.event(to, 'channel'),
};
for (const size of [-2, 0, 2, 4, 2 ** 31 - 1]) {
  lies[`a size of ${size} for 3 bytes`] = (host, to) => {
    host.lies.buffer_size = () => size;
    return host.event(to, 'data', { buffer: 'bad' });
  };
}

for (const [name, lie] of Object.entries(lies)) {
  test(`${name} resets that stream after its true bytes, and no other`, () => {
    const host = new MockHost(LIMITS);
    const [victim, bystander] = [host.open(0, TCP), host.open(1, TCP)];
    host.event(victim, 'data', { buffer: 'true' });
    host.event(bystander, 'data', { buffer: 'before ' });
    const memory = host.exports.memory.buffer.byteLength;

    assert.equal(lie(host, victim), VIOLATION);
    host.lies = {};
    host.event(victim, 'data', { buffer: 'later' });
    host.event(bystander, 'data', { buffer: 'after' });

    assert.match(host.call('poll', 0), /^Resetting\/Reset Protocol: the host/);
    assert.equal(textOf(host.call('read', 0)), 'true');
    assert.deepEqual(victim.calls, ['abort']);
    assert.equal(host.call('poll', 1), 'Open/Open');
    assert.equal(textOf(host.call('read', 1)), 'before after');
    assert.equal(host.exports.memory.buffer.byteLength, memory);
  });
}

test('events for a stale or unknown handle reach nothing', () => {
  const host = new MockHost();
  const stale = host.open(0, TCP);
  host.call('reset', 0);
  host.open(0, TCP);
  for (const to of [stale, { handle: 777 }, { handle: -1 }]) {
    for (let event = 0; event < 10; event++)
      assert.equal(host.event(to, event, { buffer: 'x' }), UNKNOWN_HANDLE);
  }
  assert.equal(host.call('poll', 0), 'Open/Open');
  assert.equal(host.call('read', 0).length, 0);
});

test('data before the opening fails the connect, and data after the end is not read', () => {
  const host = new MockHost();
  assert.equal(host.event(host.dial(0, TCP), 'data', { buffer: 'early' }), VIOLATION);
  assert.match(host.call('poll', 0), /^Handshake: the host/);
  const stream = host.open(0, TCP);
  host.event(stream, 'end');
  assert.equal(host.event(stream, 'data', { buffer: 'late' }), VIOLATION);
  assert.match(host.call('poll', 0), /^Closed\/Reset Protocol/);
});

test('a copy that is claimed and not made shows zeros, not old memory', () => {
  const host = new MockHost();
  host.call('echo_bytes', new Uint8Array(500).fill(0xaa));
  host.lies.buffer_copy = () => 1;
  assert.deepEqual(host.call('echo_bytes', new Uint8Array(500).fill(1)), new Uint8Array(500));
});

test("false sizes of an embedder's argument are errors", () => {
  const host = new MockHost();
  for (const [size, error] of [
    [-1, /stale/],
    [2, /expected size/],
    [4, /expected size/],
  ]) {
    host.lies.buffer_size = () => size;
    assert.throws(() => host.call('echo_bytes', bytesOf('abc')), error);
  }
  host.lies = {};
  host.call('occupy', 2 ** 31 - 1);
  host.lies.buffer_size = () => 2 ** 31 - 1;
  assert.throws(() => host.call('echo_bytes', bytesOf('abc')), /no room/);
  host.lies = {};
  assert.equal(host.call('join', 'a', 'b'), 'ab');
});

test('a failure with an unknown reason and an unreadable message is still a failure', () => {
  const host = new MockHost();
  for (const buffer of [4242, Uint8Array.of(0xff), new Uint8Array(1 << 20)]) {
    assert.equal(
      host.event(host.open(0, TCP), 'failed', { value: 999, code: 1 << 20, buffer }),
      TAKEN,
    );
    assert.equal(host.call('poll', 0), 'Reset/Reset Io: the host gave no reason');
  }
});

test('a fingerprint of the wrong size fails the connect', () => {
  const host = new MockHost();
  assert.equal(host.event(host.dial(0, WEBRTC), 'open', { buffer: new Uint8Array(31) }), VIOLATION);
  assert.match(host.call('poll', 0), /^Handshake: the host/);
  assert.equal(host.live.size, 0);
});

test("a channel's bad data resets its connection", () => {
  const host = new MockHost();
  const connection = host.dial(0, WEBRTC);
  host.event(connection, 'open', { buffer: new Uint8Array(32) });
  host.call('poll', 0);
  const channel = [...host.live.values()].find((record) => record.handshake);
  assert.equal(host.event(channel, 'data', { buffer: 4242 }), VIOLATION);
  assert.match(host.call('next_substream', 0, 1), /^Protocol: the host/);
  assert.equal(host.live.size, 0);
});

test('a clock that goes back or makes no sense does not move `now` back', () => {
  const host = new MockHost();
  host.time = 5000;
  for (const time of [5000, 10, -1, NaN, -Infinity]) {
    host.time = time;
    assert.equal(host.call('now'), 5000);
  }
});

test('a timer that fires early does not end the sleep', () => {
  const host = new MockHost();
  host.call('sleep', 'woke', 100, Infinity);
  host.run();
  const timer = (delay) => [...host.live.values()].find((record) => record.delay === delay);
  host.time = 40;
  host.event(timer(100), 'timer');
  host.run();
  assert.deepEqual(host.reports, []);
  host.time = 100;
  host.event(timer(60), 'timer');
  host.run();
  assert.deepEqual(host.reports, ['woke']);
  assert.equal(host.live.size, 0);
});

test('seeded nonsense never panics, passes a bound or leaks a handle', () => {
  let seed = 1;
  const below = (limit) => (seed = (seed * 48271) % 2147483647) % limit;
  const host = new MockHost(LIMITS);
  // The host's own books mean nothing after such events.
  host.lies = { stream_send() {}, stream_end_send() {}, stream_close() {} };
  for (let round = 0; round < 2000; round++) {
    const multistream = below(2) === 0;
    const first = multistream ? host.dial(0, WEBRTC) : host.open(0, TCP);
    if (multistream) host.event(first, 'open', { buffer: new Uint8Array(32) });
    for (let step = 0; step < 8; step++) {
      const state = host.call('poll', 0);
      if (!multistream) {
        assert(host.call('writable', 0) <= 16 && host.call('read', 0).length <= 16);
        if (state.endsWith('/Open')) host.call('send', 0, new Uint8Array(host.call('writable', 0)));
      }
      const targets = [first, ...host.live.values()];
      const buffer = Uint8Array.from({ length: below(20) }, () => below(256));
      const value = below(4) === 0 ? below(2 ** 31) : below(14);
      host.event(targets[below(targets.length)], [2, 3, below(10)][below(3)], { value, buffer });
    }
    host.call('discard', 0);
    host.outwaitLingering();
    assert.equal(host.live.size, 0);
  }
});

test('an unknown event changes nothing, and is answered as not understood', () => {
  const host = new MockHost();
  host.dial(2, TCP);
  const stream = host.open(0, TCP);
  host.event(host.dial(1, WEBRTC), 'open', { buffer: new Uint8Array(32) });
  const states = () => [0, 1, 2].map((slot) => host.call('poll', slot));
  const before = states();
  const handles = [...host.live.values()];
  for (const to of handles) assert.equal(host.event(to, 99, { buffer: 'x' }), NOT_UNDERSTOOD);
  assert.deepEqual(states(), before);
  assert.deepEqual([...host.live.values()], handles);
  assert.equal(host.event(stream, 'data', { buffer: 'after' }), TAKEN);
  host.call('poll', 0);
  assert.equal(textOf(host.call('read', 0)), 'after');
});

test('unknown bits of `open` are ignored', () => {
  const host = new MockHost();
  for (const [value, calls] of [
    [0b111, ['end_send']],
    [0b110, []],
  ]) {
    const stream = host.dial(0, TCP);
    host.event(stream, 'open', { value });
    host.call('poll', 0);
    host.call('close_send', 0);
    host.call('poll', 0);
    assert.deepEqual(stream.calls, calls);
  }
});
