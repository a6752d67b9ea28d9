// A server's answer to an upgrade, when it is not 101.

import type { IncomingMessage } from 'node:http';

import type { Refusal } from '../../transport.js';

/** The module words the error from this, and leaves out what may hold a key. */
export function refusalOf({ rawHeaders, statusCode = 0 }: IncomingMessage): Refusal {
  let headers = '';
  for (let at = 0; at < rawHeaders.length; at += 2) headers += `${rawHeaders[at]}: ${rawHeaders[at + 1]}\n`;
  return [headers, statusCode];
}
