//! One dialler's connection.

use std::{
    cell::RefCell,
    collections::{BTreeSet, HashMap, VecDeque},
    io,
    net::SocketAddr,
    rc::Rc,
    time::Instant,
};

use str0m::{
    Candidate, Event, IceConnectionState, Input, Output, Rtc,
    channel::{ChannelConfig, ChannelId},
    config::Fingerprint,
    ice::IceCreds,
    net::{Protocol, Receive},
};
use tokio::sync::Notify;

use super::{
    Port,
    channel::{Channel, Chore},
};
use crate::{
    Seen,
    engine::{Accept, frame},
};

/// Datagrams that a stall keeps for later, so that its end need not wait for retransmissions.
const HELD_LIMIT: usize = 4096;

pub(super) struct Session {
    pub(super) port: Rc<Port>,
    ufrag: String,
    state: RefCell<State>,
    /// What channels have asked for, in order. A flag stays until there is room for it.
    chores: RefCell<VecDeque<(ChannelId, Chore)>>,
    /// There may be room to send now.
    pub(super) progressed: Notify,
}

struct State {
    rtc: Rtc,
    due: Instant,
    sources: Vec<SocketAddr>,
    held: VecDeque<(Vec<u8>, SocketAddr)>,
    channels: HashMap<ChannelId, Rc<Channel>>,
    /// The SCTP stream numbers of the dialler's open channels, and those that have closed.
    numbers: HashMap<ChannelId, u16>,
    closed_numbers: BTreeSet<u16>,
    /// Channels that exist only to send on a closed number. They are no streams of the listener.
    revived: Vec<ChannelId>,
}

impl Session {
    /// Begins with the two halves of a STUN user name, if they are of a known version.
    pub(super) fn start(port: &Rc<Port>, ours: &str, theirs: &str) -> Option<Rc<Self>> {
        let (version, their_password) = match ours.split_once('/')? {
            ("libp2p+webrtc+v1", _) if ours == theirs => (1, ours),
            ("libp2p+webrtc+v2", password) => (2, password),
            _ => return None,
        };
        let credentials = |ufrag: &str, pass: &str| IceCreds {
            ufrag: ufrag.to_owned(),
            pass: pass.to_owned(),
        };
        let mut rtc = Rtc::builder()
            .clear_codecs()
            .set_ice_lite(true)
            .set_sctp_max_buffered_amount(port.send_window)
            .set_local_ice_credentials(credentials(ours, ours))
            .set_dtls_cert(port.certificate.clone())
            // A listener learns the dialler's fingerprint, and Noise would check it.
            .set_fingerprint_verification(false)
            .build(Instant::now());
        rtc.add_local_candidate(Candidate::host(port.address, "udp").ok()?);
        let mut api = rtc.direct_api();
        api.set_ice_controlling(false);
        api.set_remote_ice_credentials(credentials(theirs, their_password));
        api.set_remote_fingerprint(Fingerprint {
            hash_func: "sha-256".to_owned(),
            bytes: vec![0; 32],
        });
        api.start_dtls(false).ok()?;
        api.start_sctp(false);
        api.create_data_channel(ChannelConfig {
            negotiated: Some(0),
            ..ChannelConfig::default()
        });
        port.seen.send_modify(|seen| seen.version = Some(version));
        Some(Rc::new(Self {
            port: port.clone(),
            ufrag: ours.to_owned(),
            state: RefCell::new(State {
                rtc,
                due: Instant::now(),
                sources: Vec::new(),
                held: VecDeque::new(),
                channels: HashMap::new(),
                numbers: HashMap::new(),
                closed_numbers: BTreeSet::new(),
                revived: Vec::new(),
            }),
            chores: RefCell::default(),
            progressed: Notify::new(),
        }))
    }

    pub(super) fn is_named(&self, ufrag: &str) -> bool {
        self.ufrag == ufrag
    }

    pub(super) fn has_heard_from(&self, source: SocketAddr) -> bool {
        self.state.borrow().sources.contains(&source)
    }

    pub(super) fn is_alive(&self) -> bool {
        self.state.borrow().rtc.is_alive()
    }

    /// A stall holds back all but STUN, so that the dialler still takes the path for alive.
    pub(super) fn receive(self: &Rc<Self>, datagram: &[u8], source: SocketAddr, is_stun: bool) {
        let state = &mut *self.state.borrow_mut();
        if !state.sources.contains(&source) {
            state.sources.push(source);
        }
        if is_stun {
            self.feed(state, datagram, source);
        } else if state.held.len() < HELD_LIMIT {
            state.held.push_back((datagram.to_vec(), source));
        }
    }

    /// Does whatever is waiting, and says when to be called again.
    pub(super) fn tick(self: &Rc<Self>) -> Instant {
        let state = &mut *self.state.borrow_mut();
        while !state.channels.values().any(|channel| channel.is_braking())
            && let Some((datagram, source)) = state.held.pop_front()
        {
            self.feed(state, &datagram, source);
        }
        if state.due <= Instant::now() || !self.chores.borrow().is_empty() {
            self.apply(state, Input::Timeout(Instant::now()));
        }
        state.due
    }

    /// Has the listener's task do something for a channel.
    pub(super) fn ask(&self, id: ChannelId, chore: Chore) {
        self.chores.borrow_mut().push_back((id, chore));
        self.port.rescheduled.notify_one();
    }

    pub(super) fn open(self: &Rc<Self>, count: usize) {
        let state = &mut *self.state.borrow_mut();
        for _ in 0..count {
            state
                .rtc
                .direct_api()
                .create_data_channel(ChannelConfig::default());
        }
        self.apply(state, Input::Timeout(Instant::now()));
        self.port.rescheduled.notify_one();
    }

    pub(super) fn send_late(self: &Rc<Self>) -> Result<(), String> {
        let state = &mut *self.state.borrow_mut();
        if state.closed_numbers.is_empty() {
            return Err("no channel has closed".to_owned());
        }
        for number in state.closed_numbers.clone() {
            let mut api = state.rtc.direct_api();
            // str0m sends only on a channel, and a pre-negotiated one is not announced.
            let id = api.channel_id_by_sctp_stream_id(number).unwrap_or_else(|| {
                let id = api.create_data_channel(ChannelConfig {
                    negotiated: Some(number),
                    ..ChannelConfig::default()
                });
                state.revived.push(id);
                id
            });
            self.apply(state, Input::Timeout(Instant::now()));
            let channel = state.rtc.channel(id);
            let written = channel.map(|mut channel| channel.write(true, &frame::data(b"late")));
            if !matches!(written, Some(Ok(true))) {
                return Err(format!("cannot send on stream {number}: {written:?}"));
            }
            self.drain(state);
        }
        self.port.rescheduled.notify_one();
        Ok(())
    }

    /// Sends one message behind any flags that are waiting, if there is room for it.
    pub(super) fn try_send(self: &Rc<Self>, id: ChannelId, message: &[u8]) -> io::Result<bool> {
        let state = &mut *self.state.borrow_mut();
        let _ = state.rtc.handle_input(Input::Timeout(Instant::now()));
        let mut channel = state.rtc.channel(id).ok_or(io::ErrorKind::BrokenPipe)?;
        let sent = self.chores.borrow().is_empty()
            && channel.write(true, message).map_err(io::Error::other)?;
        self.drain(state);
        self.port.rescheduled.notify_one();
        Ok(sent)
    }

    pub(super) fn hang_up(self: &Rc<Self>) {
        let state = &mut *self.state.borrow_mut();
        let _ = state.rtc.close();
        self.drain(state);
        self.end(state);
    }

    fn feed(self: &Rc<Self>, state: &mut State, datagram: &[u8], source: SocketAddr) {
        if let Ok(packet) = Receive::new(Protocol::Udp, source, self.port.address, datagram) {
            self.apply(state, Input::Receive(Instant::now(), packet));
        }
    }

    fn apply(self: &Rc<Self>, state: &mut State, input: Input<'_>) {
        if state.rtc.handle_input(input).is_err() {
            return self.end(state);
        }
        self.drain(state);
        while self.do_chore(state) {
            self.drain(state);
        }
        self.progressed.notify_waiters();
    }

    fn do_chore(&self, state: &mut State) -> bool {
        let mut chores = self.chores.borrow_mut();
        let done = chores.pop_front_if(|(id, chore)| match *chore {
            Chore::Flag(flag) => state
                .rtc
                .channel(*id)
                .is_none_or(|mut channel| channel.write(true, &frame::flag(flag)).unwrap_or(true)),
            Chore::Close => {
                state.rtc.direct_api().close_data_channel(*id);
                true
            }
        });
        done.is_some()
    }

    fn drain(self: &Rc<Self>, state: &mut State) {
        loop {
            match state.rtc.poll_output() {
                Ok(Output::Timeout(due)) => return state.due = due,
                Ok(Output::Transmit(packet)) if !self.port.silent.get() => {
                    let _ = self
                        .port
                        .socket
                        .send_to(&packet.contents, packet.destination);
                }
                Ok(Output::Transmit(_)) => {}
                Ok(Output::Event(event)) => self.on_event(state, event),
                Err(_) => self.end(state),
            }
        }
    }

    fn on_event(self: &Rc<Self>, state: &mut State, event: Event) {
        let seen = &self.port.seen;
        match event {
            Event::Connected => {
                let api = state.rtc.direct_api();
                let theirs = api
                    .remote_dtls_fingerprint()
                    .map(|hash| hash.bytes.as_slice());
                seen.send_modify(|seen| seen.fingerprint = theirs.and_then(|b| b.try_into().ok()));
            }
            Event::ChannelOpen(id, _) if !state.revived.contains(&id) => {
                let number = state.rtc.direct_api().sctp_stream_id_by_channel_id(id);
                // The DTLS client's numbers are the even ones.
                let diallers = number.filter(|number| number.is_multiple_of(2));
                state.numbers.extend(diallers.map(|number| (id, number)));
                let (channel, source, sink) = Channel::new(self, id);
                state.channels.insert(id, channel);
                seen.send_modify(|seen| seen.channels += 1);
                self.port.acceptor.accept(source, sink, Seen::default());
            }
            Event::ChannelData(message) => {
                if let Some(channel) = state.channels.get(&message.id) {
                    channel.on_message(&message.data);
                }
            }
            Event::ChannelClose(id) => {
                state.closed_numbers.extend(state.numbers.remove(&id));
                if let Some(channel) = state.channels.remove(&id) {
                    channel.on_closed();
                }
            }
            Event::Closed => {
                seen.send_modify(|seen| seen.closes += 1);
                self.end(state);
            }
            Event::IceConnectionStateChange(IceConnectionState::Disconnected) => self.end(state),
            _ => {}
        }
    }

    fn end(&self, state: &mut State) {
        state.rtc.disconnect();
        state
            .channels
            .drain()
            .for_each(|(_, channel)| channel.on_closed());
        self.progressed.notify_waiters();
    }
}
