// The transports of pages and workers.

import { checkMembers } from '../options.js';
import type { Transports } from '../transport.js';
import { connectWebRtc, type WebRtcVersion } from './browser/webrtc.js';
import { connectWebSocket } from './browser/websocket.js';
import { connectWebTransport } from './browser/webtransport.js';
import { honouring } from './wrap.js';

export interface BrowserTransportOptions {
  /** The WebRTC-direct handshake, unless a dial chooses. By default 1, or 2 where 1 is forbidden. */
  readonly webRtcVersion?: WebRtcVersion | undefined;
}

/** ws, wss and, where the browser has them, WebRTC-direct and WebTransport. */
export function browserTransports(options: BrowserTransportOptions = {}): Transports {
  checkMembers('options', options, ['webRtcVersion']);
  const { webRtcVersion } = options;
  if (![undefined, 1, 2].includes(webRtcVersion)) {
    throw new RangeError('webRtcVersion must be 1 or 2');
  }
  const needs = ['subprotocols', 'messages'] as const;
  return {
    // An https page may dial without TLS only on loopback.
    ws: honouring(needs, {
      connect: connectWebSocket,
      supports: (_, local) => local || !globalThis.origin?.startsWith('https:'),
    }),
    wss: honouring(needs, { connect: connectWebSocket }),
    webrtc: globalThis.RTCPeerConnection && {
      supports: (hostKind) => hostKind.startsWith('ip'),
      connect: (target, events) =>
        connectWebRtc(target, events, target.webRtcVersion ?? webRtcVersion),
    },
    webtransport: globalThis.WebTransport && { connect: connectWebTransport },
  };
}
