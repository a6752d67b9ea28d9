// The functions that a module imports. docs/wasm-abi.md describes each.

import { CrashError } from '../errors.js';
import { settingsOf, type LogLevel, type Options } from '../options.js';
import type { Connection, ConnectionEvents, TransportName, Transports } from '../transport.js';
import { HOST_KINDS, LOG_LEVELS, NEEDS, SETTINGS, TRANSPORTS, VALUE_KINDS } from './abi.js';
import { Multistream } from './connection.js';
import { errorOf } from './error.js';
import type { Awaiter, Guest, Value } from './guest.js';
import { Stream } from './stream.js';
import { readTarget } from './target.js';
import { Timer } from './timer.js';

/** The most that `getRandomValues` fills at once. */
const RANDOM_CHUNK = 65536;

/** Results of `buffer_size` and of `setting`. */
const NO_SUCH_BUFFER = -1;
const USE_DEFAULT = -1;

export type Import = (...args: number[]) => number | void;

function logToConsole(level: LogLevel, target: string, message: string): void {
  // No format string, so that a peer's `%c` stays text.
  console[level === 'trace' ? 'debug' : level](`[${target}] ${message}`);
}

function isMultistream(name: TransportName): name is 'webrtc' | 'webtransport' {
  return name === 'webrtc' || name === 'webtransport';
}

/** The functions of the `platform` module. */
export function platformImports(
  guest: Guest,
  transports: Transports,
  options: Options,
): Record<string, Import> {
  const settings = settingsOf(options);
  const log = options.log ?? logToConsole;
  const origin = performance.now();
  const stream = (handle: number): Stream => guest.resources.get(handle) as Stream;
  const connection = (handle: number): Multistream => guest.resources.get(handle) as Multistream;
  /** The transports whose lack of `honours` has been explained. */
  const explained = new Set<TransportName>();
  const explainLackOfHonours = (name: TransportName): void => {
    if (explained.has(name) || settings.logLevel! < LOG_LEVELS.indexOf('warn')) return;
    explained.add(name);
    log(
      'warn',
      'backend-wasm-host',
      `the ${name} transport has no list \`honours\`, so it takes none of ${NEEDS.join(', ')}. ` +
        'Give it one, or use wrapTransport.',
    );
  };
  const free = (handle: number, abort: boolean): void => {
    guest.resources.get(handle)!.free(abort);
    guest.resources.delete(handle);
  };

  return {
    buffer_size: (index) => guest.buffers.get(index)?.length ?? NO_SUCH_BUFFER,
    buffer_copy(index, pointer, length) {
      const buffer = guest.buffers.get(index);
      if (buffer?.length !== length) return 0;
      guest.view(pointer, length).set(buffer);
      return 1;
    },
    hand_over(slot, kind, pointer, length) {
      const name = VALUE_KINDS[kind];
      const view = guest.view(pointer, length);
      let value: Value | Error;
      if (name === 'bytes') value = view.slice();
      else if (name === 'boolean') value = view[0] === 1;
      else if (name === 'text') value = guest.text(pointer, length);
      else value = errorOf(name, guest.text(pointer, length));
      guest.handedOver.set(slot, value);
    },
    hand_over_integer: (slot, pointer, length) =>
      void guest.handedOver.set(slot, BigInt(guest.text(pointer, length))),
    integer_answer: (pointer, length) =>
      new TextEncoder().encodeInto(guest.answer, guest.view(pointer, length)).written,
    reply_start(handle, many) {
      guest.resources.set(handle, guest.awaiter ?? { free() {} });
      return guest.awaiter?.start(handle, !!many) ? 1 : 0;
    },
    reply(handle, pointer, length) {
      const memory = new DataView(guest.exports.memory.buffer);
      const value = guest.takeResult(length ? memory.getFloat64(pointer, true) : undefined);
      (guest.resources.get(handle) as Awaiter).receive(value);
    },

    setting: (key) => settings[SETTINGS[key]!] ?? USE_DEFAULT,
    log: (level, target, targetLength, message, length) =>
      log(LOG_LEVELS[level] as LogLevel, guest.text(target, targetLength), guest.text(message, length)),
    panic: (message, length) => guest.stop(new CrashError(`the module ${guest.text(message, length)}`)),
    random(pointer, length) {
      for (let done = 0; done < length; done += RANDOM_CHUNK) {
        crypto.getRandomValues(guest.view(pointer + done, Math.min(length - done, RANDOM_CHUNK)));
      }
    },

    now: () => performance.now() - origin,
    unix_time: () => Date.now(),
    request_run: () => guest.scheduler.requestRun(),
    timer_start: (handle, delay) =>
      void guest.resources.set(handle, new Timer(guest, handle, delay)),

    supports(code, hostKind, local) {
      const transport = transports[TRANSPORTS[code]!];
      if (!transport) return 0;
      // The module asks about every name as `dns`.
      const kind = HOST_KINDS[hostKind] as 'ip4' | 'ip6' | 'dns';
      return (transport.supports?.(kind, local !== 0) ?? true) ? 1 : 0;
    },
    honours(code) {
      const name = TRANSPORTS[code]!;
      const transport = transports[name];
      if (transport && !transport.honours && !isMultistream(name)) explainLackOfHonours(name);
      let bits = 0;
      NEEDS.forEach((need, bit) => {
        if (transport?.honours?.includes(need)) bits |= 1 << bit;
      });
      return bits;
    },
    connect(handle, pointer) {
      const target = readTarget(guest, pointer);
      const { transport: name, inboundQueue } = target;
      if (isMultistream(name)) {
        const connect = (events: ConnectionEvents): Connection => transports[name]!.connect(target, events);
        guest.resources.set(handle, new Multistream(guest, handle, inboundQueue, connect));
      } else {
        new Stream(guest, inboundQueue, (events) => transports[name]!.connect(target, events)).bind(handle);
      }
    },
    channel_open: (parent, handle, handshake) =>
      connection(parent).openChannel(handle, !!handshake),
    channel_accept: (parent, handle) => connection(parent).acceptChannel(handle),
    stream_send: (handle, pointer, length) => stream(handle).send(guest.view(pointer, length)),
    stream_credit: (handle, bytes) => stream(handle).grant(bytes),
    stream_end_send: (handle) => stream(handle).endSend(),
    stream_close: (handle) => stream(handle).close(),
    abort: (handle) => free(handle, true),
    release: (handle) => free(handle, false),
  };
}
