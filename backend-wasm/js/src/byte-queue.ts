const BLOCK = 16384;

/** Bytes that wait for the module's credit. Its memory is proportional to their number. */
export class ByteQueue {
  length = 0;
  #chunks: Uint8Array[] = [];
  /** The unused end of the block in which small chunks are gathered. */
  #spare = new Uint8Array();

  push(bytes: Uint8Array, borrowed: boolean): void {
    const size = bytes.length;
    this.length += size;
    if (size >= BLOCK / 4) {
      // Not `slice`, which on a Node `Buffer` makes no copy.
      this.#chunks.push(borrowed ? new Uint8Array(bytes) : bytes);
    } else if (size > 0) {
      // An array for each would cost a hundred times the bytes of a flood of tiny messages.
      if (this.#spare.length < size) this.#spare = new Uint8Array(BLOCK);
      const { buffer, byteOffset } = this.#spare;
      const joined = this.#chunks.at(-1)?.buffer === buffer ? this.#chunks.pop()!.length : 0;
      this.#spare.set(bytes);
      this.#spare = this.#spare.subarray(size);
      this.#chunks.push(new Uint8Array(buffer, byteOffset - joined, joined + size));
    }
  }

  /** Removes from 1 to `most` bytes. The queue must not be empty. */
  take(most: number): Uint8Array {
    const first = this.#chunks[0]!;
    const taken = first.subarray(0, most);
    if (taken.length < first.length) this.#chunks[0] = first.subarray(most);
    else this.#chunks.shift();
    this.length -= taken.length;
    if (this.length === 0) this.clear();
    return taken;
  }

  clear(): void {
    this.length = 0;
    this.#chunks = [];
    this.#spare = new Uint8Array();
  }
}
