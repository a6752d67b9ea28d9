import { ConnectError, ModuleError, StreamError } from '../errors.js';
import type { VALUE_KINDS } from './abi.js';

/** The error that the module has handed over as `text`. */
export function errorOf(valueKind: (typeof VALUE_KINDS)[number] | undefined, text: string): Error {
  if (valueKind === 'typeError') return new TypeError(text);
  if (valueKind !== 'connectError' && valueKind !== 'streamError') return new ModuleError(text);
  const [firstLine = '', kind, digits] = /^(\w+) ?(\d+)?\n/.exec(text) ?? [];
  const message = text.slice(firstLine.length);
  const code = digits && Number(digits);
  return valueKind === 'connectError'
    ? Object.assign(new ConnectError(message), { kind, httpStatus: code })
    : Object.assign(new StreamError(message), { kind, closeCode: code });
}
