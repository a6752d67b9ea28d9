//! Rust programs ignore SIGPIPE, but a C program that embeds the library may not. This test changes
//! that for its whole process, so it has one of its own.

#![cfg(unix)]

use backend_async_std::AsyncStdPlatform;
use futures::AsyncWriteExt;
use platform_core::{DialOptions, StreamIo, prelude::*};
use platform_peer::{Listen, Peer, Step, Transport, Until};

#[test]
fn writing_to_a_peer_that_has_left_raises_no_signal() {
    #[allow(unsafe_code)]
    // SAFETY: the default action is a valid one for any signal.
    unsafe {
        libc::signal(libc::SIGPIPE, libc::SIG_DFL);
    }
    let peer = Peer::start().unwrap();
    let builder = AsyncStdPlatform::builder().add_roots_pem(peer.ca_pem());
    let platform = builder.unwrap().build();
    futures::executor::block_on(async {
        let transports = [Transport::Tcp, Transport::Ws, Transport::Wss];
        for (transport, is_io) in transports.into_iter().flat_map(|t| [(t, false), (t, true)]) {
            let listener = peer.control().listen(Listen::new(transport)).await.unwrap();
            let address = listener.address().parse().unwrap();
            let dial = platform.connect_stream(&address, DialOptions::default());
            let mut stream = dial.await.unwrap();
            // A FIN and then an RST make the next write fail with EPIPE.
            let remote = listener.stream(0);
            remote.run([Step::Cut, Step::Reset]).await.unwrap();
            remote.wait(Until::Gone).await.unwrap();
            let upload = vec![0; 16 << 20];
            if is_io {
                StreamIo::new(stream).write_all(&upload).await.unwrap_err();
            } else {
                stream.send_from(&mut &upload[..]).await.unwrap_err();
            }
        }
    });
}
