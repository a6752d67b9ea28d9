//! `/reverse/1` and `/call-back/1`.

use std::collections::HashMap;

use anyhow::{Result, ensure};
use futures::StreamExt;
use litep2p::{
    PeerId, ProtocolName,
    codec::ProtocolCodec,
    protocol::{Direction, TransportEvent, TransportService, UserProtocol},
    substream::Substream,
};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel},
};

const SIZE: usize = 1 << 20;

/// Only the protocol that owns a name can open a substream for it.
pub fn protocols() -> (Box<Reverse>, Box<CallBack>) {
    let (sender, receiver) = unbounded_channel();
    (Box::new(Reverse(receiver)), Box::new(CallBack(sender)))
}

pub struct Reverse(UnboundedReceiver<(PeerId, Substream)>);

pub struct CallBack(UnboundedSender<(PeerId, Substream)>);

#[async_trait::async_trait]
impl UserProtocol for Reverse {
    fn protocol(&self) -> ProtocolName {
        "/reverse/1".into()
    }

    fn codec(&self) -> ProtocolCodec {
        ProtocolCodec::Unspecified
    }

    async fn run(mut self: Box<Self>, mut service: TransportService) -> litep2p::Result<()> {
        let mut callers = HashMap::new();
        loop {
            let event = tokio::select! {
                Some((peer, caller)) = self.0.recv() => {
                    callers.extend(service.open_substream(peer).map(|id| (id, caller)));
                    continue;
                }
                event = service.next() => event,
            };
            match event {
                Some(TransportEvent::SubstreamOpened {
                    direction,
                    substream,
                    ..
                }) => match direction {
                    Direction::Inbound => drop(tokio::spawn(reverse(substream))),
                    Direction::Outbound(id) => {
                        if let Some(caller) = callers.remove(&id) {
                            tokio::spawn(tell(caller, ask(substream)));
                        }
                    }
                },
                Some(TransportEvent::SubstreamOpenFailure { substream, error }) => {
                    if let Some(caller) = callers.remove(&substream) {
                        tokio::spawn(tell(caller, async { Err(error.into()) }));
                    }
                }
                Some(_) => {}
                None => return Ok(()),
            }
        }
    }
}

#[async_trait::async_trait]
impl UserProtocol for CallBack {
    fn protocol(&self) -> ProtocolName {
        "/call-back/1".into()
    }

    fn codec(&self) -> ProtocolCodec {
        ProtocolCodec::Unspecified
    }

    async fn run(self: Box<Self>, mut service: TransportService) -> litep2p::Result<()> {
        while let Some(event) = service.next().await {
            if let TransportEvent::SubstreamOpened {
                peer, substream, ..
            } = event
            {
                let _ = self.0.send((peer, substream));
            }
        }
        Ok(())
    }
}

async fn reverse(mut stream: Substream) -> Result<()> {
    let mut bytes = Vec::new();
    stream.read_to_end(&mut bytes).await?;
    bytes.reverse();
    stream.write_all(&bytes).await?;
    Ok(stream.shutdown().await?)
}

async fn ask(mut stream: Substream) -> Result<()> {
    let request: Vec<u8> = (0..=250).cycle().take(SIZE).collect();
    stream.write_all(&request).await?;
    stream.shutdown().await?;
    let mut reply = Vec::new();
    stream.read_to_end(&mut reply).await?;
    let is_right = reply.iter().eq(request.iter().rev());
    ensure!(is_right, "a wrong reply of {} bytes", reply.len());
    Ok(())
}

async fn tell(mut caller: Substream, outcome: impl Future<Output = Result<()>>) -> Result<()> {
    let verdict = outcome
        .await
        .map_or_else(|e| e.to_string(), |()| "ok".into());
    caller.write_all(verdict.as_bytes()).await?;
    caller.shutdown().await?;
    // A drop before the dialler's end would send STOP_SENDING.
    caller.read_to_end(&mut Vec::new()).await?;
    Ok(())
}
