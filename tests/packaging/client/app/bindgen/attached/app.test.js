// `node app.test.js ADDRESS CASE`: `start` with wasm-bindgen's glue among its imports, for a module
// without the feature `wasm-bindgen`. The glue holds one instance, so each case needs a process.

import assert from 'node:assert/strict';
import { readFile } from 'node:fs/promises';
import { argv } from 'node:process';

import { start } from 'backend-wasm-host';

import { options, useApp } from '../use-app.js';
import { startApp } from './start-app.js';

const [address, name] = argv.slice(2);
const module = await readFile(new URL('pkg/app_bg.wasm', import.meta.url));
const nothing = { sockets: 0, timers: 0, buffers: 0 };

const cases = {
  async shutdown() {
    const { client, app } = await startApp(module, options);
    await useApp({ client, app }, address);
    await client.shutdown();
    assert.throws(() => app.random(16), /shut down/);
    assert.deepEqual(client.usage(), nothing);
    // The glue still sees the first instance's memory, so `getrandom` would give zeros.
    await assert.rejects(startApp(module), /serves one instance: to start again, use startWith/);
  },

  async 'no-glue'() {
    for (const bare of [module, readFile(new URL('raw.wasm', import.meta.url))]) {
      await assert.rejects(start(bare), /uses wasm-bindgen, .* web-time: turn on .* use startWith/);
    }
  },

  async panic() {
    const { client, app } = await startApp(module, { onCrash() {} });
    void app.sleep(3_600_000);
    await app.sleep(1);
    assert.equal(client.usage().timers, 1);
    assert.throws(() => app.crash('on purpose'));
    assert.match((await client.stopped).message, /on purpose/);
    assert.deepEqual(client.usage(), nothing);
  },

  // The host did not make this call, and must still not enter the module in the middle of it.
  async 'instant-transport'() {
    const tcp = {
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
    const { client, app } = await startApp(module, { transports: { tcp } });
    const request = Uint8Array.of(1, 2, 3);
    assert.deepEqual(await app.ask('/ip4/127.0.0.1/tcp/1', request), request);
    await client.shutdown();
    assert.equal(await client.stopped, undefined);
  },
};
await cases[name]();
console.log(`wasm-bindgen, ${name}: ok`);
