// A second host, written from docs/wasm-abi.md alone. It is strict: it throws when the module
// breaks a rule. It does nothing by itself, so a test can send any event, true or false.

import assert from 'node:assert/strict';

import { codes } from './abi-doc.js';
import { bytesOf, probe, textOf } from './probe.js';

const ARGUMENT_KINDS = codes('Argument kinds');
const EVENTS = codes('Events');
const FAILURES = codes('Failures');
const SETTINGS = codes('Settings');
const TRANSPORTS = codes('Transports');

export const [TAKEN, UNKNOWN_HANDLE, VIOLATION, NOT_UNDERSTOOD] = [0, 1, 2, 3];

export class MockHost {
  /** The handles that the module has not freed. */
  live = new Map();
  /** The record of the handle that the module named last. */
  newest;
  buffers = new Map();
  reports = [];
  /** Replacements for imports. Each gets the true one, and then its arguments. */
  lies = {};
  time = 0;
  #settings;
  #nextIndex = 1;
  #result;

  constructor(settings = {}, module = probe) {
    this.#settings = settings;
    const honest = Object.entries(this.#imports());
    const platform = Object.fromEntries(
      honest.map(([name, truth]) => [
        name,
        (...args) => (this.lies[name] ? this.lies[name](truth, ...args) : truth(...args)),
      ]),
    );
    const report = () => void this.reports.push(this.#result);
    this.exports = new WebAssembly.Instance(module, {
      platform,
      probe: { report, mixed() {}, flip() {}, wide() {} },
    }).exports;
    this.exports.platform_start();
  }

  view(pointer, length) {
    return new Uint8Array(this.exports.memory.buffer, pointer >>> 0, length);
  }

  call(name, ...args) {
    this.#result = undefined;
    const kindOf = (arg) => ({ number: 'number', string: 'text', object: 'bytes' })[typeof arg];
    const kinds = args.reduceRight((rest, arg) => 8 * rest + ARGUMENT_KINDS.indexOf(kindOf(arg)), 0);
    const number = this.exports[`app_${name}`](kinds, ...args.map((arg) => this.#lend(arg)));
    this.buffers.clear();
    if (this.#result instanceof Error) throw this.#result;
    return this.#result ?? number;
  }

  /** `event` and `value` may be names, and `buffer` may be text, bytes or a raw index. */
  event(to, event, { value = 0, code = 0, buffer = 0 } = {}) {
    if (event === 'failed' || (event === 'send_failed' && value === 'peer'))
      to.resetByRemote = true;
    if (event === 'drained') to.inFlight -= value;
    if (event === 'open') to.halfClose = (value & 1) === 1;
    const answer = this.exports.platform_event(
      to.handle,
      typeof event === 'string' ? EVENTS.indexOf(event) : event,
      typeof value === 'string' ? FAILURES.indexOf(value) : value,
      code,
      this.#lend(buffer),
    );
    this.buffers.clear();
    return answer;
  }

  run() {
    while (this.exports.platform_run(1));
  }

  /** Lets time pass, with no word from any peer, until no dropped stream lingers. */
  outwaitLingering() {
    for (let rounds = 0; this.exports.platform_stop(); rounds++) {
      assert(rounds < 10, 'a dropped stream lingers for ever');
      this.time += 20_001;
      for (const record of this.live.values()) if ('delay' in record) this.event(record, 'timer');
      this.run();
    }
  }

  /** Dials into a slot of the probe, and gives the host's record of it. */
  dial(slot, address) {
    this.call('connect', slot, address);
    return this.newest;
  }

  /** The same, up to an open stream. */
  open(slot, address) {
    const stream = this.dial(slot, address);
    this.event(stream, 'open', { value: stream.transport === 'tcp' ? 1 : 0 });
    assert.equal(this.call('poll', slot), 'Open/Open');
    return stream;
  }

  #lend(value) {
    if (typeof value === 'number') return value;
    this.buffers.set(this.#nextIndex, typeof value === 'string' ? bytesOf(value) : value);
    return this.#nextIndex++;
  }

  #add(handle, fields) {
    assert(!this.live.has(handle), 'a handle was named twice');
    this.newest = { handle, calls: [], sent: [], credit: 0, inFlight: 0, ...fields };
    this.live.set(handle, this.newest);
  }

  #get(handle) {
    assert(this.live.has(handle), 'a handle was used after its end');
    return this.live.get(handle);
  }

  #sending(handle) {
    const stream = this.#get(handle);
    assert(stream.halfClose !== undefined, 'a stream was used before it opened');
    assert(!stream.resetByRemote, 'a stream was used after its reset');
    assert.deepEqual(stream.calls, [], 'a stream was used after its end');
    return stream;
  }

  #end(handle, call, halfClose) {
    const stream = this.#sending(handle);
    assert.equal(stream.inFlight, 0, 'an end came before all had drained');
    assert.equal(stream.halfClose, halfClose);
    stream.calls.push(call);
  }

  #free(handle, call) {
    const record = this.#get(handle);
    for (const other of this.live.values())
      assert(other.connection !== record, 'a channel outlives its connection');
    record.calls.push(call);
    this.live.delete(handle);
  }

  #imports() {
    return {
      buffer_size: (index) => this.buffers.get(index)?.length ?? -1,
      buffer_copy: (index, pointer, length) => {
        if (this.buffers.get(index)?.length !== length) return 0;
        this.view(pointer, length).set(this.buffers.get(index));
        return 1;
      },
      hand_over: (_, kind, pointer, length) => {
        const bytes = this.view(pointer, length).slice();
        this.#result = [bytes, textOf(bytes), new Error(textOf(bytes)), bytes[0] === 1][kind] ?? new Error(textOf(bytes));
      },
      hand_over_integer: () => assert.fail('no test here needs wide integers'),
      integer_answer: () => 0,
      reply_start: (handle) => (this.#add(handle, {}), 0),
      reply: () => assert.fail('no reply was accepted'),
      setting: (key) => this.#settings[SETTINGS[key]] ?? -1,
      log() {},
      panic: (pointer, length) => assert.fail(textOf(this.view(pointer, length))),
      random: () => assert.fail('no test here needs randomness'),
      now: () => this.time,
      unix_time: () => 0,
      request_run() {},
      timer_start: (handle, delay) => this.#add(handle, { delay }),
      supports: () => 1,
      honours: () => 0,
      connect: (handle, pointer) => {
        const words = new Uint32Array(this.view(pointer, 4 * 17).slice().buffer);
        assert.equal(words[16], 0, 'this host honours no request');
        this.#add(handle, { transport: TRANSPORTS[words[0]], sendBuffer: words[11] });
      },
      channel_open: (parent, handle, handshake) =>
        this.#add(handle, { connection: this.#get(parent), handshake }),
      channel_accept: (parent, handle) => this.#add(handle, { connection: this.#get(parent) }),
      stream_send: (handle, pointer, length) => {
        const stream = this.#sending(handle);
        assert(length > 0 && !stream.connection?.resetByRemote);
        stream.inFlight += length;
        assert(
          stream.connection || stream.inFlight <= stream.sendBuffer,
          'the send bound was passed',
        );
        stream.sent.push(this.view(pointer, length).slice());
      },
      stream_credit: (handle, bytes) => void (this.#get(handle).credit += bytes),
      stream_end_send: (handle) => this.#end(handle, 'end_send', true),
      stream_close: (handle) => this.#end(handle, 'close', false),
      abort: (handle) => {
        const record = this.#get(handle);
        assert(!record.resetByRemote && !record.connection?.resetByRemote, 'a second reset');
        this.#free(handle, 'abort');
      },
      release: (handle) => this.#free(handle, 'release'),
    };
  }
}
