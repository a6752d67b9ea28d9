// Runs the client in Node. Arguments: the module, the job, and the server's URL.

import { callAsync } from "../../backend-wasm/js/dist/async.js";
import { start } from "../../backend-wasm/js/dist/node.js";

export default async function main({ args: [module, job, url], load }) {
  const client = await start(await load(module));
  try {
    await callAsync(client, "run", job, url);
  } finally {
    await client.shutdown();
  }
}
