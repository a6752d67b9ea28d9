//! The client under test. It knows nothing of the simulator, and runs on any backend.

use std::{collections::VecDeque, error::Error, time::Duration};

use platform_core::{Address, DialOptions, Platform, Stream, prelude::*};

/// How long a dial or a ping may take.
const PATIENCE: Duration = Duration::from_secs(5);
const PING_INTERVAL: Duration = Duration::from_secs(5);
/// How often a read is broken off, to see whether a ping is due or overdue.
const TICK: Duration = Duration::from_millis(2500);
const REDIAL_PAUSE: Duration = Duration::from_secs(1);

/// A mistake that the client can be told to make. None of them shows on a good network.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Bug {
    KeepsPeerAfterTimeout,
    LosesHalfALine,
    SubscribesOnlyOnce,
    ForgetsUnreachablePeer,
    TimesByWallClock,
}

impl Bug {
    pub(crate) const ALL: [(Self, &str); 5] = [
        (
            Self::KeepsPeerAfterTimeout,
            "it keeps a peer after a request has timed out",
        ),
        (Self::LosesHalfALine, "a cancelled read loses half a line"),
        (
            Self::SubscribesOnlyOnce,
            "it does not subscribe again on a new connection",
        ),
        (
            Self::ForgetsUnreachablePeer,
            "it gives a peer up for good after one failed dial",
        ),
        (
            Self::TimesByWallClock,
            "it times a ping by the wall clock, which can go back",
        ),
    ];
}

/// Why a connection was given up.
enum Trouble {
    /// No reason to think ill of the peer.
    Network,
    Garbage(String),
}

impl<E: Error> From<E> for Trouble {
    fn from(_: E) -> Self {
        Self::Network
    }
}

pub(crate) struct Client<P> {
    platform: P,
    bug: Option<Bug>,
    has_subscribed: bool,
    pub(crate) tip: u64,
}

impl<P: Platform> Client<P> {
    pub(crate) fn new(platform: P, bug: Option<Bug>) -> Self {
        Self {
            platform,
            bug,
            has_subscribed: false,
            tip: 0,
        }
    }

    fn has(&self, bug: Bug) -> bool {
        self.bug == Some(bug)
    }

    /// Follows the chain through one peer at a time. It returns only to say why it cannot go on.
    pub(crate) async fn follow(&mut self, mut peers: VecDeque<Address>) -> String {
        while let Some(peer) = peers.pop_front() {
            let dial = self.platform.connect_stream(&peer, DialOptions::default());
            match self.platform.timeout(PATIENCE, dial).await {
                Ok(Ok(stream)) => {
                    if let Err(Trouble::Garbage(line)) = self.talk(stream).await {
                        return format!("{peer} is banned for sending {line:?}");
                    }
                }
                _ if self.has(Bug::ForgetsUnreachablePeer) => continue,
                _ => {}
            }
            peers.push_back(peer);
            self.platform.sleep(REDIAL_PAUSE).await;
        }
        "the client has no peer left".into()
    }

    async fn talk(&mut self, mut stream: P::Stream) -> Result<(), Trouble> {
        if !(self.has_subscribed && self.has(Bug::SubscribesOnlyOnce)) {
            stream.send(b"subscribe\n")?;
            self.has_subscribed = true;
        }
        let (mut pinged, mut awaits_pong) = (self.stopwatch(), false);
        let mut line = Vec::new();
        loop {
            let since_ping = self.stopwatch() - pinged;
            if awaits_pong && since_ping >= PATIENCE && !self.has(Bug::KeepsPeerAfterTimeout) {
                stream.reset();
                return Err(Trouble::Network);
            }
            if since_ping >= PING_INTERVAL {
                stream.send(b"ping\n")?;
                (pinged, awaits_pong) = (self.stopwatch(), true);
            }
            if self.has(Bug::LosesHalfALine) {
                // As when the buffer is a local of the future that the time-out drops.
                line.clear();
            }
            let reading = read_line(&mut stream, &mut line);
            let Ok(text) = self.platform.timeout(TICK, reading).await else {
                continue;
            };
            let text = text?;
            if text == "pong" {
                awaits_pong = false;
            } else if let Some(Ok(number)) = text.strip_prefix("tip ").map(str::parse) {
                self.tip = self.tip.max(number);
            } else {
                return Err(Trouble::Garbage(text));
            }
        }
    }

    fn stopwatch(&self) -> Duration {
        if self.has(Bug::TimesByWallClock) {
            return self.platform.unix_time();
        }
        self.platform.now().since_origin()
    }
}

/// Gives the next line. What has come of it is in `line`, so a cancelled call loses nothing.
async fn read_line(stream: &mut impl Stream, line: &mut Vec<u8>) -> Result<String, Trouble> {
    while line.pop_if(|last| *last == b'\n').is_none() {
        let arrived = stream.fill(1).await?.ok_or(Trouble::Network)?;
        let end = arrived.iter().position(|&byte| byte == b'\n');
        let length = end.map_or(arrived.len(), |end| end + 1);
        line.extend_from_slice(&arrived[..length]);
        stream.consume(length)?;
    }
    Ok(String::from_utf8_lossy(&std::mem::take(line)).into())
}
