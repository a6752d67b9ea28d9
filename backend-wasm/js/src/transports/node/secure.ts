// The TLS handshake of tls and wss: the server's name, ALPN, and a pin in place of the roots.

import { Buffer } from 'node:buffer';
import { createHash } from 'node:crypto';
import { isIP } from 'node:net';
import type { Duplex } from 'node:stream';
import { connect, type ConnectionOptions, type TLSSocket } from 'node:tls';

import type { Target } from '../../transport.js';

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
    // The server must still prove that it has the certificate's key.
    ...(pin && { rejectUnauthorized: false }),
  });
  return tls.once('secureConnect', () => done(pin && mismatch(tls, pin)));
}

function mismatch(tls: TLSSocket, pin: Uint8Array): Error | undefined {
  const certificate: Uint8Array | undefined = tls.getPeerCertificate()?.raw;
  if (!certificate) return new Error('the server showed no certificate to hold against the pin');
  const seen = createHash('sha256').update(certificate).digest();
  if (seen.equals(pin)) return undefined;
  return new Error(`the server's certificate is not the pinned one: its SHA-256 is ${seen.toString('hex')}`);
}

/** The runtime gives a protocol as text of one byte to a character. */
export function agreedProtocol({ alpnProtocol }: TLSSocket): Uint8Array | undefined {
  return alpnProtocol ? Buffer.from(alpnProtocol, 'latin1') : undefined;
}
