import { startBindgen } from 'backend-wasm-host/loader';
import init, * as glue from './pkg/app.js';

const loaded = init(); // Once: two calls at a time would make two instances.

export async function startApp(options) {
  await loaded;
  return startBindgen(glue, options);
}
