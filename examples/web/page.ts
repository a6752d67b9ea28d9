// The example page. `cargo xtask web` builds and serves it.

import { start } from '../../backend-wasm/js/dist/browser.js';

const FLOOD = 16 * 1024 * 1024;
const TAIL = 200;

function element<Type extends HTMLElement>(id: string): Type {
  return document.getElementById(id) as Type;
}

/** Always as text: much of it comes from the peer. */
function show(id: string, text: string): void {
  element(id).textContent = text;
}

function enable(ids: string[], enabled: boolean): void {
  for (const id of ids) element<HTMLButtonElement>(id).disabled = !enabled;
}

const inBytes = (count: number): string => `${count.toLocaleString('en')} bytes`;

let received = 0;
let tail = new Uint8Array();

const page = {
  show_failure(message: string): void {
    page.show_states('Not connected', 'Not connected', '');
    show('failure', message);
  },

  show_states(sending: string, receiving: string, reset: string): void {
    for (const [id, state] of Object.entries({ sending, receiving })) {
      show(id, state);
      element(id).dataset['state'] = state;
    }
    show('reason', reset || 'None');
    enable(['connect'], sending !== 'Connecting');
    enable(['send', 'flood', 'half_close'], sending === 'Open');
    enable(['close', 'reset'], /Open|Closing|Discarding/.test(sending + receiving));
  },

  show_credit(credit: number, capacity: number, waiting: number): void {
    element<HTMLMeterElement>('meter').value = credit / capacity;
    show('credit', `${credit.toLocaleString('en')} of ${inBytes(capacity)}`);
    show('waiting', inBytes(waiting));
    // One batch at a time keeps the memory bounded.
    if (waiting > 0) enable(['flood'], false);
  },

  show_received(bytes: Uint8Array): void {
    received += bytes.length;
    tail = Uint8Array.of(...tail, ...bytes.subarray(-TAIL)).slice(-TAIL);
    show('received', inBytes(received));
    show('tail', new TextDecoder().decode(tail));
  },
};

const client = await start(fetch(new URL('client.wasm', import.meta.url)), {
  imports: { page },
  onCrash: (error) => page.show_failure(error.message),
});

/** Says whether the module took the call. */
function call(name: string, ...args: string[]): boolean {
  try {
    client.call(name, ...args);
    show('failure', '');
    return true;
  } catch (error) {
    show('failure', (error as Error).message);
    return false;
  }
}

function on(id: string, type: 'click' | 'submit', act: () => void): void {
  element(id).addEventListener(type, (event) => {
    event.preventDefault();
    act();
  });
}

on('dial', 'submit', () => {
  if (!call('connect', element<HTMLInputElement>('address').value)) return;
  received = 0;
  tail = new Uint8Array();
  page.show_received(tail);
  page.show_states('Connecting', 'Connecting', '');
});
on('compose', 'submit', () => call('send', `${element<HTMLInputElement>('message').value}\n`));
on('flood', 'click', () => call('send', '.'.repeat(FLOOD)));
for (const order of ['half_close', 'close', 'reset']) on(order, 'click', () => call(order));

element<HTMLInputElement>('address').value =
  new URLSearchParams(location.search).get('address') ?? '';
enable(['connect'], true);
