// When a WebSocket's silent peer is given up, in a time that the test moves by hand.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { Prober } from '../../dist/transports/node/prober.js';

const SECOND = 1000;
const MIB = 1 << 20;
const TIMES = { silence: 30 * SECOND, answer: 30 * SECOND };

/** The second in which a silent peer is given up, if the ping follows `ahead` bytes. */
function givenUp(prober, from, ahead, delivered) {
  for (let now = from * SECOND; ; ) {
    const action = prober.next(now, delivered(now / SECOND));
    if (action === 'give-up') return now / SECOND;
    if (action === 'probe') prober.probeFollows(ahead);
    else now = action;
  }
}

test('bytes behind the ping earn a frozen peer no time', () => {
  assert.equal(givenUp(new Prober(TIMES, 0), 0, 0, () => 0), 60);
  assert.equal(givenUp(new Prober(TIMES, 0), 0, 30_000, (now) => 1000 * now), 60);
});

test('the time to answer begins when the ping has left', () => {
  assert.equal(givenUp(new Prober(TIMES, 0), 0, 6000, (now) => now), 6030);
});

test('bytes that the system holds earn a bounded time', () => {
  assert.equal(givenUp(new Prober(TIMES, 0), 30, MIB, () => MIB), 90);
  assert.equal(givenUp(new Prober(TIMES, 0), 30, 1000 * MIB, () => 1000 * MIB), 186);
});

test('bytes that came before a pong earn none', () => {
  const prober = new Prober(TIMES, 0);
  assert.equal(prober.next(30 * SECOND, 100 * MIB), 'probe');
  prober.probeFollows(100 * MIB);
  prober.heard(31 * SECOND);
  prober.answered();
  assert.equal(givenUp(prober, 31, 100 * MIB, () => 100 * MIB), 91);
});

test('a pause uses up one step', () => {
  const prober = new Prober(TIMES, 0);
  assert.equal(prober.next(30 * SECOND, 0), 'probe');
  assert.equal(givenUp(prober, 1000, 0, () => 0), 1024);
});
