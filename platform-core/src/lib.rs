//! The traits that a light client is written against, and that a backend implements.
//!
//! A [`Stream`] has a bounded send buffer, a sending side that can be closed on its own, and an
//! explicit reset state. It is *flat*: no task runs behind it, and the caller's poll drives the
//! socket. The numbered rules that these pages cite are in `docs/contract.md`.
//!
//! ```
//! use platform_core::{Address, DialOptions, Platform, prelude::*};
//!
//! /// Sends a request, ends the sending side, and reads the reply until the peer ends too. Only
//! /// TCP tells the peer of our end: a WebSocket peer must end of its own accord.
//! async fn ask(
//!     platform: &impl Platform,
//!     address: &Address,
//!     mut request: &[u8],
//! ) -> Result<Vec<u8>, Box<dyn core::error::Error>> {
//!     let mut stream = platform.connect_stream(address, DialOptions::default()).await?;
//!     stream.send_from(&mut request).await?;
//!     stream.close_send();
//!     let mut reply = Vec::new();
//!     while let Some(bytes) = stream.fill(1).await? {
//!         reply.extend_from_slice(bytes);
//!         let read = bytes.len();
//!         stream.consume(read)?;
//!     }
//!     Ok(reply)
//! }
//!
//! let address: Address = "/dns/node.example/tcp/30333".parse()?;
//! assert_eq!(address.transport(), platform_core::Transport::Tcp);
//! # Ok::<(), platform_core::AddressError>(())
//! ```
//!
//! A backend implements [`Network`], [`Clock`], [`Spawn`] and [`Entropy`], which together make a
//! [`Platform`]. For each transport it writes a [`wire::Wire`], and [`wire::Buffered`] makes a
//! stream of that.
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
    pin::parse_pin,
    policy::Policy,
    proxy::{Proxy, ProxyProtocol, rules::ProxyRules},
    webrtc::{Framing, WebRtcVersion},
};
#[cfg(feature = "std")]
pub use message::io::MessageIo;
pub use message::{Message, Messages, TrySendError};
pub use platform::{Entropy, LocalPlatform, Platform, Spawn};
pub use registry::{Registry, Ticket, counts::Counts};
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
    pub use crate::registry::shutdown::Shutdown;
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
