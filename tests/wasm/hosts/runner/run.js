// Runs one script in a JavaScript runtime or a headless browser, with its output and exit code.
//
//   node run.js --host HOST [--program PATH] [--certutil PATH] [--trust CA.pem]
//               [--timeout SECONDS] [--extension FOLDER] SCRIPT [ARGUMENT...]
//
// The script is an ES module inside the checkout:
//
//   export default async function main({ host, args, print, load, transports }) { return 0; }
//
// `print(line)` writes to standard output, and `console.error` to standard error. `load(path)` gives
// the bytes of a file that is named in `args` or lies in the checkout. An uncaught error exits with 1.
// On a host whose name ends in `-relay`, the script runs in a worker and `transports` are the page's.
// `--timeout` bounds the time with no standard output, so that a slow machine does not meet it.
// Node, Deno and Bun have this process's standard input, and must exit by themselves.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";

import { browsers, launch } from "./browser.js";
import { servePage } from "./server.js";

const runtimes = {
  node: [],
  "node-oldest": [],
  deno: ["run", "--quiet", "--no-config", "--no-lock", "--node-modules-dir=manual", "--allow-all"],
  bun: ["--no-install"],
};

function parse(argv) {
  let script = 0;
  while (argv[script]?.startsWith("--")) script += 2;
  const names = ["host", "program", "certutil", "trust", "timeout", "extension"];
  const { values } = parseArgs({
    args: argv.slice(0, script),
    options: Object.fromEntries(names.map((name) => [name, { type: "string" }])),
  });
  const hosts = Object.keys({ ...runtimes, ...browsers });
  if (!hosts.includes(values.host)) throw new Error(`--host must be one of ${hosts.join(", ")}`);
  if (argv[script] === undefined) throw new Error("no script was named");
  return { ...values, script: resolve(argv[script]), args: argv.slice(script + 1) };
}

async function inRuntime({ host, program = host, trust, timeout, script, args }, signal, print) {
  const entry = fileURLToPath(new URL("runtime.js", import.meta.url));
  const roots = trust && { NODE_EXTRA_CA_CERTS: resolve(trust), DENO_CERT: resolve(trust) };
  const child = spawn(program, [...runtimes[host], entry, host, script, ...args], {
    stdio: ["inherit", timeout === undefined ? "inherit" : "pipe", "inherit"],
    env: { ...process.env, ...roots, DENO_NO_UPDATE_CHECK: "1", DO_NOT_TRACK: "1" },
    signal,
    killSignal: "SIGKILL",
  });
  child.stdout?.on("data", print);
  const [code, killedBy] = await once(child, "close");
  if (code === null) throw new Error(`${host} was ended by ${killedBy}`);
  return code;
}

async function inBrowser(job, signal, print) {
  const page = await servePage(job, print);
  try {
    const browser = launch(job, page.url);
    try {
      return await Promise.race([page.exitCode, browser.died, once(signal, "abort")]);
    } finally {
      await browser.stop();
    }
  } finally {
    page.close();
  }
}

const stop = new AbortController();
for (const name of ["SIGINT", "SIGTERM", "SIGHUP"]) {
  process.on(name, () => stop.abort(new Error(`stopped by ${name}`)));
}
try {
  const job = parse(process.argv.slice(2));
  let watchdog;
  if (job.timeout !== undefined) {
    const silent = new Error(`${job.host} printed nothing for ${job.timeout} s`);
    watchdog = setTimeout(() => stop.abort(silent), job.timeout * 1000).unref();
  }
  const print = (output) => {
    watchdog?.refresh();
    process.stdout.write(output);
  };
  const code = await (job.host in runtimes ? inRuntime : inBrowser)(job, stop.signal, print);
  stop.signal.throwIfAborted();
  process.exitCode = code;
} catch (error) {
  console.error(`error: ${(stop.signal.reason ?? error).message}`);
  process.exitCode = 1;
}
