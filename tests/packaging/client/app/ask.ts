import { start, type Client, type Source } from 'backend-wasm-host';
import { callAsync } from 'backend-wasm-host/async';

/** Runs the module of tests/packaging/client until an echo server has answered. */
export async function ask(module: Source | Promise<Source>, address: string, text: string): Promise<string> {
  const client: Client = await start(module);
  try {
    return await callAsync<string>(client, 'request', address, text, { signal: AbortSignal.timeout(120_000) });
  } finally {
    await client.shutdown();
  }
}
