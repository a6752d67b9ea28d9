import { ByteQueue } from '../byte-queue.js';
import type { Details, Failure, Refusal, Socket, SocketEvents } from '../transport.js';
import { DETAILS, FAILURES, OPEN_HALF_CLOSE, type EventName } from './abi.js';
import { messageOf, type Guest, type Resource } from './guest.js';

/** A socket that can pause does so while this many bytes wait for credit. */
const PAUSE_AT = 65536;

interface Fault {
  readonly reason: Failure;
  readonly message: string;
  readonly closeCode?: number | undefined;
}

/**
 * Stands between a transport's socket and the module. It notes what the socket reports, in any
 * order and at any time, and tells the module in the interface's order, within its credit.
 */
export class Stream implements Resource {
  readonly #guest: Guest;
  readonly #queueLimit: number;
  readonly #queue = new ByteQueue();
  /** The events that have happened and come only once, each with whether the module knows. */
  readonly #once = new Map<EventName, boolean>();
  /** Absent before the module has accepted the stream, and after it has let go. */
  #handle: number | undefined;
  /** Absent once the socket is dead or given up: it then hears nothing more from us. */
  #socket: Socket | undefined;
  #state: 'connecting' | 'open' | 'dead' = 'connecting';
  #sendFault: Fault | undefined;
  #fault: Fault | undefined;
  /** What the connect has found, until the module has been told. */
  #details: (Details & { readonly refusal?: Refusal | undefined }) | undefined;
  #credit = 0;
  #inFlight = 0;
  #drained = 0;
  #paused = false;
  #halfClose = false;

  /** Called when the stream has been freed. */
  onFree: (() => void) | undefined;

  /** `queueLimit` bounds the input that waits for credit, if the socket cannot pause. */
  constructor(guest: Guest, queueLimit: number, connect: (events: SocketEvents) => Socket) {
    this.#guest = guest;
    this.#queueLimit = queueLimit;
    try {
      this.#socket = connect(this.#events());
      this.#halfClose = !!this.#socket.endSend;
      if (this.#state === 'dead') this.#letGo(this.#fault?.reason === 'overflow');
    } catch (error) {
      this.#fail('unreachable', messageOf(error));
    }
  }

  /** Gives the stream the module's handle, and so lets its events through. */
  bind(handle: number): void {
    this.#handle = handle;
    this.#guest.resources.set(handle, this);
    this.#guest.scheduler.defer(this.#flush);
  }

  /** `view` is of the module's memory. */
  send(view: Uint8Array<ArrayBuffer>): void {
    this.#inFlight += view.length;
    this.#write((socket) => socket.send(socket.copies ? view : view.slice()));
  }

  endSend(): void {
    this.#write((socket) => socket.endSend?.());
  }

  close(): void {
    this.#use((socket) => socket.close?.());
  }

  grant(bytes: number): void {
    this.#credit += bytes;
    if (this.#queue.length > 0) this.#guest.scheduler.defer(this.#flush);
  }

  get isFlushed(): boolean {
    return this.#state === 'open' && this.#inFlight + this.#drained === 0;
  }

  interrupt(message: string, abort = true): void {
    this.#die({ reason: 'lost', message }, abort);
  }

  #fail(reason: Failure, message: string, closeCode?: number): void {
    this.#die({ reason, message, closeCode }, false);
  }

  #die(fault: Fault, abort: boolean): void {
    if (this.#state === 'dead') return;
    this.#fault = fault;
    // The send side learns at once, while input that came earlier may still wait for credit.
    if (this.#state === 'open') this.#sendFault ??= fault;
    this.#letGo(abort);
    this.#guest.scheduler.defer(this.#flush);
  }

  /** Releases a channel whose connection has failed. The connection tells the module. */
  disconnect(): void {
    this.#letGo(false);
  }

  free(abort: boolean): void {
    this.#handle = undefined;
    this.#queue.clear();
    this.#letGo(abort);
    this.onFree?.();
  }

  #events(): SocketEvents {
    const note = (event: EventName): void => {
      if (this.#state === 'dead') return;
      if (!this.#once.has(event)) this.#once.set(event, false);
      this.#guest.scheduler.defer(this.#flush);
    };
    const open = (details?: Details): void => {
      if (this.#state !== 'connecting') return;
      this.#details = details;
      this.#state = 'open';
      // A relay's socket learns its methods only now.
      this.#halfClose = details?.halfClose ?? !!this.#socket?.endSend;
      note('open');
    };
    const end = (event: EventName): void => {
      if (this.#state === 'connecting') this.#fail('unreachable', 'closed before it opened');
      note(event);
    };
    return {
      open,
      data: (bytes, borrowed = false) => {
        // A browser can report a channel's first message before its opening.
        open();
        if (this.#state === 'open' && !this.#once.has('end')) this.#receive(bytes, borrowed);
      },
      drained: (bytes) => {
        const real = Math.min(Math.floor(bytes), this.#inFlight);
        if (!(real > 0) || this.#state !== 'open') return;
        this.#inFlight -= real;
        this.#drained += real;
        this.#guest.scheduler.defer(this.#flush);
      },
      end: () => end('end'),
      stopped: () => end('stopped'),
      sendFailed: (reason, message) => {
        if (this.#state !== 'open') return this.#fail(reason, message);
        this.#sendFault ??= { reason, message };
        this.#guest.scheduler.defer(this.#flush);
      },
      fail: (reason, message, closeCode, refusal, certificate) => {
        if (this.#state === 'connecting') this.#details = { refusal, certificate };
        this.#fail(reason, message, closeCode);
      },
    };
  }

  #receive(bytes: Uint8Array, borrowed: boolean): void {
    if (this.#queue.length === 0 && this.#once.get('open') && !this.#guest.busy) {
      // Straight from the transport's array into the module's memory.
      const now = bytes.subarray(0, this.#credit);
      if (now.length > 0) this.#deliver(now);
      if (now.length === bytes.length || this.#state === 'dead') return;
      bytes = bytes.subarray(now.length);
    }
    this.#queue.push(bytes, borrowed);
    this.#guest.scheduler.defer(this.#flush);
    if (!this.#socket?.pause && this.#queue.length > this.#queueLimit) {
      this.#queue.clear();
      this.#fault = { reason: 'overflow', message: `more than ${this.#queueLimit} bytes arrived and were not read` };
      this.#letGo(true);
    }
  }

  #deliver(bytes: Uint8Array): void {
    this.#credit -= bytes.length;
    this.#tell('data', 0, bytes);
  }

  readonly #flush = (): void => {
    if (this.#handle === undefined) return;
    if (this.#details) this.#tellDetails();
    if (this.#due('open')) this.#tell('open', this.#halfClose ? OPEN_HALF_CLOSE : 0);
    const drained = this.#drained;
    this.#drained = 0;
    if (drained > 0) this.#tell('drained', drained);
    if (this.#due('stopped')) this.#tell('stopped');
    while (this.#queue.length > 0 && this.#credit > 0)
      this.#deliver(this.#queue.take(this.#credit));
    this.#report('sendFailed', this.#sendFault);
    if (this.#queue.length === 0) {
      if (this.#due('end')) this.#tell('end');
      this.#report('failed', this.#fault);
    }
    const full = this.#queue.length >= PAUSE_AT;
    if (full !== this.#paused) {
      this.#paused = full;
      this.#use((socket) => (full ? socket.pause?.() : socket.resume?.()));
    }
  };

  #tellDetails(): void {
    const { peerAddress, subprotocol, alpn, refusal, certificate } = this.#details ?? {};
    this.#details = undefined;
    const tell = (name: (typeof DETAILS)[number], payload: Uint8Array | string, code?: number): void =>
      this.#tell('detail', DETAILS.indexOf(name), payload, code);
    if (peerAddress) tell('peerAddress', peerAddress[0], peerAddress[1]);
    if (subprotocol) tell('subprotocol', subprotocol);
    if (alpn) tell('alpn', alpn);
    if (refusal) tell('refusal', refusal[0], refusal[1]);
    if (certificate) tell('certificate', certificate);
  }

  /** Whether `event` has happened and the module is yet to know. It is taken as told. */
  #due(event: EventName): boolean {
    const due = this.#once.get(event) === false;
    if (due) this.#once.set(event, true);
    return due;
  }

  #report(event: EventName, fault: Fault | undefined): void {
    if (!fault || this.#once.has(event)) return;
    this.#once.set(event, true);
    this.#tell(event, FAILURES.indexOf(fault.reason), String(fault.message), fault.closeCode);
  }

  #tell(event: EventName, value?: number, payload?: Uint8Array | string, code?: number): void {
    if (this.#handle !== undefined) this.#guest.event(this.#handle, event, value, payload, code);
  }

  #write(call: (socket: Socket) => void): void {
    if (!this.#sendFault && !this.#once.has('stopped')) this.#use(call);
  }

  #use(call: (socket: Socket) => void): void {
    try {
      if (this.#socket) call(this.#socket);
    } catch (error) {
      this.#fail('io', messageOf(error));
    }
  }

  /** The one place where a socket is aborted or released, so that it happens once. */
  #letGo(abort: boolean): void {
    const socket = this.#socket;
    this.#socket = undefined;
    this.#state = 'dead';
    const reset = abort && this.#sendFault?.reason !== 'peer';
    if (socket) this.#guest.dispose(() => (reset ? socket.abort() : socket.release()));
  }
}
