//! Streams and connections in numbered slots. Nothing polls them but `poll`.

use std::{
    cell::RefCell,
    collections::BTreeMap,
    error::Error,
    pin::Pin,
    task::{Context, Poll, Waker},
    time::Duration,
};

use backend_wasm::{
    WasmConnection, WasmPlatform, WasmStream,
    future::{ConnectMultistream, ConnectStream},
};
use platform_core::{
    Address, ConnectError, Dial, DialOptions, Mode, Reset, future::Connect, prelude::*,
};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

#[allow(clippy::large_enum_variant, reason = "most slots are streams")]
enum Slot {
    Connecting(Connect<ConnectStream>),
    Requesting(ConnectStream),
    Starting(Connect<ConnectMultistream>),
    Refused(ConnectError),
    Stream(WasmStream),
    Connection(WasmConnection),
}

thread_local! {
    static SLOTS: RefCell<BTreeMap<u32, Slot>> = RefCell::default();
}

fn context() -> Context<'static> {
    Context::from_waker(Waker::noop())
}

fn with_slot<T>(slot: u32, act: impl FnOnce(&mut Slot) -> Result<T>) -> Result<T> {
    SLOTS.with_borrow_mut(|slots| act(slots.get_mut(&slot).ok_or("an empty slot")?))
}

fn with_stream<T>(slot: u32, act: impl FnOnce(&mut WasmStream) -> Result<T>) -> Result<T> {
    with_slot(slot, |slot| match slot {
        Slot::Stream(stream) => act(stream),
        _ => Err("not a stream".into()),
    })
}

fn with_connection<T>(slot: u32, act: impl FnOnce(&mut WasmConnection) -> Result<T>) -> Result<T> {
    with_slot(slot, |slot| match slot {
        Slot::Connection(connection) => act(connection),
        _ => Err("not a connection".into()),
    })
}

fn describe(reset: &Reset) -> String {
    let code = reset
        .close_code()
        .map(|code| format!(" {code}"))
        .unwrap_or_default();
    format!("{:?}{code}: {}", reset.kind(), reset.message())
}

impl Slot {
    fn advance(&mut self) {
        let connected = match self {
            Self::Connecting(future) => Pin::new(future).poll(&mut context()).map_ok(Self::Stream),
            Self::Requesting(future) => Pin::new(future).poll(&mut context()).map_ok(Self::Stream),
            Self::Starting(future) => Pin::new(future)
                .poll(&mut context())
                .map_ok(Self::Connection),
            _ => Poll::Pending,
        };
        if let Poll::Ready(result) = connected {
            *self = result.unwrap_or_else(Self::Refused);
        }
        if let Self::Stream(stream) = self {
            // Twice, because a stream may be pending once just to let other tasks run.
            for _ in 0..2 {
                while let Poll::Ready(Ok(())) = stream.poll_update(&mut context()) {}
            }
        }
    }

    fn describe(&self) -> String {
        match self {
            Self::Connecting(_) | Self::Requesting(_) | Self::Starting(_) => "connecting".into(),
            Self::Refused(error) => format!("{:?}: {}", error.kind(), error.message()),
            Self::Connection(connection) => {
                let fingerprints = connection.fingerprints().expect("it is WebRTC");
                format!("local {}", fingerprints.local[0])
            }
            Self::Stream(stream) => {
                let status = stream.status();
                let reset = status.reset.map(|reset| format!(" {}", describe(reset)));
                format!(
                    "{:?}/{:?}{}",
                    status.receive,
                    status.send,
                    reset.unwrap_or_default()
                )
            }
        }
    }
}

backend_wasm::export! {
    fn connect(slot: u32, address: String) -> Result<()> {
        let address: Address = address.parse()?;
        let (platform, options) = (WasmPlatform::new(), DialOptions::default());
        let dial = if address.transport().is_multistream() {
            Slot::Starting(platform.connect_multistream(&address, options))
        } else {
            Slot::Connecting(platform.connect_stream(&address, options))
        };
        SLOTS.with_borrow_mut(|slots| slots.insert(slot, dial));
        Ok(())
    }

    /// Dials for frames, with every part that a request can have.
    fn request(slot: u32, address: String) -> Result<()> {
        let request = DialOptions::default()
            .with_header("A", "b:c")?
            .with_header("D", "")?
            .with_subprotocol("one")?
            .with_subprotocol("two")?
            .with_alpn(b"h2")?
            .with_pin([7; 32])
            .with_keep_alive(Duration::from_millis(1500), Duration::from_secs(2))?;
        let platform = WasmPlatform::new();
        let dial = match Dial::for_stream(&platform, &address.parse()?, request, Mode::Messages) {
            Ok(dial) => Slot::Requesting(platform.dial_stream(dial)),
            Err(refusal) => Slot::Refused(refusal),
        };
        SLOTS.with_borrow_mut(|slots| slots.insert(slot, dial));
        Ok(())
    }

    fn details(slot: u32) -> Result<String> {
        with_stream(slot, |stream| {
            let details = stream.details();
            Ok(format!("{:?} {:?} {:?}", details.peer_address, details.subprotocol, details.alpn))
        })
    }

    /// Does all that can be done, and describes the slot: for a stream, "receive/send reset".
    fn poll(slot: u32) -> Result<String> {
        with_slot(slot, |slot| {
            slot.advance();
            Ok(slot.describe())
        })
    }

    fn writable(slot: u32) -> Result<u32> {
        with_stream(slot, |stream| Ok(stream.writable_bytes() as u32))
    }

    fn send(slot: u32, bytes: Vec<u8>) -> Result<()> {
        with_stream(slot, |stream| Ok(stream.send(&bytes)?))
    }

    fn read(slot: u32) -> Result<Vec<u8>> {
        with_stream(slot, |stream| {
            let bytes = stream.read_buffer().bytes().to_vec();
            stream.consume(bytes.len())?;
            Ok(bytes)
        })
    }

    fn close_send(slot: u32) -> Result<()> {
        with_stream(slot, |stream| {
            stream.close_send();
            Ok(())
        })
    }

    fn close(slot: u32) -> Result<()> {
        with_stream(slot, |stream| {
            stream.begin_close();
            Ok(())
        })
    }

    fn reset(slot: u32) -> Result<()> {
        with_slot(slot, |slot| {
            match slot {
                Slot::Stream(stream) => stream.reset(),
                Slot::Connection(connection) => connection.reset(),
                _ => return Err("not connected".into()),
            }
            Ok(())
        })
    }

    fn discard(slot: u32) {
        SLOTS.with_borrow_mut(|slots| slots.remove(&slot));
    }

    fn open_substream(slot: u32) -> Result<()> {
        with_connection(slot, |connection| Ok(connection.open_substream()?))
    }

    /// Puts the next substream in `into`, and tells its direction, "none", or the reset.
    fn next_substream(slot: u32, into: u32) -> Result<String> {
        let next = with_connection(slot, |c| Ok(c.poll_next_substream(&mut context())))?;
        Ok(match next {
            Poll::Pending => "none".into(),
            Poll::Ready(Err(reset)) => describe(&reset),
            Poll::Ready(Ok((stream, direction))) => {
                SLOTS.with_borrow_mut(|slots| slots.insert(into, Slot::Stream(stream)));
                format!("{direction:?}")
            }
        })
    }
}
