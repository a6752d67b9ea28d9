// libp2p WebRTC-direct on `RTCPeerConnection`. There is no signalling: the address says enough to
// write the listener's answer, and the ICE credentials tell the listener what it needs of our offer.

import type { Connection, ConnectionEvents, Target } from '../../transport.js';
import { closePeerConnection } from './close-peer-connection.js';
import { attachChannel } from './data-channel.js';

export type WebRtcVersion = 1 | 2;

/** Milliseconds between two looks at the statistics, and how many in a row may show sends and no answer. */
const STATS_INTERVAL = 5000;
const MAX_UNANSWERED = 5;

export function connectWebRtc(
  target: Target,
  events: ConnectionEvents,
  version: WebRtcVersion | undefined,
): Connection {
  const peer = new RTCPeerConnection();
  // An offer describes data channels only if one exists.
  const handshake = peer.createDataChannel('', { negotiated: true, id: 0 });
  let answer: string | undefined;
  let lossMessage = 'the peer does not answer';
  const deliveryTimer = watchDelivery(peer, () => events.fail('lost', 'the peer acknowledges nothing'));

  const fail = (error: unknown): void => events.fail('unsupported', String(error));

  // Browsers close the channels of a dead connection one by one, before or after they say why.
  const checkAlive = (): void => {
    const dtls = peer.sctp?.transport.state;
    if (dtls === 'failed') events.fail('protocol', 'DTLS failed: the certhash may be wrong');
    else if (peer.connectionState === 'failed') events.fail('lost', lossMessage);
    else if (dtls === 'closed' || peer.sctp?.state === 'closed') {
      events.fail('peer', 'the peer closed the connection');
    }
  };

  // Chromium announces the peer's channel before its network thread reports on it, and what leaves
  // in between stays in `bufferedAmount` for good. Asking for statistics waits for those threads.
  const settle = (): Promise<unknown> => peer.getStats().then(() => peer.getStats());

  peer.onconnectionstatechange = checkAlive;
  peer.ondatachannel = ({ channel }) =>
    events.channel((channelEvents) => attachChannel(channel, channelEvents, checkAlive, settle));

  offer(peer, version)
    .then(([sdp, credential]) => {
      answer = answerOf(target, credential);
      // Firefox's certificates do not tell their fingerprint, but every offer does.
      const digits = attribute(sdp, 'fingerprint:sha-256 ').split(':');
      const chosen = credential.includes('+v2/') ? 2 : 1;
      if (chosen === 2) lossMessage += ', or knows only version 1 of the handshake';
      events.ready(Uint8Array.from(digits, (byte) => parseInt(byte, 16)), chosen);
    })
    .catch(fail);

  return {
    openChannel(channelEvents, isHandshake) {
      // The listener speaks first, so connecting waits until someone is there to hear it.
      if (answer) {
        peer.setRemoteDescription({ type: 'answer', sdp: answer }).then(() => {
          if (peer.sctp) peer.sctp.onstatechange = peer.sctp.transport.onstatechange = checkAlive;
        }, fail);
        answer = undefined;
      }
      const channel = isHandshake ? handshake : peer.createDataChannel('');
      return attachChannel(channel, channelEvents, checkAlive);
    },
    release() {
      clearInterval(deliveryTimer);
      closePeerConnection(peer);
    },
  };
}

/**
 * Calls `lost` once the browser has kept sending for about 30 s, and nothing has come. A listener
 * that has forgotten us in an outage still answers ICE's checks, which these counts leave out.
 */
function watchDelivery(peer: RTCPeerConnection, lost: () => void): ReturnType<typeof setInterval> {
  let sent = 0;
  let received = 0;
  let unanswered = 0;
  const check = (report: RTCStatsReport): void => {
    const sentBefore = sent;
    const receivedBefore = received;
    sent = received = 0;
    report.forEach(({ type, bytesSent = 0, bytesReceived = 0 }: RTCIceCandidatePairStats) => {
      if (type !== 'candidate-pair') return;
      sent += bytesSent;
      received += bytesReceived;
    });
    if (received !== receivedBefore) unanswered = 0;
    else if (sent !== sentBefore && ++unanswered > MAX_UNANSWERED) lost();
  };
  return setInterval(() => peer.getStats().then(check, () => {}), STATS_INTERVAL);
}

/** Sets the local description, and returns it with the ICE credential for the listener's side. */
async function offer(
  peer: RTCPeerConnection,
  version: WebRtcVersion | undefined,
): Promise<[sdp: string, credential: string]> {
  const { sdp = '' } = await peer.createOffer();
  const password = attribute(sdp, 'ice-pwd:');
  if (version !== 2) {
    // Version 1 gives both sides one credential, which takes an edit that browsers may forbid.
    const credential = `libp2p+webrtc+v1/${password}`;
    const edited = sdp.replace(/^(a=ice-(?:ufrag|pwd):)\S+/gm, `$1${credential}`);
    try {
      await peer.setLocalDescription({ type: 'offer', sdp: edited });
      return [sdp, credential];
    } catch (error) {
      if (version) throw error;
    }
  }
  await peer.setLocalDescription({ type: 'offer', sdp });
  return [sdp, `libp2p+webrtc+v2/${password}`];
}

function attribute(sdp: string, name: string): string {
  const value = new RegExp(`^a=${name}(\\S+)`, 'im').exec(sdp)?.[1];
  if (!value) throw new Error(`the offer lacks ${name}`);
  return value;
}

function answerOf({ host, hostKind, port, certhash }: Target, credential: string): string {
  const address = `IN ${hostKind.toUpperCase()} ${host}`;
  const digits = Array.from(certhash, (byte) => byte.toString(16).padStart(2, '0'));
  return `v=0
o=- 0 0 ${address}
s=-
t=0 0
a=ice-lite
m=application ${port} UDP/DTLS/SCTP webrtc-datachannel
c=${address}
a=mid:0
a=ice-options:ice2
a=ice-ufrag:${credential}
a=ice-pwd:${credential}
a=fingerprint:sha-256 ${digits.join(':').toUpperCase()}
a=setup:passive
a=sctp-port:5000
a=max-message-size:16384
a=candidate:1 1 UDP 1 ${host} ${port} typ host
`.replaceAll('\n', '\r\n');
}
