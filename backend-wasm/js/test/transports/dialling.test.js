// Names, their addresses and the system's errors. This runs in Node, Deno and Bun.

import assert from 'node:assert/strict';
import dns from 'node:dns';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, Socket } from 'node:net';
import { test } from 'node:test';

import { Race } from '../../dist/transports/node/dial.js';
import { peerAddress, resetReason } from '../../dist/transports/node/socket.js';
import { nodeTransports } from '../../dist/transports/node.js';
import { recorder, target } from './recorder.js';

/** The servers listen on 127.0.0.1 alone, so this refuses. */
const DEAD = '127.0.0.2';

async function serving(body) {
  const server = createServer((peer) => peer.on('error', () => {}).resume()).listen(0, '127.0.0.1');
  await once(server, 'listening');
  try {
    await body(server.address().port);
  } finally {
    server.close();
  }
}

/** Dials with a resolver that gives `addresses`. Tells the first event, and what was looked up. */
async function dialName(transport, port, rest, addresses) {
  const { lookup } = dns;
  const asked = [];
  dns.lookup = (name, { family }, done) => {
    asked.push([name, family]);
    setTimeout(() => done(null, addresses.map((address) => ({ address }))));
  };
  const seen = recorder();
  let socket;
  try {
    socket = nodeTransports()[transport].connect(target(transport, port, rest), seen.events);
  } finally {
    dns.lookup = lookup;
  }
  const outcome = await seen.first('open', 'fail');
  await socket.abort();
  return { outcome, asked };
}

test('a name of one family goes on from a dead address to a live one, and tells which', () =>
  serving(async (port) => {
    const name = { hostKind: 'dns4', host: 'a.test' };
    const { outcome, asked } = await dialName('tcp', port, name, [DEAD, '127.0.0.1']);
    assert.deepEqual(outcome, ['open', { peerAddress: [Uint8Array.of(127, 0, 0, 1), port] }]);
    assert.deepEqual(asked, [['a.test', 4]]);
  }));

test('a name with endless addresses gets a bounded number of attempts', () =>
  serving(async (port) => {
    const addresses = [...Array(16).fill(DEAD), '127.0.0.1'];
    const { outcome } = await dialName('tcp', port, { hostKind: 'dns', host: 'a.test' }, addresses);
    assert.deepEqual(outcome.slice(0, 2), ['fail', 'refused']);
  }));

test('a policy against private addresses holds for what a name resolves to', () =>
  serving(async (port) => {
    const name = { hostKind: 'dns', host: 'a.test', refusePrivate: true };
    for (const transport of ['tcp', 'tls', 'ws', 'wss']) {
      const { outcome } = await dialName(transport, port, name, ['127.0.0.1', '::ffff:127.0.0.1']);
      assert.deepEqual(outcome.slice(0, 2), ['fail', 'forbidden']);
      assert.match(outcome[2], /a.test is 127.0.0.1/);
    }
  }));

test('a name under .onion or .i2p reaches no resolver', async () => {
  for (const transport of ['tcp', 'tls', 'ws', 'wss']) {
    for (const host of ['hidden.onion', 'www.hidden.ONION.', 'example.b32.i2p', 'a.i2p.alt']) {
      const { outcome, asked } = await dialName(transport, 1, { hostKind: 'dns', host }, []);
      assert.deepEqual([outcome[1], asked], ['unsupported', []]);
    }
  }
});

test('a slow address is still awaited when later ones have failed, and families take turns', () =>
  serving(async (port) => {
    const tried = [];
    const slow = new Socket();
    let resolve, reject;
    const winner = new Promise((...settle) => ([resolve, reject] = settle));
    const connect = (address) => {
      if (tried.push(address) === 1) return slow;
      const socket = new Socket().connect(port, DEAD);
      if (tried.length === 4) socket.on('close', () => slow.connect(port, '127.0.0.1'));
      return socket;
    };
    const race = new Race(connect, resolve, (_, message) => reject(new Error(message)));
    race.start(['127.0.0.1', DEAD, '127.0.0.3', '::1']);
    assert.equal(await winner, slow);
    assert.deepEqual(tried, ['127.0.0.1', '::1', DEAD, '127.0.0.3']);
    await race.stop();
  }));

test('a time that TCP cannot keep is refused before the look-up', async () => {
  const rest = { hostKind: 'dns', host: 'a.test', keepAlive: { silence: 1, answer: 32_768_000 } };
  const { outcome, asked } = await dialName('tcp', 1, rest, []);
  assert.deepEqual([outcome[1], asked], ['unsupported', []]);
});

test('every spelling of an IPv6 address gives its bytes', () => {
  for (const [remoteAddress, hex] of [
    ['::1', '00000000000000000000000000000001'],
    ['2001:db8::', '20010db8000000000000000000000000'],
    ['1:2:3:4:5:6:7:8', '00010002000300040005000600070008'],
    ['::ffff:192.0.2.1', '00000000000000000000ffffc0000201'],
    ['fe80::1%eth0', 'fe800000000000000000000000000001'],
  ]) {
    assert.equal(peerAddress({ remoteAddress, remotePort: 1 })[0].toString('hex'), hex);
  }
});

test('a system error has the kind that the contract gives it, as it has natively', () => {
  const contract = readFileSync(new URL('../../../../docs/contract.md', import.meta.url), 'utf8');
  const reasons = { Peer: 'peer', Io: 'io', ConnectionLost: 'lost' };
  const rows = [...contract.matchAll(/^\| `(\w+)` \|.*/gm)];
  const pairs = rows.flatMap(([row, kind]) => (row.match(/(?<=`)E[A-Z]+(?=`)/g) ?? []).map((code) => [code, kind]));
  assert.deepEqual(new Set(pairs.map(([, kind]) => kind)), new Set(Object.keys(reasons)));
  for (const [code, kind] of pairs) assert.equal(resetReason({ code }), reasons[kind], code);
});
