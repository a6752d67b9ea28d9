use std::{error::Error, time::Duration};

use backend_sim::{Failure, Fault};
use platform_core::{Address, DialOptions, Platform, Transport, prelude::*};

const SECOND: Duration = Duration::from_secs(1);

/// The client, which runs on any backend. It asks a question a second, and waits 3 s for each reply.
async fn client(platform: impl Platform, node: &Address) -> Result<(), Box<dyn Error>> {
    let mut stream = platform.connect_stream(node, DialOptions::default()).await?;
    for question in 0..60 {
        stream.send(&[question])?;
        if let Ok(reply) = platform.timeout(3 * SECOND, stream.fill(1)).await {
            let reply = reply?.ok_or("the node has left")?[0];
            if reply != question {
                return Err(format!("question {question} got reply {reply}").into());
            }
            stream.consume(1)?;
        }
        platform.sleep(SECOND).await;
    }
    Ok(())
}

fn a_reply_answers_its_request() -> Result<(), Failure> {
    backend_sim::search(0..100, async |sim| {
        let (wallet, node) = (sim.host("wallet")?, sim.host("node")?);
        let mut listener = node.listen(Transport::Tcp, 30333)?;
        let address = listener.address().clone();
        node.spawn("echo", async move {
            let mut stream = listener.accept().await.unwrap();
            while let Ok(Some(&[byte, ..])) = stream.fill(1).await {
                stream.consume(1).unwrap();
                stream.send(&[byte]).unwrap();
            }
        });
        // Two partitions within the minute, of up to 4 s each.
        let partition = Fault::partition([&wallet], [&node]);
        sim.scatter(&[partition], 2, 60 * SECOND, 4 * SECOND);
        client(wallet, &address).await
    })
}
