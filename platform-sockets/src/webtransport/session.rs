//! A session as a whole: the race between its paths, its events, its deadlines and its failure.

use std::task::Context;

use platform_core::{Instant, Limits, OpenError, Reset, ResetKind};
use platform_proto::hub::{Handle, Machine};
use quinn_proto::{Connection, Dir, Event, StreamEvent};

use super::{
    http3::Http3,
    link::{self, QuicLink},
    substreams::{Substreams, stream_id},
};
use crate::{
    any_clock::{from_std, to_std},
    udp::Race,
};

pub(super) struct Session {
    /// One for each address that is being tried, until one is connected.
    links: Race<QuicLink>,
    /// QUIC's handshake is over. The session is established only once the CONNECT is answered too.
    is_connected: bool,
    http3: Http3,
    pub(super) substreams: Substreams,
    /// The time of the last drive.
    now: Instant,
    pub(super) has_work: bool,
}

impl Session {
    pub(super) fn new(
        links: Race<QuicLink>,
        authority: String,
        began: Instant,
        limits: Limits,
    ) -> Self {
        Self {
            links,
            is_connected: false,
            http3: Http3::new(authority),
            substreams: Substreams::new(&limits, began),
            now: began,
            has_work: false,
        }
    }

    pub(super) fn parts(&mut self) -> (&mut Substreams, &mut Connection) {
        (&mut self.substreams, &mut self.links[0].quic)
    }

    pub(super) fn open(&mut self, now: Instant) -> Result<(), OpenError> {
        self.substreams.table.request_open(now)?;
        self.has_work = true;
        Ok(())
    }

    pub(super) fn fail(&mut self, reset: Reset) {
        self.close();
        let (substreams, quic) = self.parts();
        for (_, stream) in substreams.table.iter_mut() {
            stream.find_end(quic);
        }
        self.substreams.table.fail(reset, |_, stream, loss| {
            stream.reset.get_or_insert(loss);
        });
        self.has_work = true;
    }

    fn close(&mut self) {
        for link in self.links.iter_mut() {
            link.close(to_std(self.now));
        }
    }

    /// Keeps the first link to connect, and replaces those that fail while an address is left.
    fn race(&mut self, cx: &Context<'_>) -> Result<(), Reset> {
        for index in (0..self.links.len()).rev() {
            let link = &mut self.links[index];
            let mut failure = link.socket_failure(false);
            while let Some(event) = link.quic.poll() {
                match event {
                    Event::ConnectionLost { reason } => {
                        failure = Some(link::reset_of(&reason, false))
                    }
                    Event::Connected => {
                        self.links.win(index);
                        self.is_connected = true;
                        return Http3::on_connected(&mut self.links[0].quic);
                    }
                    _ => {}
                }
            }
            if let Some(reset) = failure {
                self.links.fail(index, reset, to_std(self.now))?;
                // The socket of the link that takes its place has yet to be read.
                cx.waker().wake_by_ref();
            }
        }
        Ok(())
    }

    /// Hands each event of the connected link to HTTP/3 or to its substream.
    fn take_events(&mut self) -> Result<(), Reset> {
        let quic = &mut self.links[0].quic;
        // The events behind a failure are taken too, since one of them may finish a substream.
        let mut outcome = Ok(());
        loop {
            // Asked each time, since the race may have passed over the event that tells of one.
            while let Some(id) = quic.streams().accept(Dir::Uni) {
                outcome = outcome.and_then(|()| self.http3.read(id, quic));
            }
            while let Some(id) = quic.streams().accept(Dir::Bi) {
                self.substreams.admit(id, quic);
            }
            match quic.poll() {
                Some(Event::Stream(StreamEvent::Readable { id })) if Http3::owns(id) => {
                    outcome = outcome.and_then(|()| self.http3.read(id, quic));
                }
                Some(Event::Stream(
                    event @ (StreamEvent::Readable { id }
                    | StreamEvent::Writable { id }
                    | StreamEvent::Finished { id }
                    | StreamEvent::Stopped { id, .. }),
                )) if !Http3::owns(id) => self.substreams.on_event(id, &event, quic),
                Some(Event::ConnectionLost { reason }) => {
                    outcome = outcome.and(Err(link::reset_of(&reason, true)));
                }
                Some(_) => {}
                None => break,
            }
        }
        outcome?;
        if self.http3.is_established() {
            self.substreams.table.establish();
            self.substreams.open(quic);
        }
        self.links[0].socket_failure(true).map_or(Ok(()), Err)
    }

    fn timed_out(&self) -> Reset {
        let cause = if self.http3.is_established() {
            "the peer allows no more substreams"
        } else if self.is_connected {
            "the peer did not answer the CONNECT"
        } else {
            link::UNANSWERED
        };
        Reset::new(ResetKind::TimedOut, cause)
    }

    /// One turn: reads datagrams, acts on them, and sends what is ready.
    fn exchange(&mut self, cx: &mut Context<'_>) -> Result<(), Reset> {
        let now = to_std(self.now);
        self.links.pass_time(now);
        for link in self.links.iter_mut() {
            link.receive(cx, now);
        }
        if !self.is_connected {
            self.race(cx)?;
        }
        if self.is_connected {
            self.take_events()?;
        }
        for link in self.links.iter_mut() {
            link.send(now);
        }
        self.substreams.note_acknowledgements();
        if self.substreams.table.is_overdue(self.now) {
            return Err(self.timed_out());
        }
        Ok(())
    }
}

impl Machine for Session {
    fn drive(&mut self, cx: &mut Context<'_>, now: Instant) -> Option<Instant> {
        self.now = now;
        if self.substreams.table.check_reset().is_ok()
            && let Err(reset) = self.exchange(cx)
        {
            self.fail(reset);
        }
        self.has_work = false;
        self.substreams.table.check_reset().ok()?;
        let next_link = self.links.due();
        let timers = self
            .links
            .iter_mut()
            .filter_map(|link| link.quic.poll_timeout());
        timers
            .chain(next_link)
            .map(from_std)
            .chain(self.substreams.table.deadline())
            .min()
    }

    fn has_work(&self) -> bool {
        self.has_work
    }

    fn take_changed(&mut self) -> Vec<Handle> {
        self.substreams.table.take_changed()
    }

    fn release(&mut self, handle: Handle, _: Instant) {
        let (substreams, quic) = self.parts();
        match handle {
            Handle::Connection => substreams.release_untaken(quic),
            Handle::Substream(number) => substreams.release(stream_id(number), quic),
        }
        self.has_work = true;
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.close();
    }
}
