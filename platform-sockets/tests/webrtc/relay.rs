//! A bad network on loopback.

use std::{
    net::{Ipv4Addr, SocketAddr, UdpSocket},
    thread::{self, JoinHandle},
};

/// Passes datagrams between one dialler and a listener, and harms one in twenty.
pub(crate) struct Relay {
    address: SocketAddr,
    thread: JoinHandle<usize>,
}

impl Relay {
    pub(crate) fn start(listener_port: u16) -> Self {
        let socket = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let listener = SocketAddr::from((Ipv4Addr::LOCALHOST, listener_port));
        Self {
            address: socket.local_addr().unwrap(),
            thread: thread::spawn(move || relay(&socket, listener)),
        }
    }

    pub(crate) fn port(&self) -> u16 {
        self.address.port()
    }

    /// Says how many datagrams were harmed.
    pub(crate) fn stop(self) -> usize {
        let socket = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        while !self.thread.is_finished() {
            socket.send_to(&[], self.address).unwrap();
            thread::yield_now();
        }
        self.thread.join().unwrap()
    }
}

fn relay(socket: &UdpSocket, listener: SocketAddr) -> usize {
    let mut rng = fastrand::Rng::with_seed(1);
    let (mut dialler, mut buffer, mut harmed) = (listener, [0; 2048], 0);
    for count in 1.. {
        let (length @ 1.., source) = socket.recv_from(&mut buffer).unwrap() else {
            break;
        };
        if source != listener {
            dialler = source;
        }
        let destination = if source == listener {
            dialler
        } else {
            listener
        };
        let datagram = &mut buffer[..length];
        // The handshake is spared: damage to its plain text rightly fails it.
        let mut copies = 1;
        if count > 40 && count % 20 == 0 {
            harmed += 1;
            match harmed % 3 {
                0 => copies = 0,
                1 => copies = 2,
                _ => datagram[rng.usize(..length)] ^= 0x55,
            }
        }
        for _ in 0..copies {
            socket.send_to(datagram, destination).unwrap();
        }
    }
    harmed
}
