// What the host asks of a transport. A transport only moves bytes: credit, queues, limits,
// time-outs and the order of events are kept by the host.

export type TransportName = 'tcp' | 'ws' | 'wss' | 'webrtc' | 'tls' | 'webtransport' | 'fetch';

/** `dns4` and `dns6` are names of which only one family of addresses may be used. */
export type HostKind = 'ip4' | 'ip6' | 'dns' | 'dns4' | 'dns6';

/** What a dial asks for. A transport is given only the members that it lists in `honours`. */
export interface Request {
  /** WebSocket: headers for the upgrade. No name comes twice, and none is the handshake's own. */
  readonly headers?: readonly (readonly [name: string, value: string])[];
  /** WebSocket: the server must choose one of these. */
  readonly subprotocols?: readonly string[];
  /** TLS: the protocols to offer. */
  readonly alpn?: readonly Uint8Array[];
  /** TLS: the SHA-256 of the one certificate to trust, in place of the roots. */
  readonly pin?: Uint8Array;
  /** Milliseconds of silence before a probe, and then for its answer. With none, fail as `lost`. */
  readonly keepAlive?: { readonly silence: number; readonly answer: number };
  /** WebSocket: `send` and `data` carry frames, as docs/wasm-abi.md describes under message mode. */
  readonly messages?: true;
}

/** What a connect reached and agreed, as far as the runtime tells. */
export interface Details {
  /** The 4 or 16 bytes of the peer's IP address, and its port. */
  readonly peerAddress?: readonly [ip: Uint8Array, port: number] | undefined;
  readonly subprotocol?: string | undefined;
  readonly alpn?: Uint8Array | undefined;
  /** The SHA-256 of the server's certificate. */
  readonly certificate?: Uint8Array | undefined;
  /** False if this socket cannot use its `endSend` after all. It is then given `close`. */
  readonly halfClose?: boolean;
}

/** A server's refusal of an upgrade: a line of `name: value` for each header, and the status. */
export type Refusal = readonly [headers: string, status: number];

/** Where to connect. The module has already checked every part, and applied the policy. */
export interface Target extends Request {
  readonly transport: TransportName;
  readonly hostKind: HostKind;
  /** A name or an IP address, without brackets. */
  readonly host: string;
  readonly port: number;
  /** WebSocket: the path and query, starting with `/`. Otherwise empty. */
  readonly path: string;
  /** wss and tls: the name to present and verify, if it is not `host`. Otherwise empty. */
  readonly serverName: string;
  /** WebSocket and WebTransport: the URL to dial, under `serverName` if there is one. Otherwise empty. */
  readonly url: string;
  /** WebRTC: the SHA-256 of the peer's certificate. WebTransport: any number, end to end. Otherwise empty. */
  readonly certhash: Uint8Array;
  /** WebRTC: the handshake that this dial asks for, if it has a wish. */
  readonly webRtcVersion?: 1 | 2 | undefined;
  /** The most bytes that will have been given to one socket's `send` and not reported drained. */
  readonly sendBuffer: number;
  /** The largest WebSocket message to accept. */
  readonly websocketMessage: number;
  /** The most input to hold for a socket that cannot pause. Only a relay has to hold any. */
  readonly inboundQueue: number;
  /** The policy forbids private addresses. A transport that looks a name up must skip those. */
  readonly refusePrivate: boolean;
}

/** Why a connect failed. Use `unreachable` where the runtime hides the cause. */
export type ConnectFailure =
  | 'unreachable'
  | 'unsupported'
  | 'forbidden'
  | 'lookup'
  | 'refused'
  | 'tls'
  | 'handshake'
  | 'timeout';

/** Why an open socket or connection failed. `peer` is a TCP RST or a WebSocket's error code. */
export type ResetReason = 'peer' | 'io' | 'protocol' | 'overflow' | 'timeout' | 'lost';

export type Failure = ConnectFailure | ResetReason;

/**
 * How a socket reports to the host. These never throw, and may be called at any time, also from
 * inside `connect` or a method of the socket. Repeated and late events are ignored.
 */
export interface SocketEvents {
  /** Every handshake is done, and `send` may be called. */
  open(details?: Details): void;
  /**
   * Bytes from the peer. The host keeps the array, unless `borrowed` says that the transport will
   * use it again; then the host copies what it cannot deliver at once.
   */
  data(bytes: Uint8Array, borrowed?: boolean): void;
  /** This many more of the bytes given to `send` have been handed to the system. */
  drained(bytes: number): void;
  /** The peer ended its sending cleanly: a FIN, a normal Close, or a data channel that closed. */
  end(): void;
  /** The peer will take no more. A normal Close or a closed data channel is this, then `end`. */
  stopped(): void;
  /** Sending has failed, but `data` may still come, and then `end` or `fail`. */
  sendFailed(reason: ResetReason, message: string): void;
  /**
   * The socket is dead; before `open`, the connect has failed. Bytes and an `end` that were
   * reported earlier still reach the module. `closeCode` is the WebSocket peer's. With a `refusal`
   * the module's error is `Handshake`, and is worded from that in place of `message`. `certificate` is
   * the SHA-256 of the one that made TLS fail.
   */
  fail(reason: Failure, message: string, closeCode?: number, refusal?: Refusal, certificate?: Uint8Array): void;
}

/**
 * A byte stream or a data channel. A method that throws fails the socket with `io`.
 *
 * The last call is exactly one of `abort` and `release`, and after `fail` it is `release`. Either
 * may return a promise that settles, within a few seconds, once all is freed: shutdown awaits it.
 */
export interface Socket {
  /**
   * `send` has copied the bytes by the time it returns, so it may be given a view of the module's
   * memory. Otherwise it gets an array that it may keep.
   */
  readonly copies?: boolean;
  /** Sends bytes, never none. On a data channel they are one message. */
  send(bytes: Uint8Array<ArrayBuffer>): void;
  /** Sends a FIN, after all has drained. Absent if the transport has no half-close. */
  endSend?(): void;
  /** Starts the closing handshake of a WebSocket. Events go on until its end. */
  close?(): void;
  /** Stops reading from the peer. Absent where that is impossible or would lose bytes. */
  pause?(): void;
  resume?(): void;
  /** Resets the socket, or gives up connecting, and frees it. */
  abort(): void | Promise<void>;
  /** Frees the socket without a reset. If it is still up, it closes in order, at best effort. */
  release(): void | Promise<void>;
}

/** How a multi-stream connection reports to the host, on the same terms as `SocketEvents`. */
export interface ConnectionEvents {
  /**
   * WebRTC: the local certificate exists, and this is its SHA-256. The peer need not have answered.
   * WebTransport: the session is established, and the array is empty.
   */
  ready(localFingerprint: Uint8Array, webRtcVersion?: 1 | 2): void;
  /** The peer has opened a channel. The host calls `attach` at once, and aborts it to refuse. */
  channel(attach: (events: SocketEvents) => Socket): void;
  /** The connection is dead, with all of its channels; before `ready`, the connect has failed. */
  fail(reason: Failure, message: string): void;
}

/** A connection that carries data channels. */
export interface Connection {
  /** Called only after `ready`. `handshake` asks, at most once, for the pre-negotiated channel. */
  openChannel(events: SocketEvents, handshake: boolean): Socket;
  /** Closes and frees it. Called once, after each channel's `abort` or `release`. */
  release(): void | Promise<void>;
}

export interface Transport<Events, Handle> {
  /**
   * Whether it can dial such a host; absent means always. Every name is `dns` here, whatever its
   * family. `local` is true for loopback.
   */
  supports?(hostKind: 'ip4' | 'ip6' | 'dns', local: boolean): boolean;
  /**
   * The members of a request that `connect` acts on. A dial that asks for another is refused.
   * A spread of one of our transports leaves this out: use `wrapTransport`.
   */
  readonly honours?: readonly (keyof Request)[] | undefined;
  /** Starts connecting. If it throws, the connect fails as `unreachable`. */
  connect(target: Target, events: Events): Handle;
}

export type StreamTransport = Transport<SocketEvents, Socket>;
export type ConnectionTransport = Transport<ConnectionEvents, Connection>;

/** The transports of a host. One that is absent is unsupported. */
export interface Transports {
  readonly tcp?: StreamTransport | undefined;
  readonly ws?: StreamTransport | undefined;
  readonly wss?: StreamTransport | undefined;
  readonly tls?: StreamTransport | undefined;
  /** HTTP where there is no TCP: `fetchTransport`, of `backend-wasm-host/fetch`. */
  readonly fetch?: StreamTransport | undefined;
  readonly webrtc?: ConnectionTransport | undefined;
  /** Its channels have `endSend`, after which `stopped` says that the peer has their FIN. */
  readonly webtransport?: ConnectionTransport | undefined;
}
