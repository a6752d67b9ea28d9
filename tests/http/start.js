// Starts the module with the transports of one route.

const fromHost = (name) => import(`../../backend-wasm/js/dist/${name}.js`);

export const BROWSERS = /^(chromium|firefox)/;

export const { callAsync } = await fromHost('async');

/** `route` is `streams` or `fetch`. With `glue`, the module is wasm-bindgen's. */
export async function startModule({ host, load }, route, module, glue) {
  const isBrowser = BROWSERS.test(host);
  const entry = isBrowser ? 'browser' : 'node';
  const { fetchTransport } = await fromHost(isBrowser ? 'fetch' : 'fetch/node');
  const { start, browserTransports } = await fromHost(entry);
  const options = route === 'fetch' ? { transports: { ...browserTransports?.(), fetch: fetchTransport } } : {};
  if (!glue) return start(await load(module), options);

  const app = await import(isBrowser ? `/@file?${new URLSearchParams({ path: glue })}` : glue);
  await app.default({ module_or_path: await load(module) });
  const { startBindgen } = await fromHost(`loader/${entry}`);
  return (await startBindgen(app, options)).client;
}
