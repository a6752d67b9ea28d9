// Turns a browser's `bufferedAmount` into reports of drained bytes.

import type { SocketEvents } from '../transport.js';

export interface SendQueue {
  send(bytes: Uint8Array<ArrayBuffer>): void;
  /**
   * Reports what has drained since the last report, if that is all or at least `least` bytes.
   * Returns how many bytes are yet to be reported.
   */
  check(least?: number): number;
}

export function sendQueue(socket: WebSocket | RTCDataChannel, events: SocketEvents): SendQueue {
  let queued = 0;
  return {
    send(bytes) {
      socket.send(bytes);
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
