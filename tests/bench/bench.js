// Times the wasm backend beside plain JavaScript on the same socket API, in Node or Chromium.
// The arguments are the module, one row's order from the server, and the rounds.

import { plainChannel, plainTcp, plainWebSocket, plainWebTransport, plainWs } from "./plain.js";

const MIB = 2 ** 20;
const CHUNK = 64 * 1024;
const SEND_BOUND = 128 * 1024;

const plain = {
  node: { tcp: plainTcp, ws: plainWs },
  chromium: { ws: plainWebSocket, webrtc: plainChannel, webtransport: plainWebTransport },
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

async function timePlain(connect, address, upload, bytes) {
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
  new DataView(hello.buffer).setUint32(5, CHUNK, true);
  socket.send(hello);
  await receive(1);

  const stop = stopwatch();
  const chunk = new Uint8Array(socket.chunk ?? CHUNK).fill(0x5a);
  for (let left = upload ? bytes : 1; left > 0; left -= chunk.length) {
    const piece = left < chunk.length ? chunk.subarray(0, left) : chunk;
    while (socket.queued() + piece.length > SEND_BOUND) await socket.drain();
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
      worker.onerror = () => reject(new Error("the worker failed"));
      worker.postMessage(...message);
    });
  await ask(module, [port2]);
  return { time: (...args) => ask(args), shutdown: () => relay.close() };
}

function shuffled(items) {
  const keyed = items.map((item) => [Math.random(), item]);
  return keyed.toSorted(([a], [b]) => a - b).map(([, item]) => item);
}

export default async function main({ host, args: [module, order, rounds], print, load }) {
  const { row, address } = JSON.parse(order);
  const { work, bytes } = row.kind.Speed;
  const starts = {
    ours: async () => startModule(host, await load(module)),
    "ours, relayed": async () => startRelayed(await load(module)),
    bare: () => ({ time: (...args) => timePlain(plain[host][row.transport], ...args) }),
  };
  const clients = [];
  for (const name of row.clients) clients.push({ name, ...(await starts[name]()) });
  // Round 0 warms up.
  for (let round = row.rounds ? 1 : 0; round <= Math.min(Number(rounds), row.rounds ?? Infinity); round++) {
    for (const { name, time } of shuffled(clients)) {
      const { seconds, cpu } = await time(address, work === "Upload", bytes);
      const perGib = Number.isNaN(cpu) ? [] : [(cpu * 1024 * MIB) / bytes];
      if (round > 0) print([`${row.name} (MiB/s)`, name, bytes / MIB / seconds, ...perGib].join("\t"));
    }
  }
  for (const { shutdown } of clients) await shutdown?.();
}
