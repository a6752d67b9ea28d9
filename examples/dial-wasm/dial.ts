// Runs the module of this folder in Node, Deno or Bun, for `cargo xtask dial-wasm`.
//
//   dial.ts --address=ADDRESS [the options of dial-wasm] MODULE

import { X509Certificate } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import process from 'node:process';
import { rootCertificates } from 'node:tls';
import { parseArgs } from 'node:util';

import { nodeTransports, start, type Client } from '../../backend-wasm/js/dist/node.js';

const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    address: { type: 'string', default: '' },
    timeout: { type: 'string', default: '-1' },
    linger: { type: 'string', default: '-1' },
    'keep-alive': { type: 'string', default: '-1' },
    proxy: { type: 'string' },
    pin: { type: 'string' },
    ca: { type: 'string', multiple: true, default: [] },
    header: { type: 'string', multiple: true, default: [] },
    subprotocol: { type: 'string', multiple: true, default: [] },
    messages: { type: 'boolean', default: false },
  },
});
const [modulePath = ''] = positionals;
const { address, timeout, linger, ca: caFiles } = flags;
let finished = false;

/** Does not wait for the input, which may never end. */
async function finish(exitCode: number, message: string): Promise<void> {
  if (finished) return;
  finished = true;
  await client.shutdown();
  await exit(exitCode, message);
}

async function exit(exitCode: number, message: string): Promise<never> {
  if (message) await new Promise((done) => process.stderr.write(`dial: ${message}\n`, done));
  process.exit(exitCode);
}

async function readRoots(file: string): Promise<string> {
  try {
    const pem = await readFile(file, 'utf8');
    // TLS would take a file with no certificate, and fail later for another reason.
    void new X509Certificate(pem);
    return pem;
  } catch (error) {
    return exit(2, `--ca ${file}: ${(error as Error).message}`);
  }
}

const chunks: AsyncIterator<Uint8Array, undefined> = process.stdin[Symbol.asyncIterator]();

function read(): void {
  chunks.next().then(
    ({ value = new Uint8Array() }) => finished || client.call('input', value),
    (error: Error) => finish(1, `cannot read the input: ${error.message}`),
  );
}

function outputFailed(error: Error): void {
  void finish(1, `cannot write the output: ${error.message}`);
}

function write(bytes: Uint8Array): void {
  process.stdout.write(bytes, (error) => {
    if (error) outputFailed(error);
    else queueMicrotask(() => finished || client.call('written'));
  });
}

process.stdout.on('error', outputFailed);
const roots = [];
for (const file of caFiles) roots.push(await readRoots(file));
const client: Client = await start(await readFile(modulePath), {
  transports: nodeTransports(roots.length > 0 ? { ca: [...rootCertificates, ...roots] } : {}),
  logLevel: 'off',
  imports: {
    dial: { read, write, finish: (code: number, message: string) => void finish(code, message) },
  },
  onCrash: (error) => void finish(1, error.message),
});
for (const header of flags.header) client.call('header', header);
for (const name of flags.subprotocol) client.call('subprotocol', name);
if (flags.proxy !== undefined) client.call('proxy', flags.proxy);
if (flags.pin !== undefined) client.call('pin', flags.pin);
client.call('run', address, Number(timeout), Number(linger), Number(flags['keep-alive']), flags.messages);
