// Calls a script's `main` in a page or a worker, and posts its output and exit code to the server.

const outbox = [];

// One request at a time keeps the lines in order.
async function post(message) {
  if (outbox.push(message) > 1) return;
  while (outbox.length > 0) {
    const sent = outbox.length;
    await fetch("/@output", { method: "POST", body: JSON.stringify(outbox) });
    outbox.splice(0, sent);
  }
}

function fail(error) {
  post({ stderr: `${error}\n${error?.stack ?? ""}` });
  post({ exit: 1 });
}

async function load(path) {
  const response = await fetch(`/@file?${new URLSearchParams({ path })}`);
  if (!response.ok) throw new Error(`cannot load ${path}: ${await response.text()}`);
  return new Uint8Array(await response.arrayBuffer());
}

addEventListener("error", (event) => fail(event.error ?? event.message));
addEventListener("unhandledrejection", (event) => fail(event.reason));
for (const level of ["debug", "log", "info", "warn", "error"]) {
  console[level] = (...parts) => post({ stderr: parts.map(String).join(" ") });
}

// Listened for at once, since a worker's first message does not wait for its script to finish.
const firstMessage = new Promise((resolve) => addEventListener("message", resolve, { once: true }));
const fromHost = (name) => import(`../../../../backend-wasm/js/dist/${name}.js`);

async function startWorker(relayed) {
  globalThis.worker = new Worker(import.meta.url, { type: "module" });
  globalThis.worker.onerror = (event) => fail(event.message ?? "the worker did not load");
  if (!relayed) return;
  const [{ browserTransports }, { serveTransports }] = await Promise.all(["browser", "relay"].map(fromHost));
  const { port1, port2 } = new MessageChannel();
  serveTransports(port1, browserTransports());
  globalThis.worker.postMessage(null, [port2]);
}

async function relayedTransports() {
  const { connectRelay } = await fromHost("relay");
  return (await connectRelay((await firstMessage).ports[0])).transports;
}

try {
  const { host, script, args } = await (await fetch("/@job")).json();
  const relayed = host.endsWith("-relay");
  if ((relayed || host.endsWith("-worker")) && "document" in globalThis) {
    await startWorker(relayed);
  } else {
    const { default: main } = await import(script);
    const print = (line) => void post({ stdout: String(line) });
    const transports = relayed ? await relayedTransports() : undefined;
    post({ exit: (await main({ host, args, print, load, transports })) ?? 0 });
  }
} catch (error) {
  fail(error);
}
