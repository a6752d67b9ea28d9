// Runs the interoperability test in a browser. Arguments: the module, and the listener's address.

import { start } from "../../../backend-wasm/js/dist/browser.js";

export default async function main({ args: [module, address], print, load }) {
  const { promise: finished, resolve: finish } = Promise.withResolvers();
  const client = await start(await load(module), { imports: { app: { report: print, finish } } });
  client.call("run", address);
  const error = await Promise.race([finished, client.stopped]);
  await client.shutdown();
  if (error) console.error(String(error));
  return error ? 1 : 0;
}
