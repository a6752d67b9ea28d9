//! A session as a whole: the race between its paths, its events, its deadlines and its failure.

use std::task::{Context, Poll};

use platform_core::{Direction, Instant, Limits, OpenError, Reset, ResetKind};
use platform_proto::hub::{Handle, Machine};
use quinn_proto::{Connection, Dir, Event, StreamEvent, StreamId, VarInt};

use super::{
    http3::Http3,
    link::{self, QuicLink},
    substreams::Substreams,
};
use crate::any_clock::{from_std, to_std};

/// With this many substreams, no more is opened.
const MAX_SUBSTREAMS: usize = 8192;

pub(super) struct Session {
    /// One for each family of the peer's addresses, until one is connected. It is never empty.
    links: Vec<QuicLink>,
    is_connected: bool,
    http3: Http3,
    pub(super) substreams: Substreams,
    reset: Option<Reset>,
    limits: Limits,
    dial_deadline: Instant,
    /// The time of the last drive.
    now: Instant,
    pub(super) has_work: bool,
}

impl Session {
    pub(super) fn new(
        links: Vec<QuicLink>,
        authority: String,
        began: Instant,
        limits: Limits,
    ) -> Self {
        Self {
            links,
            is_connected: false,
            http3: Http3::new(authority),
            substreams: Substreams::new(limits.inbound_substreams()),
            reset: None,
            limits,
            dial_deadline: began + limits.connect_timeout(),
            now: began,
            has_work: false,
        }
    }

    pub(super) fn parts(&mut self) -> (&mut Substreams, &mut Connection) {
        (&mut self.substreams, &mut self.links[0].quic)
    }

    pub(super) fn open(&mut self, now: Instant) -> Result<(), OpenError> {
        self.reset.clone().map_or(Ok(()), Err)?;
        if self.substreams.count() >= MAX_SUBSTREAMS {
            return Err(OpenError::TooMany);
        }
        self.substreams
            .ask_for_one(now + self.limits.connect_timeout());
        self.has_work = true;
        Ok(())
    }

    pub(super) fn next_substream(&mut self) -> Poll<Result<(StreamId, Direction), Reset>> {
        self.reset.clone().map_or(Ok(()), Err)?;
        let next = self.http3.is_established().then(|| self.substreams.next());
        next.flatten()
            .map_or(Poll::Pending, |next| Poll::Ready(Ok(next)))
    }

    pub(super) fn fail(&mut self, reset: Reset) {
        if self.reset.is_some() {
            return;
        }
        self.close();
        self.substreams.fail(&match reset.kind() {
            ResetKind::Local | ResetKind::ConnectionLost => reset.clone(),
            _ => Reset::new(ResetKind::ConnectionLost, reset.to_string()),
        });
        self.reset = Some(reset);
        self.has_work = true;
    }

    fn close(&mut self) {
        for link in &mut self.links {
            link.close(to_std(self.now));
        }
    }

    /// Keeps the first link to connect, and drops those that fail while another is left.
    fn race(&mut self) -> Result<(), Reset> {
        for index in (0..self.links.len()).rev() {
            let link = &mut self.links[index];
            let mut failure = link.socket_failure(false);
            while let Some(event) = link.quic.poll() {
                match event {
                    Event::ConnectionLost { reason } => {
                        failure = Some(link::reset_of(&reason, false))
                    }
                    Event::Connected => {
                        self.links = vec![self.links.swap_remove(index)];
                        self.is_connected = true;
                        return Http3::on_connected(&mut self.links[0].quic);
                    }
                    _ => {}
                }
            }
            match (failure, self.links.len()) {
                (None, _) => {}
                (Some(reset), 1) => return Err(reset),
                (Some(_), _) => drop(self.links.remove(index)),
            }
        }
        Ok(())
    }

    fn take_events(&mut self) -> Result<(), Reset> {
        let was_established = self.http3.is_established();
        let quic = &mut self.links[0].quic;
        loop {
            // Asked each time, since the race may have passed over the event that tells of one.
            while let Some(id) = quic.streams().accept(Dir::Uni) {
                self.http3.read(id, quic)?;
            }
            while let Some(id) = quic.streams().accept(Dir::Bi) {
                self.substreams.admit(id, quic);
            }
            match quic.poll() {
                Some(Event::Stream(StreamEvent::Readable { id })) if Http3::owns(id) => {
                    self.http3.read(id, quic)?
                }
                Some(Event::Stream(
                    event @ (StreamEvent::Readable { id }
                    | StreamEvent::Writable { id }
                    | StreamEvent::Finished { id }
                    | StreamEvent::Stopped { id, .. }),
                )) if !Http3::owns(id) => self.substreams.on_event(id, &event, quic),
                Some(Event::ConnectionLost { reason }) => {
                    return Err(link::reset_of(&reason, true));
                }
                Some(_) => {}
                None => break,
            }
        }
        if self.http3.is_established() {
            self.substreams.open(quic);
            self.substreams
                .news
                .extend((!was_established).then_some(Handle::Connection));
        }
        self.links[0].socket_failure(true).map_or(Ok(()), Err)
    }

    /// When the dial or an open fails, and why.
    fn deadline(&self) -> Option<(Instant, &'static str)> {
        Some(match (self.is_connected, self.http3.is_established()) {
            (false, _) => (self.dial_deadline, link::UNANSWERED),
            (true, false) => (self.dial_deadline, "the peer did not answer the CONNECT"),
            (true, true) => (
                self.substreams.deadline()?,
                "the peer allows no more substreams",
            ),
        })
    }

    fn exchange(&mut self, cx: &mut Context<'_>) -> Result<(), Reset> {
        let now = to_std(self.now);
        for link in &mut self.links {
            link.receive(cx, now);
        }
        if !self.is_connected {
            self.race()?;
        }
        if self.is_connected {
            self.take_events()?;
        }
        for link in &mut self.links {
            link.send(now);
        }
        self.substreams.note_acknowledgements();
        match self.deadline() {
            Some((deadline, cause)) if deadline <= self.now => {
                Err(Reset::new(ResetKind::TimedOut, cause))
            }
            _ => Ok(()),
        }
    }
}

impl Machine for Session {
    fn drive(&mut self, cx: &mut Context<'_>, now: Instant) -> Option<Instant> {
        self.now = now;
        if self.reset.is_none()
            && let Err(reset) = self.exchange(cx)
        {
            self.fail(reset);
        }
        self.has_work = false;
        let own = self.deadline().map(|(deadline, _)| deadline);
        let timers = self
            .links
            .iter_mut()
            .filter_map(|link| link.quic.poll_timeout());
        timers
            .map(from_std)
            .chain(own)
            .min()
            .filter(|_| self.reset.is_none())
    }

    fn has_work(&self) -> bool {
        self.has_work
    }

    fn take_news(&mut self) -> Vec<Handle> {
        std::mem::take(&mut self.substreams.news)
    }

    fn release(&mut self, handle: Handle, _: Instant) {
        let (substreams, quic) = self.parts();
        match handle {
            Handle::Connection => substreams.release_unclaimed(quic),
            Handle::Substream(number) => {
                substreams.release(VarInt::from_u64(number).unwrap_or_default().into(), quic)
            }
        }
        self.has_work = true;
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.close();
    }
}
