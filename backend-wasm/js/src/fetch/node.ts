// `backend-wasm-host/fetch` in Node, Deno and Bun. Their `fetch` shows a redirect, so the module follows it.

import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';

import type { StreamTransport } from '../transport.js';
import { isBun, isDeno } from '../transports/node/socket.js';
import { type BodyReader, type Call, Exchange, type Fetcher, ProtocolError } from './exchange.js';
import { dispatcher, UNKNOWN_CODING } from './undici.js';

declare const Deno: { createHttpClient(options: { poolMaxIdlePerHost: number }): unknown };

const IDEMPOTENT = ['GET', 'HEAD', 'OPTIONS', 'PUT', 'DELETE'];

let unpooledClient: unknown;

/** Deno 2.9 repeats any request whose used connection ends with no reply, if it can clone the body (`FetchRetry`). */
function sentOnce({ method, body }: Call): object {
  if (IDEMPOTENT.includes(method)) return {};
  if (body) return { body: new Blob([body]) };
  // An empty `Blob` would be sent in chunks, which some servers refuse.
  return { client: (unpooledClient ??= Deno.createHttpClient({ poolMaxIdlePerHost: 0 })) };
}

function gunzip(body: ReadableStream<Uint8Array>): BodyReader {
  // An error of either stream is thrown by the iterator.
  const output = pipeline(body as unknown as AsyncIterable<Uint8Array>, createGunzip(), () => {});
  const chunks = output[Symbol.asyncIterator]();
  return {
    read: () =>
      chunks.next().catch((error: NodeJS.ErrnoException) => {
        // An empty body is no gzip stream.
        if (error.code === 'Z_BUF_ERROR' && output.bytesWritten === 0) return { done: true };
        if (error.code === 'Z_DATA_ERROR') throw new ProtocolError("the body's gzip is damaged");
        throw error;
      }),
    cancel: async () => output.destroy(),
  };
}

/** `codings` are those that `fetch` has left on the body. */
function decode({ body }: Response, codings: string): BodyReader | undefined {
  if (!body || /^(identity)?$/i.test(codings)) return body?.getReader();
  if (/^(x-)?gzip$/i.test(codings)) return gunzip(body);
  throw new ProtocolError('the body has a content-encoding that was not asked for');
}

const inDeno: Fetcher = async (url, call) => {
  const response = await fetch(url, { ...call, ...sentOnce(call) });
  return [response, response.body?.getReader()];
};

/** Bun 1.5 takes compressed data that ends early for a whole body. */
const inBun: Fetcher = async (url, call) => {
  const response = await fetch(url, { ...call, decompress: false } as Call);
  return [response, decode(response, response.headers.get('content-encoding') ?? '')];
};

const inNode: Fetcher = async (url, call) => {
  const response = await fetch(url, { ...call, dispatcher } as Call);
  const codings = response.headers.get('content-encoding') ?? '';
  const isAsSent = codings.endsWith(UNKNOWN_CODING);
  return [response, decode(response, isAsSent ? codings.slice(0, -UNKNOWN_CODING.length) : '')];
};

const fetchInRuntime: Fetcher = (url, call) => {
  call.redirect = 'manual';
  // As over streams. With a range, `fetch` itself asks for no compression.
  if (!call.headers.some(([name]) => name === 'range')) call.headers.push(['accept-encoding', 'gzip']);
  if (isDeno) return inDeno(url, call);
  return isBun ? inBun(url, call) : inNode(url, call);
};

/**
 * Carries platform-http's requests through `fetch`, for a module that has no HTTP of its own over TCP.
 * `fetch` has its own roots, and does not tell what a name resolves to, so `refusePrivate` judges only the URL.
 */
export const fetchTransport: StreamTransport = { connect: (_, events) => new Exchange(fetchInRuntime, events) };
