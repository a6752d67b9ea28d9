//! The bound for a client that stays on one thread.

use core::fmt::Debug;

use crate::{Clock, Entropy, Network};

/// A [`Platform`](crate::Platform) with no `Send`, no `Sync` and no [`Spawn`](crate::Spawn), whose
/// tasks are `Send`. It is blanket-implemented, and every `Platform` is one.
///
/// A client with this bound also runs on a stack whose sockets cannot leave their thread, such as
/// embassy-net. It joins its futures, or has its caller spawn them.
///
/// ```
/// use core::time::Duration;
///
/// use platform_core::{Address, DialOptions, LocalPlatform, Platform, prelude::*};
///
/// async fn is_up(platform: impl LocalPlatform, address: &Address) -> bool {
///     let dial = platform.connect_stream(address, DialOptions::default());
///     matches!(platform.timeout(Duration::from_secs(5), dial).await, Ok(Ok(_)))
/// }
///
/// async fn on_any_platform(platform: impl Platform, address: &Address) -> bool {
///     is_up(platform, address).await
/// }
/// ```
pub trait LocalPlatform:
    Network<Stream: Unpin + Debug, Connection: Unpin + Debug> + Clock + Entropy + Clone
{
}

impl<P> LocalPlatform for P where
    P: Network<Stream: Unpin + Debug, Connection: Unpin + Debug> + Clock + Entropy + Clone
{
}
