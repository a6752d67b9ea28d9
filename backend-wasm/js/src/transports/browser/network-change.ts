// A browser leaves a WebSocket open when the network changes or the device sleeps, and a page cannot
// ping. So after such an event, a socket that stays silent is given up.

/** Milliseconds between two looks at the clock. */
const TICK = 10_000;

/** For 40 to 50 s: long enough for a message socket's probe, which leaves after 30 s, to be answered. */
const SILENT_TICKS = 5;

/** A tick that is so many milliseconds late shows a sleep. A hidden tab's timers are up to a minute late. */
const ASLEEP = 90_000;

export interface LossWatch {
  /** The peer has shown that it is there. */
  noteActivity(): void;
  stop(): void;
}

export function watchForLoss(lost: () => void): LossWatch {
  const listening = new AbortController();
  let ticksLeft = Infinity;
  let lastTick = Date.now();
  const doubt = (): void => void (ticksLeft = SILENT_TICKS);
  // `resume` is the document's, and does not bubble.
  for (const type of ['online', 'resume']) {
    globalThis.addEventListener?.(type, doubt, { capture: true, signal: listening.signal });
  }
  const ticks = setInterval(() => {
    // The wall clock, since `performance.now` may stand still in a sleep.
    if (Date.now() - lastTick > ASLEEP) doubt();
    else if (--ticksLeft === 0) lost();
    lastTick = Date.now();
  }, TICK);
  return {
    noteActivity() {
      // What comes before the next tick may have been queued before the change.
      if (ticksLeft < SILENT_TICKS) ticksLeft = Infinity;
    },
    stop() {
      listening.abort();
      clearInterval(ticks);
    },
  };
}
