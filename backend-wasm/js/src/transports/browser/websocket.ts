// WebSocket in a browser. It can neither pause nor abort, and has no event for a drain.
// `WebSocketStream` has that event, but can lose input and then show a clean end.

import type { Socket, SocketEvents, Target } from '../../transport.js';
import { ABORTED, NORMAL, reportClose } from '../close-code.js';
import { deliverFrame, NORMAL_CLOSE } from '../frames.js';
import { bytesOf } from './message-event.js';
import { messageSender } from './message-sender.js';
import { sendQueue, type SendQueue } from './send-queue.js';

/** For how many milliseconds after progress a sender that lacks credit is served without timers. */
const EAGER = 4;

/** The longest wait, in milliseconds, between two looks at a stalled socket. */
const SLOWEST = 100;

/** Of the close codes below this, a browser sends only 1000. */
const FIRST_APPLICATION_CODE = 3000;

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
  let isFreed = false;
  let ourCode = NORMAL;
  /** Bytes that were sent and have not been reported drained. */
  let queued = 0;
  /** `bufferedAmount` at the last look, and the time when it last fell. */
  let buffered = 0;
  let progressAt = 0;
  let timer: ReturnType<typeof setTimeout> | undefined;
  /** Gives a turn of the event loop with no timer. */
  let turns: MessageChannel | undefined;
  let turnPending = false;
  /** Whether the last look found bytes that had long stood still, or that a Close had overtaken. */
  let isStuck = false;

  // Progress is a fall in `bufferedAmount`, or a send into an empty buffer. `queued` would not show
  // it: on a slow link that stands still until a lump has gathered.
  const look = (): void => {
    if (buffered === 0 || socket.bufferedAmount < buffered) progressAt = performance.now();
    buffered = socket.bufferedAmount;
  };

  // Timers alone, at 4 ms for each send buffer, would cap the speed.
  const poll = (least?: number): void => {
    clearTimeout(timer);
    const isClosing = socket.readyState > socket.OPEN;
    // Once it has answered the peer's Close, Chromium drains what it holds and sends none of it.
    if (isStuck && isClosing) return;
    queued = queue.check(least);
    if (queued === 0 || isFreed) return;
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
    isFreed = true;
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
    if (queued > 0) poll();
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
      const { code, reason } = messages?.frames.close ?? NORMAL_CLOSE;
      ourCode = code;
      if (code === NORMAL || code >= FIRST_APPLICATION_CODE) return socket.close(code, reason);
      free(ABORTED);
      events.fail('io', `a browser cannot close with code ${code}, only 1000 and 3000 to 4999`);
    },
    abort: () => free(ABORTED),
    release: () => free(NORMAL),
  };
}
