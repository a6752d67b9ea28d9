// Which of a name's addresses `refusePrivate` rules out. The module cannot be asked, as a relay may
// lie between. A test holds this to the module's `Policy`.

import { ipBytes } from './socket.js';

export function isPrivate(address: string): boolean {
  const bytes = ipBytes(address);
  if (!bytes) return true;
  return bytes.length === 4 ? isPrivateV4(bytes) : isPrivateV6(bytes);
}

function isPrivateV4([first = 0, second = 0, third]: Uint8Array): boolean {
  if (first === 0 || first === 10 || first === 127 || first >= 224) return true;
  if (first === 100) return second >= 64 && second <= 127;
  if (first === 169) return second === 254;
  if (first === 172) return second >= 16 && second <= 31;
  if (first === 192) return second === 168 || (second === 0 && third === 0) || (second === 88 && third === 99);
  return first === 198 && (second === 18 || second === 19);
}

function isPrivateV6(bytes: Uint8Array): boolean {
  const group = (index: number): number => 256 * bytes[2 * index]! + bytes[2 * index + 1]!;
  const startsWith = (...groups: number[]): boolean => groups.every((value, index) => group(index) === value);
  const last = bytes.subarray(12);

  // These lead to the IPv4 address at their end: compatible (which covers `::` and `::1`), mapped and NAT64.
  if (startsWith(0, 0, 0, 0, 0, 0) || startsWith(0, 0, 0, 0, 0, 0xffff) || startsWith(0x64, 0xff9b, 0, 0, 0, 0)) {
    return isPrivateV4(last);
  }
  // ISATAP, under any prefix.
  if ((group(4) === 0 || group(4) === 0x200) && group(5) === 0x5efe && isPrivateV4(last)) return true;
  // 6to4.
  if (startsWith(0x2002)) return isPrivateV4(bytes.subarray(2));
  // Teredo has a server's address, and the client's with its bits inverted.
  if (startsWith(0x2001, 0)) return isPrivateV4(bytes.subarray(4)) || isPrivateV4(last.map((byte) => ~byte));
  // The rest of 2001::/23 is for protocols and benchmarks.
  if (startsWith(0x2001) && group(1) < 0x200) return true;
  // Only 2000::/3 is global unicast.
  return group(0) < 0x2000 || group(0) >= 0x4000;
}
