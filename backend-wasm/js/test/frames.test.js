// The frames of message mode, against the examples of RFC 6455, section 5.7.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { BINARY, CLOSE, parseHeader, TEXT, writeHeader } from '../dist/transports/frame-header.js';
import { FrameReader } from '../dist/transports/frames.js';

test('a header is written as the RFC has it, and parsed only once it is whole', () => {
  for (const [header, bytes] of [
    [{ fin: true, opcode: TEXT, length: 5 }, [0x81, 0x05]],
    [{ fin: false, opcode: TEXT, length: 3 }, [0x01, 0x03]],
    [{ fin: true, opcode: BINARY, length: 125 }, [0x82, 0x7d]],
    [{ fin: true, opcode: BINARY, length: 126 }, [0x82, 0x7e, 0, 126]],
    [{ fin: true, opcode: BINARY, length: 256 }, [0x82, 0x7e, 1, 0]],
    [{ fin: true, opcode: BINARY, length: 65535 }, [0x82, 0x7e, 255, 255]],
    [{ fin: true, opcode: BINARY, length: 65536 }, [0x82, 0x7f, 0, 0, 0, 0, 0, 1, 0, 0]],
  ]) {
    assert.deepEqual(writeHeader(header), bytes);
    assert.deepEqual(parseHeader(bytes), header);
    for (let cut = 0; cut < bytes.length; cut++) assert.equal(parseHeader(bytes.slice(0, cut)), undefined);
  }
  const mask = Uint8Array.of(0x37, 0xfa, 0x21, 0x3d);
  assert.deepEqual(writeHeader({ fin: true, opcode: TEXT, length: 5 }, mask), [0x81, 0x85, ...mask]);
});

test('frames that are cut anywhere give the same messages and Close', () => {
  const frame = (opcode, payload) => [...writeHeader({ fin: true, opcode, length: payload.length }), ...payload];
  const sent = [[TEXT, [104, 105]], [BINARY, []], [BINARY, Array(200).fill(7)]];
  const bytes = Uint8Array.from([...sent, [CLOSE, [0x0f, 0xa1, 111, 107]]].flatMap((parts) => frame(...parts)));
  for (let cut = 0; cut <= bytes.length; cut++) {
    const reader = new FrameReader();
    assert.deepEqual(reader.close, { code: 1000, reason: '' });
    const messages = [];
    const take = (chunk, offset, { opcode }) => {
      if (offset === 0) messages.push([opcode, []]);
      messages.at(-1)[1].push(...chunk);
    };
    reader.read(bytes.subarray(0, cut), take);
    reader.read(bytes.subarray(cut), take);
    assert.deepEqual(messages, sent);
    assert.deepEqual(reader.close, { code: 4001, reason: 'ok' });
  }
});
