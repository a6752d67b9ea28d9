// libp2p WebTransport on the browser's own, whose streams have flow control and both kinds of end.

import type { Connection, ConnectionEvents, Socket, SocketEvents, Target } from '../../transport.js';
import { throttled } from './handshake-throttle.js';
import { sleep } from './sleep.js';

type Pair = WebTransportBidirectionalStream;

/** Milliseconds before asking again for a stream, when the peer allows no more. */
const RETRY = 50;

const ignore = (): void => {};

export function connectWebTransport({ url, certhash }: Target, events: ConnectionEvents): Connection {
  const serverCertificateHashes = Array.from({ length: certhash.length / 32 }, (_, index) => ({
    algorithm: 'sha-256',
    value: certhash.slice(32 * index, 32 * index + 32),
  }));
  const options = certhash.length > 0 ? { serverCertificateHashes } : {};
  const session = throttled(url + certhash, () => new WebTransport(url, options));
  let state: 'dialling' | 'open' | 'over' = 'dialling';

  session.closed
    .then(
      () => events.fail('peer', 'it closed the session'),
      // A browser does not say which.
      () =>
        state === 'dialling'
          ? events.fail('unreachable', 'no session: a wrong certhash, an expired certificate, a refused CONNECT or blocked UDP')
          : events.fail('lost', 'the session was lost'),
    )
    .finally(() => (state = 'over'));
  session.ready.then(() => {
    state = 'open';
    events.ready(new Uint8Array());
    each<Pair>(session.incomingBidirectionalStreams, (pair) => events.channel((to) => attach(async () => pair, to)));
    each<ReadableStream>(session.incomingUnidirectionalStreams, (stream) => stream.cancel().catch(ignore));
  }, ignore);

  return {
    openChannel: (to) =>
      attach(async (isWanted) => {
        while (isWanted()) {
          if (state !== 'open') break;
          try {
            return await session.createBidirectionalStream();
          } catch {
            // Chromium fails at the peer's limit, and does not wait.
            await sleep(RETRY);
          }
        }
        return undefined;
      }, to),
    release() {
      state = 'over';
      // Chromium's page crashes if the session closes in the task that aborted a stream in mid-write.
      setTimeout(() => session.close());
    },
  };
}

function each<T>(source: ReadableStream<T>, write: (item: T) => unknown): void {
  source.pipeTo(new WritableStream({ write: (item) => void write(item) })).catch(ignore);
}

function attach(open: (isWanted: () => boolean) => Promise<Pair | undefined>, events: SocketEvents): Socket {
  let reader: ReadableStreamDefaultReader<Uint8Array> | undefined;
  let writer: WritableStreamDefaultWriter<Uint8Array> | undefined;
  let sending: 'open' | 'ended' | 'freed' = 'open';
  let isPaused = false;
  let resumed = ignore;

  const free = (abort: boolean): void => {
    if (abort || sending !== 'ended') writer?.abort().catch(ignore);
    sending = 'freed';
    reader?.cancel().catch(ignore);
    resumed();
  };

  // The end of the session errors every stream too, and is to be told first.
  const later = (tell: () => void) => (): unknown => sending === 'freed' || setTimeout(tell);

  const run = async (): Promise<void> => {
    const pair = await open(() => sending !== 'freed');
    if (!pair) return;
    reader = pair.readable.getReader();
    writer = pair.writable.getWriter();
    reader.closed.catch(later(() => events.fail('peer', 'it sent RESET_STREAM')));
    writer.closed.then(events.stopped, later(events.stopped));
    if (sending === 'freed') return free(true);
    events.open();
    for (;;) {
      if (isPaused) await new Promise<void>((resolve) => (resumed = resolve));
      const { value } = await reader.read();
      if (!value) return events.end();
      events.data(value);
    }
  };
  run().catch(ignore);

  return {
    send(bytes) {
      const { length } = bytes;
      writer!.write(bytes).then(() => events.drained(length), ignore);
    },
    endSend() {
      sending = 'ended';
      writer!.close().catch(ignore);
    },
    pause: () => void (isPaused = true),
    resume() {
      isPaused = false;
      resumed();
    },
    abort: () => free(true),
    release: () => free(false),
  };
}
