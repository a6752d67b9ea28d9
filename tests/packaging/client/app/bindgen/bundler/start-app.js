import { startWith } from 'backend-wasm-host/loader';
import * as app from './pkg/app.js';

export async function startApp(options) {
  return { app, client: await startWith(app.link_platform, options) };
}
