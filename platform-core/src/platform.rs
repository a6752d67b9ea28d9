//! The small traits, and the one that bundles them.

use core::fmt::Debug;

use crate::{Clock, Network};

/// Runs the client's own tasks. The library spawns one only for a dropped stream that has more to deliver.
pub trait Spawn {
    /// Runs `task` to its end in the background. `name` is for diagnostics.
    fn spawn(&self, name: &str, task: impl Future<Output = ()> + Send + 'static);
}

impl<S: Spawn + ?Sized> Spawn for &S {
    fn spawn(&self, name: &str, task: impl Future<Output = ()> + Send + 'static) {
        S::spawn(self, name, task);
    }
}

/// Gives random bytes that are fit for keys.
pub trait Entropy {
    /// Fills all of `buffer` from a cryptographically secure source.
    ///
    /// # Panics
    ///
    /// If the system has no such source, since no weaker answer would be safe.
    fn fill_random(&self, buffer: &mut [u8]);
}

impl<E: Entropy + ?Sized> Entropy for &E {
    fn fill_random(&self, buffer: &mut [u8]) {
        E::fill_random(self, buffer);
    }
}

/// All four small traits in one handle that is cheap to clone. It is blanket-implemented.
///
/// Its streams and connections are `Send + Sync + Unpin` and its futures are `Send`, so a task can own
/// them with no further bound:
///
/// ```
/// use platform_core::{Address, DialOptions, Platform, prelude::*};
///
/// fn greet<P: Platform>(platform: P, address: Address) {
///     platform.clone().spawn("greet", async move {
///         if let Ok(mut stream) = platform.connect_stream(&address, DialOptions::default()).await {
///             platform.yield_now().await;
///             let _ = platform.timeout(core::time::Duration::from_secs(5), stream.close()).await;
///         }
///     });
/// }
/// ```
pub trait Platform:
    Network<
        Stream: Send + Sync + Unpin + Debug,
        Connection: Send + Sync + Unpin + Debug,
        ConnectStream: Send,
        ConnectMultistream: Send,
    > + Clock<Sleep: Send, Yield: Send>
    + Spawn
    + Entropy
    + Clone
    + Send
    + Sync
    + 'static
{
}

impl<P> Platform for P where
    P: Network<
            Stream: Send + Sync + Unpin + Debug,
            Connection: Send + Sync + Unpin + Debug,
            ConnectStream: Send,
            ConnectMultistream: Send,
        > + Clock<Sleep: Send, Yield: Send>
        + Spawn
        + Entropy
        + Clone
        + Send
        + Sync
        + 'static
{
}

/// A [`Platform`] with no `Send`, no `Sync` and no [`Spawn`], whose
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
