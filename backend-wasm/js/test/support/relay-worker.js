// A thread that downloads through a relay, posts the bytes, and keeps its stream open.

import { parentPort, workerData } from 'node:worker_threads';

import { subscribe } from '../../dist/async.js';
import { connectRelay } from '../../dist/relay.js';
import { startProbe } from './probe.js';

const { port, address, size } = workerData;
const { transports } = await connectRelay(port);
const { client } = await startProbe({ after() {} }, { transports });
const chunks = [];
let received = 0;
for await (const chunk of subscribe(client, 'listen', address, new TextEncoder().encode('hello'))) {
  chunks.push(chunk);
  received += chunk.length;
  if (received === size) parentPort.postMessage(Buffer.concat(chunks));
}
