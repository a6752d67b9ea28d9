// The TLS handshake of tls and wss: the server's name, ALPN, and a pin in place of the roots.

import { Buffer } from 'node:buffer';
import { createHash } from 'node:crypto';
import { isIP } from 'node:net';
import type { Duplex } from 'node:stream';
import { checkServerIdentity, connect, type ConnectionOptions, type TLSSocket } from 'node:tls';

import type { Target } from '../../transport.js';
import { isNode } from './socket.js';

/** The SHA-256 of the certificate that each server has shown, trusted or not. */
const certificates = new WeakMap<object, Buffer>();

export function certificateOf(tls: Duplex): Uint8Array | undefined {
  return certificates.get(tls);
}

/** Starts TLS on `socket`. Nothing may be written until `done` has been called with no error. */
export function secure(
  socket: Duplex,
  { alpn, host, pin, serverName }: Target,
  trust: ConnectionOptions,
  done: (error?: Error) => void,
): TLSSocket {
  const name = serverName || host;
  const tls = connect({
    ...trust,
    socket,
    host: name,
    // An address is checked against the certificate too, but may not be sent as the server's name.
    servername: isIP(name) ? '' : name.replace(/\.$/, ''),
    ...(alpn && { ALPNProtocols: Buffer.from(alpn.flatMap((protocol) => [protocol.length, ...protocol])) }),
    // Deno and Bun do not tell which certificate they refused, so there their judgement is read below.
    // With a pin, the server must still prove that it has the certificate's key.
    rejectUnauthorized: isNode && !pin,
  });
  const noteCertificate = (): void => {
    const certificate: Uint8Array | undefined = tls.getPeerCertificate()?.raw;
    if (certificate) certificates.set(tls, createHash('sha256').update(certificate).digest());
  };
  // Ahead of the runtime's own listener, which destroys the socket of a server that is not trusted.
  tls.prependOnceListener('secure', noteCertificate);
  return tls.once('secureConnect', () => {
    if (!certificates.has(tls)) noteCertificate();
    done(pin ? mismatch(certificates.get(tls), pin) : distrust(tls, name));
  });
}

function distrust(tls: TLSSocket, name: string): Error | undefined {
  if (tls.authorized === true && !tls.authorizationError) return checkServerIdentity(name, tls.getPeerCertificate());
  return new Error(`the server's certificate is not trusted: ${String(tls.authorizationError)}`);
}

function mismatch(seen: Buffer | undefined, pin: Uint8Array): Error | undefined {
  if (!seen) return new Error('the server showed no certificate to hold against the pin');
  if (seen.equals(pin)) return undefined;
  return new Error(`the server's certificate is not the pinned one: its SHA-256 is ${seen.toString('hex')}`);
}

/** The runtime gives a protocol as text of one byte to a character. */
export function agreedProtocol({ alpnProtocol }: TLSSocket): Uint8Array | undefined {
  return alpnProtocol ? Buffer.from(alpnProtocol, 'latin1') : undefined;
}
