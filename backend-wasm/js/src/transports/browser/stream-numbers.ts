// Keeps a browser from using an SCTP stream number twice.
//
// A browser gives a new channel the lowest free number, and ignores the `id` of one that it announces.
// What a peer sends late on a closed channel would then arrive on the next, and a repeated reset would
// close it. A pre-negotiated channel does take the number that it names, and sends nothing. So one is
// put on each closed number as a placeholder. It stays for good, since no peer would answer its close.

import { sleep } from './sleep.js';

/** Chromium allows 65,535 streams, but each placeholder costs it memory and slows its statistics. */
const MAX_STREAMS = 16384;

/** Firefox 153 has so many, and does not tell. A channel on the next number never opens. */
const UNTOLD_STREAMS = 2048;

/** We are the DTLS client, whose numbers are the even ones (RFC 8832, section 6). */
const STEP = 2;

/** For how many milliseconds a close that the peer has yet to answer holds opens back. */
const CLOSE_WAIT = 500;

export interface StreamNumbers {
  /** The pre-negotiated channel 0. */
  readonly handshake: RTCDataChannel;
  /** Opens a channel on a number that has never been used. It rejects if there is none left. */
  open(): Promise<RTCDataChannel>;
  /** Closes one of these channels, or one of the peer's. */
  close(channel: RTCDataChannel): void;
}

export function streamNumbers(peer: RTCPeerConnection): StreamNumbers {
  /** By number. A browser may collect a channel that nothing refers to, and so free its number. */
  const placeholders: RTCDataChannel[] = [];
  /** The numbers that have closed since the last open. */
  const freed: number[] = [];
  let lowestUnused = STEP;

  // Chromium frees a closing channel's number on another thread, at any moment. So opens and closes
  // take turns: these settle when all of each kind that have been started are over.
  let opens: Promise<unknown> = Promise.resolve();
  let closes = opens;

  const create = (init?: RTCDataChannelInit): RTCDataChannel => {
    const channel = peer.createDataChannel('', init);
    // A placeholder closes too, if the peer repeats its reset.
    channel.addEventListener('close', () => freed.push(channel.id!));
    return channel;
  };

  const openUnused = (): RTCDataChannel => {
    while (lowestUnused < Math.min(peer.sctp?.maxChannels ?? UNTOLD_STREAMS, MAX_STREAMS)) {
      for (const id of freed.splice(0)) {
        try {
          placeholders[id] = create({ negotiated: true, id });
        } catch {
          // Another channel has it, whose close will be heard too.
        }
      }
      const channel = create();
      // Firefox gives no number until the peer has answered the dial, and by then none has been freed.
      const id = channel.id ?? lowestUnused;
      if (id >= lowestUnused) {
        lowestUnused = id + STEP;
        return channel;
      }
      // The peer closed that number, and the event is still on its way. It sees an empty substream.
      channel.close();
      freed.push(id);
    }
    throw new RangeError();
  };

  return {
    handshake: create({ negotiated: true, id: 0 }),
    open() {
      const channel = closes.then(openUnused);
      opens = channel;
      return channel;
    },
    close(channel) {
      const start = (): void => {
        if (channel.readyState === 'closed') return;
        const over = new Promise((resolve) => {
          channel.onclose = resolve;
          setTimeout(resolve, CLOSE_WAIT);
        });
        closes = closes.then(() => over);
        channel.close();
      };
      // A caller often opens its next substream in this very task, and that open need not wait.
      void sleep().then(() => opens).then(start, start);
    },
  };
}
