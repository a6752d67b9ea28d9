// The side of a relay that has the real transports.

import { checkOptions } from '../options.js';
import type { Target, Transport, Transports } from '../transport.js';
import { Link, type Port, type Relay } from './link.js';
import { Outlet } from './outlet.js';
import { QUESTIONS, type Methods, type Offer, type Order, type Report } from './protocol.js';
import { Served, type Scope } from './served.js';

type AnyTransport = Transport<Methods, Methods>;

function offerOf(transport: AnyTransport): Offer {
  return {
    answers: QUESTIONS.map((question) => !!(transport.supports?.(...question) ?? true)),
    honours: transport.honours,
  };
}

/**
 * Lets whoever holds the other end of `port` dial with `transports`, through `connectRelay`.
 * `supports` is asked now, and its answers stand for the life of the relay.
 */
export function serveTransports(port: Port, transports: Transports): Relay {
  if (!transports) throw new TypeError('pass the transports to serve, such as browserTransports()');
  checkOptions({ transports });
  const served = new Map(
    Object.entries(transports as Record<string, AnyTransport>).filter(([, transport]) => transport),
  );
  const offers = Object.fromEntries([...served].map(([name, transport]) => [name, offerOf(transport)]));

  function obey(order: Order): void {
    if (order[0] === 'credit') return scope.outlet.credit(order[1]);
    if (order[0] === 'call') return scope.all.get(order[1])?.call(order[2], order[3]);
    if (scope.all.has(order[1])) throw new Error('a number was used twice');
    if (order[0] === 'open') {
      const [, id, parent, args, events] = order;
      return scope.all.get(parent)!.openChannel(id, args, events);
    }
    const [, id, name, target, events] = order;
    const socket = new Served(scope, id, (target as Target).inboundQueue);
    socket.attach(events, (relayed) => served.get(name)!.connect(target as Target, relayed));
  }

  let resolveClosed!: (reason: Promise<string>) => void;
  const closed = new Promise<string>((resolve) => (resolveClosed = resolve));
  const link: Link<Report, Order> = new Link(
    port,
    (orders) => orders.forEach((order) => link.isOpen && obey(order)),
    (reason) => {
      for (const socket of scope.all.values()) socket.free(true);
      resolveClosed(Promise.all(scope.closing).then(() => reason));
    },
  );
  const scope: Scope = { outlet: new Outlet(link), all: new Map(), closing: new Set(), lastId: 0 };
  void link.greeted.then(() => scope.outlet.post(['offers', offers]));
  return {
    closed,
    async close() {
      link.end('the relay was closed');
      await closed;
    },
  };
}
