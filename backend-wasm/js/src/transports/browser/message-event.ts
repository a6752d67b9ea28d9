/** A browser's message as bytes. Text was UTF-8 on the wire. */
export function bytesOf({ data }: MessageEvent<ArrayBuffer | string>): Uint8Array {
  return typeof data === 'string' ? new TextEncoder().encode(data) : new Uint8Array(data);
}
