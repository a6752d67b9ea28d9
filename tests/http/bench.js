// platform-http beside plain `fetch`, as a Markdown table. Arguments: nginx's origin, and the module.

import { callAsync, startModule } from './start.js';

const ROUNDS = 11;
const MIB = 2 ** 20;

/* oxlint-disable no-await-in-loop */
async function plain(url, times) {
  let length = 0;
  for (let done = 0; done < times; done++) {
    const reader = (await fetch(url, { cache: 'no-store' })).body.getReader();
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) length += chunk.value.length;
  }
  return length;
}

const quartiles = (figures) =>
  [1, 2, 3].map((quarter) => figures.toSorted((a, b) => a - b)[Math.floor(((figures.length - 1) * quarter) / 4)]);

export default async function main(job) {
  const [origin, module] = job.args;
  const client = await startModule(job, 'fetch', module);
  const rivals = [(url, times) => callAsync(client, 'download', url, times), plain];
  job.print('| Work | Ours | Plain `fetch` | Ratio |\n| --- | --- | --- | --- |');
  for (const [name, path, times, unit, amountOf] of [
    ['requests in turn', 'protocol', 200, '', () => 200],
    ['download', 'large', 2, ' MiB', (length) => length / MIB],
  ]) {
    const speeds = [[], []];
    // The first round is a warm-up, and the two take turns to go first.
    for (let round = 0; round <= ROUNDS; round++) {
      for (const which of [round % 2, 1 - (round % 2)]) {
        const began = performance.now();
        const amount = amountOf(await rivals[which](`${origin}/${path}`, times));
        if (round > 0) speeds[which].push((1000 * amount) / (performance.now() - began));
      }
    }
    const [low, ratio, high] = quartiles(speeds[0].map((ours, round) => ours / speeds[1][round])).map((r) => r.toFixed(2));
    const [ours, theirs] = speeds.map((figures) => `${quartiles(figures)[1].toFixed(0)}${unit}/s`);
    job.print(`| ${job.host}, ${name} | ${ours} | ${theirs} | ${ratio} (${low}–${high}) |`);
  }
  await client.shutdown();
}
