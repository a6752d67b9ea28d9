// `cargo xtask dial-wasm`, as a user runs it.

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { buffer, text } from 'node:stream/consumers';
import { test } from 'node:test';

import { WebSocketServer } from '../../backend-wasm/js/node_modules/ws-package/wrapper.mjs';

const { XTASK, PEER_CA, PEER_TCP, PEER_TLS, PEER_WSS } = process.env;

/** With no `input`, standard input stays open. */
async function dial(args, input) {
  const child = spawn(XTASK, ['dial-wasm', ...args]);
  if (input !== undefined) child.stdin.end(input);
  const [output, errors, [code]] = await Promise.all([
    buffer(child.stdout),
    text(child.stderr),
    once(child, 'exit'),
  ]);
  return { code, output, errors };
}

async function listen(t, onSocket) {
  const server = createServer({ allowHalfOpen: true }, (socket) =>
    onSocket(socket.on('error', () => {})),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close());
  return `/ip4/127.0.0.1/tcp/${server.address().port}`;
}

for (const host of ['node', 'deno', 'bun']) {
  test(`${host}: 8 MiB come back over TCP, and nothing else is on standard output`, async () => {
    const input = randomBytes(8 << 20);
    const { code, output, errors } = await dial(['--host', host, PEER_TCP], input);
    assert.equal(code, 0, errors);
    assert(output.equals(input));
  });

  test(`${host}: wss trusts --ca, and --linger ends it`, async () => {
    const { code, output, errors } = await dial(
      ['--host', host, '--ca', PEER_CA, '--linger', '0.1', PEER_WSS],
      '',
    );
    assert.deepEqual([code, output.length], [0, 0], errors);
  });

  test(`${host}: a wrong pin's error has the right one, with which TLS echoes`, async () => {
    const wrong = await dial(['--host', host, '--ca', PEER_CA, '--pin', '00'.repeat(32), PEER_TLS], '');
    assert.equal(wrong.code, 1, wrong.errors);
    const [, pin] = /is not the pinned one: its SHA-256 is (\w{64})/.exec(wrong.errors);
    const input = randomBytes(1 << 20);
    const { code, output, errors } = await dial(['--host', host, '--pin', pin, PEER_TLS], input);
    assert.equal(code, 0, errors);
    assert(output.equals(input));
  });

  test(`${host}: lines are messages, with credentials, headers and a subprotocol`, async (t) => {
    const server = new WebSocketServer({ host: '127.0.0.1', port: 0 });
    await once(server, 'listening');
    t.after(() => server.close());
    server.on('connection', (socket, { headers }) => {
      socket.send(`${headers.authorization} ${headers['x-key']} ${socket.protocol}`);
      socket.on('message', (bytes, isBinary) => {
        if (String(bytes) === 'bye') socket.close();
        else socket.send(`${isBinary} ${bytes.length}`);
      });
    });
    const url = `ws://me:secret@127.0.0.1:${server.address().port}`;
    const flags = ['--messages', '--header', 'X-Key: k', '--subprotocol', 'rpc'];
    const input = `a\n\n${'é'.repeat(200_000)}\r\nbye`;
    const { code, output, errors } = await dial(['--host', host, ...flags, url], input);
    assert.equal(code, 0, errors);
    assert.equal(String(output), 'Basic bWU6c2VjcmV0 k rpc\nfalse 1\nfalse 0\nfalse 400000\n');
  });

  test(`${host}: the certificate is checked against a server name`, async () => {
    for (const [name, expected] of [['localhost', 0], ['other.test', 1]]) {
      const address = PEER_WSS.replace(/\/(wss|tls\/ws)$/, `/tls/sni/${name}/ws`);
      const { code, errors } = await dial(['--host', host, '--ca', PEER_CA, '--linger', '0.1', address], '');
      assert.equal(code, expected, errors);
      assert.equal(errors.includes('TLS failed'), expected === 1);
    }
  });
}

test('a reply to the half-close is printed', async (t) => {
  const address = await listen(t, (socket) =>
    socket.resume().on('end', () => socket.end('goodbye')),
  );
  const { code, output } = await dial([address], 'hello');
  assert.deepEqual([code, String(output)], [0, 'goodbye']);
});

test('each failure has its exit code and its cause, with the input still open', async (t) => {
  const resets = await listen(t, (socket) => socket.resetAndDestroy());
  const silent = await listen(t, (socket) => socket.resume().on('end', () => socket.destroy()));
  for (const [args, expected, cause] of [
    [[resets], 1, /dial: .*(reset|RESET)/],
    [['--timeout', '0.1', `${silent}/ws`], 1, /dial: timed out/],
    [[PEER_WSS], 1, /dial: TLS failed/],
    [['nonsense'], 2, /dial: malformed address/],
    [['/ip4/127.0.0.1/udp/1/quic-v1'], 2, /dial: unsupported address/],
    [['--ca', import.meta.filename, PEER_WSS], 2, /dial: --ca .*dial.test.js/],
    [['--proxy', 'socks5://127.0.0.1:1', PEER_TCP], 2, /cannot use a proxy/],
    [['--host', 'deno', '--keep-alive', '1', PEER_TCP], 2, /cannot probe a silent peer/],
    [['--linger', '-1', PEER_TCP], 2, /number of seconds/],
  ]) {
    const { code, errors } = await dial(args);
    assert.match(errors, cause);
    assert.equal(code, expected);
  }
});
