// A request on its way from the module to a transport, and what comes back.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { nodeTransports, wrapTransport } from '../dist/node.js';
import { mockTransports } from './support/mock-transport.js';
import { bytesOf, startProbe, turn } from './support/probe.js';

const WSS = 'wss://127.0.0.1:1';
const NEEDS = ['headers', 'subprotocols', 'alpn', 'pin', 'keepAlive', 'messages'];

async function requesting(t, change) {
  const { transports, sockets } = mockTransports();
  const { client } = await startProbe(t, { transports: { wss: change(transports.wss) } });
  client.call('request', 0, WSS);
  return { client, sockets };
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

test('a spread of our transport with another connect honours nothing', async (t) => {
  const { client, sockets } = await requesting(t, ({ connect }) => ({ ...nodeTransports().wss, connect }));
  assert.match(client.call('poll', 0), /^Unsupported: .* send headers/);
  assert.deepEqual(sockets, []);
});

test('a wrapper of our transport supports and honours what that does', async (t) => {
  const { client, sockets } = await requesting(t, ({ connect }) => wrapTransport(nodeTransports().wss, connect));
  assert.equal(client.call('poll', 0), 'connecting');
  assert.equal(sockets[0].target.messages, true);

  const onlyLocal = wrapTransport({ supports: (_, local) => local, connect() {} }, assert.fail);
  assert.deepEqual([onlyLocal.supports('ip4', true), onlyLocal.supports('ip4', false)], [true, false]);
  assert.equal(wrapTransport(undefined, assert.fail), undefined);
});

test('a refusal shows the host\'s message, and none of its headers', async (t) => {
  const { client, sockets } = await requesting(t, honouringAll);
  sockets[0].events.fail('handshake', 'refused', undefined, ['Location: wss://b.test/key\n', 307]);
  await turn();
  assert.match(client.call('poll', 0), /^Handshake: refused$/);
});
