import type { Runtime } from '../client.js';
import { browserTransports } from '../transports/browser.js';

/** Pages and workers. */
export const runtime: Runtime = {
  transports: browserTransports,
  yieldTurn(resume) {
    const { port1, port2 } = new MessageChannel();
    port1.addEventListener('message', () => {
      port1.close();
      resume();
    });
    port1.start();
    port2.postMessage(0);
  },
};
