import { start, type Client, type Options, type Source } from 'backend-wasm-host';

/** Runs the module of tests/packaging/client until an echo server has answered. */
export async function ask(module: Source | Promise<Source>, address: string, text: string): Promise<string> {
  let options: Options = {};
  const reply = new Promise<string>((resolve, reject) => {
    const on_failure = (message: string): void => reject(new Error(message));
    options = { imports: { app: { on_reply: resolve, on_failure } }, onCrash: reject };
  });
  const client: Client = await start(module, options);
  try {
    client.call('request', address, text);
    return await reply;
  } finally {
    await client.shutdown();
  }
}
