// Sends a message of the given size to the given URL, and then ends in the given way.

import { callAsync } from '../../dist/async.js';
import { start } from '../../dist/node.js';
import { probe } from './probe.js';

const [url, size, ending] = process.argv.slice(2);
const client = await start(probe, { imports: { probe: { report() {}, mixed() {}, flip() {}, wide() {} } } });
await callAsync(client, 'submit', url, Buffer.alloc(Number(size), 'transaction'));
if (ending === 'shutdown') await client.shutdown();
if (ending !== 'return') process.exit();
