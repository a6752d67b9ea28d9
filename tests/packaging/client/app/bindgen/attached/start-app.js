import { start } from 'backend-wasm-host';
import * as glue from './pkg/app_bg.js';

export async function startApp(module, options) {
  const client = await start(module, { ...options, imports: { './app_bg.js': glue } });
  const { __wbg_set_wasm: attach } = glue;
  const { __wbindgen_start: initialise } = client.exports;
  attach(client.exports);
  initialise();
  return { client, app: glue };
}
