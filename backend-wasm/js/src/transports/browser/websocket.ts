// WebSocket in a browser. It can neither pause nor abort, and has no event for a drain.
// `WebSocketStream` has that event, but can lose input and then show a clean end.

import type { Failure, Socket, SocketEvents, Target } from '../../transport.js';
import { ABORTED, NO_CLOSE, NORMAL, reportClose } from '../close-code.js';
import { deliverFrame, NORMAL_CLOSE, tooLarge } from '../frames.js';
import { bytesOf } from './message-event.js';
import { messageSender } from './message-sender.js';
import { watchForLoss, type LossWatch } from './network-change.js';
import { sendQueue, type SendQueue } from './send-queue.js';

/** For how many milliseconds after progress a sender that lacks credit is served without timers. */
const EAGER = 4;

/** The longest wait, in milliseconds, between two looks at a stalled socket. */
const SLOWEST = 100;

/** A browser waits 20 s or more for the answer to a Close, and may then report what looks like a hang-up. */
const LATEST_HANG_UP = 19_000;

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
  const sendMessage: SendQueue['send'] = (bytes, text) => {
    isInDoubt = true;
    queue.send(bytes, text);
  };
  const messages = target.messages && messageSender(events, sendMessage);
  const queue: SendQueue = sendQueue(socket, messages ?? events);
  // Credit that returns in slivers is spent in slivers, and each message has a cost. So a busy
  // sender gets it in lumps, and only a timer or a reply reports less.
  const lump = target.sendBuffer / 2;
  /** Present once the socket has opened. */
  let watch: LossWatch | undefined;
  let isFreed = false;
  let ourCode = NORMAL;
  /** When we began the closing handshake, if the peer had not. */
  let closedAt: number | undefined;
  /** Whether the peer may have left some of our bytes unread: it has said nothing since, or there was an error. */
  let isInDoubt = false;
  /** Bytes that were sent and have not been reported drained. */
  let queued = 0;
  /** `bufferedAmount` at the last look, and the time when it last fell. */
  let buffered = 0;
  let progressAt = 0;
  let timer: ReturnType<typeof setTimeout> | undefined;
  /** Gives a turn of the event loop with no timer. */
  let turns: MessageChannel | undefined;
  let turnPending = false;

  // Progress is a fall in `bufferedAmount`, or a send into an empty buffer. `queued` would not show
  // it: on a slow link that stands still until a lump has gathered.
  const look = (): void => {
    const hasFallen = socket.bufferedAmount < buffered;
    if (buffered === 0 || hasFallen) progressAt = performance.now();
    buffered = socket.bufferedAmount;
    // The system takes a small message whole, also for a peer that is gone.
    if (hasFallen && buffered > 0) watch?.noteActivity();
  };

  // Timers alone, at 4 ms for each send buffer, would cap the speed.
  const poll = (least?: number): void => {
    clearTimeout(timer);
    // Once it has answered the peer's Close, Chromium drains what it holds and sends none of it. So
    // only what was seen to leave an open socket counts.
    if (socket.readyState > socket.OPEN) return;
    queued = queue.check(least);
    if (queued === 0 || isFreed) return;
    look();
    const stalled = performance.now() - progressAt;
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
    watch?.stop();
    socket.close(code);
  };

  const abort = (reason: Failure, message: string): void => {
    free(ABORTED);
    events.fail(reason, message);
  };

  socket.binaryType = 'arraybuffer';
  socket.onopen = () => {
    watch = watchForLoss(() => abort('lost', 'the peer is silent after a change of network or a sleep'));
    events.open({ subprotocol: socket.protocol });
  };
  socket.onmessage = (message) => {
    const bytes = bytesOf(message);
    if (bytes.length > target.websocketMessage) return abort('overflow', tooLarge(target.websocketMessage));
    watch?.noteActivity();
    isInDoubt = socket.bufferedAmount > 0;
    // A hidden tab's timers are slow, and a reply shows that the request has left.
    if (queued > 0) poll();
    if (messages) deliverFrame(events, bytes, typeof message.data === 'string');
    else events.data(bytes);
  };
  socket.onerror = () => (isInDoubt = true);
  socket.onclose = ({ code, reason }) => {
    free(NORMAL);
    if (!watch) return events.fail('unreachable', 'the WebSocket did not open; browsers hide the cause');
    if (code !== NO_CLOSE || closedAt === undefined) return reportClose(events, code, reason, ourCode);
    if (performance.now() - closedAt > LATEST_HANG_UP) return events.fail('timeout', 'the peer did not answer the Close');
    // Many servers hang up at our Close, and do not answer it. Chromium shows an RST in just the same way.
    reportClose(events, isInDoubt ? NO_CLOSE : NORMAL);
  };

  return {
    copies: true,
    send(bytes) {
      look();
      (messages?.send ?? sendMessage)(bytes);
      poll(lump);
    },
    close() {
      const { code, reason } = messages?.frames.close ?? NORMAL_CLOSE;
      ourCode = code;
      if (socket.readyState === socket.OPEN) closedAt = performance.now();
      if (code === NORMAL || code >= FIRST_APPLICATION_CODE) return socket.close(code, reason);
      abort('io', `a browser cannot close with code ${code}, only 1000 and 3000 to 4999`);
    },
    abort: () => free(ABORTED),
    release: () => free(NORMAL),
  };
}
