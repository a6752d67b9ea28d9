// The module of tests/wasm/probe, on the real host.

import assert from 'node:assert/strict';
import { readFile } from 'node:fs/promises';

import { start } from '../../dist/node.js';

assert(process.env.PROBE_WASM, 'run these tests with `cargo xtask test wasm`');
export const probeBytes = await readFile(process.env.PROBE_WASM);
export const probe = await WebAssembly.compile(probeBytes);

export const TCP = '/ip4/127.0.0.1/tcp/1';
export const WS = '/ip4/127.0.0.1/tcp/1/ws';
export const WEBRTC =
  '/ip4/127.0.0.1/udp/1/webrtc-direct/certhash/uEiBQ2FjgmF7Mf2BBiq8MxatYf0LCVwqIQJWp6Mys0PZUXA';

export const bytesOf = (text) => new TextEncoder().encode(text);
export const textOf = (bytes) => new TextDecoder().decode(bytes);

/** Resolves once the host has done all that it had put off. */
export const turn = () => new Promise((resolve) => setImmediate(resolve));

export async function until(condition, pause = () => new Promise((resolve) => setTimeout(resolve, 1))) {
  const deadline = performance.now() + 60_000;
  while (!condition()) {
    assert(performance.now() < deadline, `never true: ${condition}`);
    await pause();
  }
}

/** Starts the probe, with no transports unless `options` has some. The test's end stops it. */
export async function startProbe(t, { own, begin = start, ...options } = {}) {
  const reports = [];
  const crashes = [];
  const client = await begin(probe, {
    transports: {},
    onCrash: (error) => crashes.push(error),
    imports: {
      probe: { report: (event) => void reports.push(event), mixed: () => 0, flip() {}, wide() {}, ...own },
    },
    ...options,
  });
  // A mock's peer never ends its side.
  t.after(() => client.shutdown({ timeout: 0 }));
  return { client, reports, crashes };
}

/** Every sequence of `length` items, with repeats. */
export function* sequences(items, length) {
  if (length === 0) return yield [];
  for (const rest of sequences(items, length - 1)) {
    for (const item of items) yield [...rest, item];
  }
}
