// Listens on loopback, prints `listening ADDRESS`, and stops when standard input ends.
// docs/internals/interop.md describes the protocols that it serves.

import { ping } from "@libp2p/ping";
import { webRTCDirect } from "@libp2p/webrtc";
import { createLibp2p } from "libp2p";

const node = await createLibp2p({
  addresses: { listen: ["/ip4/127.0.0.1/udp/0/webrtc-direct"] },
  // The default names public STUN servers.
  transports: [webRTCDirect({ rtcConfiguration: { iceServers: [] } })],
  services: { ping: ping() },
  // Its ping every 10 s would leave no connection idle.
  connectionMonitor: { enabled: false },
  // All the soak's connections come from one address at once.
  connectionManager: { inboundConnectionThreshold: 1000, maxIncomingPendingConnections: 1000 },
});

node.addEventListener("peer:connect", ({ detail: peer }) => {
  node.services.ping.ping(peer).catch((error) => console.error(`ping: ${error}`));
});

async function readToEnd(stream) {
  const chunks = [];
  for await (const chunk of stream) chunks.push(chunk.subarray());
  return Buffer.concat(chunks);
}

async function finishWith(stream, bytes) {
  stream.send(bytes);
  await stream.close();
}

async function callBack(connection) {
  const stream = await connection.newStream("/reverse/1");
  const request = Uint8Array.from({ length: 1 << 20 }, (_, index) => index % 251);
  const [reply] = await Promise.all([readToEnd(stream), finishWith(stream, request)]);
  return reply.equals(request.toReversed()) ? "ok" : `a wrong reply of ${reply.length} bytes`;
}

const protocols = {
  async "/echo/1"(stream) {
    for await (const chunk of stream) stream.send(chunk);
    await stream.close();
  },
  async "/reverse/1"(stream) {
    await finishWith(stream, (await readToEnd(stream)).toReversed());
  },
  async "/call-back/1"(stream, connection) {
    await finishWith(stream, Buffer.from(await callBack(connection).catch(String)));
  },
};
await Promise.all(
  // A substream counts until its close is acknowledged, which loss delays.
  Object.entries(protocols).map(([name, serve]) => node.handle(name, serve, { maxInboundStreams: 1000 })),
);

console.log(`listening ${node.getMultiaddrs()[0]}`);
process.stdin.on("end", () => process.exit(0)).resume();
