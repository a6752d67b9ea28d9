// TLS 1.2 has no half-close, so its close_notify waits for `close`.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { X509Certificate, createHash } from 'node:crypto';
import { once } from 'node:events';
import { test } from 'node:test';
import { createServer } from 'node:tls';

import { nodeTransports } from '../dist/node.js';
import { recorder, target } from './transports/recorder.js';

const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=a.test -keyout -';
const pem = execFileSync('openssl', request.split(' '), { stdio: 'pipe' });
const pin = createHash('sha256').update(new X509Certificate(pem).raw).digest();

for (const [maxVersion, halfClose] of [['TLSv1.2', false], ['TLSv1.3', true]]) {
  test(`${maxVersion} has halfClose ${halfClose}, and close sends close_notify`, async () => {
    const server = createServer({ key: pem, cert: pem, maxVersion }, (peer) => peer.resume());
    await once(server.listen(0, '127.0.0.1'), 'listening');
    const seen = recorder();
    const socket = nodeTransports().tls.connect(target('tls', server.address().port, { pin }), seen.events);
    try {
      const [event, details] = await seen.first('open', 'fail');
      assert.deepEqual([event, details.halfClose], ['open', halfClose]);
      socket.close();
      // The server answers close_notify with its own.
      assert.deepEqual(await seen.first('end', 'fail'), ['end']);
    } finally {
      await socket.release();
      server.close();
    }
  });
}
