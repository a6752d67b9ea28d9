//! A connection and its listener, with the moves that the connection cases share.

use std::{future::poll_fn, pin::pin};

use futures::future::{Either, select};
use platform_core::{Address, ConnectionExt, DialOptions, Direction, Limits, Reset};
use platform_peer::{
    ControlError, Listen, Listener, Until,
    webrtc::{Answer, Order},
};

use crate::{
    check::{Check, Stop, Succeed, equal},
    erased::{AnyConnection, AnyStream},
    lab::{Lab, QUIET},
    pair::Pair,
};

pub(super) struct Session<'a> {
    lab: &'a Lab<'a>,
    pub(super) listener: Listener,
    pub(super) connection: AnyConnection,
    /// The listener's index for the next substream.
    next_index: usize,
}

impl<'a> Session<'a> {
    /// Dials a plain listener with the default limits. No substream is open yet.
    pub(super) async fn start(lab: &'a Lab<'a>) -> Check<Self> {
        let options = lab.options(Limits::default())?;
        Self::start_with(lab, Listen::new(lab.transport()), options).await
    }

    pub(super) async fn start_with(
        lab: &'a Lab<'a>,
        listen: Listen,
        options: DialOptions,
    ) -> Check<Self> {
        let (listener, address) = lab.listen(listen).await?;
        Self::dial(lab, listener, &address, options).await
    }

    pub(super) async fn dial(
        lab: &'a Lab<'a>,
        listener: Listener,
        address: &Address,
        options: DialOptions,
    ) -> Check<Self> {
        let dial = lab.platform.connect_multistream(address, options);
        let connection = lab.expect("the dial to end", dial).await;
        Ok(Self::new(lab, listener, connection.succeeds("the dial")?))
    }

    pub(super) fn new(lab: &'a Lab<'a>, listener: Listener, connection: AnyConnection) -> Self {
        Self {
            lab,
            listener,
            connection,
            next_index: 0,
        }
    }

    pub(super) fn ask_for(&mut self, count: usize) -> Check {
        (0..count).try_for_each(|_| self.connection.open_substream().succeeds("open_substream"))
    }

    pub(super) async fn next(&mut self) -> Result<(AnyStream, Direction), Reset> {
        let what = "a substream or the connection's reset";
        self.lab
            .expect(what, self.connection.next_substream())
            .await
    }

    /// Pairs a substream with the listener's next stream. That is its own only if substreams are
    /// opened from one side at a time.
    pub(super) fn pair(&mut self, stream: AnyStream) -> Pair<'a> {
        let peer = self.listener.stream(self.next_index);
        self.next_index += 1;
        self.lab.progress.note();
        Pair::new(self.lab, stream, peer)
    }

    /// Takes the next substream, which must have been opened from this side or that.
    pub(super) async fn take(&mut self, expected: Direction) -> Check<Pair<'a>> {
        let (stream, direction) = self.next().await.succeeds("opening a substream")?;
        equal("the direction", direction, expected)?;
        Ok(self.pair(stream))
    }

    /// Opens a substream, and waits until the peer has it. The first is the handshake channel.
    pub(super) async fn open(&mut self) -> Check<Pair<'a>> {
        self.ask_for(1)?;
        let mut pair = self.take(Direction::Outbound).await?;
        pair.observe(Until::Accepted).await?;
        Ok(pair)
    }

    /// Polls the connection, which must yield nothing, while the peer answers.
    pub(super) async fn beside<T>(
        &mut self,
        what: &str,
        order: impl Future<Output = Result<T, ControlError>>,
    ) -> Check<T> {
        let polling = poll_fn(|cx| self.connection.poll_next_substream(cx));
        let seen = match select(pin!(self.lab.ask(what, order)), polling).await {
            Either::Left((answer, _)) => return answer,
            Either::Right((Ok((_, direction)), _)) => format!("one more {direction:?} substream"),
            Either::Right((Err(reset), _)) => format!("\"{reset}\""),
        };
        Err(Stop::broken(what, seen))
    }

    /// Gives the listener an order, and polls the connection until it is answered.
    pub(super) async fn order(&mut self, order: Order) -> Check<Answer> {
        let listener = self.listener.clone();
        self.beside(&awaiting(order), listener.webrtc(order)).await
    }

    /// Gives the listener an order, and polls nothing.
    pub(super) async fn tell(&self, order: Order) -> Check<Answer> {
        ask(self.lab, &self.listener, order).await
    }

    /// Checks that the connection yields nothing for a moment.
    pub(super) async fn stays_quiet(&mut self) -> Check {
        let timer = self.lab.control.sleep(QUIET);
        self.beside("no other substream", timer).await.map(drop)
    }

    /// Waits for the connection's reset, which no substream may precede.
    pub(super) async fn fails(&mut self) -> Check<Reset> {
        match self.next().await {
            Ok(_) => Err(Stop::broken("the connection to reset", "a substream")),
            Err(reset) => Ok(reset),
        }
    }
}

fn awaiting(order: Order) -> String {
    format!("the peer to answer {order:?}")
}

/// Gives a listener an order, and polls nothing.
pub(super) async fn ask(lab: &Lab<'_>, listener: &Listener, order: Order) -> Check<Answer> {
    lab.ask(&awaiting(order), listener.webrtc(order)).await
}

/// Gives a listener an order, and polls this one substream until it is answered.
pub(super) async fn ask_beside(pair: &mut Pair<'_>, order: Order) -> Check<Answer> {
    let listener = pair.peer.listener().clone();
    pair.beside(&awaiting(order), listener.webrtc(order)).await
}

/// On an echoing listener, sends `bytes` and a FIN on every substream at once, and polls them
/// until each has its bytes back and is finished.
pub(super) async fn echo_all(lab: &Lab<'_>, pairs: &mut [Pair<'_>], bytes: u64) -> Check {
    let echoes = pairs.iter_mut().map(|pair| async {
        pair.work("an echo, and then a finished substream", |pair| {
            pair.take(usize::MAX)?;
            if pair.put_towards(bytes)? {
                pair.stream.close_send();
            }
            Ok(pair.sight().finished)
        })
        .await?;
        pair.drain_clean(bytes).await
    });
    let all = futures::future::try_join_all(echoes);
    lab.expect("every echo", all).await.map(drop)
}
