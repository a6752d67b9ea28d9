import { once } from 'node:events';

import { WebSocketServer } from 'ws-package';

/** Starts a WebSocket server for the length of the test, and gives its URL. */
export async function serveWebSocket(t, onConnection, options) {
  const server = new WebSocketServer({ host: '127.0.0.1', port: 0, ...options });
  server.on('connection', (peer, request) => onConnection(peer.on('error', () => {}), request));
  t.after(() => server.close());
  await once(server, 'listening');
  return `ws://127.0.0.1:${server.address().port}`;
}
