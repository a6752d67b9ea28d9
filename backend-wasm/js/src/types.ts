// The public types, which are the same on every runtime.

export type { Client, ShutdownOptions, Source, Usage } from './client.js';
export type { ConnectErrorKind, StreamErrorKind } from './errors.js';
export type { Argument, Result, Value } from './module/guest.js';
export type { Imports, Limits, LogLevel, Options, Policy } from './options.js';
export type * from './transport.js';
