// Firefox 153 takes a connection that ends short of `Content-Length` for the end of the body, if the body
// is compressed or the status is not 2xx (`nsHttpTransaction::Close`). Only Resource Timing tells how many
// bytes came before decompression.

import type { BodyReader, Fetcher } from './exchange.js';

/** Firefox reports a size within a task or two of the body's end. */
const REPORT_TIMEOUT_MS = 3000;

/** Unknown until the first report, or the first wait in vain. Resource Timing can be turned off. */
let reportsSizes: boolean | undefined;

/** A service worker's reply is reported with another size than the one that came from the server. */
export function missesCutOffs(): boolean {
  const { navigator } = globalThis as { navigator?: Partial<Navigator> };
  return /Gecko\/\S+ Firefox\//.test(navigator?.userAgent ?? '') && !navigator?.serviceWorker?.controller;
}

/** The number of a reply's bytes that came from the server. */
class WireSize {
  readonly #observer: PerformanceObserver;
  #size: number | undefined;
  #reported: (() => void) | undefined;

  constructor(fragment: string) {
    this.#observer = new PerformanceObserver((list) => {
      const entry = list.getEntries().find(({ name }) => name.endsWith(fragment));
      if (!entry) return;
      reportsSizes = true;
      this.#size = (entry as PerformanceResourceTiming).encodedBodySize;
      this.#reported?.();
    });
    this.#observer.observe({ type: 'resource' });
  }

  /** Call it once the body has ended. */
  async get(): Promise<number | undefined> {
    if (this.#size !== undefined || reportsSizes === false) return this.#size;
    await new Promise<void>((resolve) => {
      const timer = setTimeout(resolve, REPORT_TIMEOUT_MS);
      this.#reported = () => {
        clearTimeout(timer);
        resolve();
      };
    });
    reportsSizes ??= false;
    return this.#size;
  }

  stop(): void {
    this.#observer.disconnect();
  }
}

function checkingLength(response: Response, body: ReadableStream<Uint8Array>, wireSize: WireSize): BodyReader {
  const [reader, length] = [body.getReader(), Number(response.headers.get('content-length'))];
  let read = 0;
  async function isCutOff(): Promise<boolean> {
    if (length === 0 || read === length) return false;
    const size = await wireSize.get();
    // A worker is told 0 after a redirect to another origin.
    const isKnown = size !== undefined && (size > 0 || (read === 0 && !response.redirected));
    return isKnown && size < length;
  }
  return {
    async read() {
      const chunk = await reader.read();
      read += chunk.value?.length ?? 0;
      if (!chunk.done) return chunk;
      if (await isCutOff()) throw new DOMException('', 'ShortOfContentLength');
      wireSize.stop();
      return chunk;
    },
    cancel: () => reader.cancel(),
  };
}

export const fetchCheckingLength: Fetcher = async (url, call) => {
  call.signal.throwIfAborted();
  // A fragment is not sent, and tells this request's report from those of others to the same URL.
  const fragment = `#${Math.random()}`;
  const wireSize = new WireSize(fragment);
  // Every exchange that does not reach its end is aborted.
  call.signal.addEventListener('abort', () => wireSize.stop());
  const response = await fetch(url + fragment, call);
  // A `Response` with no URL was made by the page's own wrapper of `fetch`.
  if (response.body && response.url && call.method !== 'HEAD') {
    return [response, checkingLength(response, response.body, wireSize)];
  }
  wireSize.stop();
  return [response, response.body?.getReader()];
};
