import { startBindgen } from 'backend-wasm-host/loader';
import * as glue from './pkg/app.js';

export async function startApp(options) {
  return startBindgen(glue, options);
}
