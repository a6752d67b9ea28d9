// `resetConnections`.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { resetConnections } from '../dist/node.js';
import { mockTransports } from './support/mock-transport.js';
import { bytesOf, startProbe, TCP, textOf, turn, until, WEBRTC } from './support/probe.js';

const LOST = 'ConnectionLost: the embedder reset all connections';

test('every stream, dial and connection is reset once, and timers and new dials go on', async (t) => {
  const { transports, sockets, connections, faults } = mockTransports();
  const { client } = await startProbe(t, { transports });
  for (const [slot, address] of [TCP, TCP, TCP, WEBRTC].entries()) client.call('connect', slot, address);
  client.call('sleep', 'never', 1e9, Infinity);
  sockets[0].events.open();
  sockets[2].events.open();
  connections[0].events.ready(new Uint8Array(32));
  await until(() => client.usage().timers === 2);
  for (const slot of [0, 2, 3]) client.call('poll', slot);
  client.call('open_substream', 3);
  client.call('next_substream', 3, 4);
  sockets[0].events.data(bytesOf('earlier'));
  sockets[2].events.fail('peer', 'its own reason');

  resetConnections(client);
  resetConnections(client);
  await turn();
  client.call('poll', 0);
  assert.equal(textOf(client.call('read', 0)), 'earlier');
  assert.equal(client.call('poll', 0), `Reset/Reset ${LOST}`);
  assert.match(client.call('poll', 1), /^Unreachable: the embedder reset/);
  assert.match(client.call('poll', 2), /Peer: its own reason/);
  assert.equal(client.call('next_substream', 3, 4), LOST);
  for (const slot of [0, 1, 2, 3]) client.call('discard', slot);
  await turn();
  assert.deepEqual(sockets.map(({ calls }) => calls), [['abort'], ['abort'], ['release'], ['release']]);
  assert.deepEqual([connections[0].releases, faults], [1, []]);
  assert.deepEqual(client.usage(), { sockets: 0, timers: 2, buffers: 0 });

  client.call('connect', 0, TCP);
  sockets.at(-1).events.open();
  await turn();
  assert.equal(client.call('poll', 0), 'Open/Open');
});

test('an import may ask for it, and a dead client ignores it', async (t) => {
  const { transports } = mockTransports();
  const { client, crashes } = await startProbe(t, { transports, own: { report: () => resetConnections(client) } });
  client.call('connect', 0, TCP);
  client.call('call_report', '');
  await turn();
  assert.match(client.call('poll', 0), /^Unreachable/);
  await client.shutdown();
  resetConnections(client);
  assert.deepEqual(crashes, []);
});
