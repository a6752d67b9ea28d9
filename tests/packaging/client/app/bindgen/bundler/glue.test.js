// `node glue.test.js`: what the host does about calls and imports that belong to wasm-bindgen's glue.

import assert from 'node:assert/strict';
import { readFile } from 'node:fs/promises';

import { start } from 'backend-wasm-host';

import * as glue from './pkg/app_bg.js';
import { startApp } from './start-app.js';

// The glue sees only its own instance's memory, so in another instance `getrandom` would give zeros.
const module = await readFile(new URL('pkg/app_bg.wasm', import.meta.url));
for (const options of [{}, { imports: { './app_bg.js': glue } }]) {
  await assert.rejects(start(module, options), /uses wasm-bindgen, .* web-time: turn on .* use startBindgen/);
}

// The host did not make the call that sends, and must still not enter the module in the middle of it.
const instant = {
  honours: [],
  connect(_, events) {
    events.open();
    return {
      send(bytes) {
        assert.throws(() => client.call('anything'), /from an import/);
        events.drained(bytes.length);
        events.data(bytes);
      },
      endSend: () => events.end(),
      abort() {},
      release() {},
    };
  },
};
const { client, app } = await startApp({ transports: { tcp: instant }, onCrash() {} });
const request = Uint8Array.of(1, 2, 3);
assert.deepEqual(await app.ask('/ip4/127.0.0.1/tcp/1', request), request);

// Nor did it make the call that panics, and must still free all that the module held.
const asleep = assert.rejects(app.sleep(3_600_000), { name: 'CrashError' });
await app.sleep(1);
assert.equal(client.usage().timers, 1);
assert.throws(() => app.crash('on purpose'), { name: 'CrashError', message: /on purpose/ });
assert.throws(() => app.unix_time(), { name: 'CrashError' });
await asleep;
assert.match((await client.stopped).message, /on purpose/);
assert.deepEqual(client.usage(), { sockets: 0, timers: 0, buffers: 0 });
console.log('wasm-bindgen, the glue: ok');
