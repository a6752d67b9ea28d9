// What crosses the port. The relay knows sockets and connections only by the names of their
// methods and events, so it passes targets and arguments on without looking into them.

import type { Request } from '../transport.js';

/** Both ends must have the same. A page and its worker can be left in a cache from different builds. */
export const VERSION = 3;

/** The server posts no input while the other side has this many bytes yet to acknowledge. */
export const WINDOW = 2 ** 20;

/** What a message costs of the window beside its bytes, so that empty ones are bounded too. */
export const OVERHEAD = 256;

/** Every question that `supports` can be asked. */
export const QUESTIONS = (['ip4', 'ip6', 'dns'] as const).flatMap((hostKind) =>
  [false, true].map((local) => [hostKind, local] as const),
);

export interface Offer {
  /** The answers to `QUESTIONS`. */
  readonly answers: readonly boolean[];
  readonly honours: readonly (keyof Request)[] | undefined;
}

/** A transport's socket or connection, or the events of one. */
export type Methods = Record<string, ((...args: unknown[]) => unknown) | undefined>;

/** To the server. The remote side numbers its sockets from 1 up, and the server from -1 down. */
export type Order =
  | [type: 'connect', id: number, transport: string, target: unknown, events: string[]]
  | [type: 'open', id: number, parent: number, args: unknown[], events: string[]]
  | [type: 'call', id: number, method: string, args: unknown[]]
  | [type: 'credit', cost: number];

/** From the server. */
export type Report =
  | [type: 'offers', offers: Record<string, Offer>]
  | [type: 'methods', id: number, methods: string[]]
  | [type: 'channel', id: number, parent: number]
  | [type: 'event', id: number, event: string, args: unknown[]]
  | [type: 'freed', id: number];

export function costOf(report: Report): number {
  const isData = report[0] === 'event' && report[2] === 'data';
  return OVERHEAD + (isData ? (report[3][0] as Uint8Array).length : 0);
}

/** The same bytes, alone in a buffer that can be transferred. */
export function transferable(bytes: Uint8Array, borrowed: boolean): Uint8Array<ArrayBuffer> {
  const isWhole = bytes.buffer instanceof ArrayBuffer && bytes.length === bytes.buffer.byteLength;
  return isWhole && !borrowed ? (bytes as Uint8Array<ArrayBuffer>) : new Uint8Array(bytes);
}
