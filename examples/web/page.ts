// The example page. `cargo xtask web` builds and serves it.

import { callAsync, subscribe } from '../../backend-wasm/js/dist/async.js';
import { resetConnections, start } from '../../backend-wasm/js/dist/browser.js';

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

function showReceived(bytes: Uint8Array): void {
  received += bytes.length;
  tail = Uint8Array.of(...tail, ...bytes.subarray(-TAIL)).slice(-TAIL);
  show('received', inBytes(received));
  show('tail', new TextDecoder().decode(tail));
}

/** What the module imports. */
const page = {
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
};

const client = await start(fetch(new URL('client.wasm', import.meta.url)), { imports: { page } });

// While the network is away, a browser lets an open socket stall without a word.
addEventListener('online', () => resetConnections(client));

const address = element<HTMLInputElement>('address');
let connection: AbortController | undefined;

/** Runs until the stream has ended, or the next connect cancels it. */
async function connect(): Promise<void> {
  connection?.abort();
  connection = new AbortController();
  const { signal } = connection;
  received = 0;
  tail = new Uint8Array();
  showReceived(tail);
  page.show_states('Connecting', 'Connecting', '');
  try {
    for await (const bytes of subscribe<Uint8Array>(client, 'connect', address.value, { signal })) {
      showReceived(bytes);
    }
  } catch (error) {
    if (signal.aborted) return;
    page.show_states('Not connected', 'Not connected', '');
    throw error;
  }
}

async function timeDial(): Promise<void> {
  const signal = AbortSignal.timeout(30_000);
  const microseconds = await callAsync<bigint>(client, 'time_dial', address.value, { signal });
  show('timed', `${microseconds.toLocaleString('en')} µs`);
}

/** Shows what `act` fails with. */
function on(id: string, type: 'click' | 'submit', act: () => unknown): void {
  element(id).addEventListener(type, async (event) => {
    event.preventDefault();
    show('failure', '');
    try {
      await act();
    } catch (error) {
      show('failure', (error as Error).message);
    }
  });
}

on('dial', 'submit', connect);
on('time', 'click', timeDial);
on('compose', 'submit', () => client.call('send', new TextEncoder().encode(`${element<HTMLInputElement>('message').value}\n`)));
on('flood', 'click', () => client.call('send', new TextEncoder().encode('.'.repeat(FLOOD))));
for (const order of ['half_close', 'close', 'reset']) on(order, 'click', () => client.call(order));

address.value = new URLSearchParams(location.search).get('address') ?? '';
enable(['connect', 'time'], true);
