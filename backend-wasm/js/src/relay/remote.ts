// The side of a relay that has the module.

import { checkMembers } from '../options.js';
import type { Transport, Transports } from '../transport.js';
import { honouring } from '../transports/wrap.js';
import { Link, type Port, type Relay } from './link.js';
import {
  costOf,
  QUESTIONS,
  transferable,
  WINDOW,
  type Methods,
  type Offer,
  type Order,
  type Report,
} from './protocol.js';

export interface RelayOptions {
  /** For how many milliseconds to wait for the other end to be served. 20 s by default. */
  readonly timeout?: number | undefined;
}

export interface RemoteRelay extends Relay {
  /** For the option of that name. Once the relay has closed, they support nothing. */
  readonly transports: Transports;
}

/** The other end of the port did not serve the relay. */
export class RelayError extends Error {
  override name = 'RelayError';
}

/** The stand-in for a socket or connection of the server. */
interface Stub {
  readonly methods: Methods;
  /** Absent once it has been given up. */
  events: Methods | undefined;
  onFreed?: () => void;
}

class Remote {
  readonly link: Link<Order, Report>;
  readonly #stubs = new Map<number, Stub>();
  readonly #onOffers: (transports: Transports) => void;
  #lastId = 0;
  #owed = 0;

  constructor(port: Port, onOffers: (transports: Transports) => void, onEnd: (reason: string) => void) {
    this.#onOffers = onOffers;
    this.link = new Link(
      port,
      (reports) => this.#receive(reports),
      (reason) => {
        // Connections come before their channels, which they reset as one.
        for (const stub of this.#stubs.values()) {
          stub.events?.['fail']?.('lost', reason);
          stub.onFreed?.();
        }
        this.#stubs.clear();
        onEnd(reason);
      },
    );
  }

  #receive(reports: Report[]): void {
    for (const report of reports) {
      this.#owed += costOf(report);
      if (this.link.isOpen) this.#take(report);
    }
    if (this.#owed < WINDOW / 4) return;
    this.link.post(['credit', this.#owed]);
    this.#owed = 0;
  }

  #take(report: Report): void {
    if (report[0] === 'offers') {
      const entries = Object.entries(report[1]).map(([name, offer]) => [name, this.#transport(name, offer)]);
      return this.#onOffers(Object.fromEntries(entries) as Transports);
    }
    const id = report[1];
    const stub = this.#stubs.get(id);
    switch (report[0]) {
      case 'event':
        return void stub?.events?.[report[2]]?.(...report[3]);
      case 'methods':
        for (const name of report[2]) {
          if (stub) stub.methods[name] ??= (...args) => this.link.post(['call', id, name, args]);
        }
        return;
      case 'channel':
        // If the connection has been given up, the server frees this channel with it.
        return void this.#stubs.get(report[2])?.events?.['channel']?.((events: Methods) => this.#stub(id, events));
      case 'freed':
        this.#stubs.delete(id);
        return stub?.onFreed?.();
      default:
        throw new Error('both ends use connectRelay');
    }
  }

  #transport(name: string, { answers, honours }: Offer): Transport<Methods, Methods> {
    return honouring<Methods, Methods>(honours, {
      supports: (hostKind, local) =>
        this.link.isOpen &&
        !!answers[QUESTIONS.findIndex((question) => question[0] === hostKind && question[1] === local)],
      connect: (target, events) =>
        this.#start(events, (id) => ['connect', id, name, target, Object.keys(events)]),
    });
  }

  #start(events: Methods, order: (id: number) => Order): Methods {
    if (!this.link.isOpen) throw new Error('the relay has closed');
    this.link.post(order(++this.#lastId));
    return this.#stub(this.#lastId, events);
  }

  /** It gains the real one's optional methods when the server has named them, before it opens. */
  #stub(id: number, events: Methods): Methods {
    const last = (method: string) => (): Promise<void> =>
      new Promise((resolve) => {
        if (!this.link.isOpen || !this.#stubs.has(id)) return resolve();
        stub.events = undefined;
        stub.onFreed = resolve;
        this.link.post(['call', id, method, []]);
      });
    const methods: Methods = {
      abort: last('abort'),
      release: last('release'),
      send: (bytes, ...rest) => {
        const own = transferable(bytes as Uint8Array, false);
        this.link.post(['call', id, 'send', [own, ...rest]], own.buffer);
      },
      openChannel: (channelEvents, ...args) =>
        this.#start(channelEvents as Methods, (channel) => [
          'open',
          channel,
          id,
          args,
          Object.keys(channelEvents as Methods),
        ]),
    };
    const stub: Stub = { methods, events };
    this.#stubs.set(id, stub);
    return methods;
  }
}

/** Gets the transports that `serveTransports` offers on the other end of `port`. */
export async function connectRelay(port: Port, options: RelayOptions = {}): Promise<RemoteRelay> {
  checkMembers('options', options, ['timeout']);
  const { timeout = 20_000 } = options;
  if (!(timeout > 0 && timeout < 2 ** 31)) throw new RangeError(`invalid option timeout: ${timeout}`);

  let onEnd!: (reason: string) => void;
  let onOffers!: (transports: Transports) => void;
  const closed = new Promise<string>((resolve) => (onEnd = resolve));
  const offered = new Promise<Transports>((resolve) => (onOffers = resolve));
  const { link } = new Remote(port, onOffers, onEnd);
  const silence = `nothing served the relay in ${timeout} ms: call serveTransports on the other port`;
  const timer = setTimeout(() => link.end(silence), timeout);
  const outcome = await Promise.race([link.greeted.then(() => offered), closed]);
  clearTimeout(timer);
  if (typeof outcome === 'string') throw new RelayError(outcome);
  return { transports: outcome, closed, close: async () => link.end('the relay was closed') };
}
