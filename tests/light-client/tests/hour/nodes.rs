//! Boot nodes that are of no use, each in its own way.

use std::error::Error;

use backend_sim::{Listener, SimConnection, SimPlatform, SimStream};
use platform_core::{Transport, prelude::*};

pub(crate) const PORT: u16 = 30333;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Manner {
    /// Nothing listens.
    Refuses,
    /// It accepts, and says nothing.
    Stalls,
    /// It sends random bytes.
    Babbles,
    /// It agrees to Noise, and then sends random bytes.
    BabblesInNoise,
}

pub(crate) async fn run(host: SimPlatform, transport: Transport, manner: Manner) {
    if manner != Manner::Refuses {
        let listener = host.listen(transport, PORT).expect("the port is free");
        accept(host, listener, manner).await.expect("a listener");
    }
}

async fn accept(
    host: SimPlatform,
    mut listener: Listener,
    manner: Manner,
) -> Result<(), Box<dyn Error>> {
    loop {
        let node = host.clone();
        if listener.address().transport().is_multistream() {
            let connection = listener.accept_connection().await?;
            host.spawn("connection", serve_connection(node, connection, manner));
        } else {
            host.spawn("stream", serve(node, listener.accept().await?, manner));
        }
    }
}

async fn serve_connection(host: SimPlatform, mut connection: SimConnection, manner: Manner) {
    if connection.open_substream().is_ok()
        && let Ok((handshake, _)) = connection.next_substream().await
    {
        serve(host, handshake, manner).await;
    }
}

/// It never hangs up, so it is for the client to give up.
async fn serve(host: SimPlatform, mut stream: SimStream, manner: Manner) {
    let mut garbage = vec![0; 70_000];
    host.fill_random(&mut garbage);
    let words = match manner {
        Manner::Babbles => garbage,
        Manner::BabblesInNoise => [b"\x13/multistream/1.0.0\n\x07/noise\n", &garbage[..]].concat(),
        Manner::Refuses | Manner::Stalls => Vec::new(),
    };
    stream.send(&words).expect("a new stream has room");
    while let Ok(Some(heard)) = stream.fill(1).await {
        let length = heard.len();
        stream.consume(length).expect("they are unread");
    }
}
