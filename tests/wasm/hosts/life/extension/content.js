// Carries the test's orders from a frame to the service worker, and its answers back.

const tell = (answer) => parent.postMessage(answer, origin);

if (parent !== window) {
  addEventListener('message', ({ data }) => {
    const port = chrome.runtime.connect();
    port.onMessage.addListener(tell);
    port.onDisconnect.addListener(() => tell(`stopped ${chrome.runtime.lastError?.message ?? ''}`));
    port.postMessage(data);
  });
  tell('ready');
}
