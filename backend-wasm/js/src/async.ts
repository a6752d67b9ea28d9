// `backend-wasm-host/async`: promises and subscriptions, for exports that answer later.

import { liveGuestOf, type Client } from './client.js';
import { tagOf, type Argument, type Result } from './module/guest.js';
import { Reply } from './module/reply.js';
import { checkMembers } from './options.js';

export interface CallOptions {
  /** Drops the future or stream in Rust, and rejects with the signal's reason. */
  readonly signal?: AbortSignal | undefined;
}

/** A function's arguments, and then any options. */
export type CallArguments = Argument[] | [...Argument[], CallOptions];

/** Frees the stream of a subscription that was dropped without `return`. */
const abandoned = new FinalizationRegistry<Reply>((reply) => reply.abandon());

function open(client: Client, name: string, args: readonly unknown[], many: boolean): Reply {
  const reply = new Reply(many);
  try {
    const hasOptions = tagOf(args.at(-1)) === 'Object';
    const options = hasOptions ? (args.at(-1) as CallOptions) : {};
    checkMembers('options', options, ['signal']);
    reply.call(liveGuestOf(client), name, hasOptions ? args.slice(0, -1) : args, options.signal);
  } catch (error) {
    reply.fail(error);
  }
  return reply;
}

/**
 * Calls a function of Rust's `export!`, `async` or not, and resolves with its result. It rejects
 * with an `Err`, and on a crash or a shutdown.
 */
export async function callAsync<Output extends Result = Result>(
  client: Client,
  name: string,
  ...args: CallArguments
): Promise<Output> {
  return (await open(client, name, args, false).next()).value as Output;
}

/**
 * Calls a function of Rust's `export!` that gives a stream, for `for await`. The stream is polled
 * only while an item is awaited, and leaving the loop drops it. It rejects as `callAsync` does.
 */
export function subscribe<Item extends Result = Result>(
  client: Client,
  name: string,
  ...args: CallArguments
): AsyncIterableIterator<Item> {
  const reply = open(client, name, args, true);
  const next = () => reply.next() as Promise<IteratorResult<Item>>;
  // The function, since a caller may keep that and drop the object.
  abandoned.register(next, reply);
  // Not a generator, whose `return` would wait for an item that may never come.
  return {
    next,
    async return(value?: unknown) {
      reply.cancel();
      return { done: true, value };
    },
    [Symbol.asyncIterator]() {
      return this;
    },
  };
}
