// What a transport says that it honours, and how a wrapper keeps that.

import type { Transport } from '../transport.js';

/**
 * Sets `honours` so that a spread does not copy it. The list is a promise about one `connect`: a copy
 * with another `connect` would otherwise be trusted with a pin that it never checks.
 */
export function honouring<Events, Handle>(
  honours: Transport<Events, Handle>['honours'],
  transport: Transport<Events, Handle>,
): Transport<Events, Handle> {
  return Object.defineProperty(transport, 'honours', { value: honours, enumerable: false });
}

/**
 * A transport that supports and honours all that `inner` does, and dials through `connect`. That must
 * refuse the dial, or pass its target on to `inner.connect`. An absent transport stays absent.
 *
 * To confine dials, check the host of `target.url` as well as `target.host`: a browser dials the URL,
 * which has any `serverName` in place of the host.
 */
export function wrapTransport<Events, Handle>(
  inner: Transport<Events, Handle> | undefined,
  connect: Transport<Events, Handle>['connect'],
): Transport<Events, Handle> | undefined {
  if (!inner) return undefined;
  return honouring(inner.honours, {
    supports: (hostKind, local) => inner.supports?.(hostKind, local) ?? true,
    connect,
  });
}
