// Chromium allows 500 peer connections, and counts closed ones until they are collected. They are
// too small to prompt a collection, so a tab that keeps redialling would run out.

/** How many closed connections may wait for the collector before it is prompted. */
const MAX_UNCOLLECTED = 100;

/** Each connection beyond those adds one buffer to the ballast, up to 512 MiB in all. */
const BALLAST_BUFFER_SIZE = 2 * 1024 * 1024;
const MAX_BALLAST_BUFFERS = 256;

let uncollected = 0;
let registry: FinalizationRegistry<void> | undefined;
/** Weighs on the collector until it has run. Never touched, so it takes addresses and no memory. */
let ballast: ArrayBuffer[] = [];

export function closePeerConnection(peer: RTCPeerConnection): void {
  peer.close();
  registry ??= new FinalizationRegistry(() => {
    uncollected--;
    ballast = [];
  });
  registry.register(peer);
  uncollected++;
  if (uncollected > MAX_UNCOLLECTED && ballast.length < MAX_BALLAST_BUFFERS) {
    ballast.push(new ArrayBuffer(BALLAST_BUFFER_SIZE));
  }
}
