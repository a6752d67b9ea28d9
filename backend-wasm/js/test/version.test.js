// A module and a host that were not built together.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { VERSION } from '../dist/module/abi.js';
import { start } from '../dist/node.js';
import { HEADER, tinyModule } from './support/tiny-module.js';

const REMEDY = 'build the module and backend-wasm-host from one release';

test('the host runs its own version, and says what to do about any other', async () => {
  await (await start(tinyModule(VERSION))).shutdown();
  for (const version of [VERSION - 1, VERSION + 1]) {
    const error = new RegExp(`version ${version} .* this host ${VERSION}: ${REMEDY}`);
    await assert.rejects(start(tinyModule(version)), error);
  }
  await assert.rejects(start(Uint8Array.from(HEADER)), /does not export platform_version/);
});

test('an import that the host lacks is named, with the same remedy', async () => {
  const module = tinyModule(VERSION + 1, [['platform', 'stream_later']]);
  await assert.rejects(start(module), new RegExp(`import stream_later: ${REMEDY}`));
});
