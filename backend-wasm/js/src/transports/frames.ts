// The frames in which message mode crosses the boundary: those of RFC 6455, with no mask.

import type { SocketEvents } from '../transport.js';

export const TEXT = 1;
export const BINARY = 2;
export const CLOSE = 8;
/** The bit of a message's last frame. */
export const LAST = 0x80;

export function frameHeader(first: number, size: number): number[] {
  if (size < 126) return [first, size];
  const low = [(size >>> 8) & 255, size & 255];
  // No message that the limits allow has 4 GiB.
  return size < 65536 ? [first, 126, ...low] : [first, 127, 0, 0, 0, 0, size >>> 24, (size >>> 16) & 255, ...low];
}

/** Reports a whole message from the peer as a frame. */
export function deliverFrame(events: Pick<SocketEvents, 'data'>, payload: Uint8Array, isText: boolean): void {
  events.data(Uint8Array.from(frameHeader(LAST | (isText ? TEXT : BINARY), payload.length)));
  events.data(payload);
}

/** Splits what the module sends, which may be cut anywhere. */
export class FrameReader {
  /** The code and reason that the module has chosen for its Close. */
  readonly #farewell: number[] = [];
  #header: number[] = [];
  /** Of the payload. It is absent until the header is whole. */
  #size: number | undefined;
  #at = 0;

  /** What to close with. */
  get farewell(): [code: number, reason: string] {
    const [high = 3, low = 232, ...reason] = this.#farewell;
    return [high * 256 + low, textOf(Uint8Array.from(reason))];
  }

  /** Gives `take` each piece of a message that has `size` bytes, of which `at` came before. */
  read(bytes: Uint8Array, take: (piece: Uint8Array, at: number, size: number, opcode: number) => void): void {
    for (let next = 0; next < bytes.length; ) {
      if (this.#size === undefined) {
        this.#header.push(bytes[next++]!);
        const [, short = 127, ...long] = this.#header;
        if (long.length < (short === 127 ? 8 : short === 126 ? 2 : 0)) continue;
        this.#size = short < 126 ? short : long.reduce((high, byte) => high * 256 + byte);
      }
      const [opcode, at, size] = [this.#header[0]! & 15, this.#at, this.#size];
      const piece = bytes.subarray(next, next + size - at);
      next += piece.length;
      this.#at += piece.length;
      if (this.#at === size) [this.#header, this.#size, this.#at] = [[], undefined, 0];
      if (opcode === CLOSE) this.#farewell.push(...piece);
      else if (piece.length > 0 || size === 0) take(piece, at, size, opcode);
    }
  }
}

const decoder = new TextDecoder('utf-8', { ignoreBOM: true });

export function textOf(bytes: Uint8Array): string {
  return decoder.decode(bytes);
}
