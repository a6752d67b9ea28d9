// Chromium holds each failed WebTransport handshake against the whole page for 5 minutes. With n of
// them it delays every dial by 5 to 15 ms times 2^(n-1), and a dial that times out meanwhile is one
// more. So dials that are likely to fail are refused here, before the delay shuts out good peers too.

/** In milliseconds. */
const PENALTY = 300_000;
const RETRY_INTERVAL = 60_000;

/** With so many failures on record, an address that has failed is tried only once in `RETRY_INTERVAL`. */
const SLOW_RETRIES_AT = 4;
/** With so many it is not tried, which leaves room for new addresses. */
const NO_RETRIES_AT = 8;
/** The delay is then up to 15 s. Only an address whose last handshake succeeded is tried. */
const ONLY_REACHED_AT = 11;

/** The latest first. */
let failures: (readonly [address: string, time: number])[] = [];
const reached = new Set<string>();

/** Calls `dial`, or throws if `address` must wait. */
export function throttled(address: string, dial: () => WebTransport): WebTransport {
  const now = performance.now();
  failures = failures.filter(([, time]) => now - time < PENALTY);
  const last = failures.find(([failed]) => failed === address);
  let limit = ONLY_REACHED_AT;
  if (last) limit = now - last[1] < RETRY_INTERVAL ? SLOW_RETRIES_AT : NO_RETRIES_AT;
  // Only Chromium has `userAgentData`.
  if (failures.length >= limit && !reached.has(address) && 'userAgentData' in navigator) {
    throw new Error('Chromium throttles a page after failed handshakes: try later');
  }
  const session = dial();
  session.ready.then(
    () => reached.add(address),
    () => {
      reached.delete(address);
      failures.unshift([address, performance.now()]);
    },
  );
  return session;
}
