// What the host throws and rejects with. A slip of the caller is a `TypeError` or a `RangeError`.

/** Rust's `ConnectErrorKind`. */
export type ConnectErrorKind =
  | 'Malformed'
  | 'Unsupported'
  | 'Forbidden'
  | 'Lookup'
  | 'Refused'
  | 'Tls'
  | 'Handshake'
  | 'TimedOut'
  | 'Unreachable'
  | 'Proxy'
  | 'ConnectionLost'
  | 'ShutDown';

/**
 * Rust's `ResetKind`, or one of three that are no reset: the peer ended in the middle of what was
 * awaited (`CutOff`), it takes no more (`Stopped`), or the stream had been closed (`Closed`).
 */
export type StreamErrorKind =
  | 'Peer'
  | 'Local'
  | 'Io'
  | 'Protocol'
  | 'Overflow'
  | 'TimedOut'
  | 'ConnectionLost'
  | 'CutOff'
  | 'Stopped'
  | 'Closed';

/** A function of the module gave an `Err`. The module lives on. */
export class ModuleError extends Error {
  override name = 'ModuleError';
}

/** That `Err` was a failed dial. */
export class ConnectError extends ModuleError {
  override name = 'ConnectError';
  declare readonly kind: ConnectErrorKind;
  /** The status with which a server refused a WebSocket upgrade. Browsers hide it. */
  declare readonly httpStatus: number | undefined;
}

/** That `Err` was the failure of a stream or a connection. */
export class StreamError extends ModuleError {
  override name = 'StreamError';
  declare readonly kind: StreamErrorKind;
  /** The code of the peer's WebSocket Close, if that was the cause. */
  declare readonly closeCode: number | undefined;
}

/** The module panicked or trapped, or an import threw its `cause`. The instance is dead. */
export class CrashError extends Error {
  override name = 'CrashError';
}

export const SHUT_DOWN = 'the module has been shut down';

/** The client has been shut down. */
export class ShutdownError extends Error {
  override name = 'ShutdownError';
  override message = SHUT_DOWN;
}

/** The module could not be fetched, or was not built for this host. */
export class LoadError extends Error {
  override name = 'LoadError';
}
