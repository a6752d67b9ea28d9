// The transports of pages and workers.

import { checkMembers } from '../options.js';
import type { ConnectionEvents, SocketEvents, Target, Transports } from '../transport.js';
import { connectWebRtc, type WebRtcVersion } from './browser/webrtc.js';
import { connectWebSocket } from './browser/websocket.js';
import { connectWebTransport } from './browser/webtransport.js';
import { overlayOf } from './hidden-name.js';
import { honouring } from './wrap.js';

export interface BrowserTransportOptions {
  /** The WebRTC-direct handshake, unless a dial chooses. By default 1, or 2 where 1 is forbidden. */
  readonly webRtcVersion?: WebRtcVersion | undefined;
  /**
   * The overlay networks that the browser itself reaches: `['onion']` in Tor Browser. A name under
   * another is refused, since the browser would give it to a resolver.
   */
  readonly overlays?: readonly ('onion' | 'i2p')[] | undefined;
}

/** ws, wss and, where the browser has them, WebRTC-direct and WebTransport. */
export function browserTransports(options: BrowserTransportOptions = {}): Transports {
  checkMembers('options', options, ['webRtcVersion', 'overlays']);
  const { webRtcVersion, overlays = [] } = options;
  if (![undefined, 1, 2].includes(webRtcVersion)) {
    throw new RangeError('webRtcVersion must be 1 or 2');
  }
  const unlessHidden =
    <Events extends SocketEvents | ConnectionEvents, Handle>(connect: (target: Target, events: Events) => Handle) =>
    (target: Target, events: Events): Handle => {
      const overlay = overlayOf(target.serverName || target.host);
      if (!overlay || overlays.includes(overlay)) return connect(target, events);
      events.fail('unsupported', `a name under .${overlay} needs the option overlays`);
      // After a failure, the host calls nothing else.
      return { release() {} } as Handle;
    };
  const needs = ['subprotocols', 'messages'] as const;
  return {
    // An https page may dial without TLS only on loopback.
    ws: honouring(needs, {
      connect: unlessHidden(connectWebSocket),
      supports: (_, local) => local || !globalThis.origin?.startsWith('https:'),
    }),
    wss: honouring(needs, { connect: unlessHidden(connectWebSocket) }),
    webrtc: globalThis.RTCPeerConnection && {
      supports: (hostKind) => hostKind.startsWith('ip'),
      connect: (target, events) =>
        connectWebRtc(target, events, target.webRtcVersion ?? webRtcVersion),
    },
    webtransport: globalThis.WebTransport && { connect: unlessHidden(connectWebTransport) },
  };
}
