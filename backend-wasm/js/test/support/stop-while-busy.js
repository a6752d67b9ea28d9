// Keeps an instance as busy as it can be against the port that is given, and shuts it down.

import assert from 'node:assert/strict';

import { start } from '../../dist/node.js';
import { probe, until } from './probe.js';

let flooding = 0;
const report = (event) => (flooding += event === 'flooding');
const client = await start(probe, { cpuShare: 0.5, imports: { probe: { report, mixed() {}, flip() {}, wide() {} } } });
const address = `/ip4/127.0.0.1/tcp/${process.argv[2]}`;
// The server never answers this handshake.
client.call('flood', `${address}/ws`);
for (let count = 0; count < 3; count++) client.call('flood', address);
client.call('sleep', 'never', 1e9, Infinity);
client.call('take_turns', 'busy', 2 ** 32 - 1);
await until(() => flooding === 3);
await client.shutdown();
assert.equal(await client.stopped, undefined);
assert.deepEqual(client.usage(), { sockets: 0, timers: 0, buffers: 0 });
