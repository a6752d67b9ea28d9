//! A small netcat: copies an input to a peer, and the peer's bytes to an output, both at once.

mod lines;

use std::{
    future::poll_fn,
    io,
    pin::Pin,
    task::{Context, Poll, ready},
    time::Duration,
};

use futures::{AsyncBufRead, AsyncRead, AsyncWrite, io::BufReader};
use platform_core::{
    Address, AddressError, Clock, ConnectError, ConnectErrorKind, DialOptions, Direction, Network,
    OpenError, OptionError, ReadError, Reset, SendError, SendState, Stream, parse_pin, prelude::*,
};

const INPUT_BUFFER: usize = 64 * 1024;
/// How long a peer gets to answer the Close that ends a linger.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(5);

/// The options of [`run`].
#[derive(Clone, Default)]
#[expect(missing_debug_implementations, reason = "a header may hold a key")]
pub struct Settings {
    /// Bounds the connect.
    pub timeout: Option<Duration>,
    /// Close after this much silence, once the input has ended.
    pub linger: Option<Duration>,
    /// For a WebSocket's upgrade, each as `Name: value`.
    pub headers: Vec<String>,
    /// The WebSocket subprotocols to offer.
    pub subprotocols: Vec<String>,
    /// Send lines as text messages, and print messages as lines.
    pub messages: bool,
    /// The URL of a proxy to dial through.
    pub proxy: Option<String>,
    /// The SHA-256 of the one certificate to trust, in hex.
    pub pin: Option<String>,
    /// Probe the peer after this much silence, and give it as long again to answer.
    pub keep_alive: Option<Duration>,
}

impl Settings {
    fn add_to(&self, mut options: DialOptions) -> Result<DialOptions, Failure> {
        for header in &self.headers {
            let (name, value) = header.split_once(':').ok_or(Failure::Header)?;
            options = options.with_header(name, value)?;
        }
        for name in &self.subprotocols {
            options = options.with_subprotocol(name)?;
        }
        if let Some(url) = &self.proxy {
            options = options.with_proxy(url.parse().map_err(Failure::Proxy)?);
        }
        if let Some(text) = &self.pin {
            options = options.with_pin(parse_pin(text)?);
        }
        if let Some(time) = self.keep_alive {
            options = options.with_keep_alive(time, time)?;
        }
        Ok(options)
    }
}

/// Why [`run`] did not end cleanly.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message says it")]
pub enum Failure {
    #[error("--header must be written 'Name: value'")]
    Header,
    #[error("--proxy: {0}")]
    Proxy(AddressError),
    #[error(transparent)]
    Option(#[from] OptionError),
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error(transparent)]
    Connect(#[from] ConnectError),
    #[error(transparent)]
    Open(#[from] OpenError),
    #[error(transparent)]
    Reset(#[from] Reset),
    #[error(transparent)]
    Send(#[from] SendError),
    #[error("the peer closed before all of the input was sent")]
    Unsent,
    #[error("the peer did not answer our Close")]
    Unanswered,
    #[error("cannot read the input: {0}")]
    Input(io::Error),
    #[error("cannot write the output: {0}")]
    Output(io::Error),
}

impl Failure {
    /// 2 if the command line is at fault, and otherwise 1.
    pub fn exit_code(&self) -> u8 {
        use ConnectErrorKind::{Malformed, Unsupported};
        match self {
            Self::Connect(error) if matches!(error.kind(), Malformed | Unsupported) => 2,
            Self::Header | Self::Proxy(_) | Self::Option(_) => 2,
            _ => 1,
        }
    }
}

/// Dials `address`, and relays until the stream has ended.
pub async fn run<P: Network + Clock>(
    platform: &P,
    address: &str,
    settings: &Settings,
    input: impl AsyncRead + Unpin,
    output: impl AsyncWrite + Unpin,
) -> Result<(), Failure> {
    let mut limits = platform.limits();
    if let Some(timeout) = settings.timeout {
        limits = limits.with_connect_timeout(timeout)?;
    }
    let (address, options) = DialOptions::from_url(address)?;
    let options = settings.add_to(options)?.with_limits(limits);
    if settings.messages {
        let socket = platform.connect_messages(&address, options).await?;
        return lines::relay(platform, socket, settings.linger, input, output).await;
    }
    let stream = connect(platform, &address, options).await?;

    let mut relay = Relay {
        stream,
        input: BufReader::with_capacity(INPUT_BUFFER, input),
        output,
    };
    let mut silence = None;
    loop {
        let event = poll_fn(|cx| match (relay.poll_event(cx), settings.linger) {
            (Poll::Ready(Ok(Event::Quiet)), Some(linger)) => {
                let timer = silence.get_or_insert_with(|| Box::pin(platform.sleep(linger)));
                timer.as_mut().poll(cx).map(|()| Ok(Event::Quiet))
            }
            (Poll::Ready(Ok(Event::Quiet)), None) => Poll::Pending,
            (event, _) => event,
        });
        match event.await? {
            Event::Progress => silence = None,
            Event::Quiet => return hang_up(platform, relay.stream).await,
            Event::Over => return relay.outcome(),
        }
    }
}

/// A substream keeps its connection alive, so the connection's handle can go.
async fn connect<P: Network>(
    platform: &P,
    address: &Address,
    options: DialOptions,
) -> Result<P::Stream, Failure> {
    if !address.transport().is_multistream() {
        return Ok(platform.connect_stream(address, options).await?);
    }
    let mut connection = platform.connect_multistream(address, options).await?;
    connection.open_substream()?;
    loop {
        if let (stream, Direction::Outbound) = connection.next_substream().await? {
            return Ok(stream);
        }
    }
}

async fn hang_up(clock: &impl Clock, mut stream: impl Stream) -> Result<(), Failure> {
    if stream.signals_half_close() {
        // The peer has had our end already, and owes no answer.
        return Ok(());
    }
    let closed = clock.timeout(CLOSE_TIMEOUT, stream.close()).await;
    Ok(closed.map_err(|_| Failure::Unanswered)??)
}

enum Event {
    Progress,
    /// All the input is sent, all that came is written, and the waker is with the stream.
    Quiet,
    /// The stream has ended, and all that it brought is written.
    Over,
}

struct Relay<S, I, O> {
    stream: S,
    input: BufReader<I>,
    output: O,
}

impl<S: Stream, I: AsyncRead + Unpin, O: AsyncWrite + Unpin> Relay<S, I, O> {
    fn poll_event(&mut self, cx: &mut Context<'_>) -> Poll<Result<Event, Failure>> {
        let sent = self.poll_input(cx)?.is_ready();
        let written = self.poll_output(cx).map_err(Failure::Output)?.is_ready();
        let update = self.stream.poll_update(cx);
        if sent || written || update == Poll::Ready(Ok(())) {
            return Poll::Ready(Ok(Event::Progress));
        }
        ready!(Pin::new(&mut self.output).poll_flush(cx)).map_err(Failure::Output)?;
        match (update, self.stream.status().send) {
            _ if !self.stream.read_buffer().bytes().is_empty() => Poll::Pending,
            (Poll::Ready(_), _) => Poll::Ready(Ok(Event::Over)),
            (Poll::Pending, SendState::Closed) => Poll::Ready(Ok(Event::Quiet)),
            (Poll::Pending, _) => Poll::Pending,
        }
    }

    /// Moves input to the stream, only as far as the stream has room.
    fn poll_input(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), Failure>> {
        let room = self.stream.writable_bytes();
        if room == 0 {
            return Poll::Pending;
        }
        let mut input = Pin::new(&mut self.input);
        let data = ready!(input.as_mut().poll_fill_buf(cx)).map_err(Failure::Input)?;
        let length = data.len().min(room);
        match length {
            0 => self.stream.close_send(),
            _ => self.stream.send(&data[..length])?,
        }
        input.consume(length);
        Poll::Ready(Ok(()))
    }

    fn poll_output(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let unread = self.stream.read_buffer().bytes();
        if unread.is_empty() {
            return Poll::Pending;
        }
        Poll::Ready(
            match ready!(Pin::new(&mut self.output).poll_write(cx, unread))? {
                0 => Err(io::ErrorKind::WriteZero.into()),
                written => self.stream.consume(written).map_err(io::Error::other),
            },
        )
    }

    fn outcome(&self) -> Result<(), Failure> {
        let status = self.stream.status();
        match status.reset {
            Some(reset) => Err(reset.clone().into()),
            None if status.unflushed > 0 || !self.input.buffer().is_empty() => Err(Failure::Unsent),
            None => Ok(()),
        }
    }
}
