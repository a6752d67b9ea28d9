// Serves the checkout to a browser on loopback, and relays what the page posts.

import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { extname, join, relative, resolve, sep } from "node:path";
import { json } from "node:stream/consumers";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("../../../../", import.meta.url));

const types = {
  ".css": "text/css",
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript",
  ".json": "application/json",
  ".mjs": "text/javascript",
  ".wasm": "application/wasm",
};

// Whatever passes here needs neither `eval` nor inline code.
const policy = "script-src 'self' 'wasm-unsafe-eval'";
const index = '<!doctype html><script type="module" src="/tests/wasm/hosts/runner/page.js"></script>';

export async function servePage({ host, script, args }, print) {
  let finish;
  const exitCode = new Promise((settle) => (finish = settle));

  async function file(path) {
    if (!path.startsWith(root) && !args.some((argument) => resolve(argument) === path)) {
      throw new Error("it is neither in the checkout nor an argument");
    }
    return [extname(path), await readFile(path)];
  }

  async function answer(request) {
    const { pathname, searchParams } = new URL(request.url, "http://localhost");
    switch (pathname) {
      case "/":
        return [".html", index];
      case "/@job": {
        const url = `/${relative(root, script).replaceAll(sep, "/")}`;
        return [".json", JSON.stringify({ host, script: url, args })];
      }
      case "/@output":
        for (const { stdout, stderr, exit } of await json(request)) {
          if (stdout !== undefined) print(`${stdout}\n`);
          if (stderr !== undefined) process.stderr.write(`${stderr}\n`);
          if (exit !== undefined) finish(exit);
        }
        return [".json", "null"];
      case "/@file":
        return file(resolve(searchParams.get("path")));
      default:
        return file(join(root, decodeURIComponent(pathname)));
    }
  }

  const server = createServer(async (request, response) => {
    try {
      const [extension, body] = await answer(request);
      response.setHeader("Content-Type", types[extension] ?? "application/octet-stream");
      response.setHeader("Content-Security-Policy", policy);
      response.end(body);
    } catch (error) {
      response.writeHead(404).end(error.message);
    }
  });
  // A browser does not repeat a POST that races with the close of an idle connection.
  server.keepAliveTimeout = 0;
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${server.address().port}/`,
    exitCode,
    close: () => server.close().closeAllConnections(),
  };
}
