/**
 * The overlay network that `name` belongs to, if any. A look-up would tell the resolver which hidden
 * service is wanted (RFC 7686).
 */
export function overlayOf(name: string): 'onion' | 'i2p' | undefined {
  return /(?:^|\.)(onion|i2p)(\.alt)?\.?$/.exec(name.toLowerCase())?.[1] as 'onion' | 'i2p' | undefined;
}
