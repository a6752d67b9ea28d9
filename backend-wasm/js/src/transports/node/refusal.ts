// A server's answer to an upgrade, when it is not 101.

import type { IncomingMessage } from 'node:http';

import type { Refusal } from '../../transport.js';

/** The most of a header that a message shows. */
const MAX_SHOWN = 80;

const shown = (text: string): string => text.slice(0, MAX_SHOWN).replace(/[^ -~]/g, '?');

export function refusalOf({ rawHeaders, statusCode = 0 }: IncomingMessage): Refusal {
  return [rawHeaders.map((text, at) => text + (at % 2 ? '\n' : ': ')).join('') || '\n', statusCode];
}

/** In the words of `ConnectError::http_refusal`, which would add over a kilobyte to every module. */
export function describeRefusal({ headers, statusCode = 0 }: IncomingMessage): string {
  const { location, 'retry-after': wait } = headers;
  let message = `the server answered HTTP ${statusCode}, and did not upgrade`;
  if (wait !== undefined) message += `; Retry-After: ${shown(wait)}`;
  if (location !== undefined && statusCode >= 300 && statusCode < 400) {
    // All but the scheme, host and port may hold a key.
    const [, scheme, host] = /^((?:[a-z]+:)?\/\/)(?:[^/\\?#]*@)?([^/\\?#]*)/i.exec(location) ?? [];
    message += `; it redirects to ${scheme ? shown(scheme + host) : 'another path'}`;
  }
  return message;
}
