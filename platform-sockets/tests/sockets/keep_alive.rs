//! What TCP keep-alive does only natively (rule 29).

use std::time::Duration;

use platform_core::{ConnectErrorKind, DialOptions};

use crate::rig::{dial_asking, rig};

const SECOND: Duration = Duration::from_secs(1);

#[test]
fn a_time_that_the_system_cannot_keep_is_refused_before_the_connect() {
    let platform = rig(&[]).build();
    for (silence, answer) in [(Duration::MAX, SECOND), (SECOND, 32_768 * SECOND)] {
        let request = DialOptions::default()
            .with_keep_alive(silence, answer)
            .unwrap();
        let error = dial_asking(&platform, "tcp://127.0.0.1:1", request).unwrap_err();
        assert_eq!(error.kind(), ConnectErrorKind::Unsupported, "{error}");
    }
    assert!(platform.runtime().attempts.lock().unwrap().is_empty());
}

#[cfg(target_os = "linux")]
#[test]
fn a_peer_that_vanishes_with_bytes_on_their_way_is_given_up() {
    use platform_core::{ReadError, ResetKind, prelude::*};
    use platform_peer::{Listen, Peer, Step, Transport, Until};

    use crate::rig::run;

    let peer = Peer::start().unwrap();
    let platform = rig(&[]).build();
    let one = async |transport, upload: usize| {
        let listener = peer.control().listen(Listen::new(transport)).await.unwrap();
        let mut request = DialOptions::default()
            .with_keep_alive(SECOND, SECOND)
            .unwrap();
        request = listener
            .pin()
            .into_iter()
            .fold(request, DialOptions::with_pin);
        let address = listener.address().parse().unwrap();
        let mut stream = platform.connect_stream(&address, request).await.unwrap();
        let remote = listener.stream(0);
        remote.run([Step::Say(b"last".into())]).await.unwrap();
        stream.fill(4).await.unwrap();
        remote.run([Step::Vanish]).await.unwrap();
        assert_eq!(remote.wait(Until::Done).await.unwrap().send_error, None);

        // The larger upload fails, and the smaller fits in the system's buffer.
        let _ = stream.send_from(&mut &vec![0; upload][..]).await;
        let error = stream.fill(5).await.unwrap_err();
        let lost =
            matches!(&error, ReadError::Reset(reset) if reset.kind() == ResetKind::ConnectionLost);
        assert!(lost, "{error}");
        assert_eq!(stream.read_buffer().bytes(), b"last");
    };
    let all = [Transport::Tcp, Transport::Tls]
        .map(|transport| [one(transport, 100), one(transport, 32 << 20)]);
    run(futures::future::join_all(all.into_iter().flatten()));
}

/// It drops what it had offered room for, so that stays unacknowledged, and is sent again ever more rarely.
#[cfg(target_os = "linux")]
#[test]
fn a_peer_that_takes_back_its_window_is_kept() {
    use platform_core::prelude::*;

    use crate::rig::{listen, run};

    let (listener, port) = listen();
    let address = format!("tcp://127.0.0.1:{port}");
    let platform = rig(&[]).build();
    let request = DialOptions::default()
        .with_keep_alive(SECOND, SECOND)
        .unwrap();
    let mut stream = dial_asking(&platform, &address, request).unwrap();
    let peer = socket2::Socket::from(listener.accept().unwrap().0);
    peer.set_recv_buffer_size(4096).unwrap();

    let upload = async {
        stream.send_from(&mut &vec![0; 32 << 20][..]).await?;
        stream.flush().await
    };
    let outcome = run(platform.timeout(8 * SECOND, upload));
    assert!(outcome.is_err(), "it should still wait: {outcome:?}");
}

#[cfg(target_os = "linux")]
#[test]
fn an_idle_stream_has_the_default_and_holds_little() {
    use futures::FutureExt;
    use platform_core::{KeepAlive, prelude::*};

    use crate::rig::{dial, listen};

    let (_listener, port) = listen();
    // The platform outlives the stream, or its settings would count too.
    let platform = rig(&[]).build();
    let mut stream = dial(&platform, &format!("tcp://127.0.0.1:{port}")).unwrap();
    assert_eq!(stream.details().keep_alive, Some(KeepAlive::default()));
    assert_eq!(stream.fill(1).now_or_never(), None);
    let stream = Box::new(stream);
    let held = -allocation_counter::measure(|| drop(stream)).bytes_current;
    assert!((1..=2048).contains(&held), "{held}");
}

/// Tests that must see, or choose, the system's socket.
#[cfg(target_os = "linux")]
mod on_a_given_socket {
    use std::{
        io,
        net::{IpAddr, SocketAddr, TcpStream},
        os::unix::net::UnixStream,
        task::{Context, Poll},
        time::{Duration, Instant},
    };

    use backend_async_std::AsyncStd;
    use platform_core::{ConnectErrorKind, DialOptions, prelude::*};
    use platform_peer::{Listen, Peer, Step, Transport, Until};
    use platform_sockets::{Builder, OsSocket, Runtime, Task, TcpSocket};
    use socket2::Socket;

    use super::SECOND;
    use crate::rig::{dial, dial_asking, run};

    /// A runtime whose every connect gives this socket, which never has anything to read.
    struct Given(Socket);

    impl TcpSocket for Given {
        fn poll_read(&mut self, _: &mut Context<'_>, _: &mut [u8]) -> Poll<io::Result<usize>> {
            Poll::Pending
        }

        fn poll_write(&mut self, _: &mut Context<'_>, data: &[u8]) -> Poll<io::Result<usize>> {
            Poll::Ready(self.0.send(data))
        }

        fn os_socket(&self) -> OsSocket<'_> {
            OsSocket::new(&self.0)
        }
    }

    impl Runtime for Given {
        type Tcp = Self;
        type Udp = <AsyncStd as Runtime>::Udp;

        async fn resolve(&self, _: &str) -> io::Result<Vec<IpAddr>> {
            Err(io::ErrorKind::Unsupported.into())
        }

        async fn connect_tcp(&self, _: SocketAddr) -> io::Result<Self> {
            self.0.set_nonblocking(true)?;
            self.0.try_clone().map(Self)
        }

        fn adopt_udp(&self, socket: std::net::UdpSocket) -> io::Result<Self::Udp> {
            AsyncStd::default().adopt_udp(socket)
        }

        async fn sleep_until(&self, deadline: Instant) {
            AsyncStd::default().sleep_until(deadline).await;
        }

        fn spawn(&self, name: &str, task: Task) {
            AsyncStd::default().spawn(name, task);
        }
    }

    const ANY: &str = "tcp://127.0.0.1:1";

    fn probing() -> DialOptions {
        let options = DialOptions::default();
        options.with_keep_alive(SECOND, SECOND).unwrap()
    }

    #[test]
    fn a_system_that_cannot_probe_fails_only_a_dial_that_asks_for_it() {
        let (ours, _theirs) = UnixStream::pair().unwrap();
        let platform = Builder::new(Given(ours.into())).build();
        assert_eq!(dial(&platform, ANY).unwrap().details().keep_alive, None);
        let error = dial_asking(&platform, ANY, probing()).unwrap_err();
        assert_eq!(error.kind(), ConnectErrorKind::Unsupported, "{error}");
    }

    #[test]
    fn a_peer_that_is_given_up_gets_no_fin_if_it_comes_back() {
        let peer = Peer::start().unwrap();
        let listener = run(peer.control().listen(Listen::new(Transport::Tcp))).unwrap();
        let address: platform_core::Address = listener.address().parse().unwrap();
        let socket = TcpStream::connect(("127.0.0.1", address.port())).unwrap();
        let platform = Builder::new(Given(socket.into())).build();
        let mut stream = dial_asking(&platform, ANY, probing()).unwrap();
        let remote = listener.stream(0);
        run(remote.run([Step::Vanish])).unwrap();
        assert_eq!(run(remote.wait(Until::Done)).unwrap().send_error, None);
        stream.send(b"the first part").unwrap();
        run(stream.fill(1)).unwrap_err();
        let linger = platform.runtime().0.linger().unwrap();
        assert_eq!(linger, Some(Duration::ZERO), "closing it would send a FIN");
    }
}
