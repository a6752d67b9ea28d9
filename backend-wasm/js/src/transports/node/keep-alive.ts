// TCP keep-alive. A WebSocket pings instead.

import { Socket } from 'node:net';

import type { Target } from '../../transport.js';

/** The longest of either time, in seconds, that Linux takes. */
const LONGEST = 32_767;
/** The most probes that are spread over the time for an answer, since some may be lost. */
const PROBES = 10;

type SetKeepAlive = (enable: boolean, silence: number, interval: number, count: number) => void;

/** Deno, Bun and older versions of Node set only the silence, and so can keep no deadline. */
export const canProbe = Socket.prototype.setKeepAlive.length >= 4;

/** The system counts in whole seconds. */
const seconds = (milliseconds: number): number => Math.ceil(milliseconds / 1000);

/** Why TCP cannot keep the target's times, if it cannot. */
export function keepAliveRefusal({ keepAlive }: Target): string | undefined {
  const longest = keepAlive ? seconds(Math.max(keepAlive.silence, keepAlive.answer)) : 0;
  return longest > LONGEST ? `TCP keep-alive takes no time above ${LONGEST} s` : undefined;
}

export function startProbes(socket: Socket, { keepAlive }: Target): void {
  if (!keepAlive) return;
  const answer = seconds(keepAlive.answer);
  const interval = Math.ceil(answer / PROBES);
  const count = Math.ceil(answer / interval);
  (socket.setKeepAlive as SetKeepAlive)(true, 1000 * seconds(keepAlive.silence), 1000 * interval, count);
}
