//! One of smoldot's WebRTC connections, driven through its `PlatformRef`.

use std::{
    collections::BTreeMap,
    future::poll_fn,
    pin::{Pin, pin},
    task::Poll,
    time::Duration,
};

use adapter_smoldot::SmoldotPlatform;
use anyhow::{Context, Result, bail};
use backend_async_std::AsyncStdPlatform;
use platform_core::{Address, Host, Instant};
use smoldot::libp2p::{
    collection::{
        Config, ConnectionId, Event, MultiStreamConnectionTask, MultiStreamHandshakeKind, Network,
        SubstreamFate,
    },
    connection::NoiseKey,
};
use smoldot_light::platform::{MultiStreamAddress, PlatformRef, SubstreamDirection};

pub(crate) type Platform = SmoldotPlatform<AsyncStdPlatform>;
type Substream = <Platform as PlatformRef>::Stream;
type Task = MultiStreamConnectionTask<Instant, usize>;

pub(crate) const PATIENCE: Duration = Duration::from_secs(100);

pub(crate) struct SmoldotLink {
    pub(crate) network: Network<(), Instant>,
    id: ConnectionId,
    /// smoldot takes it by value to give a message, and keeps it once the connection has ended.
    task: Option<Task>,
    channels: Channels,
}

struct Channels {
    platform: Platform,
    connection: <Platform as PlatformRef>::MultiStream,
    open: BTreeMap<usize, Pin<Box<Substream>>>,
    opening: u32,
    next_id: usize,
    /// How long the reader rests before each turn.
    pause: Duration,
}

impl SmoldotLink {
    pub(crate) async fn dial(
        platform: Platform,
        address: &Address,
        pause: Duration,
    ) -> Result<Self> {
        let (&Host::Ip(ip), Some(certhash)) = (address.host(), address.certhashes().first()) else {
            bail!("not a WebRTC address with an IP");
        };
        let target = MultiStreamAddress::WebRtc {
            ip,
            port: address.port(),
            remote_certificate_sha256: certhash,
        };
        let dialled = platform.connect_multistream(target).await;
        let random = || {
            let mut bytes = [0; 32];
            platform.fill_random_bytes(&mut bytes);
            bytes
        };
        let mut network = Network::new(Config {
            randomness_seed: random(),
            capacity: 1,
            max_inbound_substreams: 8,
            max_protocol_name_len: 128,
            handshake_timeout: PATIENCE,
            ping_protocol: "/ipfs/ping/1.0.0".into(),
        });
        let multihash = |hash: &[u8; 32]| [&[0x12, 32], &hash[..]].concat();
        let handshake = MultiStreamHandshakeKind::WebRtc {
            is_initiator: true,
            noise_key: &NoiseKey::new(&random(), &random()),
            local_tls_certificate_multihash: multihash(&dialled.local_tls_certificate_sha256),
            remote_tls_certificate_multihash: multihash(certhash),
        };
        let (id, task) = network.insert_multi_stream(platform.now(), handshake, 8, ());
        let channels = Channels {
            platform,
            connection: dialled.connection,
            open: BTreeMap::new(),
            opening: 0,
            next_id: 0,
            pause,
        };
        Ok(Self {
            network,
            id,
            task: Some(task),
            channels,
        })
    }

    pub(crate) async fn next_event(&mut self) -> Result<Event<()>> {
        loop {
            if let Some(event) = self.network.next_event() {
                return Ok(event);
            }
            let mut task = self.task.take().context("the connection has ended")?;
            while let Some((_, order)) = self.network.pull_message_to_connection() {
                task.inject_coordinator_message(&self.channels.platform.now(), order);
            }
            let message;
            (self.task, message) = task.pull_message_to_coordinator();
            if let Some(message) = message {
                self.network.inject_connection_message(self.id, message);
            } else if let Some(task) = &mut self.task {
                self.channels.turn(task).await?;
            }
        }
    }
}

impl Channels {
    /// Waits for news of any channel, and then lets smoldot at them all.
    async fn turn(&mut self, task: &mut Task) -> Result<()> {
        let platform = &self.platform;
        if !self.pause.is_zero() {
            platform.sleep(self.pause).await;
        }
        while self.opening < task.desired_outbound_substreams() {
            platform.open_out_substream(&mut self.connection);
            self.opening += 1;
        }
        let new = poll_fn(|cx| {
            let mut has_news = false;
            for stream in self.open.values_mut() {
                let wait = pin!(platform.wait_read_write_again(stream.as_mut()));
                has_news |= wait.poll(cx).is_ready();
            }
            match pin!(platform.next_substream(&mut self.connection)).poll(cx) {
                Poll::Pending if has_news => Poll::Ready(None),
                next => next.map(Some),
            }
        });
        if let Some(new) = new.await {
            let (stream, direction) = new.context("the connection was reset")?;
            let is_outbound = matches!(direction, SubstreamDirection::Outbound);
            self.opening -= u32::from(is_outbound);
            self.next_id += 1;
            task.add_substream(self.next_id, is_outbound);
            self.open.insert(self.next_id, Box::pin(stream));
        }
        self.open.retain(|id, stream| {
            let fate = match platform.read_write_access(stream.as_mut()) {
                Ok(mut access) => task.substream_read_write(id, &mut access),
                Err(error) => {
                    eprintln!("substream {id}: {error}");
                    task.reset_substream(id);
                    SubstreamFate::Reset
                }
            };
            matches!(fate, SubstreamFate::Continue)
        });
        Ok(())
    }
}
