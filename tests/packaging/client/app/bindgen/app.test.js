// `node app.test.js ADDRESS TARGET` runs wasm-pack's output for that target.

import assert from 'node:assert/strict';
import { argv } from 'node:process';

import { useAndRestart } from './use-app.js';

const [address, target] = argv.slice(2);
const app = await import(`./${target}/pkg/app.js`);
assert.throws(() => app.random(1), /no host: await startBindgen/);
assert.throws(() => app.link_platform({ platform: {} }), /lacks the module's import .* from one release/);

const { startApp } = await import(`./${target}/start-app.js`);
await useAndRestart(startApp, address);
console.log(`wasm-bindgen, ${target}: ok`);
