// Times the wasm backend beside plain JavaScript on the same API, in Node or Chromium.
// The arguments are the module, and then those of `measure` in src/native.rs. A turn prints its
// seconds on the clock. A page cannot read its CPU time, so xtask does that as each line comes.

import { callAsync } from "../../backend-wasm/js/dist/async.js";
import { fetchTransport } from "../../backend-wasm/js/dist/fetch.js";
import { plainChannel, plainTcp, plainWebSocket, plainWebTransport, plainWs } from "./plain.js";

const SEND_BOUND = 128 * 1024;
/** How long a turn's line is given to reach xtask, before the next turn uses the CPU. */
const PAUSE_MS = 20;

const sockets = {
  node: { tcp: plainTcp, ws: plainWs },
  chromium: { ws: plainWebSocket, webrtc: plainChannel, webtransport: plainWebTransport },
};

let start;
const started = () => void (start = performance.now());

async function plainTransfer(connect, address, work, size, count) {
  const [upload, bytes] = [work === "upload", size * count];
  let [expected, received, arrived] = [0, 0, undefined];
  const socket = await connect(address, SEND_BOUND, (length) => {
    received += length;
    if (received >= expected) arrived?.();
  });
  const receive = (length) => {
    expected += length;
    return received >= expected || new Promise((resolve) => (arrived = resolve));
  };
  const hello = new Uint8Array(9).fill((upload ? "U" : "D").charCodeAt(0));
  new DataView(hello.buffer).setUint32(1, bytes, true);
  new DataView(hello.buffer).setUint32(5, size, true);
  socket.send(hello);
  await receive(1);

  started();
  const chunk = new Uint8Array(socket.chunk ?? size).fill(0x5a);
  for (let left = upload ? bytes : 1; left > 0; left -= chunk.length) {
    const piece = left < chunk.length ? chunk.subarray(0, left) : chunk;
    while (socket.queued() + piece.length > SEND_BOUND) await socket.drain();
    socket.send(piece);
  }
  await receive(upload ? 1 : bytes);
  socket.close();
}

async function plainRequests(url, size, count) {
  started();
  for (let done = 0; done < count; done++) {
    const reader = (await fetch(url, { cache: "no-store" })).body.getReader();
    let length = 0;
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) length += chunk.value.length;
    if (length !== size) throw new Error("a body of the wrong length");
  }
}

export default async function main({ host, args, print, load }) {
  const [module, link, work, size, count, server, ...clients] = args;
  const [address] = server.split("\n");
  const amount = [Number(size), Number(count)];

  const entry = await import(`../../backend-wasm/js/dist/${host === "node" ? "node" : "browser"}.js`);
  const isHttp = link === "http1";
  const options = isHttp ? { transports: { fetch: fetchTransport } } : {};
  const ours = await entry.start(await load(module), { ...options, imports: { bench: { started } } });
  const turns = isHttp
    ? {
        ours: () => callAsync(ours, "requests", address, ...amount),
        "plain JavaScript": () => plainRequests(address, ...amount),
      }
    : {
        ours: () => callAsync(ours, "transfer", address, work, ...amount),
        "plain JavaScript": () => plainTransfer(sockets[host][link], address, work, ...amount),
      };
  for (const client of clients) {
    await turns[client]();
    print((performance.now() - start) / 1000);
    await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
  }
  await ours.shutdown();
}
