// Runs the modules against the echo server in the page's query, and tells the parent frame.

import { ask } from './ask.ts';
import * as bundler from './bindgen/bundler/start-app.js';
import { useAndRestart } from './bindgen/use-app.js';
import * as web from './bindgen/web/start-app.js';

const report = (outcome: string): void => parent.postMessage(outcome, location.origin);
const address = new URLSearchParams(location.search).get('address') ?? '';

document.addEventListener('securitypolicyviolation', (event) => report(`violated ${event.effectiveDirective}`));
try {
  const reply = await ask(fetch(new URL('./client.wasm', import.meta.url)), address, 'hello');
  for (const { startApp } of [web, bundler]) await useAndRestart(startApp, address);
  report(`replied ${reply}`);
} catch (error) {
  report(`failed with ${String(error)}`);
}
