// A worker that runs the benchmark's module on the page's transports.

import { connectRelay } from "../../backend-wasm/js/dist/relay.js";
import { startModule } from "./bench.js";

let ours;

addEventListener("message", async ({ data, ports: [port] }) => {
  try {
    if (port) ours = await startModule("chromium", data, (await connectRelay(port)).transports);
    postMessage({ result: port ? undefined : await ours.time(...data) });
  } catch (error) {
    postMessage({ error });
  }
});
