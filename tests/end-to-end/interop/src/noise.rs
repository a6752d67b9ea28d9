//! libp2p's Noise handshake as WebRTC-direct has it: the dialler is the responder.

use anyhow::{Context, Result, bail, ensure};
use ed25519_zebra::{Signature, SigningKey, VerificationKey};
use platform_core::{Fingerprints, PeerId, Platform, Stream};
use snow::{
    Builder,
    params::{CipherChoice, DHChoice, HashChoice},
    resolvers::{CryptoResolver, DefaultResolver},
    types::{Cipher, Dh, Hash, Random},
};

use crate::{read, write};

const SIGNED_PREFIX: &[u8] = b"noise-libp2p-static-key:";
const SHA_256_MULTIHASH: &[u8] = &[0x12, 32];
/// Protobuf: a public key message of the type Ed25519, up to its 32 bytes.
const ED25519_KEY: &[u8] = &[0x08, 1, 0x12, 32];
/// Protobuf: the heads of the payload's two fields, the key message and the signature.
const KEY_FIELD: &[u8] = &[0x0a, 36];
const SIGNATURE_FIELD: &[u8] = &[0x12, 64];

/// Proves a new identity to the listener, and checks that the listener is `peer`.
pub(crate) async fn handshake(
    platform: &impl Platform,
    channel: &mut impl Stream,
    fingerprints: &Fingerprints,
    peer: &PeerId,
) -> Result<()> {
    let prologue = [
        b"libp2p-webrtc-noise:",
        SHA_256_MULTIHASH,
        &fingerprints.local,
        SHA_256_MULTIHASH,
        &fingerprints.remote,
    ]
    .concat();
    let builder = Builder::with_resolver(
        "Noise_XX_25519_ChaChaPoly_SHA256".parse()?,
        Box::new(Crypto(platform.clone())),
    );
    let keys = builder.generate_keypair()?;
    let mut noise = builder
        .prologue(&prologue)?
        .local_private_key(&keys.private)?
        .build_responder()?;

    let mut seed = [0; 32];
    platform.fill_random(&mut seed);
    let identity = SigningKey::from(seed);
    let payload = [
        KEY_FIELD,
        ED25519_KEY,
        VerificationKey::from(&identity).as_ref(),
        SIGNATURE_FIELD,
        &identity
            .sign(&[SIGNED_PREFIX, &keys.public].concat())
            .to_bytes(),
    ]
    .concat();

    let mut buffer = [0; 1024];
    noise.read_message(&read_message(channel).await?, &mut buffer)?;
    let length = noise.write_message(&payload, &mut buffer)?;
    let prefix = u16::try_from(length)?.to_be_bytes();
    write(channel, &[&prefix, &buffer[..length]].concat()).await?;
    let length = noise.read_message(&read_message(channel).await?, &mut buffer)?;
    let static_key = noise.get_remote_static().context("no static key")?;
    verify(&buffer[..length], static_key, peer)?;
    channel.close_send();
    Ok(())
}

async fn read_message(channel: &mut impl Stream) -> Result<Vec<u8>> {
    let prefix = read(channel, 2).await?;
    read(channel, u16::from_be_bytes([prefix[0], prefix[1]]).into()).await
}

fn verify(payload: &[u8], static_key: &[u8], peer: &PeerId) -> Result<()> {
    // An Ed25519 peer id is the key message itself, after two bytes of multihash.
    let key_message = &peer.to_bytes()[2..];
    let head = [KEY_FIELD, key_message, SIGNATURE_FIELD].concat();
    let Some(signature) = payload
        .strip_prefix(&head[..])
        .and_then(<[u8]>::first_chunk)
    else {
        bail!("the listener is not {peer}");
    };
    let signed = [SIGNED_PREFIX, static_key].concat();
    let is_valid = VerificationKey::try_from(&key_message[ED25519_KEY.len()..])
        .and_then(|key| key.verify(&Signature::from_bytes(signature), &signed));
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
