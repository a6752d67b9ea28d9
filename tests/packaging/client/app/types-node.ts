// Only type-checked: what the package's name means in Node. An `any` would fail the marked lines.

import { nodeTransports, start } from 'backend-wasm-host';
import { subscribe } from 'backend-wasm-host/async';
import { browserTransports } from 'backend-wasm-host/browser';
import * as named from 'backend-wasm-host/node';
import { serveTransports } from 'backend-wasm-host/relay';

const client = await start(new Uint8Array(), { transports: nodeTransports({ ca: 'PEM' }) });
await named.start(new ArrayBuffer(0), { transports: browserTransports() });
// @ts-expect-error A misspelt option.
await start(new Uint8Array(), { loglevel: 'debug' });
// @ts-expect-error A path is not a module.
await start('client.wasm');
// @ts-expect-error Objects do not cross the boundary.
client.call('request', {});
// @ts-expect-error The result must be narrowed first.
export const text: string = client.call('request');
export const value: number | boolean | string | Uint8Array | undefined = client.call('request');
export const height: bigint = client.call<bigint>('height', 1n, new ArrayBuffer(0));
for await (const block of subscribe<string>(client, 'blocks', 1)) block.trim();
// @ts-expect-error A misspelt option.
subscribe(client, 'blocks', { singal: undefined });
serveTransports(new MessageChannel().port1, nodeTransports());
