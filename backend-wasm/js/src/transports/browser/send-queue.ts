// Turns a browser's `bufferedAmount` into reports of drained bytes.

import type { SocketEvents } from '../../transport.js';

export interface SendQueue {
  /** `text` is what `bytes` spell, if they are to leave as a text message. */
  send(bytes: Uint8Array<ArrayBuffer>, text?: string): void;
  /**
   * Reports what has drained since the last report, if that is all or at least `least` bytes.
   * Returns how many bytes are yet to be reported.
   */
  check(least?: number): number;
}

export function sendQueue(socket: WebSocket | RTCDataChannel, events: Pick<SocketEvents, 'drained'>): SendQueue {
  let queued = 0;
  return {
    send(bytes, text) {
      // A data channel takes both kinds too, but its type has them as two overloads.
      (socket as WebSocket).send(text ?? bytes);
      queued += bytes.length;
    },
    check(least = 1) {
      // `bufferedAmount` may include framing, and so exceed what was sent.
      const drained = queued - socket.bufferedAmount;
      if (drained > 0 && drained >= Math.min(least, queued)) {
        queued -= drained;
        events.drained(drained);
      }
      return queued;
    },
  };
}
