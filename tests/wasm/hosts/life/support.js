// The probe module in a browser, with the reference peer's echo listeners.

export const imports = { probe: { report() {}, mixed() {}, flip() {}, wide() {} } };

export function expect(seen, pattern) {
  if (!pattern.test(seen)) throw new Error(`expected ${pattern}, but saw ${seen}`);
}

/** Calls `look` until what it gives matches. */
export async function until(look, pattern) {
  const deadline = performance.now() + 120_000;
  for (let seen = look(); !pattern.test(seen); seen = look()) {
    if (performance.now() > deadline) expect(seen, pattern);
    await new Promise((resolve) => setTimeout(resolve, 5));
  }
}

/** Leaves a WebSocket in slot 0, a WebRTC connection in 1 and its substream in 2, after an echo on each. */
export async function openStreams(client, ws, webrtc) {
  client.call('connect', 0, ws);
  client.call('connect', 1, webrtc);
  await until(() => client.call('poll', 1), /^local/);
  client.call('open_substream', 1);
  await until(() => client.call('next_substream', 1, 2), /^Outbound/);
  for (const slot of [0, 2]) {
    await until(() => client.call('poll', slot), /^Open\/Open/);
    client.call('send', slot, new TextEncoder().encode('hello'));
    let echo = '';
    await until(() => {
      client.call('poll', slot);
      return (echo += new TextDecoder().decode(client.call('read', slot)));
    }, /^hello$/);
  }
}

/** Those streams must be lost for this reason, and leave nothing behind. */
export async function expectLost(client, reason) {
  const lost = new RegExp(`^Reset/Reset ConnectionLost: .*${reason}`);
  for (const slot of [0, 2]) await until(() => client.call('poll', slot), lost);
  for (const slot of [0, 1, 2]) client.call('discard', slot);
  await until(() => Object.values(client.usage()).join(), /^0,0,0$/);
}

/** Notes each WebSocket and peer connection of this page, and gives a function that lists their states. */
export function watchSockets() {
  const made = [];
  for (const name of ['WebSocket', 'RTCPeerConnection']) {
    globalThis[name] = new Proxy(globalThis[name], {
      construct: (real, args) => made[made.push(Reflect.construct(real, args)) - 1],
    });
  }
  const isClosed = (socket) => socket.readyState === 3 || socket.signalingState === 'closed';
  return () => made.map((socket) => (isClosed(socket) ? 'closed' : 'open')).join();
}
