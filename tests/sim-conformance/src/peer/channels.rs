//! The simulated peer's WebRTC: bare data channels, on which it writes libp2p's frames itself.

use std::{
    cell::{Cell, RefCell},
    collections::{BTreeMap, VecDeque},
    future::poll_fn,
    io,
    rc::Rc,
    task::{Context, Poll},
};

use backend_sim::{BareSession, Listener, SimPlatform};
use futures::{StreamExt, channel::mpsc, task::AtomicWaker};
use platform_core::{ResetKind, WebRtcVersion};
use platform_peer::{
    End, Seen,
    engine::{
        Accept, Input, Output, Sink, Source,
        frame::{self, FIN, FIN_ACK, MAX_DATA, RESET_STREAM, STOP_SENDING},
    },
    webrtc::{Answer, Order},
};
use platform_proto::webrtc::{ChannelEvent, ChannelId, DataChannels};
use tokio::sync::watch;

use super::listeners::{Acceptor, Machine};

/// What a listener's connections share.
#[derive(Default)]
pub(super) struct Port {
    pub(super) seen: watch::Sender<Answer>,
    withholds_fin_ack: Cell<bool>,
    closes_eagerly: Cell<bool>,
    sessions: RefCell<Vec<Rc<Session>>>,
    pub(super) webtransport: RefCell<Vec<Rc<BareSession>>>,
}

impl Port {
    pub(super) async fn serve(self: Rc<Self>, mut listener: Listener, acceptor: Acceptor) {
        while let Ok((transport, fingerprint, version)) = listener.accept_channels().await {
            self.seen.send_modify(|seen| {
                seen.fingerprint = Some(fingerprint);
                seen.version = Some(if version == WebRtcVersion::V2 { 2 } else { 1 });
            });
            let session = Rc::new(Session::default());
            self.sessions.borrow_mut().push(session.clone());
            let mut driver = Driver {
                port: self.clone(),
                acceptor: acceptor.clone(),
                session,
                transport: Box::new(transport),
                channels: BTreeMap::new(),
            };
            acceptor.spawn(poll_fn(move |cx| driver.poll(cx)));
        }
    }

    pub(super) async fn obey(&self, order: Order, machine: &Machine) -> Result<Answer, String> {
        let sessions = self.sessions.borrow().clone();
        let webtransport = self.webtransport.borrow().clone();
        match order {
            Order::Open(count) if let Some(newest) = webtransport.last() => {
                let opened = (0..count).try_for_each(|_| newest.open());
                opened.map_err(|error| error.to_string())?;
            }
            Order::Open(count) => {
                let newest = sessions.last().ok_or("nobody is connected")?;
                (0..count).for_each(|_| _ = newest.ask(Chore::Open));
            }
            Order::HangUp => {
                sessions.iter().for_each(|s| _ = s.ask(Chore::HangUp));
                webtransport.iter().for_each(|session| session.close());
            }
            Order::Vanish => machine.vanish(),
            Order::WithholdFinAck => self.withholds_fin_ack.set(true),
            Order::CloseEagerly => self.closes_eagerly.set(true),
            // A simulated channel has no stream number, on which to send once it has closed.
            Order::SendLate => {}
            Order::Report
            | Order::AwaitChannels(_)
            | Order::AwaitFinAcks(_)
            | Order::AwaitCloses(_) => {}
            other => return Err(format!("{other:?} is not simulated")),
        }
        let mut seen = self.seen.subscribe();
        let answer = seen.wait_for(|seen| match order {
            Order::AwaitCloses(least) => seen.closes >= least,
            Order::AwaitFinAcks(least) => seen.fin_acks >= least,
            Order::AwaitChannels(most) => seen.channels <= most,
            _ => true,
        });
        Ok(answer.await.map_err(|error| error.to_string())?.clone())
    }
}

enum Chore {
    Open,
    Send(ChannelId, Vec<u8>),
    Close(ChannelId),
    HangUp,
}

/// The way to a connection's [`Driver`].
#[derive(Default)]
struct Session {
    chores: RefCell<VecDeque<Chore>>,
    /// How many chores are done. It is the largest number once the connection is over.
    done: watch::Sender<usize>,
    driver: AtomicWaker,
}

impl Session {
    /// Gives what `done` will be when the chore is.
    fn ask(&self, chore: Chore) -> usize {
        let mut chores = self.chores.borrow_mut();
        chores.push_back(chore);
        self.driver.wake();
        self.done.borrow().saturating_add(chores.len())
    }
}

struct Channel {
    id: ChannelId,
    session: Rc<Session>,
    port: Rc<Port>,
    /// It is `None` once the channel is closed.
    inputs: RefCell<Option<mpsc::UnboundedSender<Input>>>,
    /// A bit for each flag that has arrived.
    flags: Cell<u8>,
    is_paused: Cell<bool>,
    is_dropped: Cell<bool>,
}

impl Channel {
    fn has(&self, flag: u8) -> bool {
        self.flags.get() & (1 << flag) != 0
    }

    fn tell(&self, input: Input) {
        if let Some(inputs) = &*self.inputs.borrow() {
            // Its stream may be gone.
            let _ = inputs.unbounded_send(input);
        }
    }

    fn post(&self, message: impl Into<Vec<u8>>) -> usize {
        self.session.ask(Chore::Send(self.id, message.into()))
    }

    async fn send(&self, message: impl Into<Vec<u8>>) -> io::Result<()> {
        let (turn, mut done) = (self.post(message), self.session.done.subscribe());
        let _ = done.wait_for(|done| *done >= turn).await;
        let is_open = self.inputs.borrow().is_some();
        is_open
            .then_some(())
            .ok_or(io::ErrorKind::BrokenPipe.into())
    }

    fn hear(&self, message: &[u8]) {
        let fault =
            |what: &str| self.tell(Input::End(End::Error(format!("the dialler sent {what}"))));
        let (payload, flag) = match frame::parse(message) {
            Ok(([_, ..], _)) if self.has(FIN) => return fault("data after its FIN"),
            Ok(parts) => parts,
            Err(what) => return fault(&what),
        };
        if !payload.is_empty() {
            self.tell(Input::Data(payload.into()));
        }
        let Some(flag) = flag else { return };
        self.flags.update(|flags| flags | (1 << flag));
        if flag == FIN && !self.port.withholds_fin_ack.get() {
            self.post(frame::flag(FIN_ACK));
        }
        match flag {
            FIN => self.tell(Input::End(End::Fin)),
            RESET_STREAM => self.tell(Input::End(End::Reset)),
            STOP_SENDING => self.tell(Input::StopSending),
            _ => self.port.seen.send_modify(|seen| seen.fin_acks += 1),
        }
        self.close_if_eager();
    }

    fn close_if_eager(&self) {
        let is_over =
            self.is_dropped.get() || self.has(RESET_STREAM) || (self.has(FIN) && self.has(FIN_ACK));
        if is_over && self.port.closes_eagerly.get() {
            self.session.ask(Chore::Close(self.id));
        }
    }

    fn end(&self) {
        if !self.has(FIN) {
            self.tell(Input::End(End::Cut));
        }
        self.inputs.take();
        self.port.seen.send_modify(|seen| seen.channels -= 1);
    }
}

/// The task of one connection.
struct Driver {
    port: Rc<Port>,
    acceptor: Acceptor,
    session: Rc<Session>,
    transport: Box<dyn DataChannels<Clock = SimPlatform>>,
    channels: BTreeMap<ChannelId, Rc<Channel>>,
}

impl Driver {
    fn poll(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        self.session.driver.register(cx.waker());
        std::task::ready!(self.poll_until_over(cx));
        self.channels.values().for_each(|channel| channel.end());
        self.session.done.send_replace(usize::MAX);
        Poll::Ready(())
    }

    fn poll_until_over(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let session = self.session.clone();
        loop {
            let mut chores = session.chores.borrow_mut();
            while let Some(chore) = chores.pop_front_if(|chore| self.try_send(chore)) {
                match chore {
                    Chore::HangUp => return Poll::Ready(()),
                    Chore::Open => _ = self.transport.open(),
                    Chore::Close(id) => self.close(id),
                    Chore::Send(..) => {}
                }
                session.done.send_modify(|done| *done += 1);
            }
            drop(chores);
            // A paused stream stalls the whole association.
            if (self.channels.values()).any(|c| c.is_paused.get() && !c.is_dropped.get()) {
                return Poll::Pending;
            }
            match std::task::ready!(self.transport.poll_event(cx)) {
                ChannelEvent::Opened(id) | ChannelEvent::Incoming(id) => self.admit(id),
                ChannelEvent::Message(id, message) => {
                    if let Some(channel) = self.channels.get(&id) {
                        channel.hear(&message);
                    }
                }
                ChannelEvent::Closed(id) => self.close(id),
                ChannelEvent::Failed(reset) => {
                    let has_closed = reset.kind() == ResetKind::Peer;
                    (self.port.seen).send_modify(|seen| seen.closes += usize::from(has_closed));
                    return Poll::Ready(());
                }
                _ => {}
            }
        }
    }

    /// It is false only for a message that must wait for room.
    fn try_send(&mut self, chore: &Chore) -> bool {
        match chore {
            Chore::Send(id, message) if self.channels.contains_key(id) => {
                self.transport.try_send(*id, message)
            }
            _ => true,
        }
    }

    fn admit(&mut self, id: ChannelId) {
        let (sender, inputs) = mpsc::unbounded();
        let channel = Rc::new(Channel {
            id,
            session: self.session.clone(),
            port: self.port.clone(),
            inputs: RefCell::new(Some(sender)),
            flags: Cell::new(0),
            is_paused: Cell::new(false),
            is_dropped: Cell::new(false),
        });
        self.channels.insert(id, channel.clone());
        self.port.seen.send_modify(|seen| seen.channels += 1);
        let reader = Reader(inputs, channel.clone());
        self.acceptor
            .accept(reader, Writer(channel), Seen::default());
    }

    fn close(&mut self, id: ChannelId) {
        if let Some(channel) = self.channels.remove(&id) {
            self.transport.close(id);
            channel.end();
        }
    }
}

struct Reader(mpsc::UnboundedReceiver<Input>, Rc<Channel>);

impl Source for Reader {
    async fn next(&mut self) -> Option<Input> {
        self.0.next().await
    }

    fn brake(&self) -> Box<dyn Fn(bool)> {
        let channel = self.1.clone();
        Box::new(move |is_paused| {
            channel.is_paused.set(is_paused);
            channel.session.driver.wake();
        })
    }
}

struct Writer(Rc<Channel>);

impl Sink for Writer {
    async fn put(&mut self, output: Output<'_>) -> io::Result<()> {
        let channel = &self.0;
        let data = match output {
            Output::Data(data) => data,
            Output::Raw(message) => return channel.send(message).await,
            Output::Finish => return channel.send(frame::flag(FIN)).await,
            Output::StopSending => return channel.send(frame::flag(STOP_SENDING)).await,
            Output::Cut => {
                channel.session.ask(Chore::Close(channel.id));
                return Ok(());
            }
            Output::Close(_) => return Err(output.unsupported()),
        };
        for piece in data.chunks(MAX_DATA) {
            if channel.has(STOP_SENDING) {
                return Err(io::Error::other("the dialler takes no more"));
            }
            channel.send(frame::data(piece)).await?;
        }
        Ok(())
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.0.is_dropped.set(true);
        if !self.0.has(RESET_STREAM) {
            self.0.post(frame::flag(RESET_STREAM));
        }
        self.0.close_if_eager();
        self.0.session.driver.wake();
    }
}
