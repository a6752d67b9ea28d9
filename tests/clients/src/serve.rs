//! Serves the substreams that the listener opens.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use anyhow::Result;
use platform_core::{Stream, prelude::*};

use crate::{
    multistream, read, read_to_end,
    steps::{PING, PING_SIZE, REVERSE},
    write,
};

/// What the listener has asked of us.
#[derive(Debug, Default)]
pub(crate) struct Served {
    pub(crate) substreams: AtomicU32,
    pub(crate) pings: AtomicU32,
}

pub(crate) async fn serve(mut stream: impl Stream, served: &Served) -> Result<()> {
    served.substreams.fetch_add(1, Relaxed);
    if multistream::accept(&mut stream, &[PING, REVERSE]).await? == PING {
        while stream.fill(1).await?.is_some() {
            let payload = read(&mut stream, PING_SIZE).await?;
            write(&mut stream, &payload).await?;
            served.pings.fetch_add(1, Relaxed);
        }
    } else {
        let mut bytes = read_to_end(&mut stream).await?;
        bytes.reverse();
        write(&mut stream, &bytes).await?;
    }
    Ok(stream.close().await?)
}
