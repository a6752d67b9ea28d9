//! What the WebRTC and WebTransport listeners share.

use std::{io, net::UdpSocket};

use ring::digest::{SHA256, digest};
use tokio::sync::watch;

use crate::{
    Listen, Welcome,
    webrtc::{Answer, Order},
};

pub(crate) fn bind(listen: &Listen) -> io::Result<UdpSocket> {
    let socket = UdpSocket::bind((listen.host.ip(), 0))?;
    socket.set_nonblocking(true)?;
    // A lost datagram can cost a second, and a stall ends with a whole window at once.
    socket2::SockRef::from(&socket).set_recv_buffer_size(4 << 20)?;
    if listen.welcome == Welcome::Refuse {
        // Everyone else is now told that the port is closed.
        socket.connect(socket.local_addr()?)?;
    }
    Ok(socket)
}

/// The part of a multiaddress that names a certificate.
pub(crate) fn certhash(certificate: &[u8]) -> String {
    let multihash = [&[0x12, 0x20], digest(&SHA256, certificate).as_ref()].concat();
    format!(
        "/certhash/u{}",
        data_encoding::BASE64URL_NOPAD.encode(&multihash)
    )
}

/// What has been `seen`, once that is what `order` waits for.
pub(crate) async fn answer(order: Order, seen: &watch::Sender<Answer>) -> Result<Answer, String> {
    let is_over = |seen: &Answer| match order {
        Order::AwaitChannels(most) => seen.channels <= most,
        Order::AwaitFinAcks(count) => seen.fin_acks >= count,
        Order::AwaitCloses(count) => seen.closes >= count,
        _ => true,
    };
    let mut seen = seen.subscribe();
    let answer = seen.wait_for(is_over).await;
    Ok(answer.map_err(|error| error.to_string())?.clone())
}
