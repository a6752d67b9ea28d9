// Calls a script's `main` in Node, Deno or Bun.

import { readFile } from "node:fs/promises";
import process from "node:process";
import { pathToFileURL } from "node:url";

const [host, script, ...args] = process.argv.slice(2);
const { default: main } = await import(pathToFileURL(script).href);
const print = (line) => void process.stdout.write(`${line}\n`);

// A `main` that never settles must not look like a success once the event loop is empty.
process.exitCode = 1;
process.exitCode = (await main({ host, args, print, load: readFile })) ?? 0;
