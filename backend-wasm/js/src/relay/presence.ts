// How one end of a relay sees the other die. A browser's port does not tell, so each end holds
// something that the browser takes back at its death, and the other waits for that.

const PREFIX = 'backend-wasm-relay-';

export interface Presence {
  /** Holds `name` until `signal` aborts. Resolves with whether it can. */
  hold(name: string, signal: AbortSignal): Promise<boolean>;
  /** Calls `gone` once nothing holds `name`. */
  watch(name: string, signal: AbortSignal, gone: () => void): void;
}

const whenAborted = (signal: AbortSignal): Promise<unknown> =>
  new Promise((resolve) => (signal.aborted ? resolve(undefined) : signal.addEventListener('abort', resolve)));

const byWebLock: Presence = {
  hold: (name, signal) =>
    new Promise((resolve, reject) => {
      const hold = (): Promise<unknown> => {
        resolve(true);
        return whenAborted(signal);
      };
      navigator.locks.request(name, hold).catch(reject);
    }),
  watch: (name, signal, gone) => void navigator.locks.request(name, { signal }, gone).catch(() => {}),
};

/** The deletion of a database waits until every connection to it has closed. It stays empty. */
const byDatabase: Presence = {
  hold: (name, signal) =>
    new Promise<boolean>((resolve) => {
      const request = indexedDB.open(name);
      request.addEventListener('error', () => resolve(false));
      request.addEventListener('success', async () => {
        resolve(true);
        deleteLeftovers().catch(() => {});
        await whenAborted(signal);
        request.result.close();
      });
      // Where storage is forbidden, `open` throws.
    }).catch(() => false),
  watch(name, signal, gone) {
    indexedDB.deleteDatabase(name).addEventListener('success', gone, { signal });
  },
};

/** Two ends that die together leave their databases. Those of living ends go only once they are closed. */
async function deleteLeftovers(): Promise<void> {
  for (const { name } of await indexedDB.databases()) {
    if (name?.startsWith(PREFIX)) indexedDB.deleteDatabase(name);
  }
}

/** Web Locks need a secure context. An opaque origin has neither way, and Node's ports need none. */
export function presence(): Presence | undefined {
  if (globalThis.origin === 'null') return undefined;
  if (globalThis.navigator?.locks) return byWebLock;
  return globalThis.indexedDB && byDatabase;
}

export function uniqueName(): string {
  return PREFIX + crypto.getRandomValues(new Uint32Array(4)).join('-');
}
