// The wallet's page. `cargo xtask wallet` builds and serves it.

import { browserTransports, resetConnections } from 'backend-wasm-host';
import { fetchTransport } from 'backend-wasm-host/fetch';
import { startBindgen } from 'backend-wasm-host/loader';

// wasm-bindgen generates this module, and its types, from src/web.rs.
import init, * as glue from './dist/app.js';

const COUNTS_INTERVAL_MS = 250;
const COUNTS = ['streams', 'tasks', 'dials', 'failed', 'resets', 'sent', 'received'] as const;
const STATES: Record<glue.View['state'], string> = {
  connecting: 'Connecting',
  live: 'Live',
  waiting: 'Reconnecting',
  stopped: 'Stopped',
};

function element<Type extends HTMLElement>(id: string, type: new () => Type): Type {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new Error(`the page has no ${type.name} #${id}`);
  return found;
}

const field = (id: string): HTMLInputElement => element(id, HTMLInputElement);
const button = (id: string): HTMLButtonElement => element(id, HTMLButtonElement);

/** Always as text, never as HTML: much of it comes from the node. */
function write(id: string, text = '–'): void {
  const target = element(id, HTMLElement);
  // Writing the same text again would clear a selection.
  if (target.textContent !== text) target.textContent = text;
}

function showFailure(error: unknown): void {
  write('failure', error instanceof Error ? error.message : String(error));
}

function showView(view: glue.View): void {
  document.body.dataset['state'] = view.state;
  write('state', STATES[view.state]);
  write('trouble', view.trouble ?? '');
  write('ether', view.ether);
  write('block', view.block?.toLocaleString('en'));
  write('hash', view.hash);
  write('software', view.software);
  button('stop').disabled = view.state === 'stopped';
}

function showCounts(wallet: glue.Wallet): void {
  const counts = wallet.counts();
  for (const name of COUNTS) write(name, counts[name].toLocaleString('en'));
  counts.free();
}

async function main(): Promise<void> {
  await init();
  const transports = { ...browserTransports(), fetch: fetchTransport };
  const { app, client } = await startBindgen(glue, { transports, onCrash: showFailure });
  let current: glue.Wallet | undefined;

  function follow(): void {
    try {
      const http = field('http').value.trim() || undefined;
      const wallet: glue.Wallet = new app.Wallet(field('node').value, http, field('account').value, {
        show(view) {
          // A wallet that has been replaced still reports its shutdown.
          if (wallet === current) showView(view);
          view.free();
        },
        fail: showFailure,
      });
      current?.free();
      current = wallet;
      write('failure', '');
    } catch (error) {
      showFailure(error);
    }
  }

  /** Reads the fragment, which the browser does not send to the page's server: a node's URL may hold a key. */
  function followLink(): void {
    const given = new URLSearchParams(location.hash.slice(1));
    for (const id of ['node', 'http', 'account']) field(id).value = given.get(id) ?? '';
    if (given.has('node') && given.has('account')) follow();
  }

  element('settings', HTMLFormElement).addEventListener('submit', (event) => {
    event.preventDefault();
    follow();
  });
  button('stop').addEventListener('click', () => current?.stop());
  // While the network is away, a browser lets an open socket stall without a word.
  addEventListener('online', () => resetConnections(client));
  const timer = setInterval(() => current && showCounts(current), COUNTS_INTERVAL_MS);
  void client.stopped.then(() => clearInterval(timer));

  write('state', STATES.stopped);
  button('follow').disabled = false;
  addEventListener('hashchange', followLink);
  followLink();
}

main().catch(showFailure);
