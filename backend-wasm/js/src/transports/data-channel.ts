// One data channel of a browser's peer connection.

import type { Socket, SocketEvents } from '../transport.js';
import { bytesOf } from './message.js';
import { sendQueue } from './send-queue.js';

/** `checkConnection` reports the connection's failure, if that is why the channel closes. */
export function attachChannel(
  channel: RTCDataChannel,
  events: SocketEvents,
  checkConnection: () => void,
): Socket {
  const queue = sendQueue(channel, events);

  // The event comes only as the threshold is crossed, so it follows the queue down to nothing.
  const follow = (): void => {
    channel.bufferedAmountLowThreshold = queue.check() >> 1;
  };

  const free = (): void => {
    channel.onopen = channel.onmessage = channel.onbufferedamountlow = channel.onclose = null;
    channel.close();
  };

  // Firefox's default is a Blob, which can only be read later.
  channel.binaryType = 'arraybuffer';
  channel.onopen = () => events.open();
  channel.onmessage = (message) => events.data(bytesOf(message));
  channel.onbufferedamountlow = follow;
  channel.onclose = () => {
    checkConnection();
    events.stopped();
    events.end();
  };
  if (channel.readyState === 'open') events.open();

  return {
    send(bytes) {
      // A channel that is closing would throw, and its `close` event is on the way.
      if (channel.readyState !== 'open') return;
      queue.send(bytes);
      follow();
    },
    abort: free,
    release: free,
  };
}
