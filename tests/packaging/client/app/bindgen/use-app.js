// What must hold of the module of tests/packaging/bindgen, in Node and in a page.

import { startApp } from './start-app.js';

function expect(what, seen, wanted) {
  if (seen !== wanted) throw new Error(`${what}: expected ${wanted}, but saw ${seen}`);
}

/** Starts the application, uses it with an echo server, and returns its client. */
export async function useApp(module, address) {
  const { client, app } = await startApp(module, { limits: { sendBuffer: 16_384 } });

  // More than the send buffer, so that credit and wake-ups cross to wasm-bindgen's executor.
  const request = Uint8Array.from({ length: 60_000 }, (_, index) => index % 251);
  const replies = await Promise.all([app.ask(address, request), app.ask(address, request)]);
  for (const reply of replies) expect('the echo', reply.join() === request.join(), true);

  const failure = await app.ask('nonsense', request).catch((error) => error.message);
  expect(`"${failure}" names the address`, failure.includes('nonsense'), true);

  const token = {};
  expect('a value through a platform task', await app.relay(Promise.resolve(token)), token);
  expect('a rejection through it', await app.relay(Promise.reject('no')).catch((why) => `${why}!`), 'no!');
  return client;
}
