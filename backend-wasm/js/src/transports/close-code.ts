// What the code of a WebSocket's Close frame means to a stream.

import type { SocketEvents } from '../transport.js';

export const NORMAL = 1000;
const NO_CODE = 1005;
/** Not on the wire: the connection ended without a Close frame. */
export const NO_CLOSE = 1006;
/** Stands for a reset. Browsers allow only 1000, and 3000 to 4999. */
export const ABORTED = 4000;

/** `ours` is the code of the Close that we have sent, which a peer may answer with. */
export function reportClose(events: SocketEvents, code: number, reason = '', ours = NORMAL): void {
  if (code === NORMAL || code === NO_CODE || code === ours) {
    events.stopped();
    events.end();
  } else if (code === NO_CLOSE) {
    events.fail('lost', 'the WebSocket ended without a Close frame');
  } else {
    const why = reason && `, ${JSON.stringify(reason)}`;
    events.fail('peer', `the WebSocket was closed with code ${code}${why}`, code);
  }
}
