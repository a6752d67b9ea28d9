// The header of a WebSocket frame (RFC 6455, section 5.2).

export const CONTINUATION = 0;
export const TEXT = 1;
export const BINARY = 2;
export const CLOSE = 8;

export const MASK_SIZE = 4;
export const MAX_HEADER_SIZE = 10 + MASK_SIZE;

// The first byte.
const FIN_BIT = 0x80;
const OPCODE_BITS = 0x0f;

// The second byte. Its two highest lengths say that the true length follows.
const MASK_BIT = 0x80;
const LENGTH_BITS = 0x7f;
const LENGTH_IN_2_BYTES = 126;
const LENGTH_IN_8_BYTES = 127;

export interface FrameHeader {
  /** Whether this is the last frame of its message. */
  readonly fin: boolean;
  readonly opcode: number;
  /** Of the payload. */
  readonly length: number;
}

/** The bytes of a header, which end with `mask` if there is one. */
export function writeHeader({ fin, opcode, length }: FrameHeader, mask?: Uint8Array): number[] {
  const first = fin ? FIN_BIT | opcode : opcode;
  const maskBit = mask ? MASK_BIT : 0;
  let header: number[];
  if (length < LENGTH_IN_2_BYTES) header = [first, maskBit | length];
  else if (length < 2 ** 16) header = [first, maskBit | LENGTH_IN_2_BYTES, ...toBigEndian(length, 2)];
  else header = [first, maskBit | LENGTH_IN_8_BYTES, ...toBigEndian(length, 8)];
  if (mask) header.push(...mask);
  return header;
}

/** The header that `bytes` start with, or nothing if more are needed. The frame has no mask. */
export function parseHeader(bytes: readonly number[]): FrameHeader | undefined {
  const [first, second] = bytes;
  if (first === undefined || second === undefined) return undefined;
  let length = second & LENGTH_BITS;
  if (length >= LENGTH_IN_2_BYTES) {
    const end = 2 + (length === LENGTH_IN_2_BYTES ? 2 : 8);
    if (bytes.length < end) return undefined;
    length = fromBigEndian(bytes.slice(2, end));
  }
  return { fin: (first & FIN_BIT) !== 0, opcode: first & OPCODE_BITS, length };
}

export function fromBigEndian(bytes: readonly number[]): number {
  return bytes.reduce((value, byte) => value * 256 + byte, 0);
}

function toBigEndian(value: number, size: number): number[] {
  const bytes: number[] = [];
  for (let rest = value; bytes.length < size; rest = Math.floor(rest / 256)) bytes.unshift(rest % 256);
  return bytes;
}
