// Times the wasm backend beside plain JavaScript on the same socket API, in Node or Chromium.
// The arguments are the module, the server's addresses, the rounds, and a word that picks the work.

import { plainChannel, plainTcp, plainWebSocket, plainWs } from "./plain.js";

const MIB = 2 ** 20;
const SEND_BOUND = 128 * 1024;
/** Browsers close a socket whose queue grows without end, so "unbounded" is a bound that is never felt. */
const NO_BOUND = 8 * MIB;

const plans = {
  node: [
    ["tcp", plainTcp, 256 * MIB],
    ["ws", plainWs, 128 * MIB],
  ],
  chromium: [
    ["ws", plainWebSocket, 64 * MIB],
    ["webrtc", plainChannel],
  ],
};

/** CPU seconds, where the host tells. */
function cpuTime() {
  const usage = globalThis.process?.cpuUsage();
  return usage && (usage.user + usage.system) / 1e6;
}

function stopwatch() {
  const [start, cpu] = [performance.now(), cpuTime()];
  return () => ({ seconds: (performance.now() - start) / 1000, cpu: cpuTime() - cpu });
}

async function timePlain(connect, address, upload, bytes, bound) {
  let [expected, received, arrived] = [0, 0, undefined];
  const socket = await connect(address, bound, (length) => {
    received += length;
    if (received >= expected) arrived?.();
  });
  const receive = (length) => {
    expected += length;
    return received >= expected || new Promise((resolve) => (arrived = resolve));
  };
  const hello = new Uint8Array(9).fill((upload ? "U" : "D").charCodeAt(0));
  new DataView(hello.buffer).setBigUint64(1, BigInt(bytes), true);
  socket.send(hello);
  await receive(1);

  const stop = stopwatch();
  const chunk = new Uint8Array(socket.chunk ?? 65536).fill(0x5a);
  for (let left = upload ? bytes : 1; left > 0; left -= chunk.length) {
    const piece = left < chunk.length ? chunk.subarray(0, left) : chunk;
    while (socket.queued() + piece.length > bound) await socket.drain();
    socket.send(piece);
  }
  await receive(upload ? 1 : bytes);
  const result = stop();
  socket.close();
  return result;
}

export async function startModule(host, module, transports) {
  const { start } = await import(`../../backend-wasm/js/dist/${host === "node" ? "node" : "browser"}.js`);
  const run = {};
  const bench = {
    started: () => void (run.stop = stopwatch()),
    finished: (error) => (error ? run.reject(new Error(error)) : run.resolve(run.stop())),
  };
  const client = await start(module, { transports, imports: { bench } });
  const time = (...args) => {
    Object.assign(run, Promise.withResolvers());
    client.call("measure", ...args);
    return run.promise;
  };
  return { time, shutdown: () => client.shutdown() };
}

/** The same module in a worker, with this page's transports through the relay. */
async function startRelayed(module) {
  const { browserTransports } = await import("../../backend-wasm/js/dist/browser.js");
  const { serveTransports } = await import("../../backend-wasm/js/dist/relay.js");
  const { port1, port2 } = new MessageChannel();
  const relay = serveTransports(port1, browserTransports());
  const worker = new Worker(new URL("relayed.js", import.meta.url), { type: "module" });
  const ask = (...message) =>
    new Promise((resolve, reject) => {
      worker.onmessage = ({ data }) => (data.error ? reject(data.error) : resolve(data.result));
      worker.postMessage(...message);
    });
  await ask(module, [port2]);
  return { time: (...args) => ask(args), shutdown: () => relay.close() };
}

function shuffled(items) {
  const keyed = items.map((item) => [Math.random(), item]);
  return keyed.toSorted(([a], [b]) => a - b).map(([, item]) => item);
}

export default async function main({ host, args: [module, addresses, rounds, only], print, load }) {
  const server = JSON.parse(addresses);
  const ours = await startModule(host, await load(module));
  const relayed = host === "chromium" ? await startRelayed(await load(module)) : undefined;
  for (const [transport, connect, bytes = server.webrtc_bytes] of plans[host]) {
    for (const work of ["upload", "download"]) {
      const [name, upload] = [`${host} ${transport} ${work}`, work === "upload"];
      if (!name.includes(only)) continue;
      console.error(`measuring ${name}`);
      const address = server.listeners[`${transport} ${work}`] ?? server.listeners[transport];
      const plain = (bound) => () => timePlain(connect, address, upload, bytes, bound);
      const clients = [
        ["ours", () => ours.time(address, upload, bytes)],
        ...(relayed ? [["ours, relayed", () => relayed.time(address, upload, bytes)]] : []),
        ["bare", plain(SEND_BOUND)],
        ...(upload ? [["bare, unbounded", plain(NO_BOUND)]] : []),
      ];
      // Round 0 warms up.
      for (let round = 0; round <= Number(rounds); round++) {
        for (const [client, time] of shuffled(clients)) {
          const { seconds, cpu } = await time();
          const perGib = Number.isNaN(cpu) ? [] : [(cpu * 1024 * MIB) / bytes];
          if (round > 0) print([`${name} (MiB/s)`, client, bytes / MIB / seconds, ...perGib].join("\t"));
        }
      }
    }
  }
  await ours.shutdown();
  await relayed?.shutdown();
}
