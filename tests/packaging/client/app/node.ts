// `node node.ts ADDRESS TEXT` prints an echo server's reply.

import { readFile } from 'node:fs/promises';
import { argv } from 'node:process';

import { ask } from './ask.ts';

const [address = '', text = ''] = argv.slice(2);
console.log(await ask(readFile('client.wasm'), address, text));
