//! A bare str0m data channel, on an async-io socket.
//!
//! The listener speaks libp2p frames, so each message here has a frame's header before it.

use std::{
    net::{SocketAddr, UdpSocket},
    pin::pin,
    time::Instant,
};

use anyhow::{Context, Result, ensure};
use async_io::{Async, Timer};
use bench::Client;
use futures::future::{Either, select};
use platform_core::Address;
use str0m::{
    Candidate, Event, Input, Output, Rtc,
    channel::{ChannelConfig, ChannelId},
    config::Fingerprint,
    ice::IceCreds,
    net::{Protocol, Receive},
};

/// With its header, this makes a frame of the size that ours have.
const PAYLOAD: usize = 4091;

pub(super) struct Channel {
    rtc: Rtc,
    id: ChannelId,
    socket: Async<UdpSocket>,
    ends: (SocketAddr, SocketAddr),
    timer: Timer,
    /// When `timer` fires, unless it has. Setting it for each datagram would be slow.
    armed: Option<Instant>,
    frame: Vec<u8>,
    received: usize,
}

fn push_varint(bytes: &mut Vec<u8>, value: usize) {
    match value {
        0..128 => bytes.push(value as u8),
        _ => bytes.extend([value as u8 | 0x80, (value >> 7) as u8]),
    }
}

/// The length that a frame of data alone gives after its field's tag.
fn payload_length(frame: &[u8]) -> usize {
    match *frame {
        [0..128, _, length, ..] | [_, _, _, length @ 0..128, ..] => length.into(),
        [_, _, _, low, high, ..] => usize::from(low & 0x7f) | usize::from(high) << 7,
        _ => 0,
    }
}

impl Channel {
    pub(super) async fn dial(address: &Address) -> Result<Self> {
        let socket = Async::<UdpSocket>::bind(([127, 0, 0, 1], 0))?;
        let local = socket.get_ref().local_addr()?;
        let remote = SocketAddr::new(local.ip(), address.port());
        socket.get_ref().connect(remote)?;
        rustix::net::sockopt::set_socket_recv_buffer_size(&socket, 1 << 20)?;

        let secret = format!("libp2p+webrtc+v1/{:032x}", fastrand::u128(..));
        let credentials = IceCreds {
            ufrag: secret.clone(),
            pass: secret,
        };
        let builder = Rtc::builder().set_local_ice_credentials(credentials.clone());
        let mut rtc = builder.build(Instant::now());
        rtc.add_local_candidate(Candidate::host(local, "udp")?);
        rtc.add_remote_candidate(Candidate::host(remote, "udp")?);
        let mut api = rtc.direct_api();
        api.set_ice_controlling(true);
        api.set_remote_ice_credentials(credentials);
        api.set_remote_fingerprint(Fingerprint {
            hash_func: "sha-256".into(),
            bytes: address.certhashes().first().context("no certhash")?.into(),
        });
        api.start_dtls(true)?;
        api.start_sctp(true);
        let id = api.create_data_channel(ChannelConfig {
            negotiated: Some(0),
            ..ChannelConfig::default()
        });
        Ok(Self {
            rtc,
            id,
            socket,
            ends: (local, remote),
            timer: Timer::never(),
            armed: None,
            frame: Vec::new(),
            received: 0,
        })
    }

    fn take_output(&mut self) -> Result<Instant> {
        loop {
            match self.rtc.poll_output()? {
                Output::Timeout(due) => return Ok(due),
                Output::Transmit(packet) => drop(self.socket.get_ref().send(&packet.contents)),
                Output::Event(Event::ChannelData(message)) => {
                    self.received += payload_length(&message.data);
                }
                Output::Event(_) => {}
            }
        }
    }

    /// Takes one datagram, or lets time pass.
    async fn step(&mut self, due: Instant) -> Result<Instant> {
        ensure!(self.rtc.is_alive(), "the connection failed");
        let buffer = &mut [0; 2000];
        if self.armed.is_none_or(|armed| due < armed) {
            self.timer.set_at(due);
            self.armed = Some(due);
        }
        let length = match select(pin!(self.socket.recv(buffer)), &mut self.timer).await {
            Either::Left((length, _)) => Some(length?),
            Either::Right(_) => {
                self.armed = None;
                None
            }
        };
        let (now, (local, remote)) = (Instant::now(), self.ends);
        self.rtc.handle_input(match length {
            Some(length) => Input::Receive(
                now,
                Receive::new(Protocol::Udp, remote, local, &buffer[..length])?,
            ),
            None => Input::Timeout(now),
        })?;
        self.take_output()
    }
}

impl Client for Channel {
    async fn send(&mut self, data: &[u8]) -> Result<()> {
        for piece in data.chunks(PAYLOAD) {
            self.frame.clear();
            push_varint(
                &mut self.frame,
                piece.len() + if piece.len() < 128 { 2 } else { 3 },
            );
            self.frame.push(0x12);
            push_varint(&mut self.frame, piece.len());
            self.frame.extend(piece);
            let mut due = self.take_output()?;
            loop {
                let channel = self.rtc.channel(self.id);
                match channel
                    .map(|mut open| open.write(true, &self.frame))
                    .transpose()?
                {
                    Some(true) => break,
                    _ => due = self.step(due).await?,
                }
            }
        }
        Ok(())
    }

    async fn receive(&mut self, bytes: usize) -> Result<()> {
        let mut due = self.take_output()?;
        while self.received < bytes {
            due = self.step(due).await?;
        }
        self.received -= bytes;
        Ok(())
    }
}

/// Otherwise the listener would spend the next measurement's time on retransmissions.
impl Drop for Channel {
    fn drop(&mut self) {
        if self.rtc.close().is_ok() {
            let _ = self.take_output();
        }
    }
}
