// `follow.js` in a browser, on WebRTC connections whose stream numbers last for seconds.

import follow from "./follow.js";

/** `:slot`, which differs in every block. */
const KEY = "0x3a736c6f74";

// As if the peer offered so few SCTP streams. The development chain offers 65,535.
Object.defineProperty(RTCSctpTransport.prototype, "maxChannels", { value: 32 });

/** Following takes no new substream, and a read takes one. It fails while there is no connection. */
const afterFinality = (rpc) => rpc.call("state_getStorage", KEY).catch(() => {});

export default (context) => follow({ ...context, afterFinality });
