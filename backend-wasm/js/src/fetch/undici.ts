// Node's `fetch` (undici 5 to 8) takes compressed data that ends early for a whole body, and has no option
// to leave it compressed. It does leave a body that has an unknown coding, so a dispatcher adds one.

import { Buffer } from 'node:buffer';

/** Added to a reply's `Content-Encoding`. */
export const UNKNOWN_CODING = ', as-sent';

type RawHeaders = (Buffer | string)[];

/** undici 8 has `onResponseStart`, and those before it `onHeaders`. */
interface Handler {
  onHeaders?(status: number, raw: RawHeaders, ...rest: unknown[]): unknown;
  onResponseStart?(
    controller: { rawHeaders?: unknown },
    status: number,
    headers: Record<string, unknown>,
    ...rest: unknown[]
  ): unknown;
}

interface Dispatcher {
  dispatch(options: unknown, handler: Handler): boolean;
}

function markRaw(raw: unknown): void {
  if (!Array.isArray(raw)) return;
  const name = raw.findLastIndex((text, index) => index % 2 === 0 && /^content-encoding$/i.test(String(text)));
  if (name >= 0) raw[name + 1] = Buffer.from(raw[name + 1] + UNKNOWN_CODING);
}

/** It passes each request to the global dispatcher, which may be the program's own. */
export const dispatcher: Dispatcher = {
  dispatch(options, handler) {
    const { onHeaders, onResponseStart } = handler;
    if (onHeaders) {
      handler.onHeaders = function (status, raw, ...rest) {
        markRaw(raw);
        return onHeaders.call(this, status, raw, ...rest);
      };
    } else if (onResponseStart) {
      handler.onResponseStart = function (controller, status, headers, ...rest) {
        markRaw(controller.rawHeaders);
        if (headers['content-encoding']) headers['content-encoding'] += UNKNOWN_CODING;
        return onResponseStart.call(this, controller, status, headers, ...rest);
      };
    }
    const key = Symbol.for(`undici.globalDispatcher.${onHeaders ? 1 : 2}`);
    return (Reflect.get(globalThis, key) as Dispatcher).dispatch(options, handler);
  },
};
