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

async fn receive(stream: &mut SimStream) -> Outcome<Option<Message>> {
    let Some(&message) = stream
        .fill(size_of::<Message>())
        .await?
        .and_then(<[u8]>::first_chunk)
    else {
        return Ok(None);
    };
    stream.consume(size_of::<Message>())?;
    Ok(Some(message))
}

async fn echo(mut stream: SimStream) -> Outcome {
    loop {
        let Some(message) = receive(&mut stream).await? else {
            break;
        };
        stream.send(&message)?;
    }
    Ok(stream.close().await?)
}

async fn client(host: SimPlatform, address: Address, work: Work) -> Outcome {
    let mut stream = host
        .connect_stream(&address, DialOptions::default())
        .await?;
    for exchange in 0..work.exchanges {
        stream.send(&message(exchange))?;
        assert_eq!(receive(&mut stream).await?, Some(message(exchange)));
        if !work.pause.is_zero() {
            host.sleep(work.pause).await;
        }
    }
    Ok(stream.close().await?)
}
