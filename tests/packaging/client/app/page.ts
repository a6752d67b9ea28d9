// Runs both modules against the echo server in the page's query, and tells the parent frame.

import { ask } from './ask.ts';
import { useApp } from './bindgen/use-app.js';

const report = (outcome: string): void => parent.postMessage(outcome, location.origin);
const address = new URLSearchParams(location.search).get('address') ?? '';

document.addEventListener('securitypolicyviolation', (event) => report(`violated ${event.effectiveDirective}`));
try {
  const reply = await ask(fetch(new URL('./client.wasm', import.meta.url)), address, 'hello');
  const client = await useApp(fetch(new URL('./bindgen/pkg/app_bg.wasm', import.meta.url)), address);
  await client.shutdown();
  report(`replied ${reply}`);
} catch (error) {
  report(`failed with ${String(error)}`);
}
