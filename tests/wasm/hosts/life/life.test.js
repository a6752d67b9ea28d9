// What happens around a module in a page: the network changes, and either end of a relay dies.
// The arguments are the probe module, and the peer's ws and WebRTC addresses.

import { browserTransports, resetConnections, start } from '../../../../backend-wasm/js/dist/browser.js';
import { connectRelay, serveTransports } from '../../../../backend-wasm/js/dist/relay.js';
import { expect, expectLost, imports, openStreams, until, watchSockets } from './support.js';

const next = (target, type) => new Promise((resolve) => target.addEventListener(type, resolve, { once: true }));

async function comingBackOnline(module, addresses, states) {
  const client = await start(module, { imports });
  addEventListener('online', () => resetConnections(client), { once: true });
  await openStreams(client, ...addresses);
  expect(states(), /^open,open$/);
  dispatchEvent(new Event('online'));
  await expectLost(client, 'reset all connections');
  await until(states, /^closed,closed$/);
  await openStreams(client, ...addresses);
  await client.shutdown();
}

async function workerIsTerminated(module, addresses, states) {
  const { port1, port2 } = new MessageChannel();
  const relay = serveTransports(port1, browserTransports());
  const worker = new Worker(new URL('worker.js', import.meta.url), { type: 'module' });
  worker.postMessage({ module, addresses }, [port2]);
  expect((await next(worker, 'message')).data, /^open$/);
  expect(states(), /,open,open$/);
  worker.terminate();
  expect(await relay.closed, /has gone/);
  await until(states, /^(closed,?)+$/);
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
  for (const test of [comingBackOnline, workerIsTerminated, servingPageGoes]) {
    await test(module, addresses, states);
    print(`${host}, ${test.name}: ok`);
  }
}
