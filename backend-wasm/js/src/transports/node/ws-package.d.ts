// Bun answers an import of `ws` with a substitute that can neither pause nor report a drain, so
// the package is installed under another name.
declare module 'ws-package' {
  export { WebSocket } from 'ws';
}
