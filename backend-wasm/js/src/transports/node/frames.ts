// Masks data frames straight from the module's memory. `ws` would copy them first, and then mask one
// byte at a time, which is several times slower than the socket.

import { randomFillSync } from 'node:crypto';

import { frameHeader } from '../frames.js';

/** The first byte of a frame, and its payload. */
export type Frame = readonly [first: number, payload: Uint8Array];

const MAX_HEADER = 14;

const masks = new Uint8Array(4096);
let masksUsed = masks.length;
const word = new Int32Array(1);
const wordBytes = new Uint8Array(word.buffer);

/** The most bytes that `maskFrames` writes. */
export function roomFor(frames: readonly Frame[]): number {
  return frames.reduce((room, [, payload]) => room + MAX_HEADER + payload.length, 0);
}

/** Writes the frames to the front of `out`, and says how many bytes they took. */
export function maskFrames(frames: readonly Frame[], out: Uint8Array): number {
  const words = new Int32Array(out.buffer, out.byteOffset, out.length >> 2);
  let end = 0;
  for (const [first, payload] of frames) {
    if (masksUsed === masks.length) {
      randomFillSync(masks);
      masksUsed = 0;
    }
    const mask = masks.subarray(masksUsed, (masksUsed += 4));
    const header = frameHeader(first, payload.length);
    header[1]! |= 0x80;
    out.set(header, end);
    out.set(mask, end + header.length);
    const start = end + header.length + 4;
    end = start + payload.length;
    out.set(payload, start);

    // Bytes up to a word's edge, then words, then the bytes that are left.
    let at = start;
    for (; at < end && at & 3; at++) out[at]! ^= mask[(at - start) & 3]!;
    for (let byte = 0; byte < 4; byte++) wordBytes[byte] = mask[(at + byte - start) & 3]!;
    maskWords(words, at >> 2, end >> 2, word[0]!);
    for (at = Math.max(at, end & ~3); at < end; at++) out[at]! ^= mask[(at - start) & 3]!;
  }
  return end;
}

function maskWords(words: Int32Array, start: number, end: number, mask: number): void {
  let at = start;
  for (; at + 4 <= end; at += 4) {
    words[at]! ^= mask;
    words[at + 1]! ^= mask;
    words[at + 2]! ^= mask;
    words[at + 3]! ^= mask;
  }
  for (; at < end; at++) words[at]! ^= mask;
}
