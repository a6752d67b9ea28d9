// The tables of docs/wasm-abi.md.

import assert from 'node:assert/strict';
import { readFile } from 'node:fs/promises';

export const page = await readFile(
  new URL('../../../../docs/wasm-abi.md', import.meta.url),
  'utf8',
);

function rows(heading) {
  const section = page.split(/^#+ /m).find((text) => text.startsWith(`${heading}\n`));
  const lines = section.split('\n').filter((line) => line.startsWith('|'));
  return lines.slice(2).map((line) =>
    line
      .split('|')
      .slice(1, -1)
      .map((cell) => cell.replaceAll('`', '').trim()),
  );
}

/** The names in a table of codes, each at the position of its code. */
export function codes(heading) {
  return rows(heading).map(([code, name], position) => {
    assert.equal(code, String(position));
    return name;
  });
}

/** A table of functions, as `{ name: '(i32, f64) -> i32' }`. */
export function functions(heading) {
  const entries = rows(heading).map(([text]) => [
    text.split('(')[0],
    text.replace(/^\w+|\w+: /g, ''),
  ]);
  return Object.fromEntries(entries);
}
