// Runs a job in a browser. Arguments: wasm-bindgen's glue, its module, and the job's words.

import { startModule } from '../http/start.js';

export default async function main(job) {
  const [glue, module, ...words] = job.args;
  const client = await startModule(job, 'fetch', module, glue);
  try {
    const app = await import(`/@file?${new URLSearchParams({ path: glue })}`);
    await app.run(words);
  } finally {
    await client.shutdown();
  }
}
