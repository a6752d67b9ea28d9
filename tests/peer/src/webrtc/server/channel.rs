//! One data channel as a stream of the peer's.

use std::{
    cell::{Cell, RefCell},
    collections::VecDeque,
    io,
    rc::{Rc, Weak},
};

use str0m::channel::ChannelId;
use tokio::sync::Notify;

use super::{Port, session::Session};
use crate::{
    End,
    engine::{
        Input, Output, Sink, Source,
        frame::{self, FIN, FIN_ACK, MAX_DATA, RESET_STREAM, STOP_SENDING},
    },
};

/// A channel cannot slow the dialler, so one that is this far behind gives up.
const UNREAD_LIMIT: usize = 64 << 20;

/// What a channel asks of its session without waiting for it.
#[derive(Clone, Copy)]
pub(super) enum Chore {
    Flag(u8),
    Close,
}

pub(super) struct Channel {
    port: Rc<Port>,
    session: Weak<Session>,
    id: ChannelId,
    unread: RefCell<VecDeque<Input>>,
    unread_bytes: Cell<usize>,
    arrived: Notify,
    /// The flags that have arrived, by number.
    got: [Cell<bool>; 4],
    stage: Cell<Stage>,
    paused: Cell<bool>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Open,
    /// Its stream is gone, and the dialler has yet to close it.
    Dropped,
    Closed,
}

impl Channel {
    pub(super) fn new(session: &Rc<Session>, id: ChannelId) -> (Rc<Self>, Reader, Writer) {
        let channel = Rc::new(Self {
            port: session.port.clone(),
            session: Rc::downgrade(session),
            id,
            unread: RefCell::default(),
            unread_bytes: Cell::new(0),
            arrived: Notify::new(),
            got: Default::default(),
            stage: Cell::new(Stage::Open),
            paused: Cell::new(false),
        });
        (channel.clone(), Reader(channel.clone()), Writer(channel))
    }

    pub(super) fn is_braking(&self) -> bool {
        self.paused.get() && self.stage.get() == Stage::Open
    }

    fn got(&self, flag: u8) -> bool {
        self.got[usize::from(flag)].get()
    }

    fn ask(&self, chore: Chore) {
        if let Some(session) = self.session.upgrade() {
            session.ask(self.id, chore);
        }
    }

    fn close_if_over(&self) {
        let finished = self.got(FIN) && self.got(FIN_ACK);
        let reset = self.got(RESET_STREAM) || self.stage.get() == Stage::Dropped;
        if self.port.closes_eagerly.get() && (finished || reset) {
            self.ask(Chore::Close);
        }
    }

    fn deliver(&self, input: Input) {
        if self.stage.get() == Stage::Open {
            self.unread.borrow_mut().push_back(input);
            self.arrived.notify_one();
        }
    }

    pub(super) fn on_message(&self, message: &[u8]) {
        if let Err(fault) = self.read_frame(message) {
            self.deliver(Input::End(End::Error(format!("the dialler sent {fault}"))));
        }
        self.close_if_over();
    }

    fn read_frame(&self, message: &[u8]) -> Result<(), String> {
        let (payload, flag) = frame::parse(message)?;
        if !payload.is_empty() {
            if self.got(FIN) {
                return Err("data after its FIN".to_owned());
            }
            self.unread_bytes.update(|bytes| bytes + payload.len());
            if self.unread_bytes.get() > UNREAD_LIMIT {
                return Err("more than the peer can hold unread".to_owned());
            }
            self.deliver(Input::Data(payload.to_vec()));
        }
        let Some(flag) = flag else {
            return Ok(());
        };
        self.got[usize::from(flag)].set(true);
        match flag {
            FIN => {
                if self.port.acknowledges_fin.get() {
                    self.ask(Chore::Flag(FIN_ACK));
                }
                self.deliver(Input::End(End::Fin));
            }
            STOP_SENDING => self.deliver(Input::StopSending),
            RESET_STREAM => self.deliver(Input::End(End::Reset)),
            _ => self.port.seen.send_modify(|seen| seen.fin_acks += 1),
        }
        Ok(())
    }

    pub(super) fn on_closed(&self) {
        if !self.got(FIN) {
            self.deliver(Input::End(End::Cut));
        }
        self.stage.set(Stage::Closed);
        self.arrived.notify_one();
        self.port.seen.send_modify(|seen| seen.channels -= 1);
    }

    async fn send(&self, message: &[u8]) -> io::Result<()> {
        let session = self.session.upgrade().ok_or(io::ErrorKind::BrokenPipe)?;
        while !session.try_send(self.id, message)? {
            session.progressed.notified().await;
        }
        Ok(())
    }
}

pub(super) struct Reader(Rc<Channel>);

impl Source for Reader {
    async fn next(&mut self) -> Option<Input> {
        let channel = &self.0;
        loop {
            let next = channel.unread.borrow_mut().pop_front();
            if let Some(Input::Data(data)) = &next {
                channel.unread_bytes.update(|bytes| bytes - data.len());
            }
            if next.is_some() || channel.stage.get() == Stage::Closed {
                return next;
            }
            channel.arrived.notified().await;
        }
    }

    fn brake(&self) -> Box<dyn Fn(bool)> {
        let channel = Rc::downgrade(&self.0);
        Box::new(move |paused| {
            if let Some(channel) = channel.upgrade() {
                channel.paused.set(paused);
                channel.port.rescheduled.notify_one();
            }
        })
    }
}

pub(super) struct Writer(Rc<Channel>);

impl Sink for Writer {
    async fn put(&mut self, output: Output<'_>) -> io::Result<()> {
        let channel = &self.0;
        match output {
            Output::Data(data) => {
                for payload in data.chunks(MAX_DATA) {
                    if channel.got(STOP_SENDING) {
                        return Err(io::Error::other("the dialler sent STOP_SENDING"));
                    }
                    channel.send(&frame::data(payload)).await?;
                }
            }
            Output::Raw(message) => channel.send(message).await?,
            Output::Finish => channel.send(&frame::flag(FIN)).await?,
            Output::StopSending => channel.send(&frame::flag(STOP_SENDING)).await?,
            Output::Cut => channel.ask(Chore::Close),
            Output::Close(_) => return Err(output.unsupported()),
        }
        Ok(())
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        let channel = &self.0;
        if channel.stage.get() == Stage::Open {
            channel.stage.set(Stage::Dropped);
            channel.unread.take();
            if !channel.got(RESET_STREAM) {
                channel.ask(Chore::Flag(RESET_STREAM));
            }
            channel.close_if_over();
            // It may have been the one that stalled the association.
            channel.port.rescheduled.notify_one();
        }
    }
}
