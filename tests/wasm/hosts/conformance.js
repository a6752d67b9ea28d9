// Runs the conformance module in a host, and prints a line for each trial.
// Arguments: the module, the URL of the peer's control socket, and a filter.

const RUNTIMES = ['node', 'node-oldest', 'deno', 'bun'];

/**
 * After the last trial, closing sockets get so many pauses before they count as leaked. A machine
 * that stands still uses up only one. They outlast the minute for which a substream can linger
 * on a connection whose listener has gone.
 */
const SETTLE_PAUSES = 3500;
const PAUSE_MS = 20;

/** How many of the slowest trials are named at the end. */
const SLOWEST = 5;

export default async function main({ host, args: [module, controlUrl, filter = ''], print, load, transports }) {
  const entry = RUNTIMES.includes(host) ? 'node' : 'browser';
  const { start } = await import(`../../../backend-wasm/js/dist/${entry}.js`);
  const control = await connect(controlUrl);
  /** When each running trial began. */
  const running = new Map();
  const timings = [];
  let done, fail;
  const outcome = new Promise((resolve, reject) => ([done, fail] = [resolve, reject]));

  const suite = {
    order: (message) => control.send(message),
    started: (trial) => void running.set(trial, performance.now()),
    finished(trial, line) {
      timings.push({ trial, seconds: (performance.now() - running.get(trial)) / 1000 });
      running.delete(trial);
      print(line);
    },
    done: () => done(),
  };
  const client = await start(await load(module), { transports, imports: { suite }, onCrash: fail });
  const answer = ({ data }) => client.call('answer', typeof data === 'string' ? data : new Uint8Array(data));
  control.addEventListener('message', answer);
  control.addEventListener('close', () => fail(new Error('the peer has gone')));

  try {
    // A worker with the page's transports is held to all that the page is.
    client.call('run', host.replace(/-relay$/, ''), filter);
    await outcome;
    await expectNothingHeld(client);
    console.error(`${host}, the slowest trials: ${slowest(timings)}`);
  } catch (cause) {
    throw new Error(`${cause.message} (running: ${[...running.keys()].join(', ') || 'nothing'})`, { cause });
  } finally {
    control.removeEventListener('message', answer);
    control.close();
    await client.shutdown();
  }
}

function slowest(timings) {
  const sorted = timings.toSorted((a, b) => b.seconds - a.seconds).slice(0, SLOWEST);
  return sorted.map(({ trial, seconds }) => `${trial} ${seconds.toFixed(1)} s`).join(', ');
}

async function connect(url) {
  // Node 20 has none of its own.
  const WebSocket = globalThis.WebSocket ?? (await import('../../../backend-wasm/js/node_modules/ws-package/wrapper.mjs')).WebSocket;
  const socket = new WebSocket(url);
  socket.binaryType = 'arraybuffer';
  return new Promise((resolve, reject) => {
    socket.addEventListener('open', () => resolve(socket));
    socket.addEventListener('error', () => reject(new Error(`cannot reach the peer at ${url}`)));
  });
}

async function expectNothingHeld(client) {
  for (let pauses = 0; Object.values(client.usage()).some((count) => count > 0); pauses++) {
    if (pauses === SETTLE_PAUSES) throw new Error(`left over: ${JSON.stringify(client.usage())}`);
    await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
  }
}
