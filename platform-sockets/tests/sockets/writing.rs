//! Large writes through `StreamIo`.

use std::io::Read;

use futures::AsyncWriteExt;
use platform_core::{Limits, StreamIo};

use crate::rig::{dial, listen, rig, run};

#[test]
fn the_system_takes_more_than_the_send_buffer_in_one_write() {
    let (listener, port) = listen();
    let limits = Limits::default().with_send_buffer(1024).unwrap();
    let platform = rig(&[]).limits(limits).build();
    let stream = dial(&platform, &format!("/ip4/127.0.0.1/tcp/{port}")).unwrap();
    let mut stream = StreamIo::new(stream);
    let data: Vec<u8> = (0..251).cycle().take(8192).collect();
    assert_eq!(run(stream.write(&data)).unwrap(), data.len());
    run(stream.close()).unwrap();

    let (mut peer, mut received) = (listener.accept().unwrap().0, Vec::new());
    peer.read_to_end(&mut received).unwrap();
    assert_eq!(received, data);
}
