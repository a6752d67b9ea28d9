// Opens streams through the page's transports, and keeps them.

import { start } from '../../../../backend-wasm/js/dist/browser.js';
import { connectRelay } from '../../../../backend-wasm/js/dist/relay.js';
import { imports, openStreams } from './support.js';

addEventListener('message', async ({ data: { module, addresses, hasLocks }, ports: [port] }) => {
  if (!hasLocks) Object.defineProperty(navigator, 'locks', {});
  try {
    const { transports } = await connectRelay(port, { timeout: 120_000 });
    await openStreams(await start(module, { imports, transports }), ...addresses);
    postMessage('open');
  } catch (error) {
    postMessage(String(error));
  }
});
