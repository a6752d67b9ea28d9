// A request on its way from the module to a transport, and what comes back.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { test } from 'node:test';

import { nodeTransports, wrapTransport } from '../dist/node.js';
import { isPrivate } from '../dist/transports/node/private-address.js';
import { mockTransports } from './support/mock-transport.js';
import { bytesOf, startProbe, turn, until } from './support/probe.js';

const WSS = 'wss://127.0.0.1:1';
const NEEDS = ['headers', 'subprotocols', 'alpn', 'pin', 'keepAlive', 'messages'];

async function requesting(t, change) {
  const { transports, sockets } = mockTransports();
  const logs = [];
  const log = (...record) => void logs.push(record.join(' '));
  const { client } = await startProbe(t, { transports: { wss: change(transports.wss) }, log });
  client.call('request', 0, WSS);
  return { client, sockets, logs };
}

const honouringAll = (wss) => ({ ...wss, honours: NEEDS });

test('every part of a request reaches a transport that honours it', async (t) => {
  const { client, sockets } = await requesting(t, honouringAll);
  const [{ target, events }] = sockets;
  assert.deepEqual(
    NEEDS.map((need) => target[need]),
    [
      [['A', 'b:c'], ['D', '']],
      ['one', 'two'],
      [bytesOf('h2')],
      new Uint8Array(32).fill(7),
      { silence: 1500, answer: 2000 },
      true,
    ],
  );
  events.open({ peerAddress: [Uint8Array.of(127, 0, 0, 2), 9], subprotocol: 'two', alpn: bytesOf('h2') });
  await turn();
  client.call('poll', 0);
  assert.equal(client.call('details', 0), 'Some(127.0.0.2:9) Some("two") Some([104, 50])');
});

test('a transport that lacks any part is never asked to connect', async (t) => {
  for (const lacking of NEEDS) {
    const honours = NEEDS.filter((need) => need !== lacking);
    const { client, sockets } = await requesting(t, (wss) => ({ ...wss, honours }));
    assert.match(client.call('poll', 0), /^Unsupported: /);
    assert.deepEqual(sockets, []);
  }
});

test('a spread of our transport with another connect honours nothing, and the host says why', async (t) => {
  const { client, sockets, logs } = await requesting(t, ({ connect }) => ({ ...nodeTransports().wss, connect }));
  assert.match(client.call('poll', 0), /^Unsupported: .* send headers/);
  assert.deepEqual(sockets, []);
  client.call('request', 1, WSS);
  assert.equal(logs.length, 1);
  assert.match(logs[0], /^warn .* the wss transport has no list `honours`.* wrapTransport/);
});

test('a wrapper of our transport supports and honours what that does', async (t) => {
  const { client, sockets } = await requesting(t, ({ connect }) => wrapTransport(nodeTransports().wss, connect));
  assert.equal(client.call('poll', 0), 'connecting');
  assert.equal(sockets[0].target.messages, true);

  const onlyLocal = wrapTransport({ supports: (_, local) => local, connect() {} }, assert.fail);
  assert.deepEqual([onlyLocal.supports('ip4', true), onlyLocal.supports('ip4', false)], [true, false]);
  assert.equal(wrapTransport(undefined, assert.fail), undefined);
});

test('the message of a refusal has the wait and the origin of a redirect, and no key', async (t) => {
  const { client } = await startProbe(t, { transports: nodeTransports() });
  for (const [head, ending] of [
    ['403 ', 'HTTP 403, and did not upgrade'],
    ['429 \r\nRetry-After: 30', 'HTTP 429, and did not upgrade; Retry-After: 30'],
    ['307 \r\nLocation: wss://b.test:8/SECRET', 'redirects to wss://b.test:8'],
    ['301 \r\nLocation: https://u:SECRET@b.test?SECRET', 'redirects to https://b.test'],
    ['301 \r\nLocation: //b.test#SECRET', 'redirects to //b.test'],
    ['301 \r\nLocation: SECRET//x', 'redirects to another path'],
    ['301 \r\nLocation: ?SECRET://x', 'redirects to another path'],
  ]) {
    const refuse = (peer) => peer.on('error', () => {}).once('data', () => peer.end(`HTTP/1.1 ${head}\r\n\r\n`));
    const server = createServer(refuse).listen(0, '127.0.0.1');
    t.after(() => server.close());
    await once(server, 'listening');
    client.call('connect', 0, `ws://127.0.0.1:${server.address().port}`);
    await until(() => client.call('poll', 0) !== 'connecting');
    const error = client.call('poll', 0);
    assert(error.startsWith('Handshake: ') && error.endsWith(ending), error);
  }
});

test('a dial has the default keep-alive only where its transport can probe', async (t) => {
  for (const [honours, keepAlive] of [[['keepAlive'], { silence: 30_000, answer: 30_000 }], [[], undefined]]) {
    const { transports, sockets } = mockTransports();
    const { client } = await startProbe(t, { transports: { wss: { ...transports.wss, honours } } });
    client.call('connect', 0, WSS);
    assert.deepEqual(sockets[0].target.keepAlive, keepAlive);
  }
});

test('a transport is told whether the policy refuses private addresses', async (t) => {
  for (const refusePrivate of [false, true]) {
    const { transports, sockets } = mockTransports();
    const { client } = await startProbe(t, { transports, policy: { refusePrivate } });
    client.call('connect', 0, 'wss://node.example');
    assert.equal(sockets[0].target.refusePrivate, refusePrivate);
  }
});

test('the host takes the same addresses for private as the module does', async (t) => {
  const { client } = await startProbe(t);
  const addresses = [];
  for (let first = 0; first < 256; first++) {
    for (let second = 0; second < 256; second++) addresses.push(`${first}.${second}.1.1`);
  }
  for (let third = 0; third < 256; third++) addresses.push(`192.0.${third}.1`, `192.88.${third}.1`);
  const halves = ['0:0', '0:1', '0:ffff', '0:5efe', '200:5efe', '7f00:1', '80ff:fffe', 'c633:6401'];
  const prefixes = ['0:0', '64:ff9b', '1fff:0', '2000:0', '2001:0', '2001:1', '2001:1ff', '2001:200', '2002:a00'];
  for (const prefix of [...prefixes, '2002:c633', '3fff:0', '4000:0', 'fc00:0', 'fe80:0', 'ff02:0']) {
    for (const second of halves) {
      for (const third of halves) addresses.push(...halves.map((last) => [prefix, second, third, last].join(':')));
    }
  }
  assert.deepEqual(addresses.filter((address) => isPrivate(address) !== client.call('is_private', address)), []);
});
