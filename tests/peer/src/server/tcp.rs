//! TCP: the listener beneath tcp, tls, ws and wss, and the plain stream.

use std::{
    cell::RefCell,
    future::poll_fn,
    io,
    pin::{Pin, pin},
    rc::Rc,
    task::{Context, Poll, ready},
    time::Duration,
};

use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, ReadBuf},
    net::{TcpListener, TcpSocket, TcpStream},
};
use tokio_rustls::TlsAcceptor;

use super::{
    listeners::{Acceptor, Bound},
    tls,
};
use crate::{
    End, Host, Listen, Seen, Transport, Welcome,
    engine::{Accept, Input, Output, READ_SIZE, Sink, Source, end_of, websocket},
};

/// Left to itself the kernel grows its buffers to many megabytes, which a case must fill before it
/// sees backpressure. Much less than this stalls on loopback, whose segments are 64 KiB.
const KERNEL_BUFFER: u32 = 256 * 1024;

pub(super) fn bind(host: Host) -> io::Result<TcpSocket> {
    let socket = match host {
        Host::Ip6 => TcpSocket::new_v6()?,
        Host::Ip4 | Host::Name => TcpSocket::new_v4()?,
    };
    socket.set_recv_buffer_size(KERNEL_BUFFER)?;
    socket.set_send_buffer_size(KERNEL_BUFFER)?;
    socket.bind((host.ip(), 0).into())?;
    Ok(socket)
}

pub(super) async fn accept(listener: &TcpListener) -> Socket {
    loop {
        match listener.accept().await {
            Ok((stream, _)) => return Socket::new(stream),
            // A dialler that has gone already, or no free descriptor: neither lasts.
            Err(_) => tokio::time::sleep(Duration::from_millis(10)).await,
        }
    }
}

pub(super) fn listen(listen: &Listen, tls: TlsAcceptor, acceptor: Acceptor) -> io::Result<Bound> {
    let (transport, welcome) = (listen.transport, listen.welcome);
    let socket = bind(listen.host)?;
    let port = socket.local_addr()?.port();
    if welcome == Welcome::Refuse {
        acceptor.spawn(async move {
            let _reserved = socket;
            std::future::pending().await
        });
    } else {
        let listener = socket.listen(1024)?;
        acceptor.clone().spawn(async move {
            loop {
                let socket = accept(&listener).await;
                let (tls, streams) = (tls.clone(), acceptor.clone());
                // A failed handshake makes no stream, and it is for the dialler to report.
                acceptor.spawn(async move {
                    let _ = greet(socket, transport, welcome, tls, streams).await;
                });
            }
        });
    }
    let suffix = match transport {
        Transport::Tls => "/tls",
        Transport::Ws => "/ws",
        Transport::Wss => "/tls/ws",
        _ => "",
    };
    Ok(Bound {
        port,
        address: format!("{}/tcp/{port}{suffix}", listen.host.multiaddr()),
        orders: None,
    })
}

async fn greet(
    socket: Socket,
    transport: Transport,
    welcome: Welcome,
    tls: TlsAcceptor,
    acceptor: Acceptor,
) -> io::Result<()> {
    if transport == Transport::Tcp || welcome == Welcome::Silent {
        let socket = Rc::new(RefCell::new(socket));
        acceptor.accept(Reader::new(socket.clone()), socket, Seen::default());
        Ok(())
    } else if transport == Transport::Tls {
        tls::greet(tls.accept(socket).await?, &acceptor);
        Ok(())
    } else if transport == Transport::Wss {
        websocket::greet(tls.accept(socket).await?, welcome, acceptor).await
    } else {
        websocket::greet(socket, welcome, acceptor).await
    }
}

/// The reading end of a plain or a TLS stream, which it shares with the writing end.
pub(super) struct Reader<T> {
    io: Rc<RefCell<T>>,
    ended: bool,
}

impl<T: AsyncRead + Unpin> Reader<T> {
    pub(super) fn new(io: Rc<RefCell<T>>) -> Self {
        Self { io, ended: false }
    }

    async fn read(&self) -> io::Result<Vec<u8>> {
        let mut data = Vec::with_capacity(READ_SIZE);
        poll_fn(|cx| pin!(self.io.borrow_mut().read_buf(&mut data)).poll(cx)).await?;
        Ok(data)
    }
}

impl<T: AsyncRead + Unpin + 'static> Source for Reader<T> {
    async fn next(&mut self) -> Option<Input> {
        if self.ended {
            return None;
        }
        let end = match self.read().await {
            Ok(data) if data.is_empty() => End::Fin,
            Ok(data) => return Some(Input::Data(data)),
            Err(error) => end_of(&error),
        };
        self.ended = true;
        Some(Input::End(end))
    }

    async fn late_reset(&mut self) {
        // After a FIN a socket is always readable, so there is no event to wait for.
        loop {
            tokio::time::sleep(Duration::from_millis(20)).await;
            if self.read().await.is_err() {
                return;
            }
        }
    }
}

/// Writes all of `data` to what `pick` finds in `io`, and flushes it.
pub(super) async fn write<T, W: AsyncWrite + Unpin>(
    io: &RefCell<T>,
    pick: fn(&mut T) -> &mut W,
    mut data: &[u8],
) -> io::Result<()> {
    poll_fn(|cx| {
        let mut io = io.borrow_mut();
        while !data.is_empty() {
            data = &data[ready!(Pin::new(pick(&mut io)).poll_write(cx, data))?..];
        }
        Pin::new(pick(&mut io)).poll_flush(cx)
    })
    .await
}

impl Sink for Rc<RefCell<Socket>> {
    async fn put(&mut self, output: Output<'_>) -> io::Result<()> {
        match output {
            Output::Data(data) | Output::Raw(data) => write(self, |socket| socket, data).await,
            Output::Finish => {
                poll_fn(|cx| Pin::new(&mut *self.borrow_mut()).poll_shutdown(cx)).await
            }
            other => Err(other.unsupported()),
        }
    }

    fn vanish(&mut self) -> io::Result<()> {
        self.borrow().vanish()
    }
}

/// A socket that never shows an RST as a FIN, and sends an RST if it is dropped early.
pub(super) struct Socket {
    stream: TcpStream,
    /// Linux reports an RST once. If a write takes that report, reads give a false end of file.
    write_saw_reset: bool,
    /// Or a close_notify, which stands for one.
    pub(super) fin_received: bool,
    fin_sent: bool,
}

impl Socket {
    fn new(stream: TcpStream) -> Self {
        // It fails only on a socket that is dead already, as the first read will tell.
        let _ = stream.set_nodelay(true);
        Self {
            stream,
            write_saw_reset: false,
            fin_received: false,
            fin_sent: false,
        }
    }

    pub(super) fn vanish(&self) -> io::Result<()> {
        vanish(&(&self.stream).into())
    }
}

/// Gives this one socket a packet filter whose whole program is "return 0".
pub(super) fn vanish(socket: &socket2::SockRef<'_>) -> io::Result<()> {
    cfg_select! {
        target_os = "linux" => socket.attach_filter(&[socket2::SockFilter::new(0x06, 0, 0, 0)]),
        _ => {
            let _ = socket;
            Err(io::ErrorKind::Unsupported.into())
        }
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        if !(self.fin_received && self.fin_sent) {
            let _ = socket2::SockRef::from(&self.stream).set_linger(Some(Duration::ZERO));
        }
    }
}

impl AsyncRead for Socket {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let room = buffer.remaining();
        ready!(Pin::new(&mut self.stream).poll_read(cx, buffer))?;
        if room > 0 && buffer.remaining() == room {
            // Reads go on giving the end of file after an RST that follows a FIN.
            let late_reset = self.fin_received && self.stream.take_error()?.is_some();
            if self.write_saw_reset || late_reset {
                return Poll::Ready(Err(io::ErrorKind::ConnectionReset.into()));
            }
            self.fin_received = true;
        }
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Socket {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        data: &[u8],
    ) -> Poll<io::Result<usize>> {
        let result = ready!(Pin::new(&mut self.stream).poll_write(cx, data));
        self.write_saw_reset |= result.as_ref().is_err_and(|e| end_of(e) == End::Reset);
        Poll::Ready(result)
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.fin_sent = true;
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}
