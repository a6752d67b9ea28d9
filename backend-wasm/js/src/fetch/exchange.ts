// One exchange with `fetch` is one stream, so the host's credit, buffer indexes and clean-up apply to it.
// `Fetch::Host`, in platform-core, describes the bytes.

import type { Socket, SocketEvents } from '../transport.js';

export interface Call extends RequestInit {
  readonly method: string;
  readonly headers: [name: string, value: string][];
  readonly body: Uint8Array<ArrayBuffer> | null;
  readonly signal: AbortSignal;
}

/** A reply's body with its compression undone. `read` rejects if the body is cut off. */
export interface BodyReader {
  read(): Promise<{ done: true } | { done?: false; value: Uint8Array }>;
  cancel(): Promise<unknown>;
}

/** The host's `fetch`, with its faults mended as far as they can be. */
export type Fetcher = (url: string, call: Call) => Promise<[Response, BodyReader | undefined]>;

/** A fault of the server's. Its message has no URL, so the module may be given it. */
export class ProtocolError extends Error {}

/** The size of the number that gives a head's length. */
const PREFIX = 4;

/** `fetch` takes and gives a header's bytes as the characters of the same numbers. */
function textOf(bytes: Uint8Array): string {
  let text = '';
  for (const byte of bytes) text += String.fromCharCode(byte);
  return text;
}

function encodeHead(lines: readonly (string | number)[]): Uint8Array {
  const text = lines.join('\n');
  const head = new Uint8Array(PREFIX + text.length);
  new DataView(head.buffer).setUint32(0, text.length, true);
  for (let index = 0; index < text.length; index++) head[PREFIX + index] = text.charCodeAt(index);
  return head;
}

function concat(parts: readonly Uint8Array<ArrayBuffer>[]): Uint8Array<ArrayBuffer> {
  const whole = new Uint8Array(parts.reduce((length, part) => length + part.length, 0));
  let offset = 0;
  for (const part of parts) {
    whole.set(part, offset);
    offset += part.length;
  }
  return whole;
}

/** Only a code or a name: some runtimes put the whole URL in the message. */
function causeOf(thrown: unknown): string {
  const error = thrown as { cause?: { code?: unknown }; code?: unknown; name?: unknown } | undefined;
  const words = [error?.cause?.code, error?.code, error?.name];
  return words.find((word): word is string => typeof word === 'string' && /^\w+$/.test(word)) ?? 'Error';
}

export class Exchange implements Socket {
  readonly #fetcher: Fetcher;
  readonly #events: SocketEvents;
  readonly #aborter = new AbortController();
  readonly #request: Uint8Array<ArrayBuffer>[] = [];
  #reader: BodyReader | undefined;
  /** Present while the module has no room. */
  #pause: Promise<void> | undefined;
  #resume: (() => void) | undefined;
  #isWhole = false;

  constructor(fetcher: Fetcher, events: SocketEvents) {
    this.#fetcher = fetcher;
    this.#events = events;
    events.open();
  }

  send(bytes: Uint8Array<ArrayBuffer>): void {
    this.#request.push(bytes);
    // Not every browser can stream a request, so it is held until its end.
    this.#events.drained(bytes.length);
  }

  endSend(): void {
    // The module is on the stack, and a page may have replaced `fetch` with code that calls it.
    Promise.resolve()
      .then(() => this.#run())
      .catch((error: unknown) => {
        if (error instanceof ProtocolError) this.#events.fail('protocol', error.message);
        else this.#events.fail('io', causeOf(error));
      });
  }

  pause(): void {
    this.#pause ??= new Promise((resolve) => (this.#resume = resolve));
  }

  resume(): void {
    this.#pause = undefined;
    this.#resume?.();
  }

  abort(): void {
    if (this.#isWhole) return;
    this.#aborter.abort();
    this.#reader?.cancel().catch(() => {});
    this.resume();
  }

  release(): void {
    this.abort();
  }

  async #run(): Promise<void> {
    const [url, call] = this.#takeRequest();
    const [response, reader] = await this.#fetcher(url, call);
    this.#reader = reader;
    // A page's wrapper of `fetch` may make a `Response` of its own, which has no URL.
    const scheme = (response.url || url).split(':', 1)[0]!;
    // A redirect that a browser has not followed has the status 0.
    const lines = [response.status, scheme];
    response.headers.forEach((value, name) => lines.push(name, value));
    this.#events.data(encodeHead(lines));
    /* oxlint-disable no-await-in-loop */
    while (this.#reader) {
      if (this.#pause) await this.#pause;
      const chunk = await this.#reader.read();
      if (chunk.done) break;
      this.#events.data(chunk.value);
    }
    /* oxlint-enable no-await-in-loop */
    this.#isWhole = true;
    this.#events.end();
  }

  #takeRequest(): [url: string, call: Call] {
    const request = concat(this.#request.splice(0));
    const headEnd = PREFIX + new DataView(request.buffer).getUint32(0, true);
    const [method, url, redirect, ...fields] = textOf(request.subarray(PREFIX, headEnd)).split('\n');
    const headers: [string, string][] = [];
    for (let index = 0; index < fields.length; index += 2) headers.push([fields[index]!, fields[index + 1]!]);
    const call: Call = {
      method: method!,
      headers,
      body: headEnd < request.length ? request.subarray(headEnd) : null,
      redirect: redirect as RequestRedirect,
      signal: this.#aborter.signal,
      // No other host has a cache, cookies or a referrer.
      cache: 'no-store',
      credentials: 'omit',
      referrerPolicy: 'no-referrer',
    };
    return [url!, call];
  }
}
