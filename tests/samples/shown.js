// Opens the web quick start in Chromium, and prints what the page's `output` comes to show.
//
//   node shown.js CHROMIUM FOLDER URL
//
// Only a page of the same origin can look inside another, so this puts one in the folder that is served.

import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";

import { launch } from "../wasm/hosts/runner/browser.js";

const [program, folder, url] = process.argv.slice(2);
const server = createServer().listen(0, "127.0.0.1");
await once(server, "listening");
writeFileSync(
  join(folder, "observer.html"),
  `<iframe src="/"></iframe><script>
    setInterval(() => {
      const shown = frames[0].document.querySelector("output")?.textContent;
      if (shown && shown !== "Asking...") navigator.sendBeacon("http://127.0.0.1:${server.address().port}", shown);
    }, 200);
  </script>`,
);

const browser = launch({ host: "chromium", program }, new URL("observer.html", url).href);
try {
  const report = once(server, "request", { signal: AbortSignal.timeout(180_000) });
  const [request] = await Promise.race([report, browser.died]);
  console.log(await text(request));
} finally {
  await browser.stop();
  server.close();
  server.closeAllConnections();
}
