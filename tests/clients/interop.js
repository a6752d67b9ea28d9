// Runs the interoperability test in a browser. Arguments: the module, the listener's address, and the steps.

import { start } from "../../backend-wasm/js/dist/browser.js";

export default async function main({ args: [module, address, steps], print, load }) {
  const { promise: finished, resolve: finish } = Promise.withResolvers();
  const client = await start(await load(module), { imports: { app: { report: print, finish } } });
  client.call("run", address, steps);
  const error = await Promise.race([finished, client.stopped]);
  await client.shutdown();
  if (error) console.error(String(error));
  return error ? 1 : 0;
}
