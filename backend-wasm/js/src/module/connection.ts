import type { Connection, ConnectionEvents, Failure, Socket, SocketEvents } from '../transport.js';
import { FAILURES, OPEN_WEBRTC_V2 } from './abi.js';
import { messageOf, type Guest, type Resource } from './guest.js';
import { Stream } from './stream.js';

/** Stands between a transport's multi-stream connection and the module, as `Stream` does. */
export class Multistream implements Resource {
  readonly #guest: Guest;
  readonly #queueLimit: number;
  readonly #channels = new Set<Stream>();
  /** Absent once the module has let go. */
  #handle: number | undefined;
  /** Absent once the connection is dead or given up. */
  #connection: Connection | undefined;
  #state: 'starting' | 'ready' | 'dead' = 'starting';
  /** The inbound channel that the module may accept during the event in progress. */
  #offered: Stream | undefined;

  constructor(
    guest: Guest,
    handle: number,
    queueLimit: number,
    connect: (events: ConnectionEvents) => Connection,
  ) {
    this.#guest = guest;
    this.#handle = handle;
    this.#queueLimit = queueLimit;
    try {
      this.#connection = connect({
        ready: (fingerprint, version) => {
          if (this.#state !== 'starting') return;
          this.#state = 'ready';
          this.#later((to) => guest.event(to, 'open', version === 2 ? OPEN_WEBRTC_V2 : 0, fingerprint));
        },
        channel: (attach) => this.#offer(this.#channel(attach)),
        fail: (reason, message) => this.#fail(reason, message),
      });
      if (this.#state === 'dead') this.#letGo();
    } catch (error) {
      this.#fail('unreachable', messageOf(error));
    }
  }

  openChannel(handle: number, handshake: boolean): void {
    this.#channel((events) => {
      if (!this.#connection) throw new Error('the connection has ended');
      return this.#connection.openChannel(events, handshake);
    }).bind(handle);
  }

  acceptChannel(handle: number): void {
    this.#offered!.bind(handle);
    this.#offered = undefined;
  }

  free(abort: boolean): void {
    this.#handle = undefined;
    for (const stream of this.#channels) stream.free(abort);
    this.#letGo();
  }

  interrupt(message: string): void {
    this.#fail('lost', message);
  }

  #channel(attach: (events: SocketEvents) => Socket): Stream {
    const stream = new Stream(this.#guest, this.#queueLimit, attach);
    stream.onFree = () => this.#channels.delete(stream);
    this.#channels.add(stream);
    return stream;
  }

  #offer(stream: Stream): void {
    if (this.#state !== 'ready') return stream.free(true);
    this.#later((to) => {
      this.#offered = stream;
      this.#guest.event(to, 'channel');
      this.#offered?.free(true);
      this.#offered = undefined;
    });
  }

  #fail(reason: Failure, message: string): void {
    if (this.#state === 'dead') return;
    this.#state = 'dead';
    this.#later((to) => this.#guest.event(to, 'failed', FAILURES.indexOf(reason), String(message)));
    for (const stream of this.#channels) stream.disconnect();
    this.#letGo();
  }

  #later(tell: (handle: number) => void): void {
    this.#guest.scheduler.defer(() => {
      if (this.#handle !== undefined) tell(this.#handle);
    });
  }

  #letGo(): void {
    const connection = this.#connection;
    this.#connection = undefined;
    this.#state = 'dead';
    if (connection) this.#guest.dispose(() => connection.release());
  }
}
