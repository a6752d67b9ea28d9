// Runs the conformance module in a host, and prints a line for each trial.
// Arguments: the module, the URL of the peer's control socket, and a filter.

const RUNTIMES = ['node', 'deno', 'bun'];

/** How many milliseconds closing sockets get after the last trial, before they count as leaked. */
const SETTLE = 20_000;

export default async function main({ host, args: [module, controlUrl, filter = ''], print, load, transports }) {
  const entry = RUNTIMES.includes(host) ? 'node' : 'browser';
  const { start } = await import(`../../../backend-wasm/js/dist/${entry}.js`);
  const control = await connect(controlUrl);
  const running = new Set();
  const { promise: outcome, resolve: done, reject: fail } = Promise.withResolvers();

  const suite = {
    order: (message) => control.send(message),
    started: (trial) => void running.add(trial),
    finished(trial, line) {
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
  } catch (cause) {
    throw new Error(`${cause.message} (running: ${[...running].join(', ') || 'nothing'})`, { cause });
  } finally {
    control.removeEventListener('message', answer);
    control.close();
    await client.shutdown();
  }
}

function connect(url) {
  const socket = new WebSocket(url);
  socket.binaryType = 'arraybuffer';
  return new Promise((resolve, reject) => {
    socket.addEventListener('open', () => resolve(socket));
    socket.addEventListener('error', () => reject(new Error(`cannot reach the peer at ${url}`)));
  });
}

async function expectNothingHeld(client) {
  const deadline = performance.now() + SETTLE;
  while (Object.values(client.usage()).some((count) => count > 0)) {
    if (performance.now() > deadline) throw new Error(`left over: ${JSON.stringify(client.usage())}`);
    await new Promise((resolve) => setTimeout(resolve, 20));
  }
}
