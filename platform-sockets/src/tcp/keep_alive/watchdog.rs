//! Notices a peer that vanishes while bytes are on their way to it.
//!
//! The system sends no keep-alive probe then, and retransmits for a quarter of an hour.
//! `TCP_USER_TIMEOUT` would cut that short, but it also kills a connection whose peer answers and is
//! only slow to read. So this asks the system when it last heard from the peer.

use std::{
    io,
    os::fd::AsRawFd,
    task::{Context, Poll, ready},
    time::{Duration, Instant},
};

use futures::FutureExt;
use platform_core::{Clock, KeepAlive};

use crate::{OsSocket, Runtime, Sleep, SocketPlatform};

/// How soon to look again at a silent peer that owes nothing.
const RECHECK: Duration = Duration::from_secs(1);

pub(super) struct Watchdog {
    times: KeepAlive,
    sleep: Box<dyn Fn(Duration) -> Sleep + Send + Sync>,
    timer: Sleep,
    state: State,
}

#[derive(Clone, Copy)]
enum State {
    NothingOwed,
    /// In real time, as the system's figures are, whatever the runtime's clock does.
    AwaitingSince(Instant),
    GivenUp,
}

impl Watchdog {
    pub(super) fn new<R: Runtime>(platform: &SocketPlatform<R>, times: KeepAlive) -> Self {
        let clock = platform.clone();
        Self {
            times,
            timer: clock.sleep(times.silence),
            sleep: Box::new(move |duration| clock.sleep(duration)),
            state: State::NothingOwed,
        }
    }

    /// Ready, from then on, once the peer has owed an answer for too long.
    pub(super) fn poll(&mut self, cx: &mut Context<'_>, socket: &OsSocket<'_>) -> Poll<io::Error> {
        let KeepAlive {
            silence, answer, ..
        } = self.times;
        while !matches!(self.state, State::GivenUp) {
            ready!(self.timer.poll_unpin(cx));
            let peer = match PeerStatus::of(socket) {
                Ok(peer) => peer,
                Err(error) => return Poll::Ready(error),
            };
            let wait;
            (self.state, wait) = match self.state {
                _ if peer.silent_for < silence => (State::NothingOwed, silence - peer.silent_for),
                _ if !peer.owes_answer => (State::NothingOwed, RECHECK),
                State::AwaitingSince(since) if peer.silent_for > since.elapsed() => {
                    match answer.checked_sub(since.elapsed()) {
                        Some(left) => (self.state, left),
                        None => (State::GivenUp, Duration::ZERO),
                    }
                }
                _ => (State::AwaitingSince(Instant::now()), answer),
            };
            self.timer = (self.sleep)(wait);
        }
        let cause = format!(
            "the peer has acknowledged nothing for {:?}",
            silence + answer
        );
        Poll::Ready(io::Error::new(io::ErrorKind::TimedOut, cause))
    }
}

/// What the system knows of the peer.
struct PeerStatus {
    silent_for: Duration,
    owes_answer: bool,
}

/// The start of Linux's `struct tcp_info`, which only ever grows. Times are in milliseconds ago.
#[derive(Default)]
#[repr(C)]
struct TcpInfo {
    _states: [u8; 3],
    probes: u8,
    _options_to_segment_sizes: [u32; 5],
    unacked: u32,
    _sacked_to_fackets: [u32; 4],
    last_data_sent: u32,
    _last_ack_sent: u32,
    last_data_recv: u32,
    last_ack_recv: u32,
    _others: [[u32; 21]; 2],
    /// The peer's window.
    snd_wnd: u32,
    _added_by_linux_6_7: [u32; 4],
}

const _: () = assert!(std::mem::offset_of!(TcpInfo, snd_wnd) == 228);

impl PeerStatus {
    #[allow(unsafe_code, reason = "socket2 has no TCP_INFO")]
    fn of(socket: &OsSocket<'_>) -> io::Result<Self> {
        let mut info = TcpInfo::default();
        let mut length = size_of::<TcpInfo>() as libc::socklen_t;
        let (socket, into) = (socket.0.as_raw_fd(), (&raw mut info).cast());
        // SAFETY: the system writes at most `length` bytes, and any bytes are a valid `TcpInfo`.
        if unsafe { libc::getsockopt(socket, libc::IPPROTO_TCP, libc::TCP_INFO, into, &mut length) }
            != 0
        {
            return Err(io::Error::last_os_error());
        }
        // Before 6.6, Linux misses a window that closes while bytes are unacknowledged.
        if (length as usize) < size_of::<TcpInfo>() {
            info.snd_wnd = 0;
        }
        Ok(Self::from_info(&info))
    }

    fn from_info(info: &TcpInfo) -> Self {
        let silent_for = info.last_ack_recv.min(info.last_data_recv);
        // A peer with no room may answer our bytes and not take them. One with room would have taken
        // them, so what it sent after them is no answer: it does not hear us. The times are in
        // ticks, so a quick answer has that of the bytes.
        let has_declined = info.snd_wnd == 0 && info.last_data_sent >= silent_for;
        Self {
            silent_for: Duration::from_millis(silent_for.into()),
            // Probes of a closed window grow minutes apart, so one may be lost without blame.
            owes_answer: (info.unacked > 0 && !has_declined) || info.probes > 1,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_peer_with_no_room_may_leave_our_bytes_unacknowledged() {
        let owes = |snd_wnd, last_data_sent| {
            let info = TcpInfo {
                unacked: 1,
                last_data_sent,
                last_data_recv: 9000,
                last_ack_recv: 5000,
                snd_wnd,
                ..TcpInfo::default()
            };
            PeerStatus::from_info(&info).owes_answer
        };
        assert!(owes(65536, 5200), "its own retransmission is no answer");
        assert!(owes(65536, 4800));
        assert!(owes(0, 4800));
        assert!(!owes(0, 5200));
        assert!(!owes(0, 5000), "it answered within a tick");
    }
}
