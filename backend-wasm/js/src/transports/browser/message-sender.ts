// Sending in message mode where a WebSocket takes only whole messages.

import type { SocketEvents } from '../../transport.js';
import { TEXT } from '../frame-header.js';
import { FrameReader, textOf, type TakeChunk } from '../frames.js';

export interface MessageSender {
  readonly frames: FrameReader;
  /** Takes the module's frames. */
  send(bytes: Uint8Array): void;
  /** So many more bytes of the messages given to the socket have left. */
  drained(bytes: number): void;
}

/**
 * Gathers one message at a time. The module's bytes are reported drained once the socket has
 * drained all messages up to them, so credit for the next one waits for this one to leave.
 */
export function messageSender(
  events: SocketEvents,
  send: (bytes: Uint8Array<ArrayBuffer>, text?: string) => void,
): MessageSender {
  const frames = new FrameReader();
  /** How many bytes of payload the socket has been given, and how many of those have left it. */
  let given = 0;
  let left = 0;
  /** The module's credit for each of its sends, which is due once `left` has reached `dueAt`. */
  const owed: { dueAt: number; credit: number }[] = [];
  /** The message in progress, if it comes in more than one chunk. */
  let gathered: Uint8Array | undefined;

  const drained = (bytes: number): void => {
    left += bytes;
    while (owed[0] && owed[0].dueAt <= left) events.drained(owed.shift()!.credit);
  };
  const take: TakeChunk = (chunk, offset, { opcode, length }) => {
    if (chunk.length < length) {
      gathered ??= new Uint8Array(length);
      gathered.set(chunk, offset);
    }
    if (offset + chunk.length < length) return;
    const message = (gathered ?? chunk) as Uint8Array<ArrayBuffer>;
    gathered = undefined;
    given += length;
    send(message, opcode === TEXT ? textOf(message) : undefined);
  };
  return {
    frames,
    drained,
    send(bytes) {
      frames.read(bytes, take);
      owed.push({ dueAt: given, credit: bytes.length });
      drained(0);
    },
  };
}
