// libp2p WebRTC-direct on `RTCPeerConnection`. There is no signalling: the address says enough to
// write the listener's answer, and the ICE credentials tell the listener what it needs of our offer.

import type { Connection, ConnectionEvents, Socket, SocketEvents, Target } from '../../transport.js';
import { closePeerConnection } from './close-peer-connection.js';
import { attachChannel } from './data-channel.js';
import { sleep } from './sleep.js';
import { streamNumbers } from './stream-numbers.js';

export type WebRtcVersion = 1 | 2;

/** Milliseconds between two looks at the statistics, and how many in a row may show sends and no answer. */
const STATS_INTERVAL = 5000;
const MAX_UNANSWERED = 5;

/** An idle browser sends only an SCTP heartbeat, every 30 s. So many looks cover so many of those. */
const MAX_SILENT = 20;
const MAX_HEARTBEATS = 3;

/**
 * In milliseconds, how long open channels have to finish once the stream numbers are spent, and how
 * long closing ones have to deliver their last bytes before the connection closes.
 */
const FINISH_WAIT = 10_000;
const DELIVERY_WAIT = 20_000;
const POLL_INTERVAL = 10;

export function connectWebRtc(
  target: Target,
  events: ConnectionEvents,
  version: WebRtcVersion | undefined,
): Connection {
  const peer = new RTCPeerConnection();
  // This makes the handshake channel. An offer describes data channels only if one exists.
  const { handshake, open, close } = streamNumbers(peer);
  /** The channels that have been given to the host, and have not closed. */
  const live = new Set<RTCDataChannel>();
  let isSpent = false;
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

  const attach = (channel: RTCDataChannel, channelEvents: SocketEvents, wait?: typeof settle): Socket => {
    live.add(channel);
    channel.addEventListener('close', () => live.delete(channel));
    return attachChannel(channel, channelEvents, checkAlive, close, wait);
  };

  const allClosed = async (limit: number): Promise<void> => {
    const deadline = performance.now() + limit;
    while (live.size > 0 && peer.connectionState !== 'failed' && performance.now() < deadline) {
      await sleep(POLL_INTERVAL);
    }
  };

  const retire = async (): Promise<void> => {
    if (isSpent) return;
    isSpent = true;
    // It is never closed while the connection lives.
    live.delete(handshake);
    await allClosed(FINISH_WAIT);
    checkAlive();
    events.fail('io', 'the browser has no stream numbers left: dial again');
  };

  peer.onconnectionstatechange = checkAlive;
  peer.ondatachannel = ({ channel }) => events.channel((channelEvents) => attach(channel, channelEvents, settle));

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
      if (isHandshake) return attach(handshake, channelEvents);
      let socket: Socket | undefined;
      const opening = open().then((channel) => void (socket = attach(channel, channelEvents)), retire);
      const free = (): void => void opening.then(() => socket?.release());
      // The host sends nothing before `open`, by when there is a socket.
      return { copies: true, send: (bytes) => socket!.send(bytes), abort: free, release: free };
    },
    release() {
      clearInterval(deliveryTimer);
      // Closing a peer connection discards what is unacknowledged. A channel's close comes after its last byte.
      void allClosed(DELIVERY_WAIT).then(() => closePeerConnection(peer));
    },
  };
}

/**
 * Calls `lost` once the browser has kept sending for about 30 s and nothing has come, or for 100 s if
 * it is idle. A listener that has forgotten us in an outage still answers ICE's checks, which these counts leave out.
 */
function watchDelivery(peer: RTCPeerConnection, lost: () => void): ReturnType<typeof setInterval> {
  let sent = 0;
  let received = 0;
  let unanswered = 0;
  let silent = 0;
  const check = (report: RTCStatsReport): void => {
    const sentBefore = sent;
    const receivedBefore = received;
    sent = received = 0;
    report.forEach(({ type, bytesSent = 0, bytesReceived = 0 }: RTCIceCandidatePairStats) => {
      if (type !== 'candidate-pair') return;
      sent += bytesSent;
      received += bytesReceived;
    });
    silent++;
    if (sent !== sentBefore) unanswered++;
    if (received !== receivedBefore) unanswered = silent = 0;
    if (unanswered > MAX_UNANSWERED || (unanswered >= MAX_HEARTBEATS && silent >= MAX_SILENT)) lost();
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
