// Runs the HTTP cases in a JavaScript host, and then reads from nginx.
// Arguments: `streams` or `fetch`, the peer's sites, the URL of nginx's file, the module, and any glue.

import { BROWSERS, callAsync, startModule } from './start.js';

/**
 * What a host's `fetch` gets wrong, by case: the hosts, and words of the failure. Each case's comment
 * names the cause, and docs/hosts.md lists them. Over streams there is none.
 */
const DEVIATIONS = {
  a_post_is_never_sent_twice: [BROWSERS, 'the POST was sent'],
  a_slow_reader_slows_the_server: [BROWSERS, 'slowed'],
  a_cut_off_gzip_is_an_error: [BROWSERS, 'a success'],
  an_eleventh_redirect_is_an_error: [BROWSERS, 'a success'],
  a_hop_to_http_is_never_requested: [BROWSERS, 'was requested'],
  every_member_of_a_gzip_is_undone: [/^(chromium|firefox|deno)/, 'only the first'],
};

/** Sockets get so many pauses to close before they count as leaked. */
const SETTLE_PAUSES = 1000;
const PAUSE_MS = 20;

/* oxlint-disable no-await-in-loop */
export default async function main(job) {
  const { host, print, args: [route, sites, nginxFile, module, glue] } = job;
  const client = await startModule(job, route, module, glue);
  let failures = 0;
  try {
    for (const name of client.call('names').split(' ')) {
      const failure = await callAsync(client, 'run', name, sites, BROWSERS.test(host) ? 'browser' : route).then(() => '', String);
      const [hosts, symptom] = (route === 'fetch' && DEVIATIONS[name]) || [];
      const isKnown = hosts?.test(host) && failure.includes(symptom);
      if (failure && !isKnown) failures++;
      print(failure ? `${isKnown ? 'deviation' : 'FAILED'} ${name} ${failure}` : `passed ${name}`);
    }
    const text = new TextDecoder().decode(await callAsync(client, 'get', nginxFile));
    if (text !== 'a block\n'.repeat(100_000)) throw new Error("nginx's file came changed");
    await expectNothingHeld(client);
  } finally {
    await client.shutdown();
  }
  if (job.host.startsWith('chromium') && !glue) await expectAdvice(job, module, nginxFile);
  return failures === 0 ? 0 : 1;
}

async function expectNothingHeld(client) {
  for (let pauses = 0; Object.values(client.usage()).some((count) => count > 0); pauses++) {
    if (pauses === SETTLE_PAUSES) throw new Error(`left over: ${JSON.stringify(client.usage())}`);
    await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
  }
}

/** A page that has not passed `fetchTransport` must be told to. */
async function expectAdvice(job, module, url) {
  const client = await startModule(job, 'streams', module);
  const failure = await callAsync(client, 'get', url).then(() => 'a body', String);
  await client.shutdown();
  if (!failure.includes('backend-wasm-host/fetch')) throw new Error(`with no fetch transport: ${failure}`);
}
