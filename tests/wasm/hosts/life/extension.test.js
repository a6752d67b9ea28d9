// The life of a module in an extension's service worker. The argument is the peer's ws address.

import { expect } from './support.js';

/** Longer than the 30 s after which Chromium stops an idle service worker. */
const BUSY_SECONDS = 35;

function next(patience = 180_000) {
  return new Promise((resolve) => {
    addEventListener('message', ({ data }) => resolve(data), { once: true });
    setTimeout(() => resolve('nothing'), patience);
  });
}

/** The extension may load after the page, and reaches only the frames that come later. */
async function frameWithContentScript() {
  for (let attempt = 0; attempt < 60; attempt++) {
    const frame = document.createElement('iframe');
    frame.src = new URL('serving.html', import.meta.url).href;
    document.body.append(frame);
    if ((await next(1000 + 500 * attempt)) === 'ready') return frame;
    frame.remove();
  }
  throw new Error('the extension did not load');
}

export default async function main({ args: [address], print }) {
  const frame = await frameWithContentScript();
  async function chat(seconds) {
    for (let attempt = 0; ; attempt++) {
      frame.contentWindow.postMessage({ address, seconds }, origin);
      const answer = await next();
      // Until the service worker has been registered, nothing receives.
      if (attempt === 100 || !answer.includes('Receiving end does not exist')) return answer;
      await new Promise((resolve) => setTimeout(resolve, 500));
    }
  }

  const busy = await chat(BUSY_SECONDS);
  expect(busy, /^\S+ hello Open\/Open$/);
  expect(await next(), /^stopped/);
  const woken = await chat(0);
  expect(woken, new RegExp(`^(?!${busy.split(' ')[0]})\\S+ hello Open/Open$`));
  print('extension: traffic keeps the service worker, idleness stops it, and a message starts it anew');
}
