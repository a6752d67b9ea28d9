// Uses the page as a person would, in Chromium. xtask kills and restarts anvil when this script says so.

const OTHER = '0x70997970C51812dc3A010C7d01b50e0d17dc79C8';
const ETHER = 10n ** 18n;

export default async function main({ args: [node, account], print }) {
  const frame = document.createElement('iframe');
  frame.src = `/examples/wallet/web/index.html#${new URLSearchParams({ node, account })}`;
  document.body.append(frame);
  const element = (id) => frame.contentDocument?.getElementById(id);
  const text = (id) => element(id)?.textContent;

  async function until(what, holds) {
    const deadline = performance.now() + 120_000;
    while (!(await holds())) {
      if (performance.now() > deadline) throw new Error(`never ${what}:\n${frame.contentDocument.body.innerText}`);
      await new Promise((resolve) => setTimeout(resolve, 20));
    }
  }
  const matches = ([id, wanted]) => (wanted instanceof RegExp ? wanted.test(text(id)) : text(id) === wanted);
  const see = (texts) => until(Object.entries(texts).join('; '), () => Object.entries(texts).every(matches));
  function follow(fields) {
    for (const [id, value] of Object.entries(fields)) element(id).value = value;
    element('follow').click();
  }

  async function call(method, ...params) {
    const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method, params });
    const headers = { 'content-type': 'application/json' };
    const reply = await fetch(node.replace('ws', 'http'), { method: 'POST', headers, body });
    const { result, error } = await reply.json();
    if (error) throw new Error(`${method}: ${error.message}`);
    return result;
  }
  /** Has anvil mine a payment to the account, and gives what the page must then show of the head. */
  async function pay(wei) {
    const value = `0x${wei.toString(16)}`;
    const transaction = await call('eth_sendTransaction', { from: OTHER, to: account, value });
    let receipt;
    await until('a receipt', async () => (receipt = await call('eth_getTransactionReceipt', transaction)));
    return { block: String(Number(receipt.blockNumber)), hash: receipt.blockHash };
  }

  const software = await call('web3_clientVersion');
  await see({ state: 'Live', block: '0', ether: '10000', software, streams: '1', dials: '2', failed: '0' });
  await see({ ...(await pay(ETHER)), ether: '10001' });
  const last = await pay(1n);
  await see({ ...last, ether: '10001.000000000000000001' });

  print('kill the node');
  await see({ state: 'Reconnecting', trouble: /^retrying in .+: ./, streams: '0', failed: /^[1-9]/, ...last });
  print('start the node');
  // It has forgotten its chain, so the head goes back.
  await see({ state: 'Live', trouble: '', block: '0', ether: '10000', streams: '1', resets: /^[1-9]/ });
  await see({ ...(await pay(ETHER / 2n)), ether: '10000.5' });

  // A mistake leaves the wallet running.
  follow({ account: 'alice.eth' });
  await see({ failure: /must be an address/ });
  await see({ ...(await pay(ETHER)), state: 'Live', ether: '10001.5' });

  // This file stands for a node that answers with markup.
  follow({ account: `0x${'12'.repeat(20)}`, http: new URL('markup.json', import.meta.url).href });
  await see({ failure: '', state: 'Live', ether: '0', software: '<img src=x><b>anvil</b>', dials: '2' });
  if (element('software').childElementCount > 0) throw new Error("the node's text became HTML");

  element('stop').click();
  await see({ state: 'Stopped', streams: '0', tasks: '0' });

  // A link that differs only in its fragment does not load the page again.
  frame.contentWindow.location.hash = new URLSearchParams({ node, account: account.toLowerCase() });
  await see({ state: 'Live', ether: '10001.5', software });
  print('wallet page: ok');
  return 0;
}
