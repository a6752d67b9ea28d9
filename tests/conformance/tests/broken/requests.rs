//! Faults in requests and in message mode.

use std::{
    pin::Pin,
    sync::LazyLock,
    task::{Context, Poll},
    time::Duration,
};

use backend_tokio::{Builder, Tokio, TokioPlatform};
use futures::{FutureExt, TryFutureExt, future::BoxFuture};
use platform_core::{
    AddressKind, ConnectError, ConsumeError, Details, Ended, Limits, Mode, Needs, Network,
    NoConnection, ReadBuffer, SendError, Status, Stream, Transport,
};

use crate::{Fault, reach};

pub(crate) struct Requests(Fault, TokioPlatform);

type Dial<T> = BoxFuture<'static, Result<T, ConnectError>>;
type Inner = <TokioPlatform as Network>::Stream;

impl Requests {
    pub(crate) fn new(fault: Fault, authority: &str) -> Self {
        let builder = Builder::new(Tokio::current().unwrap());
        Self(fault, builder.add_roots_pem(authority).unwrap().build())
    }

    fn wrap(
        &self,
        dial: impl Future<Output = Result<Inner, ConnectError>> + Send + 'static,
    ) -> Dial<Frames> {
        let fault = self.0;
        dial.map_ok(move |inner| Frames {
            fault,
            first_details: inner.details().clone(),
            deadline: Box::pin(tokio::time::sleep(Duration::from_secs(3))),
            inner,
            has_closed: false,
        })
        .map_err(move |error| match fault {
            Fault::KeepsOnlyTheWords => ConnectError::new(error.kind(), error.to_string()),
            _ => error,
        })
        .boxed()
    }
}

impl Network for Requests {
    type Stream = Frames;
    type Connection = NoConnection<Frames>;
    type ConnectStream = Dial<Frames>;
    type ConnectMultistream = Dial<Self::Connection>;

    fn supports(&self, kind: AddressKind) -> bool {
        self.1.supports(kind)
    }

    fn limits(&self) -> Limits {
        self.1.limits()
    }

    fn honours(&self, transport: Transport) -> Needs {
        self.1.honours(transport)
    }

    fn dial_stream(&self, dial: platform_core::Dial) -> Dial<Frames> {
        let (address, mut options) = (dial.address().clone(), dial.options().clone());
        if dial.mode() == Mode::Bytes {
            return self.wrap(reach::dial(self.0, self.1.clone(), address, options));
        }
        if self.0 == Fault::QueuesMessagesWithoutBound {
            options = options.with_limits(dial.limits().with_send_buffer(1 << 30).unwrap());
        }
        let dial = platform_core::Dial::for_stream(&self.1, &address, options, Mode::Messages);
        self.wrap(self.1.dial_stream(dial.unwrap()))
    }

    fn dial_multistream(&self, _: platform_core::Dial) -> Self::ConnectMultistream {
        unreachable!("no case with a request dials a connection")
    }
}

pub(crate) struct Frames {
    fault: Fault,
    inner: Inner,
    has_closed: bool,
    first_details: Details,
    /// When a faulty keep-alive gives up.
    deadline: Pin<Box<tokio::time::Sleep>>,
}

impl Stream for Frames {
    /// With room to spare, a header comes in a call of its own.
    fn send(&mut self, data: &[u8]) -> Result<(), SendError> {
        match (self.fault, data) {
            (Fault::SendsTextAsBinary, &[0x81, length]) => self.inner.send(&[0x82, length]),
            (Fault::DropsEmptyMessages, [0x81 | 0x82, 0]) => Ok(()),
            (Fault::ForgetsTheCloseCode, _) if self.has_closed || matches!(data, [0x88, _]) => {
                self.has_closed = true;
                Ok(())
            }
            _ => self.inner.send(data),
        }
    }

    fn poll_update(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), Ended>> {
        let is_full = self.read_buffer().bytes().len() == self.status().read_capacity;
        let hears_nothing = self.fault == Fault::GivesUpWithNoProbe
            || (self.fault == Fault::TakesAFullBufferForSilence && is_full);
        if hears_nothing && self.deadline.poll_unpin(cx).is_ready() {
            self.inner.reset();
        }
        self.inner.poll_update(cx)
    }

    fn status(&self) -> Status<'_> {
        self.inner.status()
    }

    fn details(&self) -> &Details {
        static BLANK: LazyLock<Details> = LazyLock::new(Details::default);
        match self.fault {
            Fault::HidesTheSubprotocol | Fault::HidesThePeersAddress => &BLANK,
            Fault::CountsOnlyAtTheDial => &self.first_details,
            _ => self.inner.details(),
        }
    }

    fn signals_half_close(&self) -> bool {
        self.inner.signals_half_close()
    }

    fn read_buffer(&self) -> ReadBuffer<'_> {
        self.inner.read_buffer()
    }

    fn consume(&mut self, bytes: usize) -> Result<(), ConsumeError> {
        self.inner.consume(bytes)
    }

    fn writable_bytes(&self) -> usize {
        self.inner.writable_bytes()
    }

    fn close_send(&mut self) {
        self.inner.close_send();
    }

    fn begin_close(&mut self) {
        self.inner.begin_close();
    }

    fn reset(&mut self) {
        self.inner.reset();
    }
}
