// What must hold of the module of tests/packaging/bindgen, in Node and in a page.

import { callAsync } from 'backend-wasm-host/async';

// Less than a request, so that credit and wake-ups cross to wasm-bindgen's executor.
export const options = { limits: { sendBuffer: 16_384 } };

function expect(what, seen, wanted) {
  if (seen !== wanted) throw new Error(`${what}: expected ${wanted}, but saw ${seen}`);
}

/** Gives a function that waits for the rejection, which is handled from now on. */
function rejects(promise, pattern) {
  const outcome = promise.then(() => 'success', String);
  return async () => expect(`"${await outcome}" matches ${pattern}`, pattern.test(await outcome), true);
}

const keys = new Set([String(new Uint8Array(32))]);

/** Uses a running application with an echo server. */
export async function useApp({ client, app }, address) {
  const request = Uint8Array.from({ length: 60_000 }, (_, index) => index % 251);
  const replies = await Promise.all([app.ask(address, request), app.ask(address, request)]);
  for (const reply of replies) expect('the echo', reply.join() === request.join(), true);
  await rejects(app.ask('nonsense', request), /malformed address/)();

  const token = {};
  expect('a value through a platform task', await app.relay(Promise.resolve(token)), token);
  await rejects(app.relay(Promise.reject('no')), /^no$/)();
  expect('an export of ours', await callAsync(client, 'double_after', 1, 2n ** 60n), 2n ** 61n);
  expect("web-time's clock", Math.abs(app.unix_time() - Date.now() / 1000) < 60, true);

  for (const key of [app.key(), app.random(32)].map(String)) {
    expect(`the key ${key} is zeros or a repeat`, keys.has(key), false);
    keys.add(key);
  }
}

/** Takes an application that `startBindgen` starts through its whole life. */
export async function useAndRestart(startApp, address) {
  await rejects(startApp({ limits: { sendBuffer: 0 } }), /sendBuffer/)();
  const first = await startApp(options);
  const { app } = first;
  await useApp(first, address);

  let [ticks, waiting] = [0, undefined];
  await new Promise((resolve) => app.keep_ticking(() => resolve(ticks++)));
  await new Promise((resolve) => (waiting = rejects(app.wait_for_input(address, resolve), /shut down/)));
  const ours = rejects(callAsync(first.client, 'double_after', 3_600_000, 1), /shut down/);
  const theirs = rejects(app.sleep(3_600_000), /ShutdownError/);
  const counter = new app.Counter(1);
  counter.add(app.Counter.of(2));
  counter.value += 4;
  expect('an object of the glue', `${counter instanceof app.Counter} ${counter.value}`, 'true 7');
  await first.client.shutdown();
  await theirs();
  for (const use of [() => app.key(), () => counter.value, () => counter.add(counter), () => new app.Counter(1)]) {
    await rejects((async () => use())(), /ShutdownError/)();
  }
  counter.free();
  const ticksAtShutdown = ticks;
  await waiting();
  await ours();
  expect('sockets that are held', first.client.usage().sockets, 0);

  await rejects(startApp({ ...options, policy: { refusePrivate: true } }), /keeps its policy/)();
  await rejects(startApp({ ...options, imports: {} }), /leave out the option imports/)();

  // As React's strict mode does: the next start comes before the last one has been cleaned up.
  const overtaken = startApp(options);
  const cleanedUp = overtaken.then(({ client }) => client.shutdown());
  let crashes = 0;
  const last = await startApp({ ...options, onCrash: () => crashes++ });
  await cleanedUp;
  await useApp(last, address);
  expect("the first start's task", ticks, ticksAtShutdown);
  await rejects(callAsync(first.client, 'double_after', 1, 1), /shut down/)();

  await rejects((async () => last.app.crash('on purpose'))(), /CrashError.*on purpose/s)();
  expect('the cause', /on purpose/.test((await last.client.stopped).message), true);
  expect('crashes told', crashes, 1);
  await rejects(startApp(options), /has crashed/)();
}
