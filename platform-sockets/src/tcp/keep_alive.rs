//! TCP keep-alive (rule 29). A WebSocket pings instead.

#[cfg(any(target_os = "linux", target_os = "android"))]
mod watchdog;

use std::{
    io,
    task::{Context, Poll},
    time::Duration,
};

use platform_core::{ConnectError, ConnectErrorKind, KeepAlive};

use crate::{OsSocket, Runtime, SocketPlatform, TcpSocket};

/// The longest of either time, in seconds, that Linux takes.
const LONGEST: u64 = 32_767;
/// The most probes that are spread over the time for an answer, since some may be lost.
const PROBES: u64 = 10;

fn unsupported(cause: impl ToString) -> ConnectError {
    ConnectError::new(ConnectErrorKind::Unsupported, cause.to_string())
}

/// The system counts in whole seconds.
fn seconds(time: Duration) -> u64 {
    time.as_secs()
        .saturating_add((time.subsec_nanos() > 0).into())
}

/// Fails unless TCP can keep these times, and its probes would reach the peer.
pub(crate) fn check(times: KeepAlive, is_proxied: bool) -> Result<(), ConnectError> {
    if is_proxied {
        Err(unsupported(
            "TCP keep-alive would probe the proxy and not the peer: \
             use the pings of the protocol that the stream carries",
        ))
    } else if seconds(times.silence.max(times.answer)) > LONGEST {
        Err(unsupported(format_args!(
            "TCP keep-alive takes no time above {LONGEST} s"
        )))
    } else {
        Ok(())
    }
}

/// A socket that fails with `TimedOut` once its peer has stopped answering, if it is told to.
pub(crate) struct Probed<S> {
    socket: S,
    is_probing: bool,
    #[cfg(any(target_os = "linux", target_os = "android"))]
    watchdog: Option<Box<watchdog::Watchdog>>,
}

impl<S: TcpSocket> Probed<S> {
    /// If the system cannot probe, this fails only if that `is_required`: a default must not cost a dial.
    pub(crate) fn new<R: Runtime>(
        socket: S,
        mut times: Option<KeepAlive>,
        is_required: bool,
        #[allow(unused_variables, reason = "only the watchdog needs a clock")]
        platform: &SocketPlatform<R>,
    ) -> Result<Self, ConnectError> {
        if let Some(KeepAlive {
            silence, answer, ..
        }) = times
        {
            let answer = seconds(answer);
            let interval = answer.div_ceil(PROBES);
            let count = answer.div_ceil(interval) as u32;
            if let Err(error) = start_probes(&socket, seconds(silence), interval, count) {
                if is_required {
                    let cause = format_args!("the system cannot probe a silent peer: {error}");
                    return Err(unsupported(cause));
                }
                times = None;
            }
        }
        Ok(Self {
            socket,
            is_probing: times.is_some(),
            #[cfg(any(target_os = "linux", target_os = "android"))]
            watchdog: times.map(|times| watchdog::Watchdog::new(platform, times).into()),
        })
    }

    pub(crate) fn is_probing(&self) -> bool {
        self.is_probing
    }

    /// Passes on an attempt at I/O, unless it would wait for a peer that is gone.
    #[cfg(any(target_os = "linux", target_os = "android"))]
    fn watch(
        &mut self,
        cx: &mut Context<'_>,
        attempt: Poll<io::Result<usize>>,
    ) -> Poll<io::Result<usize>> {
        match (attempt, &mut self.watchdog) {
            (Poll::Pending, Some(watchdog)) => {
                let error = std::task::ready!(watchdog.poll(cx, &self.socket.os_socket()));
                // The system has not given up. If the peer came back, a FIN would pass the bytes that the
                // system holds for all that there were.
                super::reset_on_close(&self.socket);
                Poll::Ready(Err(error))
            }
            (attempt, _) => attempt,
        }
    }

    #[cfg(not(any(target_os = "linux", target_os = "android")))]
    fn watch(
        &mut self,
        _: &mut Context<'_>,
        attempt: Poll<io::Result<usize>>,
    ) -> Poll<io::Result<usize>> {
        attempt
    }
}

cfg_select! {
    any(target_os = "linux", target_os = "android", target_os = "freebsd", target_vendor = "apple", windows) => {
        fn start_probes(socket: &impl TcpSocket, silence: u64, interval: u64, count: u32) -> io::Result<()> {
            let probes = socket2::TcpKeepalive::new()
                .with_time(Duration::from_secs(silence))
                .with_interval(Duration::from_secs(interval))
                .with_retries(count);
            socket.os_socket().0.set_tcp_keepalive(&probes)
        }
    }
    _ => {
        fn start_probes(_: &impl TcpSocket, _: u64, _: u64, _: u32) -> io::Result<()> {
            Err(io::ErrorKind::Unsupported.into())
        }
    }
}

impl<S: TcpSocket> TcpSocket for Probed<S> {
    fn poll_read(&mut self, cx: &mut Context<'_>, buffer: &mut [u8]) -> Poll<io::Result<usize>> {
        let read = self.socket.poll_read(cx, buffer);
        self.watch(cx, read)
    }

    fn poll_write(&mut self, cx: &mut Context<'_>, data: &[u8]) -> Poll<io::Result<usize>> {
        let written = self.socket.poll_write(cx, data);
        self.watch(cx, written)
    }

    fn os_socket(&self) -> OsSocket<'_> {
        self.socket.os_socket()
    }
}
