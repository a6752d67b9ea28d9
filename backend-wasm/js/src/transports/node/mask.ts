// Masks data frames straight from the module's memory. `ws` would copy them first, and then mask one
// byte at a time, which is several times slower than the socket.

import { randomFillSync } from 'node:crypto';

import { MASK_SIZE, MAX_HEADER_SIZE, writeHeader, type FrameHeader } from '../frame-header.js';

export interface Frame extends Omit<FrameHeader, 'length'> {
  readonly payload: Uint8Array;
}

/** Random bytes for many frames, since each call for more is slow. */
const masks = new Uint8Array(4096);
let masksUsed = masks.length;

/** The mask as one word, in this processor's byte order. */
const word = new Int32Array(1);
const wordBytes = new Uint8Array(word.buffer);

function nextMask(): Uint8Array {
  if (masksUsed === masks.length) {
    randomFillSync(masks);
    masksUsed = 0;
  }
  masksUsed += MASK_SIZE;
  return masks.subarray(masksUsed - MASK_SIZE, masksUsed);
}

/** The most bytes that `maskFrames` writes. */
export function roomFor(frames: readonly Frame[]): number {
  return frames.reduce((room, { payload }) => room + MAX_HEADER_SIZE + payload.length, 0);
}

/** Writes the frames to the front of `out`, and says how many bytes they took. */
export function maskFrames(frames: readonly Frame[], out: Uint8Array): number {
  const words = new Int32Array(out.buffer, out.byteOffset, out.length >> 2);
  let end = 0;
  for (const { fin, opcode, payload } of frames) {
    const mask = nextMask();
    const header = writeHeader({ fin, opcode, length: payload.length }, mask);
    out.set(header, end);
    const start = end + header.length;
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
