// Lends an array for what the module sends, since a write may outlast the call.

/** The default send buffer, and room for a WebSocket's headers. */
const SIZE = 131072 + 1024;
const MOST_SPARES = 4;

/** A new array for each large write costs more than the write, in page faults and collection. */
const spares: Uint8Array[] = [];

type Done = (error?: Error | null) => void;
type Write = (bytes: Uint8Array, done: Done) => void;

/**
 * Has `fill` put at most `room` bytes in an array and say how many. Calls `write` with those, which
 * are good until it calls back, and then `done`.
 */
export function writeFilled(room: number, fill: (array: Uint8Array) => number, write: Write, done: Done): void {
  // A small write must not hold a large array while a peer stalls.
  const isPooled = room > SIZE / 4 && room <= SIZE;
  const array = (isPooled && spares.pop()) || new Uint8Array(isPooled ? SIZE : room);
  write(array.subarray(0, fill(array)), (error) => {
    if (isPooled && !error && spares.length < MOST_SPARES) spares.push(array);
    done(error);
  });
}

/** The same, with a copy of `bytes`. */
export function writeCopy(bytes: Uint8Array, write: Write, done: Done): void {
  const fill = (array: Uint8Array): number => {
    array.set(bytes);
    return bytes.length;
  };
  writeFilled(bytes.length, fill, write, done);
}
