// The hosts' own socket APIs, each in its best ordinary use. Each function takes a multiaddress, the
// send bound and a callback for received lengths, and gives { send, queued, drain, close }.

const HOST = "127.0.0.1";

const portOf = (address) => Number(address.split("/")[4]);
const hashOf = (address) =>
  Uint8Array.fromBase64(address.split("/certhash/u")[1], { alphabet: "base64url" }).subarray(2);
const opening = (socket) => new Promise((resolve) => socket.addEventListener("open", resolve));

/** Node and WebTransport tell of a drain as each write ends. */
function withCallbacks(write, close) {
  let [queued, wake] = [0, undefined];
  return {
    send(bytes) {
      queued += bytes.length;
      write(bytes, () => {
        queued -= bytes.length;
        wake?.();
      });
    },
    queued: () => queued,
    drain: () => new Promise((resolve) => (wake = resolve)),
    close,
  };
}

export async function plainTcp(address, _bound, received) {
  const { connect } = await import("node:net");
  const onread = { buffer: new Uint8Array(65536), callback: (length) => void received(length) };
  const socket = connect({ host: HOST, port: portOf(address), noDelay: true, onread });
  await new Promise((resolve) => socket.once("connect", resolve));
  // The writes of one turn leave together, as ours do.
  const write = (bytes, done) => {
    if (!socket.writableCorked) {
      socket.cork();
      process.nextTick(() => socket.uncork());
    }
    socket.write(bytes, done);
  };
  return withCallbacks(write, () => socket.destroy());
}

export async function plainWs(address, _bound, received) {
  const { WebSocket } = await import("../../backend-wasm/js/node_modules/ws-package/wrapper.mjs");
  const socket = new WebSocket(`ws://${HOST}:${portOf(address)}`, { perMessageDeflate: false });
  socket.on("message", (data) => received(data.length));
  await opening(socket);
  return withCallbacks(
    (bytes, done) => socket.send(bytes, done),
    () => socket.terminate(),
  );
}

export async function plainWebSocket(address, _bound, received) {
  const socket = new WebSocket(`ws://${HOST}:${portOf(address)}`);
  socket.binaryType = "arraybuffer";
  socket.onmessage = ({ data }) => received(data.byteLength);
  await opening(socket);
  // There is no event for a drain, and a timer would be several times slower than this.
  const { port1, port2 } = new MessageChannel();
  return {
    send: (bytes) => socket.send(bytes),
    queued: () => socket.bufferedAmount,
    drain: () =>
      new Promise((resolve) => {
        port1.onmessage = resolve;
        port2.postMessage(0);
      }),
    close: () => socket.close(),
  };
}

export async function plainWebTransport(address, _bound, received) {
  const serverCertificateHashes = [{ algorithm: "sha-256", value: hashOf(address) }];
  const session = new WebTransport(`https://${HOST}:${portOf(address)}/`, { serverCertificateHashes });
  await session.ready;
  const { readable, writable } = await session.createBidirectionalStream();
  const [reader, writer] = [readable.getReader(), writable.getWriter()];
  // Closing the session rejects what is pending.
  const read = () => reader.read().then(({ value }) => value && (received(value.length), void read()), () => {});
  void read();
  return withCallbacks(
    (bytes, done) => writer.write(bytes).then(done, () => {}),
    () => session.close(),
  );
}

const varint = (value) => (value < 128 ? [value] : [(value & 0x7f) | 0x80, value >> 7]);

/** The listener speaks libp2p frames, so each message has a frame's header before it. */
export async function plainChannel(address, bound, received) {
  const { connection, channel } = await borrowChannel(address);
  channel.onmessage = ({ data }) => received(data.byteLength - (data.byteLength < 131 ? 3 : 5));
  channel.bufferedAmountLowThreshold = bound / 2;
  await opening(channel);
  // The size that our frames have.
  const frame = new Uint8Array(4096);
  return {
    chunk: frame.length - 5,
    send(bytes) {
      const field = [0x12, ...varint(bytes.length)];
      const header = [...varint(field.length + bytes.length), ...field];
      frame.set(header);
      frame.set(bytes, header.length);
      channel.send(frame.subarray(0, header.length + bytes.length));
    },
    queued: () => channel.bufferedAmount,
    drain: () => new Promise((resolve) => (channel.onbufferedamountlow = resolve)),
    close: () => connection.release(),
  };
}

/** Lets the host package do the handshake, which is not timed, and takes its first channel. */
async function borrowChannel(address) {
  const { connectWebRtc } = await import("../../backend-wasm/js/dist/transports/browser/webrtc.js");
  const target = { host: HOST, hostKind: "ip4", port: portOf(address), certhash: hashOf(address) };

  const { prototype } = RTCPeerConnection;
  const { createDataChannel } = prototype;
  let channel;
  prototype.createDataChannel = function (...args) {
    return (channel = createDataChannel.apply(this, args));
  };
  const { promise, resolve, reject } = Promise.withResolvers();
  const connection = connectWebRtc(target, { ready: resolve, fail: (_, cause) => reject(new Error(cause)) });
  prototype.createDataChannel = createDataChannel;
  await promise;
  connection.openChannel({ open() {}, stopped() {}, end() {} }, true);
  return { connection, channel };
}
