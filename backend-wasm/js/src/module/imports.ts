// The functions that a module imports. docs/wasm-abi.md describes each.

import { settingsOf, type LogLevel, type Options } from '../options.js';
import type { StreamTransport, Target, Transports } from '../transport.js';
import { HOST_KINDS, LOG_LEVELS, NEEDS, SETTINGS, TRANSPORTS, VALUE_KINDS } from './abi.js';
import { Multistream } from './connection.js';
import type { Awaiter, Guest, Value } from './guest.js';
import { readRequest } from './request.js';
import { Stream } from './stream.js';
import { readTarget } from './target.js';
import { Timer } from './timer.js';

/** The most that `getRandomValues` fills at once. */
const RANDOM_CHUNK = 65536;

export type Import = (...args: number[]) => number | void;

function logToConsole(level: LogLevel, target: string, message: string): void {
  // No format string, so that a peer's `%c` stays text.
  console[level === 'trace' ? 'debug' : level](`[${target}] ${message}`);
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
  const connectStream = (handle: number, target: Target, queueLimit: number): void => {
    const transport = transports[target.transport] as StreamTransport;
    new Stream(guest, queueLimit, (events) => transport.connect(target, events)).bind(handle);
  };
  const free = (handle: number, abort: boolean): void => {
    guest.resources.get(handle)!.free(abort);
    guest.resources.delete(handle);
  };

  return {
    buffer_size: (index) => guest.buffers.get(index)?.length ?? -1,
    buffer_copy(index, pointer, length) {
      const buffer = guest.buffers.get(index);
      if (buffer?.length !== length) return 0;
      guest.view(pointer, length).set(buffer);
      return 1;
    },
    hand_over(slot, kind, pointer, length) {
      const name = VALUE_KINDS[kind] ?? 'bytes';
      const view = guest.view(pointer, length);
      let value: Value;
      if (name === 'bytes') value = view.slice();
      else if (name === 'boolean') value = view[0] === 1;
      else value = guest.text(pointer, length);
      guest.handedOver.set(slot, name === 'error' ? new Error(value as string) : value);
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

    setting: (key) => settings[SETTINGS[key]!] ?? -1,
    log: (level, target, targetLength, message, length) =>
      log(
        (LOG_LEVELS[level] ?? 'trace') as LogLevel,
        guest.text(target, targetLength),
        guest.text(message, length),
      ),
    panic: (message, length) => guest.stop(new Error(`the module ${guest.text(message, length)}`)),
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
      const kind = (['ip4', 'ip6', 'dns'] as const).find((name) => name === HOST_KINDS[hostKind]);
      return transport && kind && (transport.supports?.(kind, !!local) ?? true) ? 1 : 0;
    },
    connect(handle, pointer) {
      const [target, queueLimit] = readTarget(guest, pointer);
      const name = target.transport;
      if (name === 'webrtc' || name === 'webtransport') {
        const connect = transports[name]!.connect.bind(transports[name], target);
        guest.resources.set(handle, new Multistream(guest, handle, queueLimit, connect));
      } else {
        connectStream(handle, target, queueLimit);
      }
    },
    honours(code) {
      const honoured = transports[TRANSPORTS[code]!]?.honours ?? [];
      return NEEDS.reduce((bits, need, bit) => (honoured.includes(need) ? bits | (1 << bit) : bits), 0);
    },
    connect_with(handle, pointer, request, length) {
      const [target, queueLimit] = readTarget(guest, pointer);
      connectStream(handle, { ...target, ...readRequest(guest.view(request, length)) }, queueLimit);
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
