// Sending in message mode where a WebSocket takes only whole messages.

import type { SocketEvents } from '../../transport.js';
import { FrameReader, TEXT, textOf } from '../frames.js';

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
  /** Each entry is credit that is due once `left` has reached its mark. */
  const owed: [mark: number, credit: number][] = [];
  let [given, left] = [0, 0];
  let gathered: Uint8Array | undefined;

  const drained = (bytes: number): void => {
    left += bytes;
    while (owed[0] && owed[0][0] <= left) events.drained(owed.shift()![1]);
  };
  const take = (piece: Uint8Array, at: number, size: number, opcode: number): void => {
    if (piece.length < size) (gathered ??= new Uint8Array(size)).set(piece, at);
    if (at + piece.length < size) return;
    const message = (gathered ?? piece) as Uint8Array<ArrayBuffer>;
    gathered = undefined;
    given += size;
    send(message, opcode === TEXT ? textOf(message) : undefined);
  };
  return {
    frames,
    drained,
    send(bytes) {
      frames.read(bytes, take);
      owed.push([given, bytes.length]);
      drained(0);
    },
  };
}
