// Follows a chain with smoldot in wasm, and prints what the native example prints.
//
// Arguments: the module, the chain spec, how many finalised blocks to wait for, the log level, and
// optionally a storage key to read at the end. Put `--allow-private` first to reach a local node.

import { subscribe } from "../../backend-wasm/js/dist/async.js";

/** JSON-RPC with smoldot: `call` resolves with a result, and `event` with the next notification. */
class Rpc {
  #client;
  #messages;
  #nextId = 0;
  /** Notifications that came while a call waited. */
  #events = [];

  constructor(client) {
    this.#client = client;
    this.#messages = subscribe(client, "json_rpc_responses");
  }

  async #next() {
    const { done, value } = await this.#messages.next();
    if (done) throw new Error("the chain has been removed");
    return JSON.parse(value);
  }

  async call(method, ...params) {
    this.#client.call("json_rpc_request", JSON.stringify({ jsonrpc: "2.0", id: this.#nextId++, method, params }));
    for (;;) {
      const message = await this.#next();
      if (message.error) throw new Error(message.error.message);
      if (!message.params) return message.result;
      this.#events.push(message.params.result);
    }
  }

  async event() {
    return this.#events.shift() ?? (await this.#next()).params.result;
  }
}

/** A header has its number, as a SCALE compact integer, after the parent's hash. */
function blockNumber(header) {
  const bytes = header.slice(66, 76).match(/../g);
  const mode = Number.parseInt(bytes[0], 16) & 3;
  const digits = mode === 3 ? bytes.slice(1) : bytes.slice(0, 2 ** mode);
  const number = Number.parseInt(digits.toReversed().join(""), 16);
  return mode === 3 ? number : number >>> 2;
}

async function follow(rpc, blocks, key, print, afterFinality) {
  let subscription = await rpc.call("chainHead_v1_follow", false);
  const head = (method, ...params) => rpc.call(`chainHead_v1_${method}`, subscription, ...params);
  const show = async (label, hash) => {
    const header = await head("header", hash);
    if (header) print(`${label} #${blockNumber(header)} ${hash}`);
    return Boolean(header);
  };
  let reading; // The block whose storage is being read.
  let left = blocks;
  for (;;) {
    const event = await rpc.event();
    switch (event.event) {
      case "initialized":
        await head("unpin", event.finalizedBlockHashes);
        break;
      case "newBlock":
        await show("new", event.blockHash);
        break;
      case "finalized":
        for (const hash of event.finalizedBlockHashes) {
          if (left > 0 && (await show("finalized", hash))) left--;
        }
        await afterFinality?.(rpc);
        if (left === 0 && key === undefined) return;
        if (left === 0 && reading === undefined) {
          reading = event.finalizedBlockHashes.at(-1);
          await head("storage", reading, [{ key, type: "value" }], null);
        }
        await head("unpin", [...event.finalizedBlockHashes, ...event.prunedBlockHashes]);
        break;
      case "operationStorageItems":
        return print(`storage ${reading} ${event.items[0].value}`);
      case "operationStorageDone":
        return print(`storage ${reading} none`);
      case "operationInaccessible":
        reading = undefined;
        break;
      case "operationError":
        throw new Error(`cannot read the storage: ${event.error}`);
      case "stop":
        reading = undefined;
        subscription = await rpc.call("chainHead_v1_follow", false);
        break;
    }
  }
}

async function context(what, action) {
  try {
    return await action();
  } catch (error) {
    throw new Error(`${what}: ${error.message}`, { cause: error });
  }
}

export default async function main({ host, args, print, load, transports, afterFinality }) {
  const allowsPrivate = args[0] === "--allow-private";
  const [module, spec, blocks, logLevel, key] = args.slice(allowsPrivate ? 1 : 0);
  const entry = ["node", "deno", "bun"].includes(host) ? "node" : "browser";
  const { start } = await import(`../../backend-wasm/js/dist/${entry}.js`);
  const client = await start(await load(module), {
    transports,
    // smoldot dials what peers advertise, and a hostile one can name this machine or its network.
    policy: { refusePrivate: !allowsPrivate },
    logLevel,
    log: (level, target, message) => console.error(`${level} ${target}: ${message}`),
  });
  try {
    const text = await context(`cannot read ${spec}`, () => load(spec));
    await context(`invalid chain spec ${spec}`, () => client.call("add_chain", text));
    await follow(new Rpc(client), Number(blocks), key, print, afterFinality);
    return 0;
  } catch (error) {
    console.error(`error: ${error.message}`);
    return 1;
  } finally {
    await client.shutdown();
  }
}
