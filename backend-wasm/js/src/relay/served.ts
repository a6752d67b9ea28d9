import { ByteQueue } from '../byte-queue.js';
import { messageOf } from '../module/guest.js';
import type { Outlet, Source } from './outlet.js';
import { transferable, WINDOW, type Methods } from './protocol.js';

/** The most input in one message. */
const MAX_CHUNK = WINDOW / 4;

/** A socket's methods and events, for where they cannot be listed: in a class, or not yet made. */
const METHODS = ['endSend', 'close', 'pause', 'resume'];
const EVENTS = ['open', 'data', 'drained', 'end', 'stopped', 'sendFailed', 'fail'];

/** What the sockets of one relay share. */
export interface Scope {
  readonly outlet: Outlet;
  readonly all: Map<number, Served>;
  readonly closing: Set<Promise<unknown>>;
  lastId: number;
}

/**
 * A real socket or connection, on behalf of the remote side. That side's orders cross with the
 * socket's events, so this is where the rules about what may follow a failure are kept.
 */
export class Served implements Source {
  readonly #scope: Scope;
  readonly #id: number;
  readonly #limit: number;
  readonly #parent: Served | undefined;
  readonly #channels = new Set<Served>();
  /** Input that the window has had no room for, and the events that come after it. */
  readonly #held = new ByteQueue();
  readonly #after = new Map<string, unknown[]>();
  /** The input held for it and its channels. */
  #total = 0;
  /** Absent once it has been aborted or released. */
  #real: Methods | undefined;
  #freed: Promise<unknown> = Promise.resolve();
  #state: 'up' | 'unsendable' | 'resetByPeer' | 'dead' = 'up';
  #pauseWanted = false;
  #paused = false;

  /** `limit` bounds the input held for a stream that cannot pause, or for a whole connection. */
  constructor(scope: Scope, id: number, limit: number, parent?: Served) {
    this.#scope = scope;
    this.#id = id;
    this.#limit = limit;
    this.#parent = parent;
    scope.all.set(id, this);
    if (parent) parent.#channels.add(this);
  }

  /** Makes the real one. The remote side learns its methods before any of its events. */
  attach(names: readonly string[], connect: (events: Methods) => Methods): void {
    let early: (() => void)[] | undefined = [];
    const events: Methods = {};
    for (const name of names) {
      events[name] = (...args) => {
        if (!early) return this.#event(name, args);
        if (name === 'data') args = [new Uint8Array(args[0] as Uint8Array)];
        early.push(() => this.#event(name, args));
      };
    }
    try {
      const real = connect(events);
      const methods = [...METHODS, ...Object.keys(real)].filter((name) => typeof real[name] === 'function');
      this.#real = real;
      this.#scope.outlet.post(['methods', this.#id, methods]);
    } catch (error) {
      early.push(() => this.#event('fail', ['unreachable', messageOf(error)]));
    }
    for (const event of early) event();
    early = undefined;
  }

  openChannel(id: number, args: unknown[], events: readonly string[]): void {
    new Served(this.#scope, id, this.#limit, this).attach(events, (relayed) => {
      if (!this.#real) throw new Error('the connection has ended');
      return this.#real['openChannel']!(relayed, ...args) as Methods;
    });
  }

  call(method: string, args: unknown[]): void {
    if (method === 'abort' || method === 'release') return this.free(method === 'abort');
    if (method === 'pause' || method === 'resume') {
      this.#pauseWanted = method === 'pause';
      this.#regulate();
    } else if (this.#state === 'up' || (method !== 'send' && method !== 'endSend')) {
      this.#use(method, args);
    }
  }

  /** Aborts or releases the real one, and its channels. */
  free(abort: boolean): void {
    for (const channel of this.#channels) channel.free(abort);
    this.#scope.all.delete(this.#id);
    if (this.#parent) this.#parent.#channels.delete(this);
    this.#discard();
    this.#letGo(abort);
    void this.#freed.then(() => this.#scope.outlet.post(['freed', this.#id]));
  }

  postInput(): boolean {
    const bytes = this.#held.take(MAX_CHUNK);
    this.#count(-bytes.length);
    this.#postData(bytes, false);
    if (this.#held.length > 0) return true;
    for (const [name, args] of this.#after) this.#post(name, args);
    this.#regulate();
    return this.#held.length > 0;
  }

  #event(name: string, args: unknown[]): void {
    if (name === 'channel') return this.#accept(args[0] as (events: Methods) => Methods);
    if (this.#state === 'dead') return;
    if (name === 'data') return this.#receive(args[0] as Uint8Array, !!args[1]);
    if (name === 'sendFailed' && args[0] === 'peer') this.#state = 'resetByPeer';
    else if ((name === 'stopped' || name === 'sendFailed') && this.#state === 'up') this.#state = 'unsendable';
    if (name === 'fail') {
      // What came on its channels stays readable, and nothing more can follow it.
      for (const channel of this.#channels) channel.#disconnect();
      this.#letGo(false);
    }
    if (name !== 'end' && name !== 'fail') return this.#post(name, args);
    if (this.#held.length === 0) this.#post(name, args);
    this.#after.set(name, args);
  }

  #accept(attach: (events: Methods) => Methods): void {
    const scope = this.#scope;
    const refused = this.#state === 'dead' || scope.outlet.isSwamped;
    const channel = new Served(scope, --scope.lastId, this.#limit, this);
    if (refused) return channel.#refuse(attach);
    scope.outlet.post(['channel', channel.#id, this.#id]);
    channel.attach(EVENTS, attach);
  }

  /** Aborts a channel without a word to the remote side. */
  #refuse(attach: (events: Methods) => Methods): void {
    this.#scope.all.delete(this.#id);
    this.#parent!.#channels.delete(this);
    try {
      this.#real = attach(Object.fromEntries(EVENTS.map((name) => [name, () => {}])));
    } catch {
      // There is then nothing to abort.
    }
    this.#letGo(true);
  }

  #receive(bytes: Uint8Array, borrowed: boolean): void {
    const { outlet } = this.#scope;
    if (bytes.length === 0 || this.#after.has('end')) return;
    if (this.#held.length === 0 && outlet.hasRoom && bytes.length <= MAX_CHUNK) {
      return this.#postData(bytes, borrowed);
    }
    this.#held.push(bytes, borrowed);
    this.#count(bytes.length);
    outlet.wait(this);
    this.#regulate();
    const whole = this.#parent ?? this;
    while (!this.#real?.['pause'] && whole.#total > this.#limit) {
      let fullest: Served = whole;
      for (const channel of whole.#channels) {
        if (channel.#held.length > fullest.#held.length) fullest = channel;
      }
      fullest.#discard();
      fullest.#letGo(true);
      fullest.#post('fail', ['overflow', `more than ${this.#limit} bytes arrived and were not read`]);
    }
  }

  #disconnect(): void {
    this.#letGo(false);
    while (this.#held.length > 0) this.postInput();
    this.#scope.outlet.forget(this);
  }

  #discard(): void {
    this.#count(-this.#held.length);
    this.#held.clear();
    this.#scope.outlet.forget(this);
  }

  #count(bytes: number): void {
    (this.#parent ?? this).#total += bytes;
  }

  #regulate(): void {
    const pause = this.#pauseWanted || this.#held.length > 0;
    if (pause === this.#paused) return;
    this.#paused = pause;
    this.#use(pause ? 'pause' : 'resume', []);
  }

  #postData(bytes: Uint8Array, borrowed: boolean): void {
    const own = transferable(bytes, borrowed);
    this.#scope.outlet.post(['event', this.#id, 'data', [own]], own.buffer);
  }

  #post(name: string, args: unknown[]): void {
    this.#scope.outlet.post(['event', this.#id, name, args]);
  }

  #use(method: string, args: unknown[]): void {
    try {
      this.#real?.[method]?.(...args);
    } catch (error) {
      this.#event('fail', ['io', messageOf(error)]);
    }
  }

  /** The one place where the real one is aborted or released, so that it happens once. */
  #letGo(abort: boolean): void {
    const real = this.#real;
    const reset = abort && this.#state !== 'resetByPeer' && real?.['abort'];
    this.#real = undefined;
    this.#state = 'dead';
    if (!real) return;
    const { closing } = this.#scope;
    this.#freed = (async () => real[reset ? 'abort' : 'release']!())()
      .catch(() => {})
      .then(() => closing.delete(this.#freed));
    closing.add(this.#freed);
  }
}
