/** Events for a socket or a connection that note every call, and can wait for one. */
export function recorder() {
  const calls = [];
  let wake;
  const events = {};
  const names = ['open', 'drained', 'end', 'stopped', 'sendFailed', 'fail', 'ready', 'channel', 'data'];
  for (const name of names) {
    events[name] = (...args) => {
      calls.push(name === 'data' ? [name, Uint8Array.from(args[0])] : [name, ...args]);
      wake?.();
    };
  }
  const all = (name) => calls.filter((call) => call[0] === name).map((call) => call.slice(1));
  return {
    events,
    all,
    names: () => calls.map(([name]) => name),
    drained: () => all('drained').reduce((sum, [bytes]) => sum + bytes, 0),
    text: () => all('data').map(([bytes]) => new TextDecoder().decode(bytes)).join(''),
    /** The first call of one of these events, as its name and arguments. */
    async first(...wanted) {
      for (;;) {
        const found = calls.find(([name]) => wanted.includes(name));
        if (found) return found;
        await new Promise((resolve) => (wake = resolve));
      }
    },
  };
}

export function target(transport, port, rest = {}) {
  return {
    transport,
    hostKind: 'ip4',
    host: '127.0.0.1',
    port,
    path: '/',
    serverName: '',
    url: `${transport}://127.0.0.1:${port}/`,
    certhash: Uint8Array.from({ length: 32 }, (_, i) => 8 * i),
    sendBuffer: 131072,
    websocketMessage: 1 << 20,
    inboundQueue: 1 << 25,
    ...rest,
  };
}
