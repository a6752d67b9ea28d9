// Message mode. A stream's bytes then cross the boundary as the frames of RFC 6455, with no mask.

import type { SocketEvents } from '../transport.js';
import { NORMAL } from './close-code.js';
import { BINARY, CLOSE, fromBigEndian, parseHeader, TEXT, writeHeader, type FrameHeader } from './frame-header.js';

/** The payload of a Close frame starts with a status code of this many bytes, if it is not empty. */
const CLOSE_CODE_SIZE = 2;

/** What a Close frame says. */
export interface Close {
  readonly code: number;
  readonly reason: string;
}

export const NORMAL_CLOSE: Close = { code: NORMAL, reason: '' };

/** Takes the part of a message that starts `offset` bytes into it. The module sends each as one frame. */
export type TakeChunk = (chunk: Uint8Array, offset: number, header: FrameHeader) => void;

/** Reports a whole message from the peer as a frame. */
export function deliverFrame(events: Pick<SocketEvents, 'data'>, payload: Uint8Array, isText: boolean): void {
  const header = writeHeader({ fin: true, opcode: isText ? TEXT : BINARY, length: payload.length });
  events.data(Uint8Array.from(header));
  events.data(payload);
}

/** Splits what the module sends, which may be cut anywhere, into messages and a Close. */
export class FrameReader {
  readonly #closePayload: number[] = [];
  /** What has come of the next header. */
  #headerBytes: number[] = [];
  /** The header of the frame whose payload is being read, and how much of that has come. */
  #header: FrameHeader | undefined;
  #offset = 0;

  /** The Close that the module has chosen, if it has sent one. Otherwise a normal one. */
  get close(): Close {
    if (this.#closePayload.length === 0) return NORMAL_CLOSE;
    return {
      code: fromBigEndian(this.#closePayload.slice(0, CLOSE_CODE_SIZE)),
      reason: textOf(Uint8Array.from(this.#closePayload.slice(CLOSE_CODE_SIZE))),
    };
  }

  /** Only an empty message gives `take` an empty chunk. */
  read(bytes: Uint8Array, take: TakeChunk): void {
    let next = 0;
    while (next < bytes.length) {
      if (!this.#header) {
        this.#headerBytes.push(bytes[next++]!);
        this.#header = parseHeader(this.#headerBytes);
        if (!this.#header) continue;
        this.#headerBytes = [];
        this.#offset = 0;
      }
      const header = this.#header;
      const offset = this.#offset;
      const chunk = bytes.subarray(next, next + header.length - offset);
      next += chunk.length;
      this.#offset += chunk.length;
      if (this.#offset === header.length) this.#header = undefined;
      if (header.opcode === CLOSE) this.#closePayload.push(...chunk);
      else if (chunk.length > 0 || header.length === 0) take(chunk, offset, header);
    }
  }
}

const decoder = new TextDecoder('utf-8', { ignoreBOM: true });

export function textOf(bytes: Uint8Array): string {
  return decoder.decode(bytes);
}

/** Why a message above the limit resets its stream. */
export function tooLarge(limit: number): string {
  return `a WebSocket message has more than ${limit} bytes, the limit websocketMessage`;
}
