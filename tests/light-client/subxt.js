// Runs the module's subxt client against a local node, and prints what the native one prints.
//
// Arguments: the module, the chain spec, and how many finalised blocks to read.

import { callAsync } from "../../backend-wasm/js/dist/async.js";
import { start } from "../../backend-wasm/js/dist/browser.js";

export default async function main({ args: [module, spec, blocks], print, load }) {
  const client = await start(await load(module));
  try {
    const lines = await callAsync(client, "follow_with_subxt", await load(spec), Number(blocks));
    for (const line of lines.split("\n")) print(line);
    return 0;
  } finally {
    await client.shutdown();
  }
}
