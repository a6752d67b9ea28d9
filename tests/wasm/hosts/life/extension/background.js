// The service worker. It keeps a WebSocket to an echo server, and sends on it while told to.

import { subscribe } from '../../../../../backend-wasm/js/dist/async.js';
import { start } from '../../../../../backend-wasm/js/dist/browser.js';
import { imports, until } from '../support.js';

// No top-level await: a service worker refuses it, and listeners must be added in the first turn.
const started = start(fetch(chrome.runtime.getURL('client.wasm')), { imports });
const life = crypto.randomUUID();

async function chat(address, seconds) {
  const client = await started;
  const { value } = await subscribe(client, 'listen', address, new TextEncoder().encode('hello')).next();
  client.call('connect', 0, address);
  await until(() => client.call('poll', 0), /^Open/);
  for (let waited = 0; waited < seconds; waited += 5) {
    await new Promise((resolve) => setTimeout(resolve, 5000));
    client.call('send', 0, new Uint8Array(1));
    client.call('poll', 0);
  }
  return `${life} ${new TextDecoder().decode(value)} ${client.call('poll', 0)}`;
}

chrome.runtime.onConnect.addListener((port) =>
  port.onMessage.addListener(async ({ address, seconds }) => {
    port.postMessage(await chat(address, seconds).catch(String));
  }),
);
