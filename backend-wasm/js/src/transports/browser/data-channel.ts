// One data channel of a browser's peer connection.

import type { Socket, SocketEvents } from '../../transport.js';
import { bytesOf } from './message-event.js';
import { sendQueue } from './send-queue.js';

/**
 * `checkConnection` reports the connection's failure, if that is why the channel closes. With
 * `settle`, the first sends are held until its promise has settled.
 */
export function attachChannel(
  channel: RTCDataChannel,
  events: SocketEvents,
  checkConnection: () => void,
  close: (channel: RTCDataChannel) => void,
  settle?: () => Promise<unknown>,
): Socket {
  const queue = sendQueue(channel, events);
  // Chromium may deliver the peer's first message, and so prompt a reply, before it opens the channel.
  let held: Uint8Array<ArrayBuffer>[] | undefined = settle || channel.readyState === 'connecting' ? [] : undefined;

  // The event comes only as the threshold is crossed, so it follows the queue down to nothing.
  const follow = (): void => {
    channel.bufferedAmountLowThreshold = Math.floor(queue.check() / 2);
  };

  const send = (bytes: Uint8Array<ArrayBuffer>): void => {
    // A channel that is closing would throw, and its `close` event is on the way.
    if (channel.readyState !== 'open') return;
    queue.send(bytes);
    follow();
  };

  const sendHeld = (): void => {
    const messages = held;
    held = undefined;
    try {
      messages?.forEach(send);
    } catch (error) {
      events.fail('io', String(error));
    }
  };

  const free = (): void => {
    sendHeld();
    channel.onopen = channel.onmessage = channel.onbufferedamountlow = channel.onclose = null;
    close(channel);
  };

  // Firefox's default is a Blob, which can only be read later.
  channel.binaryType = 'arraybuffer';
  channel.onopen = () => {
    if (!settle) sendHeld();
    events.open();
  };
  channel.onmessage = (message) => events.data(bytesOf(message));
  channel.onbufferedamountlow = follow;
  channel.onclose = () => {
    checkConnection();
    events.stopped();
    events.end();
  };
  if (channel.readyState === 'open') events.open();

  return {
    copies: true,
    send(bytes) {
      if (!held) return send(bytes);
      held.push(bytes.slice());
      if (held.length === 1) settle?.().then(sendHeld, sendHeld);
    },
    abort: free,
    release: free,
  };
}
