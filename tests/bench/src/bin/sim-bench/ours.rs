//! The work on `backend-sim`.

use backend_sim::{Link, SimPlatform, SimStream};
use futures::{StreamExt as _, channel::mpsc};
use platform_core::{Address, DialOptions, Transport, prelude::*};

use crate::{DELAY, Message, Outcome, PORT, Work, message};

pub(crate) fn simulate(work: Work) -> Outcome {
    backend_sim::run(0, async |sim| {
        sim.set_default_link(Link::new(DELAY));
        let server = sim.host("server")?;
        let mut listener = server.listen(Transport::Tcp, PORT)?;
        let address = listener.address().clone();
        server.clone().spawn("accept", async move {
            while let Ok(stream) = listener.accept().await {
                server.spawn("echo", async { echo(stream).await.unwrap() });
            }
        });
        let (done, finished) = mpsc::unbounded();
        for index in 0..work.hosts {
            let host = sim.host(&format!("client{index}"))?;
            for _ in 0..work.connections_per_host {
                let (client, done) = (client(host.clone(), address.clone(), work), done.clone());
                host.spawn("client", async move {
                    client.await.unwrap();
                    done.unbounded_send(()).unwrap();
                });
            }
        }
        drop(done);
        assert_eq!(finished.count().await, work.connections() as usize);
        Ok(())
    })?;
    Ok(())
}

/// Reads one message into `buffer`, as turmoil's side does, and says whether there was one.
pub(crate) async fn receive(stream: &mut SimStream, buffer: &mut Message) -> Outcome<bool> {
    let Some(bytes) = stream.fill(buffer.len()).await? else {
        return Ok(false);
    };
    buffer.copy_from_slice(&bytes[..size_of::<Message>()]);
    stream.consume(buffer.len())?;
    Ok(true)
}

pub(crate) async fn echo(mut stream: SimStream) -> Outcome {
    let mut buffer = message(0);
    while receive(&mut stream, &mut buffer).await? {
        stream.send(&buffer)?;
    }
    Ok(stream.close().await?)
}

async fn client(host: SimPlatform, address: Address, work: Work) -> Outcome {
    let mut stream = host
        .connect_stream(&address, DialOptions::default())
        .await?;
    let mut buffer = message(0);
    for exchange in 0..work.exchanges {
        stream.send(&message(exchange))?;
        assert!(receive(&mut stream, &mut buffer).await?);
        assert_eq!(buffer, message(exchange));
        if !work.pause.is_zero() {
            host.sleep(work.pause).await;
        }
    }
    Ok(stream.close().await?)
}
