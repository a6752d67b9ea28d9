// From a target to a connected socket: the look-up, and the race of its addresses (RFC 8305).
// Node's own race gives up each attempt as it starts the next, and has none for one family.

import dns from 'node:dns';
import { connect, isIPv6, type OnReadOpts, type Socket as NetSocket } from 'node:net';

import type { ConnectFailure, Socket, SocketEvents, Target } from '../../transport.js';
import { overlayOf } from '../hidden-name.js';
import { keepAliveRefusal } from './keep-alive.js';
import { isPrivate } from './private-address.js';
import { whenClosed, type SystemError } from './socket.js';

/** The RFC's Connection Attempt Delay, in milliseconds. */
const HEAD_START = 250;
/** Whoever owns a name chooses how many addresses it has, and each attempt holds a socket. */
const MAX_ATTEMPTS = 16;

/**
 * Connects to `target`, and from then on stands for what `begin` makes of the socket. `ending` is
 * the method that this has for the end of sending.
 */
export function dial(
  target: Target,
  events: SocketEvents,
  ending: 'endSend' | 'close',
  begin: (tcp: NetSocket) => Socket,
  onread?: OnReadOpts,
): Socket {
  let socket: Socket | undefined;
  const fail: Fail = (reason, message) => events.fail(reason, message);
  const race = new Race(
    (host) => connect({ host, port: target.port, allowHalfOpen: true, noDelay: true, ...(onread && { onread }) }),
    (tcp) => (socket = begin(tcp)),
    fail,
  );
  const cause = ending === 'close' ? undefined : keepAliveRefusal(target);
  if (cause) fail('unsupported', cause);
  else resolve(target, (addresses) => race.start(addresses), fail);
  const free = async (how: 'abort' | 'release'): Promise<void> => {
    if (socket) await socket[how]();
    await race.stop();
  };
  return {
    copies: true,
    send: (bytes) => socket?.send(bytes),
    close: () => socket?.close?.(),
    ...(ending === 'endSend' && { endSend: () => socket?.endSend?.() }),
    pause: () => socket?.pause?.(),
    resume: () => socket?.resume?.(),
    abort: () => free('abort'),
    release: () => free('release'),
  };
}

type Fail = (reason: ConnectFailure, message: string) => void;

function resolve({ host, hostKind, refusePrivate }: Target, found: (addresses: string[]) => void, fail: Fail): void {
  if (hostKind === 'ip4' || hostKind === 'ip6') return found([host]);
  const overlay = overlayOf(host);
  if (overlay) {
    return fail('unsupported', `a name under .${overlay} is reached only through a proxy, and this host has none`);
  }
  const family = { dns: 0, dns4: 4, dns6: 6 }[hostKind];
  dns.lookup(host, { all: true, family }, (error, records) => {
    if (error || records.length === 0) return fail('lookup', error?.message ?? `${host} has no address`);
    const addresses = records.map(({ address }) => address);
    const allowed = refusePrivate ? addresses.filter((address) => !isPrivate(address)) : addresses;
    if (allowed.length > 0) return found(allowed);
    fail('forbidden', `${host} is ${addresses[0]}, and the policy forbids private and loopback addresses`);
  });
}

/** Each attempt starts when one has failed, or when the one before it has had its head start. */
export class Race {
  readonly #connect: (address: string) => NetSocket;
  readonly #won: (socket: NetSocket) => void;
  readonly #fail: Fail;
  readonly #sockets = new Map<NetSocket, Promise<void>>();
  readonly #errors: SystemError[] = [];
  #waiting: string[] = [];
  #timer: ReturnType<typeof setTimeout> | undefined;
  #isOver = false;

  constructor(connectTo: (address: string) => NetSocket, won: (socket: NetSocket) => void, fail: Fail) {
    this.#connect = connectTo;
    this.#won = won;
    this.#fail = fail;
  }

  start(addresses: readonly string[]): void {
    this.#waiting = interleave(addresses).slice(0, MAX_ATTEMPTS);
    this.#next();
  }

  /** Closes every socket, the winner's too. */
  async stop(): Promise<void> {
    this.#end();
    await Promise.all(this.#sockets.values());
  }

  #next(): void {
    clearTimeout(this.#timer);
    if (this.#isOver) return;
    const address = this.#waiting.shift();
    if (address === undefined) {
      if (this.#errors.length === this.#sockets.size) this.#lose();
      return;
    }
    if (this.#waiting.length > 0) this.#timer = setTimeout(() => this.#next(), HEAD_START);
    // After a look-up there is no caller to catch what is thrown.
    this.#guard(() => this.#attempt(this.#connect(address)));
  }

  #attempt(socket: NetSocket): void {
    this.#sockets.set(socket, whenClosed(socket));
    socket.on('error', (error) => {
      if (this.#isOver) return;
      this.#errors.push(error);
      this.#next();
    });
    socket.once('connect', () => {
      if (this.#isOver) return;
      this.#end(socket);
      this.#guard(() => this.#won(socket));
    });
  }

  #guard(step: () => void): void {
    try {
      step();
    } catch (error) {
      this.#end();
      this.#fail('unreachable', (error as Error).message);
    }
  }

  /** A refusal says most, as it shows that the host is there. */
  #lose(): void {
    this.#end();
    const any = (wanted: string): boolean => this.#errors.some(({ code }) => code === wanted);
    let reason: ConnectFailure = 'unreachable';
    if (any('ECONNREFUSED')) reason = 'refused';
    else if (any('ETIMEDOUT')) reason = 'timeout';
    this.#fail(reason, this.#errors.map(({ message }) => message).join('; '));
  }

  #end(winner?: NetSocket): void {
    this.#isOver = true;
    clearTimeout(this.#timer);
    for (const socket of this.#sockets.keys()) if (socket !== winner) socket.destroy();
  }
}

/** Alternates the families, starting with the one that the resolver put first. */
function interleave(addresses: readonly string[]): string[] {
  const isPreferred = (address: string): boolean => isIPv6(address) === isIPv6(addresses[0]!);
  const others = addresses.filter((address) => !isPreferred(address));
  return [...addresses.filter(isPreferred).flatMap((address) => [address, ...others.splice(0, 1)]), ...others];
}
