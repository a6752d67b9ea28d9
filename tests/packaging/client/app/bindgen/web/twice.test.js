// `node twice.test.js ADDRESS`. Two calls of `init` at a time leave the glue on a second instance.

import assert from 'node:assert/strict';
import { readFile } from 'node:fs/promises';
import { argv } from 'node:process';

import { startWith } from 'backend-wasm-host/loader';

import { options, useApp } from '../use-app.js';
import init, * as app from './pkg/app.js';

const bytes = await readFile(new URL('pkg/app_bg.wasm', import.meta.url));
const late = Promise.withResolvers();
const loads = [init({ module_or_path: bytes }), init({ module_or_path: late.promise })];
await loads[0];
const first = await startWith(app.link_platform, options);
late.resolve(bytes);
await loads[1];
const client = await startWith(app.link_platform, options);
await first.stopped;
assert.throws(() => first.call('double_after', 1, 1), /shut down/);
await useApp({ app, client }, argv[2]);
await client.shutdown();

// The bare glue still runs between two clients. Its dials fail, and its sleeps wait for the next start.
await assert.rejects(app.ask(argv[2], new Uint8Array(1)), /shut down/);
assert.deepEqual(client.usage(), { sockets: 0, timers: 0, buffers: 0 });
const asleep = app.sleep(1);
const next = await startWith(app.link_platform, options);
await asleep;
await next.shutdown();
console.log('wasm-bindgen, two instances: ok');
