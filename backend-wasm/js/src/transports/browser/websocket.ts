// WebSocket in a browser. It can neither pause nor abort, and has no event for a drain.
// `WebSocketStream` has that event, but can lose input and then show a clean end.

import type { Socket, SocketEvents, Target } from '../../transport.js';
import { messageSender } from './messages.js';
import { ABORTED, NORMAL, reportClose } from '../close-code.js';
import { deliverFrame } from '../frames.js';
import { bytesOf } from './message.js';
import { sendQueue, type SendQueue } from './send-queue.js';

/** For how many milliseconds after progress a sender that lacks credit is served without timers. */
const EAGER = 4;

/** The longest wait, in milliseconds, between two looks at a stalled socket. */
const SLOWEST = 100;

/** A browser's own error would quote the URL, and so a key in its path. */
function openSocket({ url, subprotocols = [] }: Target): WebSocket {
  try {
    return new WebSocket(url, [...subprotocols]);
  } catch (error) {
    // oxlint-disable-next-line preserve-caught-error
    throw new Error(`the browser refused to dial: ${(error as Error).name}`);
  }
}

export function connectWebSocket(target: Target, events: SocketEvents): Socket {
  const socket = openSocket(target);
  const messages = target.messages && messageSender(events, (bytes, text) => queue.send(bytes, text));
  const queue: SendQueue = sendQueue(socket, messages ?? events);
  // Credit that returns in slivers is spent in slivers, and each message has a cost. So a busy
  // sender gets it in lumps, and only a timer or a reply reports less.
  const lump = target.sendBuffer / 2;
  let opened = false;
  let ourCode = NORMAL;
  let queued = 0;
  let buffered = 0;
  let progressAt = 0;
  let timer: ReturnType<typeof setTimeout> | undefined;
  let turns: MessageChannel | undefined;
  let turnPending = false;
  /** Whether the last look found bytes that had long stood still, or that a Close had overtaken. */
  let isStuck = false;

  // Not `queued`, which stands still on a slow link until a lump has gathered. More bytes behind
  // those that wait are no progress.
  const look = (): void => {
    if (!buffered || socket.bufferedAmount < buffered) progressAt = performance.now();
    buffered = socket.bufferedAmount;
  };

  // Timers alone, at 4 ms for each send buffer, would cap the speed.
  const poll = (least?: number): void => {
    clearTimeout(timer);
    const isClosing = socket.readyState > socket.OPEN;
    // Once it has answered the peer's Close, Chromium drains what it holds and sends none of it.
    if (isStuck && isClosing) return;
    queued = queue.check(least);
    if (!queued || !socket.onclose) return;
    look();
    const stalled = performance.now() - progressAt;
    isStuck = isClosing || stalled > SLOWEST;
    if (stalled > EAGER || queued < lump) {
      timer = setTimeout(() => poll(), Math.min(stalled, SLOWEST));
    } else if (!turnPending) {
      turnPending = true;
      turns ??= new MessageChannel();
      turns.port1.onmessage ??= () => {
        turnPending = false;
        poll(lump);
      };
      turns.port2.postMessage(0);
    }
  };

  const free = (code: number): void => {
    socket.onopen = socket.onmessage = socket.onclose = null;
    clearTimeout(timer);
    turns?.port1.close();
    socket.close(code);
  };

  socket.binaryType = 'arraybuffer';
  socket.onopen = () => {
    opened = true;
    events.open({ subprotocol: socket.protocol });
  };
  socket.onmessage = (message) => {
    const bytes = bytesOf(message);
    if (bytes.length > target.websocketMessage) {
      free(ABORTED);
      return events.fail('overflow', `a message has more than ${target.websocketMessage} bytes`);
    }
    // A hidden tab's timers are slow, and a reply shows that the request has left.
    if (queued) poll();
    if (messages) deliverFrame(events, bytes, typeof message.data === 'string');
    else events.data(bytes);
  };
  socket.onclose = ({ code, reason }) => {
    poll();
    free(NORMAL);
    if (opened) reportClose(events, code, reason, ourCode);
    else events.fail('unreachable', 'the WebSocket did not open; browsers hide the cause');
  };

  return {
    copies: true,
    send(bytes) {
      look();
      (messages ?? queue).send(bytes);
      poll(lump);
    },
    close() {
      const [code, reason] = messages?.frames.farewell ?? ([NORMAL] as const);
      ourCode = code;
      if (code === NORMAL || code >= 3000) return socket.close(code, reason);
      free(ABORTED);
      events.fail('io', `a browser cannot close with code ${code}, only 1000 and 3000 to 4999`);
    },
    abort: () => free(ABORTED),
    release: () => free(NORMAL),
  };
}
