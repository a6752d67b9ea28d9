import { bytesOf } from './probe.js';

export const HEADER = [0, 97, 115, 109, 1, 0, 0, 0];

const sized = (bytes) => [bytes.length, ...bytes];
const list = (items) => [items.length, ...items.flat()];
const name = (text) => sized(bytesOf(text));

/** A module that tells its version, has a memory, starts and stops by doing nothing, and imports each `[module, function]`. */
export function tinyModule(version, imports = []) {
  const exported = (text, index) => [...name(text), 0, imports.length + index];
  const sections = [
    [1, [[96, 0, 1, 127], [96, 0, 0]]],
    [2, imports.map(([module, field]) => [...name(module), ...name(field), 0, 1])],
    [3, [[0], [1], [0]]],
    [5, [[0, 1]]],
    [7, [exported('platform_version', 0), exported('platform_start', 1), exported('platform_stop', 2), [...name('memory'), 2, 0]]],
    [10, [sized([0, 65, version, 11]), sized([0, 11]), sized([0, 65, 0, 11])]],
  ];
  return Uint8Array.from([...HEADER, ...sections.flatMap(([id, items]) => [id, ...sized(list(items))])]);
}
