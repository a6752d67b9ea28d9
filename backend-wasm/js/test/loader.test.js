// `startWith`, on a plain loader. wasm-bindgen's are tested in tests/packaging.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { callAsync } from '../dist/async.js';
import { startWith } from '../dist/loader/node.js';
import { VERSION } from '../dist/module/abi.js';
import { start } from '../dist/node.js';
import { probe } from './support/probe.js';
import { tinyModule } from './support/tiny-module.js';

const seen = [];
const options = { imports: { probe: { report: (text) => seen.push(text), mixed() {}, flip() {}, wide() {} } } };
const atOnce = (imports) => new WebAssembly.Instance(probe, imports).exports;

test('a loader gets every import, and may give the exports at once or later', async () => {
  for (const load of [atOnce, async (imports) => (await WebAssembly.instantiate(probe, imports)).exports]) {
    const client = await startWith(load, options);
    client.call('call_report', 'text');
    assert.deepEqual(seen.splice(0), ['text']);
    assert.equal(await callAsync(client, 'halve_later', 5), 2.5);
    await client.shutdown();
    assert.throws(() => client.call('now'), /shut down/);
  }
});

test('a loader that gives the wrong thing is told so', async () => {
  await assert.rejects(startWith(undefined), /with wasm-bindgen use startBindgen/);
  await assert.rejects(startWith(() => {}), /must give the instance's exports/);
  await assert.rejects(startWith((imports) => new WebAssembly.Instance(probe, imports), options), /exports/);
  await assert.rejects(startWith(atOnce, { ...options, polcy: {} }), /no member polcy/);

  let kept;
  const caching = (imports) => (kept ??= atOnce(imports));
  await (await startWith(caching, options)).shutdown();
  await assert.rejects(startWith(caching, options), /started before: load a new one/);
});

// Its glue would serve a second instance from the first one's memory, and `getrandom` would give zeros.
test("wasm-bindgen's imports are refused, also when they are supplied", async () => {
  const refusal = /uses wasm-bindgen, .* web-time: turn on .* use startBindgen/;
  for (const [from, name] of [
    ['./app_bg.js', '__wbg_getRandomValues_1c61fac11405ffdc'],
    ['__wbindgen_placeholder__', '__wbindgen_describe'],
  ]) {
    const module = new WebAssembly.Module(tinyModule(VERSION, [['own', 'missing'], [from, name]]));
    const imports = { own: { missing() {} }, [from]: { [name]() {} } };
    await assert.rejects(start(module), refusal);
    await assert.rejects(start(module, { imports }), refusal);
    await assert.rejects(startWith((all) => new WebAssembly.Instance(module, all).exports, { imports }), refusal);
  }
});
