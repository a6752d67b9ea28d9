// A module and a host of different ages.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { VERSION } from '../dist/module/abi.js';
import { Guest } from '../dist/module/guest.js';
import { platformImports } from '../dist/module/imports.js';
import { start } from '../dist/node.js';
import { readTarget } from '../dist/module/target.js';
import { MockHost, NOT_UNDERSTOOD, TAKEN } from './support/mock-host.js';
import { bytesOf, probeBytes, TCP, textOf, WEBRTC } from './support/probe.js';

const HEADER = [0, 97, 115, 109, 1, 0, 0, 0];

/** A module that tells its version, and starts by doing nothing. */
function moduleOfVersion(version) {
  const sized = (bytes) => [bytes.length, ...bytes];
  const named = (name, index) => [...sized(bytesOf(name)), 0, index];
  const types = [1, ...sized([2, 96, 0, 1, 127, 96, 0, 0])];
  const functions = [3, ...sized([2, 0, 1])];
  const exports = [7, ...sized([2, ...named('platform_version', 0), ...named('platform_start', 1)])];
  const code = [10, ...sized([2, ...sized([0, 65, version, 11]), ...sized([0, 11])])];
  return Uint8Array.from([...HEADER, ...types, ...functions, ...exports, ...code]);
}

/** The host's side of an instance whose memory starts with `words`. */
function guestWith(words) {
  const guest = new Guest(assert.fail, 1, assert.fail);
  guest.exports = { memory: { buffer: Uint32Array.from(words).buffer } };
  return guest;
}

test('the host runs every version up to its own, and names any other', async () => {
  for (let version = 1; version <= VERSION; version++)
    await (await start(moduleOfVersion(version))).shutdown();
  for (const version of [0, VERSION + 1]) {
    const error = new RegExp(`version ${version} .* this host ${VERSION}`);
    await assert.rejects(start(moduleOfVersion(version)), error);
  }
  await assert.rejects(start(Uint8Array.from(HEADER)), /does not export platform_version/);
});

test('an import that the host lacks is named', async () => {
  const newer = Buffer.from(probeBytes);
  newer.write('stream_later', newer.indexOf('stream_close'));
  const imports = { probe: { report() {}, mixed() {}, flip() {}, wide() {} } };
  await assert.rejects(start(newer, { imports }), /needs a newer host: .* stream_later/);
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

test('a target is read up to the length that it gives', () => {
  const rest = [3, 2, 443, 0, 0, 0, 0, 0, 0, 0, 0, 1, 2, 3, 2, 99];
  const version = (words) => readTarget(guestWith([words, ...rest]), 0)[0].webRtcVersion;
  assert.deepEqual([15, 16, 17].map(version), [undefined, 2, 2]);
});

test('the host has the documented fallback for each code that it does not know', () => {
  const guest = guestWith([7]);
  const levels = [];
  const platform = platformImports(guest, { tcp: {} }, { log: (level) => levels.push(level) });
  assert.deepEqual(
    [platform.supports(0, 0, 0), platform.supports(99, 0, 0), platform.supports(0, 99, 0)],
    [1, 0, 0],
  );
  assert.equal(platform.setting(99), -1);
  platform.log(99, 0, 0, 0, 0);
  assert.deepEqual(levels, ['trace']);
  platform.hand_over(0, 99, 0, 1);
  assert.deepEqual(guest.handedOver.get(0), Uint8Array.of(7));
});
