//! A whole program: sends four bytes to an echo server, and prints its reply.

use backend_async_std::AsyncStdPlatform;
use platform_core::{DialOptions, Limits, Policy, Transport, prelude::*};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let platform = AsyncStdPlatform::builder()
        .policy(Policy::default().forbid(Transport::WebSocket))
        .limits(Limits::default().with_read_buffer(1024 * 1024)?)
        .build();
    let address = std::env::args().nth(1).ok_or("usage: ping ADDRESS")?;
    let connect = platform.connect_stream(&address.parse()?, DialOptions::default());
    futures::executor::block_on(async {
        let mut stream = connect.await?;
        stream.send(b"ping")?;
        println!("{:?}", stream.fill(4).await?);
        Ok(stream.close().await?)
    })
}
