// Runs in a real browser: limits and bans that a mock would only repeat.

import { browserTransports } from '../../dist/transports/browser.js';
import { recorder, target } from './recorder.js';

function expect(condition, failure) {
  if (!condition) throw new Error(failure);
}

/** Makes an offer and gives up. No channel is opened, so no packet is sent. */
async function offer(options) {
  const seen = recorder();
  const connection = browserTransports(options).webrtc.connect(target('webrtc', 9), seen.events);
  const outcome = await seen.first('ready', 'fail');
  connection.release();
  return outcome;
}

export default async function main({ host, print }) {
  const [event, detail] = await offer({ webRtcVersion: 1 });
  if (host === 'chromium-no-v1') {
    expect(event === 'fail' && detail === 'unsupported', `version 1 gave ${event}`);
  } else {
    expect(event === 'ready' && detail.length === 32, `version 1 gave ${event}: ${detail}`);
  }

  // Chromium refuses to make more than 500 at a time.
  const dials = host === 'chromium' ? 600 : 1;
  for (let dial = 0; dial < dials; dial++) {
    const outcome = await offer();
    expect(outcome[0] === 'ready', `dial ${dial}: ${outcome}`);
  }
  print(`${host}: the WebRTC transport's checks passed`);
}
