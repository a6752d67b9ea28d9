// `backend-wasm-host/fetch` in a page or a worker: what platform-http needs on a host that has no TCP.

import { Exchange, type Fetcher } from './fetch/exchange.js';
import { fetchCheckingLength, missesCutOffs } from './fetch/firefox.js';
import type { StreamTransport } from './transport.js';

/**
 * A browser hides a redirect's hops. On an https page it blocks one to http, and an http page has itself
 * come in clear. An extension, a file or an app's own scheme has no such block, and much to lose.
 */
function mayFollow(url: string): boolean {
  const { origin } = globalThis as { origin?: string };
  return !url.startsWith('https:') || origin === undefined || /^https?:/.test(origin);
}

const fetchInBrowser: Fetcher = async (url, call) => {
  if (!mayFollow(url)) call.redirect = 'manual';
  if (missesCutOffs()) return fetchCheckingLength(url, call);
  const response = await fetch(url, call);
  return [response, response.body?.getReader()];
};

/**
 * Carries platform-http's requests through `fetch`. In a page or a worker, start the module with
 * `{ transports: { ...browserTransports(), fetch: fetchTransport } }`.
 */
export const fetchTransport: StreamTransport = { connect: (_, events) => new Exchange(fetchInBrowser, events) };
