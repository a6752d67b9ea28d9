// Chromium allows 500 peer connections, and counts closed ones until they are collected. They are
// too small to prompt a collection, so a tab that keeps redialling would run out.

/** How many closed connections may wait for the collector before it is prompted. */
const PATIENCE = 100;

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
  if (++uncollected > PATIENCE && ballast.length < 256) ballast.push(new ArrayBuffer(1 << 21));
}
