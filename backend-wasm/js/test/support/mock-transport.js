// Transports that do nothing by themselves, and note each call and each broken rule.

export function mockTransports(overrides = {}) {
  const sockets = [];
  const connections = [];
  const faults = [];

  function socket(events, target, names) {
    const mock = { target, calls: [], sent: [], failed: false };
    mock.events = {
      ...events,
      fail(...fault) {
        mock.failed = true;
        events.fail(...fault);
      },
    };
    sockets.push(mock);
    const method = (name) => (bytes) => {
      if (mock.calls.some((call) => call === 'abort' || call === 'release'))
        faults.push(`${name} after the end`);
      if (mock.failed && name !== 'release') faults.push(`${name} after a failure`);
      mock.calls.push(name);
      if (bytes) mock.sent.push(bytes);
      return overrides[name]?.(mock, bytes);
    };
    overrides.connect?.(mock);
    return Object.fromEntries(
      ['send', 'abort', 'release', ...names].map((name) => [name, method(name)]),
    );
  }

  const ws = { honours: [], connect: (target, events) => socket(events, target, ['close']) };
  const transports = {
    tcp: { honours: [], connect: (target, events) => socket(events, target, ['endSend', 'pause', 'resume']) },
    ws,
    wss: ws,
    webrtc: {
      connect(target, events) {
        const mock = { target, events, releases: 0 };
        mock.offer = () => events.channel((channelEvents) => socket(channelEvents, undefined, []));
        connections.push(mock);
        return {
          openChannel: (channelEvents, handshake) => socket(channelEvents, { handshake }, []),
          release: () => void mock.releases++,
        };
      },
    },
  };
  return { transports, sockets, connections, faults };
}
