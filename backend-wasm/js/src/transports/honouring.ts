import type { Request, StreamTransport } from '../transport.js';

/** A spread does not copy `honours`, so one that replaces `connect` claims nothing by accident. */
export function honouring(honours: readonly (keyof Request)[], transport: StreamTransport): StreamTransport {
  return Object.defineProperty(transport, 'honours', { value: honours });
}
