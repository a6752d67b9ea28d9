// Runs a check in Node or a browser. Arguments: wasm-bindgen's glue, its module, and the check's words.

export default async function main({ host, args: [glue, module, ...words], load }) {
  const inNode = host === "node";
  const { startWith } = await import(`../../backend-wasm/js/dist/loader/${inNode ? "node" : "browser"}.js`);
  const app = await import(inNode ? glue : `/@file?${new URLSearchParams({ path: glue })}`);
  await app.default({ module_or_path: await load(module) });
  const { promise: crashed, reject: onCrash } = Promise.withResolvers();
  const client = await startWith(app.link_platform, { onCrash });
  try {
    await Promise.race([app.run(words), crashed]);
  } finally {
    await client.shutdown();
  }
}
