//! Rule 29, where the runtime has not noticed what has arrived.

use std::{thread, time::Duration};

use backend_tokio::{Tokio, TokioPlatform};
use futures::{FutureExt, executor::block_on};
use platform_core::{DialOptions, prelude::*};
use platform_peer::{Listen, Peer, Step, Transport, Until};

const SHORT: Duration = Duration::from_millis(50);

#[tokio::test]
async fn a_task_that_blocks_its_reactor_does_not_lose_a_peer_that_has_answered() {
    let peer = Peer::start().unwrap();
    let listen = Listen::new(Transport::Ws);
    let listener = peer.control().listen(listen).await.unwrap();
    let platform = TokioPlatform::new(Tokio::current().unwrap());
    let request = DialOptions::default()
        .with_keep_alive(SHORT, SHORT)
        .unwrap();
    let dial = platform.connect_stream(&listener.address().parse().unwrap(), request);
    let mut stream = dial.await.unwrap();

    // From here on the reactor does not run. The second poll sends a ping.
    for _ in 0..2 {
        assert_eq!(stream.fill(1).now_or_never(), None);
        thread::sleep(2 * SHORT);
        let remote = listener.stream(0);
        block_on(remote.run([Step::Say(b"!".into())])).unwrap();
        block_on(remote.wait(Until::Done)).unwrap();
    }
    assert_eq!(stream.fill(1).now_or_never(), None);
    assert_eq!(stream.fill(2).await, Ok(Some(&b"!!"[..])));
}
