import { startWith } from 'backend-wasm-host/loader';
import init, * as app from './pkg/app.js';

const loaded = init(); // Once: two calls at a time would make two instances.

export async function startApp(options) {
  await loaded;
  return { app, client: await startWith(app.link_platform, options) };
}
