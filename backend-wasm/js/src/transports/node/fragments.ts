// `ws` keeps each fragment of a message as a view, which holds on to the whole read that brought it.
// It bounds that by refusing more than 16,384 fragments, and so refuses valid messages.

import { Buffer } from 'node:buffer';
import type { Readable } from 'node:stream';

import type { WebSocket } from 'ws-package';

const WS_MAX_FRAGMENTS = 16384;

/** For a message of at most `limit` bytes. A fragment costs memory of its own, however small it is. */
export function mostFragments(limit: number): number {
  return Math.max(WS_MAX_FRAGMENTS, Math.ceil(limit / 64));
}

/** After each read of `socket`, copies the fragments that fill little of it, so that it can be freed. */
export function compactFragments(webSocket: WebSocket, socket: Readable): void {
  // `ws` has no public way to them, which is why package.json pins it to the version that is tested.
  const { _receiver: receiver } = webSocket as unknown as { _receiver: { _fragments?: Buffer[] } };
  const settled = new WeakMap<Buffer[], number>();
  socket.on('data', ({ length }: Buffer) => {
    const { _fragments: fragments } = receiver;
    if (!fragments?.length) return;
    const fresh = fragments.splice(settled.get(fragments) ?? 0);
    const [first] = fresh;
    const isWorthKeeping = fresh.length === 1 && 2 * first!.length > length;
    if (first) fragments.push(isWorthKeeping ? first : Buffer.from(new Uint8Array(Buffer.concat(fresh)).buffer));
    settled.set(fragments, fragments.length);
  });
}
