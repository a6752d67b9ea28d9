// What happens around a module in a page: the network changes, and either end of a relay dies.
// The arguments are the probe module, and the peer's ws and WebRTC addresses.

import { callAsync } from '../../../../backend-wasm/js/dist/async.js';
import { browserTransports, resetConnections, start } from '../../../../backend-wasm/js/dist/browser.js';
import { connectRelay, serveTransports } from '../../../../backend-wasm/js/dist/relay.js';
import { expect, expectLost, imports, openStreams, until, watchSockets } from './support.js';

const next = (target, type) => new Promise((resolve) => target.addEventListener(type, resolve, { once: true }));

async function resettingConnections(module, addresses, states) {
  const client = await start(module, { imports });
  await openStreams(client, ...addresses);
  expect(states(), /^open,open$/);
  resetConnections(client);
  await expectLost(client, 'reset all connections');
  await until(states, /^closed,closed$/);
  await openStreams(client, ...addresses);
  await client.shutdown();
}

async function wakingFindsASilentSocket(module, [ws]) {
  const real = setInterval;
  const ticks = [];
  globalThis.setInterval = (tick) => void ticks.push(tick);
  const client = await start(module, { imports });
  for (const [target, type] of [[globalThis, 'online'], [document, 'resume']]) {
    client.call('connect', 0, ws);
    await until(() => client.call('poll', 0), /^Open\/Open/);
    target.dispatchEvent(new Event(type));
    for (let seconds = 0; seconds < 50; seconds += 10) ticks.at(-1)();
    await until(() => client.call('poll', 0), /ConnectionLost: .*silent after/);
  }
  globalThis.setInterval = real;
  await client.shutdown();
}

/** The peer answers a Close only after all that came before it. */
async function aDroppedMessageOutlivesAShutdown(module, [ws]) {
  const { send } = WebSocket.prototype;
  let [sent, closed] = [0, undefined];
  WebSocket.prototype.send = function (bytes) {
    sent += bytes.length;
    closed = next(this, 'close');
    send.call(this, bytes);
  };
  const client = await start(module, { imports });
  await callAsync(client, 'submit', ws, new Uint8Array(1_000_000));
  await client.shutdown();
  WebSocket.prototype.send = send;
  expect(`${sent} ${(await closed).code}`, /^1000000 1000$/);
}

async function workerIsTerminated(module, addresses, states, hasLocks = true) {
  const { port1, port2 } = new MessageChannel();
  const relay = serveTransports(port1, browserTransports());
  const worker = new Worker(new URL('worker.js', import.meta.url), { type: 'module' });
  worker.postMessage({ module, addresses, hasLocks }, [port2]);
  expect((await next(worker, 'message')).data, /^open$/);
  expect(states(), /,open,open$/);
  worker.terminate();
  expect(await relay.closed, /has gone/);
  await until(states, /^(closed,?)+$/);
}

/** An insecure origin has no Web Locks. */
async function workerIsTerminatedWithoutLocks(module, addresses, states) {
  Object.defineProperty(navigator, 'locks', { configurable: true });
  await workerIsTerminated(module, addresses, states, false);
  delete navigator.locks;
}

async function servingPageGoes(module, addresses) {
  const frame = document.createElement('iframe');
  frame.src = new URL('serving.html', import.meta.url).href;
  document.body.append(frame);
  await next(frame, 'load');
  const { port1, port2 } = new MessageChannel();
  frame.contentWindow.postMessage(null, origin, [port1]);
  const relay = await connectRelay(port2, { timeout: 120_000 });
  const client = await start(module, { imports, transports: relay.transports });
  await openStreams(client, ...addresses);
  frame.remove();
  await expectLost(client, 'has gone');
  expect(client.call('supports', addresses[0]), /^false$/);
  await client.shutdown();
}

export default async function main({ host, args: [path, ...addresses], print, load }) {
  const module = await WebAssembly.compile(await load(path));
  const states = watchSockets();
  for (const test of [
    resettingConnections,
    wakingFindsASilentSocket,
    aDroppedMessageOutlivesAShutdown,
    workerIsTerminated,
    workerIsTerminatedWithoutLocks,
    servingPageGoes,
  ]) {
    await test(module, addresses, states);
    print(`${host}, ${test.name}: ok`);
  }
}
