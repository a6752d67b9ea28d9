//! Data channels on SCTP's streams: opening them (RFC 8832), and closing them (RFC 8831).

use std::{
    collections::{BTreeSet, HashMap, HashSet, VecDeque},
    time::{Duration, Instant},
};

use platform_core::{Reset, ResetKind};
use platform_proto::webrtc::{ChannelEvent, ChannelId};
use sctp_proto::{Association, PayloadProtocolIdentifier as Protocol, StreamEvent};

use super::workarounds::stream_reuse::Numbers;

/// It is on stream 0, and both sides have it from the start.
pub(super) const HANDSHAKE: ChannelId = ChannelId(0);

/// DATA_CHANNEL_OPEN: ordered and reliable, at the normal priority, with no label and no protocol.
const OPEN: [u8; 12] = [3, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0];
/// DATA_CHANNEL_ACK.
const ACK: [u8; 1] = [2];

/// What reaches a closed stream cannot be read, and a window's worth of it would abort the
/// association. So after a message of this size a close waits for a small one, or for a pause.
const BULK: usize = 1000;
const PAUSE: Duration = Duration::from_secs(1);
/// The longest that a stream is kept with no channel on it.
const LINGER: Duration = Duration::from_secs(30);
/// sctp-proto puts all the resets that wait in one packet, which must fit a datagram. It also
/// searches its whole send queue for each of them, at every turn.
const RESETS_AT_ONCE: usize = 100;
/// How long a reset waits when that many are ahead of it.
const RETRY: Duration = Duration::from_millis(50);
/// sctp-proto keeps our answer to each of the peer's resets until that is answered in turn.
const MOST_UNANSWERED: usize = 20_000;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    /// Our OPEN awaits its ACK.
    Opening(ChannelId),
    Open(ChannelId),
    /// The peer has sent on it, and has until this time for its OPEN.
    Unannounced(Instant),
    /// Its input is discarded, until a pause or this time.
    Closing(Instant),
}

struct Stream {
    stage: Stage,
    /// When the peer will count as having paused, while it sends in bulk.
    busy_until: Option<Instant>,
}

/// Maps channels, whose ids are never used twice, to SCTP's streams, whose numbers are.
pub(super) struct Channels {
    pub(super) events: VecDeque<ChannelEvent>,
    pub(super) numbers: Numbers,
    streams: HashMap<u16, Stream>,
    by_id: HashMap<ChannelId, u16>,
    last_id: u64,
    /// Opens that have no stream yet.
    waiting: VecDeque<ChannelId>,
    /// When to look at a stream again that has no channel.
    reviews: BTreeSet<(Instant, u16)>,
    /// The streams whose reset sctp-proto has yet to put in a packet.
    unrequested: HashSet<u16>,
    /// How many streams have ended since a reset was last completed.
    unanswered: usize,
}

impl Channels {
    pub(super) fn new(now: Instant) -> Self {
        let mut channels = Self {
            events: VecDeque::new(),
            numbers: Numbers::new(now),
            streams: HashMap::new(),
            by_id: HashMap::new(),
            last_id: HANDSHAKE.0,
            waiting: VecDeque::new(),
            reviews: BTreeSet::new(),
            unrequested: HashSet::new(),
            unanswered: 0,
        };
        channels.set(0, Stage::Opening(HANDSHAKE));
        channels
    }

    fn set(&mut self, number: u16, stage: Stage) {
        if let Stage::Opening(id) | Stage::Open(id) = stage {
            self.by_id.insert(id, number);
        }
        let busy_until = None;
        let stream = self.streams.entry(number);
        stream.or_insert(Stream { stage, busy_until }).stage = stage;
    }

    fn new_id(&mut self) -> ChannelId {
        self.last_id += 1;
        ChannelId(self.last_id)
    }

    /// The open starts in [`pass_time`](Self::pass_time), once a stream number is free.
    pub(super) fn open(&mut self) -> ChannelId {
        let id = self.new_id();
        self.waiting.push_back(id);
        id
    }

    pub(super) fn on_connected(&mut self, sctp: &mut Association) {
        // It exists already if the listener's first message has overtaken its handshake.
        let _ = sctp.open_stream(0, Protocol::Binary);
        self.mark_open(0);
    }

    fn mark_open(&mut self, number: u16) {
        if let Some(Stage::Opening(id)) = self.stage(number) {
            self.set(number, Stage::Open(id));
            self.events.push_back(ChannelEvent::Opened(id));
        }
    }

    fn stage(&self, number: u16) -> Option<Stage> {
        Some(self.streams.get(&number)?.stage)
    }

    /// The stream that a channel is on.
    pub(super) fn number(&self, id: ChannelId) -> Option<u16> {
        self.by_id.get(&id).copied()
    }

    pub(super) fn on_drained(&mut self, number: u16, bytes: usize) {
        if let Some(Stage::Open(id)) = self.stage(number) {
            self.events.push_back(ChannelEvent::Drained(id, bytes));
        }
    }

    /// Says whether SCTP took the message. If not, the channel has closed or is broken.
    pub(super) fn send(
        &mut self,
        id: ChannelId,
        message: &[u8],
        sctp: &mut Association,
        now: Instant,
    ) -> bool {
        let Some(number) = self.number(id) else {
            return false;
        };
        let Err(error) = write(sctp, number, message, Protocol::Binary) else {
            return true;
        };
        // A later message must not follow the hole.
        self.close(id, sctp, now);
        let reset = Reset::new(ResetKind::Io, format!("SCTP refused a message: {error}"));
        self.events.push_back(ChannelEvent::Broken(id, reset));
        false
    }

    pub(super) fn close(&mut self, id: ChannelId, sctp: &mut Association, now: Instant) {
        match self.by_id.remove(&id) {
            Some(number) => {
                self.set(number, Stage::Closing(now + LINGER));
                self.review(number, sctp, now);
            }
            None => self.waiting.retain(|other| *other != id),
        }
    }

    /// Resets a stream that has no channel if its time has come, or else sets when to look again.
    fn review(&mut self, number: u16, sctp: &mut Association, now: Instant) {
        let Some(stream) = self.streams.get(&number) else {
            return;
        };
        match (stream.stage, stream.busy_until) {
            (Stage::Opening(_) | Stage::Open(_), _) => {}
            (Stage::Closing(last), Some(pause)) if now < pause.min(last) => {
                self.reviews.insert((pause.min(last), number));
            }
            // The review was for an earlier stream with this number.
            (Stage::Unannounced(last), _) if now < last => {}
            _ if self.unrequested.len() >= RESETS_AT_ONCE => {
                self.reviews.insert((now + RETRY, number));
            }
            (Stage::Closing(_) | Stage::Unannounced(_), _) => {
                self.unrequested
                    .extend(is_writable(sctp, number).then_some(number));
                reset(sctp, number);
                self.forget(number, now);
            }
        }
    }

    /// Its reset is in a packet. Says whether we asked for that, and it is no answer to the peer's.
    pub(super) fn on_requested(&mut self, number: u16) -> bool {
        self.unrequested.remove(&number)
    }

    /// Whether the peer has left so many of our resets unanswered that they would fill our memory.
    pub(super) fn is_flooded(&self) -> bool {
        self.unanswered > MOST_UNANSWERED
    }

    /// The stream is over. Its number begins to rest, and a channel that was still on it is closed.
    fn forget(&mut self, number: u16, now: Instant) {
        if let Some(stream) = self.streams.remove(&number) {
            self.numbers.give_back(number, now);
            if let Stage::Opening(id) | Stage::Open(id) = stream.stage {
                self.by_id.remove(&id);
                self.events.push_back(ChannelEvent::Closed(id));
            }
        }
    }

    pub(super) fn on_event(&mut self, event: StreamEvent, sctp: &mut Association, now: Instant) {
        match event {
            StreamEvent::Opened { id } => {
                // sctp-proto queues each for this call.
                sctp.accept_stream();
                if self.streams.contains_key(&id) {
                    return;
                }
                if self.numbers.was_ours(id) {
                    // These are the last bytes of a channel that we have closed.
                    return reset(sctp, id);
                }
                let unannounced = Stage::Unannounced(now + LINGER);
                self.set(id, unannounced);
                self.read(id, sctp, now);
                if self.stage(id) == Some(unannounced) {
                    self.reviews.insert((now + LINGER, id));
                }
            }
            StreamEvent::Readable { id } => self.read(id, sctp, now),
            // sctp-proto resets our side in answer.
            StreamEvent::Finished { id } | StreamEvent::Stopped { id, .. } => {
                self.unanswered += 1;
                self.unrequested.remove(&id);
                self.forget(id, now);
            }
            StreamEvent::ResetComplete { id } => {
                self.unanswered = 0;
                self.read(id, sctp, now);
            }
            _ => {}
        }
    }

    fn read(&mut self, number: u16, sctp: &mut Association, now: Instant) {
        // The peer has used the number again, and its answer to our last reset is lost or late. Until
        // that comes no ACK can be written, so the OPEN stays where it is.
        if matches!(self.stage(number), Some(Stage::Unannounced(_))) && !is_writable(sctp, number) {
            return;
        }
        while let Ok(Some(chunks)) = sctp.stream(number).and_then(|mut stream| stream.read()) {
            let mut message = vec![0; chunks.len()];
            if chunks.read(&mut message).is_ok() {
                self.on_message(number, chunks.ppi, message, sctp, now);
            }
        }
    }

    /// A message is the caller's data, or DCEP's: the peer's OPEN, or its ACK of ours.
    fn on_message(
        &mut self,
        number: u16,
        protocol: Protocol,
        message: Vec<u8>,
        sctp: &mut Association,
        now: Instant,
    ) {
        if let Some(stream) = self.streams.get_mut(&number) {
            stream.busy_until = (message.len() >= BULK).then(|| now + PAUSE);
        }
        match (self.stage(number), protocol) {
            (Some(Stage::Opening(_)), Protocol::Dcep) => self.mark_open(number),
            (None | Some(Stage::Unannounced(_)), Protocol::Dcep)
                if message.first() == OPEN.first()
                    && write(sctp, number, &ACK, Protocol::Dcep).is_ok() =>
            {
                let id = self.new_id();
                self.set(number, Stage::Open(id));
                self.events.push_back(ChannelEvent::Incoming(id));
            }
            (Some(Stage::Opening(id) | Stage::Open(id)), Protocol::Binary | Protocol::String) => {
                self.events.push_back(ChannelEvent::Message(id, message));
            }
            (Some(Stage::Closing(_)), _) if message.len() < BULK => self.review(number, sctp, now),
            // An empty message has a protocol of its own, and one byte that means nothing.
            _ => {}
        }
    }

    /// Starts the opens for which there is a number, and closes the streams whose time has come.
    pub(super) fn pass_time(&mut self, sctp: &mut Association, now: Instant) {
        while let Some(&(due, number)) = self.reviews.first()
            && due <= now
        {
            self.reviews.pop_first();
            self.review(number, sctp, now);
        }
        while let Some(&id) = self.waiting.front()
            && let Some(number) = self.numbers.take(now)
        {
            let is_free = sctp.open_stream(number, Protocol::Binary).is_ok();
            if is_free && write(sctp, number, &OPEN, Protocol::Dcep).is_ok() {
                self.waiting.pop_front();
                self.set(number, Stage::Opening(id));
            } else if sctp.is_closed() || sctp.is_closing() {
                return;
            } else if !self.streams.contains_key(&number) {
                self.numbers.give_back(number, now);
            }
        }
    }

    pub(super) fn due(&self) -> Option<Instant> {
        let open = self.waiting.front().and(self.numbers.next_free());
        open.into_iter()
            .chain(self.reviews.first().map(|first| first.0))
            .min()
    }
}

fn write(
    sctp: &mut Association,
    number: u16,
    message: &[u8],
    protocol: Protocol,
) -> Result<usize, sctp_proto::Error> {
    sctp.stream(number)?.write_with_ppi(message, protocol)
}

fn is_writable(sctp: &mut Association, number: u16) -> bool {
    sctp.stream(number).is_ok_and(|stream| stream.is_writable())
}

/// It fails only if the stream or the association is gone already.
fn reset(sctp: &mut Association, number: u16) {
    let _ = sctp.stream(number).and_then(|mut stream| stream.close());
}
