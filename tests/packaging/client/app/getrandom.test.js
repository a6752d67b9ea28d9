// `node getrandom.test.js MODULE`, with the module of tests/samples/examples/entropy.rs.

import assert from 'node:assert/strict';
import { readFile } from 'node:fs/promises';
import { argv } from 'node:process';

import { start } from 'backend-wasm-host';

const module = await WebAssembly.compile(await readFile(argv[2]));
assert.deepEqual(new Set(WebAssembly.Module.imports(module).map((entry) => entry.module)), new Set(['platform']));

const endings = new Set();
for (let run = 0; run < 2; run++) {
  const client = await start(module);
  for (const version of ['0.2', '0.3', '0.4']) {
    const key = Buffer.from(client.call('key', version, 100_000));
    assert.equal(key.indexOf(Buffer.alloc(16)), -1);
    endings.add(key.subarray(-16).toString('hex'));
  }
  await client.shutdown();
}
assert.equal(endings.size, 6);
console.log('getrandom: ok');
