import type { CrashError } from './errors.js';
import { LOG_LEVELS, SETTINGS, TRANSPORTS, type Setting } from './module/abi.js';
import { tagOf } from './module/guest.js';
import type { TransportName, Transports } from './transport.js';

export type LogLevel = 'error' | 'warn' | 'info' | 'debug' | 'trace';

/** What the module may dial. The module applies it, so it is no sandbox for an untrusted one. */
export interface Policy {
  /** The allowed transports. By default, all. On every host, http counts as `tcp` and https as `tls`. */
  readonly transports?: readonly Exclude<TransportName, 'fetch'>[];
  /**
   * Refuses private and loopback addresses, and names such as `localhost`. Node, Deno and Bun also
   * apply it to what a name resolves to, which a browser does not tell.
   */
  readonly refusePrivate?: boolean;
}

/** The limits that the module's platform starts with. Sizes are in bytes. */
export interface Limits {
  /** Per stream. 128 KiB by default. */
  readonly sendBuffer?: number;
  /** Per stream. 64 KiB by default. */
  readonly readBuffer?: number;
  /** One WebSocket message. 16 MiB by default. */
  readonly websocketMessage?: number;
  /** Unread input of a connection that cannot be paused. 32 MiB by default. */
  readonly inboundQueue?: number;
  /** Inbound substreams not yet accepted. 64 by default. */
  readonly inboundSubstreams?: number;
  /** In milliseconds, for a connect or the opening of a substream. 20 s by default. */
  readonly connectTimeout?: number;
}

/** The embedder's own imports, by module and name. Rust's `&str` and `&[u8]` arrive as copies. */
export type Imports = Readonly<Record<string, Readonly<Record<string, unknown>>>>;

export interface Options {
  /** Replaces the runtime's own transports. */
  readonly transports?: Transports;
  readonly policy?: Policy;
  readonly limits?: Limits;
  /** Takes the records of Rust's `log`. By default they go to the console. */
  readonly log?: (level: LogLevel, target: string, message: string) => void;
  /** The most detailed level to log. `info` by default. With `off`, Rust may set its own logger. */
  readonly logLevel?: LogLevel | 'off';
  /** The share of one core that the module may use: above 0, and at most the default of 1. */
  readonly cpuShare?: number;
  readonly imports?: Imports;
  /** Told of a panic, a trap or an import that threw. By default the console is. */
  readonly onCrash?: (error: CrashError) => void;
}

// Typed so that no option can be left out.
const OPTIONS: Record<keyof Options, 'object' | 'function' | 'string' | 'number'> = {
  transports: 'object',
  policy: 'object',
  limits: 'object',
  log: 'function',
  logLevel: 'string',
  cpuShare: 'number',
  imports: 'object',
  onCrash: 'function',
};

export function check(valid: boolean, name: string, value: unknown): void {
  if (!valid) throw new RangeError(`invalid option ${name}: ${String(value)}`);
}

/** Throws unless `group` is an object with no members but the `known`. */
export function checkMembers(name: string, group: object, known: readonly string[]): void {
  const members = known.join(', ');
  if (tagOf(group) !== 'Object') {
    throw new TypeError(`${name} must be an object with any of ${members}`);
  }
  const unknown = Object.keys(group).find((key) => !known.includes(key));
  if (unknown !== undefined) {
    throw new TypeError(`${name} has no member ${unknown}, only ${members}`);
  }
}

/** Refuses all that would be ignored: a misspelt or misplaced ban must not pass for no ban. */
export function checkOptions(options: Options): void {
  checkMembers('options', options, Object.keys(OPTIONS));
  for (const [name, value] of Object.entries(options) as [keyof Options, unknown][]) {
    check(value === undefined || (value !== null && typeof value === OPTIONS[name]), name, value);
  }
  const { transports = {}, policy = {}, limits = {}, logLevel = 'info', cpuShare = 1 } = options;
  checkMembers('transports', transports, TRANSPORTS);
  checkMembers('policy', policy, ['transports', 'refusePrivate']);
  checkMembers('limits', limits, SETTINGS.slice(SETTINGS.indexOf('sendBuffer')));
  for (const name of TRANSPORTS) {
    const transport = transports[name];
    check(!transport || typeof transport.connect === 'function', `transports.${name}`, 'no connect');
  }
  const { transports: allowed = [], refusePrivate = false } = policy;
  check(Array.isArray(allowed), 'policy.transports', 'not an array');
  for (const name of allowed as TransportName[]) {
    check(TRANSPORTS.includes(name) && name !== 'fetch', 'policy.transports', name);
  }
  check(typeof refusePrivate === 'boolean', 'policy.refusePrivate', refusePrivate);
  // The module decides which limits make sense.
  for (const [name, value = 0] of Object.entries(limits) as [string, number?][]) {
    check(Number.isInteger(value) && value >= 0 && value < 2 ** 32, `limits.${name}`, value);
  }
  check(LOG_LEVELS.includes(logLevel), 'logLevel', logLevel);
  check(cpuShare > 0 && cpuShare <= 1, 'cpuShare', cpuShare);
}

/** What the `setting` import answers. */
export function settingsOf(options: Options): Partial<Record<Setting, number>> {
  const { policy = {}, limits, logLevel = 'info' } = options;
  let transports = 0;
  for (const name of policy.transports ?? TRANSPORTS) transports |= 1 << TRANSPORTS.indexOf(name);
  return {
    ...limits,
    logLevel: LOG_LEVELS.indexOf(logLevel),
    transports,
    refusePrivate: policy.refusePrivate ? 1 : 0,
  };
}
