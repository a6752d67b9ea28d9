// Uses the page as a person would. It runs in Chromium, with the address of an echoing peer.

export default async function main({ args: [address], print }) {
  const frame = document.createElement('iframe');
  frame.src = `/examples/web/index.html?address=${encodeURIComponent(address)}`;
  document.body.append(frame);
  const element = (id) => frame.contentDocument?.getElementById(id);

  async function until(what, holds) {
    const deadline = performance.now() + 60_000;
    while (!holds()) {
      if (performance.now() > deadline)
        throw new Error(`never ${what}:\n${frame.contentDocument.body.innerText}`);
      await new Promise((resolve) => setTimeout(resolve, 5));
    }
  }
  const see = (texts) =>
    until(JSON.stringify(texts), () =>
      Object.entries(texts).every(([id, text]) => element(id).textContent.startsWith(text)),
    );
  async function click(id) {
    await until(`${id} enabled`, () => element(id)?.disabled === false);
    element(id).click();
  }
  const FULL = '131,072 of 131,072 bytes';

  await click('connect');
  await see({ sending: 'Open', receiving: 'Open', reason: 'None', credit: FULL });

  element('message').value = '<b>text</b>';
  await click('send');
  await see({ tail: '<b>text</b>', received: '12 bytes' });

  const credits = new Set();
  new MutationObserver((changes) =>
    changes.forEach((change) => credits.add(change.addedNodes[0].data)),
  ).observe(element('credit'), { childList: true });
  await click('flood');
  await see({ received: '16,777,228 bytes', waiting: '0 bytes', credit: FULL });
  if (!credits.has('0 of 131,072 bytes')) throw new Error('the credit never ran out');

  element('send').click();
  element('half_close').click();
  await see({ sending: 'Closed', receiving: 'Open', received: '16,777,240 bytes' });
  await click('close');
  await see({ sending: 'Closed', receiving: 'Closed', reason: 'None' });

  await click('connect');
  await see({ sending: 'Open', received: '0 bytes' });
  await click('reset');
  await see({ sending: 'Reset', receiving: 'Reset', reason: 'reset locally' });

  await click('connect');
  await see({ sending: 'Open' });
  frame.contentWindow.dispatchEvent(new Event('online'));
  await see({ sending: 'Reset', receiving: 'Reset' });
  await until('the reason', () => /reset all connections/.test(element('reason').textContent));

  await click('time');
  await until('a time', () => /^[\d,]+ µs$/.test(element('timed').textContent));

  for (const [text, failure] of [
    ['nonsense', 'malformed address'],
    ['/ip4/127.0.0.1/tcp/1', 'unsupported address'],
  ]) {
    element('address').value = text;
    await click('connect');
    await see({ failure });
  }
  print('example page: ok');
  return 0;
}
