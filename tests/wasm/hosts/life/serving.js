// A frame that serves its transports on the port that it is sent.

import { browserTransports } from '../../../../backend-wasm/js/dist/browser.js';
import { serveTransports } from '../../../../backend-wasm/js/dist/relay.js';

addEventListener('message', ({ ports: [port] }) => serveTransports(port, browserTransports()));
