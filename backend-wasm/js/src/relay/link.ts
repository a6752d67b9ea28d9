// One end of a relay's port: batches, the greeting, and how it learns that the other end has gone.

import { messageOf } from '../module/guest.js';
import { presence, uniqueName } from './presence.js';
import { VERSION } from './protocol.js';

/** A `MessagePort`, of a browser or of Node. The relay takes it for itself, and closes it. */
export interface Port {
  postMessage(message: unknown, transfer: ArrayBuffer[]): void;
  addEventListener(type: string, listener: (event: object) => void): void;
  start(): void;
  close(): void;
}

/** Either end of a relay. */
export interface Relay {
  /** Resets every stream of the relay on both sides, and resolves when this side's are free. */
  close(): Promise<void>;
  /** Resolves at that same moment, with the reason, also if the other side has closed or gone. */
  readonly closed: Promise<string>;
}

interface Greeting {
  readonly version: number;
  readonly origin: string | undefined;
  /** The name of what the sender holds for as long as it lives. */
  readonly lock: string | undefined;
}

type Envelope<Message> = Message[] | { greeting: Greeting } | { closeReason: string };

const GONE = 'the other side of the relay has gone';

export class Link<Out, In> {
  /** Resolves once this side can be seen to die, and has said so. Nothing may be posted before. */
  readonly greeted: Promise<void>;
  readonly #port: Port;
  readonly #receive: (messages: In[]) => void;
  readonly #onEnd: (reason: string) => void;
  /** Lets go of this side's lock, and stops waiting for the other's. */
  readonly #locks = new AbortController();
  #isOpen = true;
  #isWatching = false;
  #batch: Out[] = [];
  #transfer: ArrayBuffer[] = [];

  constructor(port: Port, receive: (messages: In[]) => void, onEnd: (reason: string) => void) {
    if (typeof port?.start !== 'function') {
      throw new TypeError('a relay needs a MessagePort of its own, from new MessageChannel()');
    }
    this.#port = port;
    this.#receive = receive;
    this.#onEnd = onEnd;
    port.addEventListener('message', (event) => this.#take((event as { data: Envelope<In> }).data));
    port.addEventListener('messageerror', () => this.end('a message of the relay could not be read'));
    // Node has this event. Browsers do not, and there a lock tells.
    port.addEventListener('close', () => this.#otherHasEnded(GONE));
    port.start();
    this.greeted = this.#holdLock().then(
      (lock) => this.#send({ greeting: { version: VERSION, origin: globalThis.origin, lock } }),
      (error) => this.end(`the relay cannot take a lock: ${messageOf(error)}`),
    );
  }

  get isOpen(): boolean {
    return this.#isOpen;
  }

  /** All that is posted in one turn crosses as one message. */
  post(message: Out, transfer?: ArrayBuffer): void {
    if (transfer) this.#transfer.push(transfer);
    if (this.#batch.push(message) === 1) queueMicrotask(() => this.#flush());
  }

  end(reason: string): void {
    if (!this.isOpen) return;
    this.#port.postMessage({ closeReason: reason }, []);
    this.#isOpen = false;
    // The lock is kept until the other side has answered, or it might see that go before the reason.
    if (!this.#isWatching) this.#free();
    this.#onEnd(reason);
  }

  #otherHasEnded(reason: string): void {
    this.end(reason);
    this.#free();
  }

  #free(): void {
    this.#locks.abort();
    this.#port.close();
  }

  #flush(): void {
    const batch = this.#batch;
    const transfer = this.#transfer;
    this.#batch = [];
    this.#transfer = [];
    this.#send(batch, transfer);
  }

  #send(envelope: Envelope<Out>, transfer: ArrayBuffer[] = []): void {
    try {
      if (this.isOpen) this.#port.postMessage(envelope, transfer);
    } catch (error) {
      // Its name alone, since its message can quote a target.
      this.end(`a message of the relay could not be sent: ${(error as Error).name}`);
    }
  }

  #take(envelope: Envelope<In>): void {
    try {
      if ('closeReason' in envelope) return this.#otherHasEnded(String(envelope.closeReason));
      if (!this.isOpen) return;
      if (Array.isArray(envelope)) this.#receive(envelope);
      else this.#watch(envelope.greeting);
    } catch {
      this.end("the port carried something that is not the relay's");
    }
  }

  async #holdLock(): Promise<string | undefined> {
    const name = uniqueName();
    return (await presence()?.hold(name, this.#locks.signal)) ? name : undefined;
  }

  #watch({ version, origin, lock }: Greeting): void {
    if (version !== VERSION) {
      return this.end(`the relay's ends have versions ${VERSION} and ${version}: build both with one backend-wasm-host`);
    }
    const locks = presence();
    // Another origin's lock would be granted at once.
    if (!locks || lock === undefined || origin !== globalThis.origin) return;
    this.#isWatching = true;
    locks.watch(lock, this.#locks.signal, () => this.#otherHasEnded(GONE));
  }
}
