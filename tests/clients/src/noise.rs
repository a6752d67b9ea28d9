//! libp2p's Noise handshake, which binds the peer id to the transport's certificate.

use anyhow::{Context, Result, ensure};
use ed25519_zebra::{Signature, SigningKey, VerificationKey};
use platform_core::{Address, Fingerprints, Platform, Stream, prelude::*};
use prost::Message;
use snow::{
    Builder, HandshakeState,
    params::{CipherChoice, DHChoice, HashChoice},
    resolvers::{CryptoResolver, DefaultResolver},
    types::{Cipher, Dh, Hash, Random},
};

use crate::{read, write};

const SIGNED_PREFIX: &[u8] = b"noise-libp2p-static-key:";
const SHA_256_MULTIHASH: &[u8] = &[0x12, 32];
/// Protobuf: a public key message of the type Ed25519, up to its 32 bytes.
const ED25519_KEY: &[u8] = &[0x08, 1, 0x12, 32];

#[derive(Message)]
struct Payload {
    #[prost(bytes, tag = "1")]
    identity_key: Vec<u8>,
    #[prost(bytes, tag = "2")]
    signature: Vec<u8>,
    #[prost(message, optional, tag = "4")]
    extensions: Option<Extensions>,
}

#[derive(Message)]
struct Extensions {
    #[prost(bytes, repeated, tag = "1")]
    webtransport_certhashes: Vec<Vec<u8>>,
}

/// Proves a new identity to the listener, checks the listener's, and half-closes `channel`.
///
/// A WebRTC connection has `fingerprints`. They go into the prologue, and the listener speaks first.
/// On WebTransport we speak first, and the listener vouches for the hashes that were dialled.
pub(crate) async fn handshake(
    platform: &impl Platform,
    channel: &mut impl Stream,
    address: &Address,
    fingerprints: Option<Fingerprints>,
) -> Result<()> {
    let builder = Builder::with_resolver(
        "Noise_XX_25519_ChaChaPoly_SHA256".parse()?,
        Box::new(Crypto(platform.clone())),
    );
    let keys = builder.generate_keypair()?;
    let builder = builder.local_private_key(&keys.private)?;
    let ours = introduce(platform, &keys.public);
    if let Some(Fingerprints { local, remote }) = fingerprints {
        let hashes = [multihash(&local), multihash(&remote)].concat();
        let prologue = [b"libp2p-webrtc-noise:", &hashes[..]].concat();
        let mut noise = builder.prologue(&prologue)?.build_responder()?;
        receive(channel, &mut noise).await?;
        send(channel, &mut noise, &ours).await?;
        verify(&receive(channel, &mut noise).await?, &noise, address)?;
    } else {
        let mut noise = builder.build_initiator()?;
        send(channel, &mut noise, &[]).await?;
        let theirs = receive(channel, &mut noise).await?;
        verify(&theirs, &noise, address)?;
        let vouched = theirs.extensions.unwrap_or_default();
        let is_vouched = |hash| vouched.webtransport_certhashes.contains(&multihash(hash));
        ensure!(
            address.certhashes().iter().all(is_vouched),
            "the listener does not vouch for a certhash that was dialled"
        );
        send(channel, &mut noise, &ours).await?;
    }
    // go-libp2p and js-libp2p never end their side, which `close` would wait for.
    channel.close_send();
    channel.flush().await.context("ending the channel")
}

fn multihash(hash: &[u8; 32]) -> Vec<u8> {
    [SHA_256_MULTIHASH, hash].concat()
}

/// The payload in which a new identity signs our Noise key.
fn introduce(platform: &impl Platform, static_key: &[u8]) -> Vec<u8> {
    let mut seed = [0; 32];
    platform.fill_random(&mut seed);
    let identity = SigningKey::from(seed);
    let signature = identity.sign(&[SIGNED_PREFIX, static_key].concat());
    let payload = Payload {
        identity_key: [ED25519_KEY, VerificationKey::from(&identity).as_ref()].concat(),
        signature: signature.to_bytes().into(),
        extensions: None,
    };
    payload.encode_to_vec()
}

async fn send(channel: &mut impl Stream, noise: &mut HandshakeState, payload: &[u8]) -> Result<()> {
    let mut message = [0; 1024];
    let length = noise.write_message(payload, &mut message)?;
    let prefix = u16::try_from(length)?.to_be_bytes();
    write(channel, &[&prefix, &message[..length]].concat()).await
}

async fn receive(channel: &mut impl Stream, noise: &mut HandshakeState) -> Result<Payload> {
    let prefix = read(channel, 2).await?;
    let message = read(channel, u16::from_be_bytes([prefix[0], prefix[1]]).into()).await?;
    let mut payload = vec![0; message.len()];
    let length = noise.read_message(&message, &mut payload)?;
    Ok(Payload::decode(&payload[..length])?)
}

fn verify(payload: &Payload, noise: &HandshakeState, address: &Address) -> Result<()> {
    let peer = address.peer_id().context("the address has no peer id")?;
    // An Ed25519 peer id is the key message itself, after two bytes of multihash.
    let is_named = peer.to_bytes().get(2..) == Some(&payload.identity_key[..]);
    let key = payload.identity_key.strip_prefix(ED25519_KEY);
    let key = key.filter(|_| is_named);
    let key = key.with_context(|| format!("the listener is not {peer}"))?;
    let static_key = noise.get_remote_static().context("no static key")?;
    let signed = [SIGNED_PREFIX, static_key].concat();
    let signature = Signature::from_bytes(payload.signature[..].try_into()?);
    let is_valid = VerificationKey::try_from(key).and_then(|key| key.verify(&signature, &signed));
    ensure!(is_valid.is_ok(), "the listener's signature is wrong");
    Ok(())
}

/// snow's own primitives, with the platform's randomness.
struct Crypto<P>(P);

impl<P: Platform> Random for Crypto<P> {
    fn try_fill_bytes(&mut self, buffer: &mut [u8]) -> Result<(), snow::Error> {
        self.0.fill_random(buffer);
        Ok(())
    }
}

impl<P: Platform> CryptoResolver for Crypto<P> {
    fn resolve_rng(&self) -> Option<Box<dyn Random>> {
        Some(Box::new(Self(self.0.clone())))
    }

    fn resolve_dh(&self, choice: &DHChoice) -> Option<Box<dyn Dh>> {
        DefaultResolver.resolve_dh(choice)
    }

    fn resolve_hash(&self, choice: &HashChoice) -> Option<Box<dyn Hash>> {
        DefaultResolver.resolve_hash(choice)
    }

    fn resolve_cipher(&self, choice: &CipherChoice) -> Option<Box<dyn Cipher>> {
        DefaultResolver.resolve_cipher(choice)
    }
}
