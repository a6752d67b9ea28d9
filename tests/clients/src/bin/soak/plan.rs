//! What both ends of one dial will do, drawn from the seed.

use std::time::Duration;

use fastrand::Rng;
use platform_core::{Limits, OptionError, Platform};
use platform_peer::{Step, Transport};

/// An empty WebSocket ping.
const PING: [u8; 2] = [0x89, 0];
/// Loss makes a connection slow, and WebRTC resets a substream if too much waits unread.
const MOST_ON_A_SUBSTREAM: u64 = 100_000;

#[derive(Debug)]
pub(crate) struct Plan {
    pub(crate) number: u64,
    pub(crate) transport: Transport,
    pub(crate) buffers: Buffers,
    pub(crate) upload: u64,
    /// What the peer sends whatever the client does.
    pub(crate) unasked: u64,
    /// What the peer sends once the upload is whole, if it waits for that.
    pub(crate) reply: Option<u64>,
    pub(crate) client_end: ClientEnd,
    pub(crate) peer_end: PeerEnd,
    /// The client draws its own choices from this as it goes.
    pub(crate) client_seed: u64,
    /// The part of `unasked` that comes straight behind the handshake.
    pub(crate) greeting: u64,
    pub(crate) moves: Vec<Move>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Buffers {
    pub(crate) send: usize,
    pub(crate) read: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ClientEnd {
    /// Half-closes after the upload, and reads to the end.
    ReadsAll,
    /// Calls `close` after the upload.
    Closes,
    /// Half-closes, flushes, and drops the stream.
    DropsFlushed,
    /// Drops the stream after so many actions.
    Drops(u32),
    /// Resets it after so many actions.
    Resets(u32),
    /// Drops the dial after so many polls.
    Cancels(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PeerEnd {
    /// A FIN, or a Close with code 1000.
    Finishes,
    /// The same, and soon afterwards an RST.
    FinishesThenResets,
    /// An RST after its last byte.
    Resets,
    /// An RST, wherever it has got to.
    Aborts,
    /// A WebSocket Close with an error code.
    Complains,
    /// A FIN with no WebSocket Close.
    Cuts,
}

/// One order to the peer. No pause outlasts the moves, so a stall always ends.
#[derive(Debug)]
pub(crate) enum Move {
    Run(Step),
    Rest(Duration),
    Pause,
    Resume,
    Abort,
}

impl Buffers {
    /// On WebRTC a full send buffer costs a round trip, so none of these is tiny.
    pub(crate) fn of_connection(seed: u64, number: u64) -> Self {
        let rng = &mut seeded(!seed, number);
        let (send, read) = (buffer(rng).max(4096), buffer(rng));
        Self { send, read }
    }

    pub(crate) fn limits(self, platform: &impl Platform) -> Result<Limits, OptionError> {
        let limits = platform.limits().with_send_buffer(self.send)?;
        limits.with_read_buffer(self.read)
    }
}

impl Plan {
    pub(crate) fn new(seed: u64, number: u64) -> Self {
        let rng = &mut seeded(seed, number);
        let transport = [Transport::Tcp, Transport::Ws, Transport::Wss][rng.usize(..3)];
        let (send, read) = (buffer(rng), buffer(rng));
        Self::draw(rng, number, transport, Buffers { send, read })
    }

    /// The plan of a substream, whose transport and buffers are its connection's.
    pub(crate) fn of_substream(
        seed: u64,
        number: u64,
        transport: Transport,
        buffers: Buffers,
    ) -> Self {
        Self::draw(&mut seeded(seed, number), number, transport, buffers)
    }

    fn draw(rng: &mut Rng, number: u64, transport: Transport, buffers: Buffers) -> Self {
        let most = |buffer: usize| match has_substreams(transport) {
            true => (buffer as u64 * 64).min(MOST_ON_A_SUBSTREAM),
            false => buffer as u64 * 64,
        };
        let unasked = volume(rng, most(buffers.read));
        let mut plan = Self {
            number,
            transport,
            buffers,
            upload: volume(rng, most(buffers.send)),
            unasked,
            reply: (rng.u8(..3) > 0).then(|| volume(rng, most(buffers.read)) / 4),
            client_end: match rng.u8(..20) {
                0..10 => ClientEnd::ReadsAll,
                10..13 => ClientEnd::Closes,
                13..15 => ClientEnd::DropsFlushed,
                15..17 => ClientEnd::Drops(rng.u32(..40)),
                17..19 => ClientEnd::Resets(rng.u32(..40)),
                _ => ClientEnd::Cancels(rng.u32(..4)),
            },
            peer_end: match rng.u8(..16) {
                0 => PeerEnd::FinishesThenResets,
                1 | 2 => PeerEnd::Resets,
                3 | 4 => PeerEnd::Aborts,
                5 if transport.is_websocket() => PeerEnd::Complains,
                6 if transport.is_websocket() => PeerEnd::Cuts,
                _ => PeerEnd::Finishes,
            },
            client_seed: rng.u64(..),
            greeting: scattered(rng, unasked),
            moves: Vec::new(),
        };
        plan.moves = plan.draw_moves(rng);
        plan
    }

    pub(crate) fn download(&self) -> u64 {
        self.unasked + self.reply.unwrap_or(0)
    }

    fn draw_moves(&self, rng: &mut Rng) -> Vec<Move> {
        let rest = |rng: &mut Rng, most| Move::Rest(Duration::from_millis(rng.u64(..=most)));
        let mut moves = Vec::new();
        let mut left = self.unasked - self.greeting;
        let mut send = |rng: &mut Rng, most: u64| {
            let bytes = rng.u64(..=most.min(left));
            left -= bytes;
            Move::Run(Step::Send(bytes))
        };
        for _ in 0..rng.u8(..6) {
            match rng.u8(..5) {
                // On WebRTC a pause stalls every substream, and so they could keep it stalled.
                0 if self.transport != Transport::WebRtc => {
                    moves.extend([Move::Pause, rest(rng, 400)]);
                }
                1 => moves.extend([Move::Resume, rest(rng, 20)]),
                2 => (0..3).for_each(|_| moves.extend([send(rng, 3), rest(rng, 2)])),
                3 if self.transport.is_websocket() => moves.push(Move::Run(Step::Raw(PING.into()))),
                _ => moves.push(send(rng, u64::MAX)),
            }
        }
        moves.push(Move::Run(Step::Send(left)));
        if let Some(reply) = self.reply {
            // A WebSocket does not tell of a half-close.
            let wait = match self.transport {
                Transport::Ws | Transport::Wss => Step::AwaitReceived(self.upload),
                _ => Step::AwaitEnd,
            };
            moves.extend([wait, Step::Send(reply)].map(Move::Run));
        }
        match self.peer_end {
            PeerEnd::Finishes => moves.push(Move::Run(Step::Finish)),
            PeerEnd::FinishesThenResets => {
                moves.extend([Move::Run(Step::Finish), rest(rng, 50), Move::Abort]);
            }
            PeerEnd::Resets => moves.push(Move::Run(Step::Reset)),
            PeerEnd::Aborts => moves.extend([rest(rng, 50), Move::Abort]),
            PeerEnd::Complains => moves.push(Move::Run(Step::Close(Some(1011)))),
            PeerEnd::Cuts => moves.push(Move::Run(Step::Cut)),
        }
        moves.extend([rest(rng, 100), Move::Resume]);
        moves
    }
}

pub(crate) fn has_substreams(transport: Transport) -> bool {
    matches!(transport, Transport::WebRtc | Transport::WebTransport)
}

fn seeded(seed: u64, number: u64) -> Rng {
    Rng::with_seed(Rng::with_seed(seed).u64(..) ^ number).fork()
}

/// A number up to `most`, as often small as large.
pub(crate) fn scattered(rng: &mut Rng, most: u64) -> u64 {
    let shift = rng.u32(..=most.max(1).ilog2());
    rng.u64(..=most >> shift)
}

fn buffer(rng: &mut Rng) -> usize {
    match rng.u8(..4) {
        0 => 1 + scattered(rng, 20_000) as usize,
        1 => rng.usize(1..300_000),
        _ => 1 << rng.u8(14..18),
    }
}

/// Mostly little, so that many streams end. A few are enough to fill the kernel's buffers.
fn volume(rng: &mut Rng, most: u64) -> u64 {
    match rng.u8(..40) {
        0 => rng.u64(..=most.min(6 << 20)),
        1..10 => rng.u64(..=most.min(200_000)),
        _ => scattered(rng, most.min(200_000)),
    }
}
