//! The traits that a light client is written against, and that a backend implements.
//!
//! Write the client against [`Platform`], and give it one from a backend crate: `backend-async-std` or
//! `backend-tokio` natively, `backend-wasm` in WebAssembly, and `backend-sim` in tests.
//!
//! | To | Use |
//! | --- | --- |
//! | Dial a peer | [`Network::connect_stream`], with an [`Address`] and [`DialOptions`] |
//! | Read and write bytes | [`Stream`], and the futures of [`StreamExt`] |
//! | Exchange WebSocket messages | [`Network::connect_messages`], which gives [`Messages`] |
//! | Open substreams on WebRTC or WebTransport | [`Network::connect_multistream`], and [`ConnectionExt`] |
//!
//! Import the [`prelude`] to have all these traits' methods in scope. No task runs behind a stream, so it
//! makes progress only while you wait on it.
//!
//! ```
//! use core::time::Duration;
//!
//! use platform_core::{Address, DialOptions, Platform, prelude::*};
//!
//! /// Sends a request, and gives a reply that is known to have `length` bytes.
//! async fn ask(
//!     platform: &impl Platform,
//!     address: &Address,
//!     mut request: &[u8],
//!     length: usize,
//! ) -> Result<Vec<u8>, Box<dyn core::error::Error>> {
//!     let mut stream = platform.connect_stream(address, DialOptions::default()).await?;
//!     stream.send_from(&mut request).await?;
//!     let reply = platform.timeout(Duration::from_secs(20), stream.fill(length)).await??;
//!     let reply = reply.ok_or("the peer closed with no reply")?[..length].to_vec();
//!     Ok(reply) // Dropping the stream closes it in order.
//! }
//!
//! let address: Address = "/dns/node.example/tcp/30333".parse()?;
//! assert_eq!(address, "tcp://node.example:30333".parse()?);
//! # Ok::<(), platform_core::AddressError>(())
//! ```
//!
//! [`Limits`] bounds buffers and waits, and [`Policy`] says what may be dialled. The numbered rules that
//! these pages cite are in `docs/contract.md`.
//!
//! # Writing a backend
//!
//! A backend implements [`Network`], [`Clock`], [`Spawn`] and [`Entropy`], which together make a
//! [`Platform`]. For each transport it writes a [`wire::Wire`], and [`wire::Buffered`] makes a
//! stream of that. Only a backend needs [`wire`], [`keep_alive`], [`Dial`], [`Registry`] and [`Ticket`].
//!
//! # Features
//!
//! | Feature | Adds |
//! | --- | --- |
//! | `std` (default) | `StreamIo`, `MessageIo`, conversions to `std::io::Error`, a per-thread pool of buffers |
//! | `lifecycle` (default) | `counts`, `network_changed`, `shutdown`, and the log's debug events |
//! | `tokio` | tokio's I/O traits on `StreamIo` |
//! | `multiaddr` | `Address: TryFrom<&multiaddr::Multiaddr>` |
//! | `bytes` | `wire::Chunk: From<bytes::Bytes>` |
//!
//! A target with no atomic compare-and-swap, such as thumbv6m, has everything but `BoxedPlatform` and
//! `lifecycle`.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;
#[cfg(any(feature = "std", test))]
extern crate std;

mod address;
#[cfg(target_has_atomic = "ptr")]
mod boxed;
mod connection;
mod dial;
mod forward;
#[cfg(feature = "std")]
mod io_error;
pub mod keep_alive;
mod message;
mod platform;
mod registry;
mod source;
mod stream;
mod time;
pub mod wire;

pub use address::{
    Address, AddressError, AddressErrorKind, AddressKind, Family, Host, HostKind, Name, PeerId,
    Transport,
};
#[cfg(target_has_atomic = "ptr")]
pub use boxed::{BoxedPlatform, BoxedStream};
pub use connection::{
    Connection, Direction, Fingerprints, NoConnection, OpenError, boxed::BoxedConnection,
    wait::ConnectionExt,
};
pub use dial::{
    Dial, Mode,
    error::{ConnectError, ConnectErrorKind},
    fetch::Fetch,
    limits::Limits,
    need::{Need, Needs},
    network::{Network, Restriction},
    option_error::OptionError,
    options::{DialOptions, KeepAlive},
    pin::{fetch_pin, parse_pin},
    policy::Policy,
    proxy::{Proxy, ProxyProtocol, rules::ProxyRules},
    webrtc::{Framing, WebRtcVersion},
};
#[cfg(feature = "std")]
pub use message::io::MessageIo;
pub use message::{Message, MessageRef, Messages, TrySendError};
pub use platform::{Entropy, LocalPlatform, Platform, Spawn};
#[cfg(feature = "lifecycle")]
pub use registry::lifecycle::counts::Counts;
pub use registry::{Registry, Ticket};
#[cfg(feature = "std")]
pub use stream::io::StreamIo;
pub use stream::{
    MAX_SLICES, Stream,
    details::Details,
    error::{ConsumeError, Ended, ReadError, SendError},
    reset::{Reset, ResetKind},
    status::{ReadBuffer, ReceiveState, SendState, Status},
    wait::StreamExt,
};
pub use time::{Clock, ClockExt, Elapsed, Instant};

/// The futures that the traits' methods return, and one for backends.
pub mod future {
    #[cfg(feature = "lifecycle")]
    pub use crate::registry::lifecycle::shutdown::Shutdown;
    pub use crate::{
        connection::wait::{Accept, NextSubstream, Open},
        dial::connect::{Connect, ConnectMessages},
        registry::task::Stoppable,
        stream::wait::{Close, Fill, Flush, SendFrom, Update, Writable},
        time::{Timeout, YieldNow},
    };
}

/// Every trait's methods, without the names, which other crates use too.
pub mod prelude {
    pub use crate::{
        Clock as _, ClockExt as _, Connection as _, ConnectionExt as _, Entropy as _, Network as _,
        Spawn as _, Stream as _, StreamExt as _,
    };
}
