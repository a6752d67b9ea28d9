// Copies what the module sends, since a write may outlast the call.

const SIZE = 131072;
const MOST_SPARES = 4;

/** A new array for each large write costs more than the write, in page faults and collection. */
const spares: Uint8Array[] = [];

type Done = (error?: Error | null) => void;

/** Calls `write` with a copy of `bytes` that is good until it calls back, and then `done`. */
export function writeCopy(bytes: Uint8Array, write: (copy: Uint8Array, done: Done) => void, done: Done): void {
  // A small write must not hold a large array while a peer stalls.
  if (bytes.length <= SIZE / 4 || bytes.length > SIZE) return write(new Uint8Array(bytes), done);
  const array = spares.pop() ?? new Uint8Array(SIZE);
  array.set(bytes);
  write(array.subarray(0, bytes.length), (error) => {
    if (!error && spares.length < MOST_SPARES) spares.push(array);
    done(error);
  });
}
