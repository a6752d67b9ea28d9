// Opens Vite's build of the app. It runs in Chromium, with the address of an echoing peer.

function next() {
  return new Promise((resolve) => addEventListener('message', ({ data }) => resolve(data), { once: true }));
}

function expect(seen, wanted) {
  if (seen !== wanted) throw new Error(`expected "${wanted}", but the page ${seen}`);
}

export default async function main({ args: [address], print }) {
  const frame = document.createElement('iframe');
  frame.src = `/tests/packaging/client/dist/index.html?address=${encodeURIComponent(address)}`;
  document.body.append(frame);
  expect(await next(), 'replied hello');

  // The server's own policy allows styles, so this shows that the page's is in force.
  const style = frame.contentDocument.createElement('style');
  style.textContent = 'body { color: red }';
  frame.contentDocument.head.append(style);
  expect(await next(), 'violated style-src-elem');
  print('Vite build under a strict policy: ok');
  return 0;
}
