//! A toy chain, and a node that serves its headers.
//!
//! A request is the number of the first header that is wanted. The reply is a count, and the headers.

use std::{error::Error, time::Duration};

use backend_sim::{SimPlatform, SimStream};
use platform_core::{Transport, prelude::*};

pub(crate) const PORT: u16 = 30333;
pub(crate) const HEADER_SIZE: usize = 16;
const BLOCK_TIME: Duration = Duration::from_secs(6);
const MOST_IN_A_REPLY: u64 = 32;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Header {
    pub(crate) number: u64,
    pub(crate) parent_hash: u64,
}

impl Header {
    pub(crate) fn hash(self) -> u64 {
        (self.parent_hash ^ self.number).wrapping_mul(0x100_0000_01b3) ^ 1
    }

    fn child(self) -> Self {
        let (number, parent_hash) = (self.number + 1, self.hash());
        Self {
            number,
            parent_hash,
        }
    }

    fn encode(self) -> [u8; HEADER_SIZE] {
        (u128::from(self.number) << 64 | u128::from(self.parent_hash)).to_be_bytes()
    }

    pub(crate) fn decode(bytes: [u8; HEADER_SIZE]) -> Self {
        let both = u128::from_be_bytes(bytes);
        let (number, parent_hash) = ((both >> 64) as u64, both as u64);
        Self {
            number,
            parent_hash,
        }
    }
}

/// The true chain as it is now, from its genesis. It has 100 blocks at the start.
pub(crate) fn headers(clock: &impl platform_core::Clock) -> impl Iterator<Item = Header> {
    let length = 100 + clock.now().since_origin().as_secs() / BLOCK_TIME.as_secs();
    std::iter::successors(Some(Header::default()), |last| Some(last.child())).take(length as usize)
}

/// An honest node.
pub(crate) async fn node(host: SimPlatform) {
    let mut listener = host.listen(Transport::Tcp, PORT).expect("the port is free");
    while let Ok(stream) = listener.accept().await {
        let clock = host.clone();
        // A client that goes away is no failure of the node's.
        host.spawn("serve", async { drop(serve(clock, stream).await) });
    }
}

async fn serve(clock: SimPlatform, mut stream: SimStream) -> Result<(), Box<dyn Error>> {
    while let Some(&request) = stream.fill(8).await?.and_then(<[u8]>::first_chunk) {
        stream.consume(8)?;
        let first = u64::from_be_bytes(request);
        let wanted =
            headers(&clock).filter(|h| (first..first + MOST_IN_A_REPLY).contains(&h.number));
        let encoded: Vec<_> = wanted.map(Header::encode).collect();
        stream.send(&[encoded.len() as u8])?;
        stream.send(encoded.as_flattened())?;
    }
    Ok(())
}
