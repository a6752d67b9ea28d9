//! Relays that stand between clients and the node's listeners, and cause the faults.

use std::{
    collections::HashMap,
    io,
    net::{Ipv4Addr, SocketAddr},
    sync::Arc,
};

use tokio::{
    net::{TcpSocket, TcpStream, UdpSocket},
    sync::broadcast::Receiver,
    task::AbortHandle,
};

use crate::Command;

fn loopback(port: u16) -> SocketAddr {
    (Ipv4Addr::LOCALHOST, port).into()
}

async fn until_open(commands: &mut Receiver<Command>) {
    while commands
        .recv()
        .await
        .is_ok_and(|next| next != Command::Open)
    {}
}

/// Relays TCP to the port `inner`, and returns its own port, which refuses until it is opened.
pub(crate) fn tcp(inner: u16, mut commands: Receiver<Command>) -> io::Result<u16> {
    let socket = TcpSocket::new_v4()?;
    socket.bind(loopback(0))?;
    let port = socket.local_addr()?.port();
    tokio::spawn(async move {
        until_open(&mut commands).await;
        let listener = socket.listen(64)?;
        while let Ok((client, _)) = listener.accept().await {
            tokio::spawn(relay_tcp(client, inner, commands.resubscribe()));
        }
        io::Result::Ok(())
    });
    Ok(port)
}

async fn relay_tcp(
    mut client: TcpStream,
    inner: u16,
    mut commands: Receiver<Command>,
) -> io::Result<()> {
    let mut node = TcpStream::connect(loopback(inner)).await?;
    client.set_nodelay(true)?;
    node.set_nodelay(true)?;
    let fault = async {
        loop {
            match commands.recv().await {
                Ok(Command::Open) => {}
                other => return other,
            }
        }
    };
    tokio::select! {
        copied = tokio::io::copy_bidirectional(&mut client, &mut node) => copied.map(drop),
        fault = fault => match fault {
            Ok(Command::Stall) => std::future::pending().await,
            _ => client.set_zero_linger(),
        },
    }
}

/// The way between one client and the node.
enum Path {
    Live {
        socket: Arc<UdpSocket>,
        replies: AbortHandle,
    },
    Stalled,
}

/// Relays UDP to the port `inner`, and returns its own port, which is silent until it is opened.
pub(crate) async fn udp(inner: u16, commands: Receiver<Command>) -> io::Result<u16> {
    let front = Arc::new(UdpSocket::bind(loopback(0)).await?);
    let port = front.local_addr()?.port();
    tokio::spawn(relay_udp(front, inner, commands));
    Ok(port)
}

async fn relay_udp(
    front: Arc<UdpSocket>,
    inner: u16,
    mut commands: Receiver<Command>,
) -> io::Result<()> {
    let mut paths = HashMap::new();
    let mut open = false;
    let mut datagram = vec![0; 65_536];
    loop {
        tokio::select! {
            received = front.recv_from(&mut datagram) => {
                let (length, client) = received?;
                if open && !paths.contains_key(&client) {
                    paths.insert(client, open_path(front.clone(), client, inner).await?);
                }
                if let Some(Path::Live { socket, .. }) = paths.get(&client) {
                    socket.send(&datagram[..length]).await?;
                }
            }
            Ok(command) = commands.recv() => match command {
                Command::Open => open = true,
                Command::Reset => {}
                Command::Stall => {
                    for path in paths.values_mut() {
                        if let Path::Live { replies, .. } = std::mem::replace(path, Path::Stalled) {
                            replies.abort();
                        }
                    }
                }
            },
        }
    }
}

async fn open_path(front: Arc<UdpSocket>, client: SocketAddr, inner: u16) -> io::Result<Path> {
    let socket = Arc::new(UdpSocket::bind(loopback(0)).await?);
    socket.connect(loopback(inner)).await?;
    let node = socket.clone();
    let replies = tokio::spawn(async move {
        let mut datagram = vec![0; 65_536];
        while let Ok(length) = node.recv(&mut datagram).await {
            front.send_to(&datagram[..length], client).await?;
        }
        io::Result::Ok(())
    });
    let replies = replies.abort_handle();
    Ok(Path::Live { socket, replies })
}
