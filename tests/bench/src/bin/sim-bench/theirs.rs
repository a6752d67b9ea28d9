//! The same work on turmoil.

use std::{io, net::Ipv4Addr, time::Duration};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use turmoil::net::{TcpListener, TcpStream};

use crate::{DELAY, Outcome, PORT, Work, message};

pub(crate) fn simulate(work: Work) -> Outcome {
    let mut sim = turmoil::Builder::new()
        .rng_seed(0)
        .tick_duration(DELAY)
        .min_message_latency(DELAY)
        .max_message_latency(DELAY)
        .tcp_capacity(1024)
        .simulation_duration(Duration::from_secs(1 << 20))
        .build();
    sim.host("server", || async {
        let listener = TcpListener::bind((Ipv4Addr::UNSPECIFIED, PORT)).await?;
        loop {
            tokio::task::spawn_local(echo(listener.accept().await?.0));
        }
    });
    for index in 0..work.hosts {
        sim.client(format!("client{index}"), async move {
            let spawn = |_| tokio::task::spawn_local(client(work));
            for task in (0..work.connections_per_host)
                .map(spawn)
                .collect::<Vec<_>>()
            {
                task.await??;
            }
            Ok(())
        });
    }
    sim.run()
}

async fn echo(mut stream: TcpStream) -> io::Result<()> {
    let mut buffer = message(0);
    loop {
        stream.read_exact(&mut buffer).await?;
        stream.write_all(&buffer).await?;
    }
}

async fn client(work: Work) -> io::Result<()> {
    let (mut stream, mut buffer) = (TcpStream::connect(("server", PORT)).await?, message(0));
    for exchange in 0..work.exchanges {
        stream.write_all(&message(exchange)).await?;
        stream.read_exact(&mut buffer).await?;
        assert_eq!(buffer, message(exchange));
        if !work.pause.is_zero() {
            tokio::time::sleep(work.pause).await;
        }
    }
    stream.shutdown().await
}
