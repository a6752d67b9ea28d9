//! Faults in dials with ALPN, a pin, a proxy or a keep-alive.

use std::net::SocketAddr;

use backend_tokio::{SocketStream, TokioPlatform};
use platform_core::{Address, ConnectError, ConnectErrorKind, DialOptions, Network};

use crate::Fault;

pub(crate) async fn dial(
    fault: Fault,
    sound: TokioPlatform,
    address: Address,
    options: DialOptions,
) -> Result<SocketStream, ConnectError> {
    let bare = DialOptions::default().with_limits(options.limits.unwrap_or_default());
    let plain = || sound.connect_stream(&address, bare.clone());
    let asked = || sound.connect_stream(&address, options.clone());
    match fault {
        Fault::IgnoresTheRequest
        | Fault::OffersNoProtocol
        | Fault::NeverProbes
        | Fault::GivesUpWithNoProbe => plain().await,
        Fault::TrustsTheRootsOverAPin | Fault::GoesRoundAFailedProxy => match asked().await {
            Err(_) => plain().await,
            dialled => dialled,
        },
        Fault::NeedsTheRootsBesideAPin => plain().await.and(asked().await),
        Fault::RefusesWhatItDeclared => Err(ConnectError::new(ConnectErrorKind::Unsupported, "no")),
        Fault::ResolvesForTheProxy => {
            let resolved = SocketAddr::from(([127, 0, 0, 1], address.port()));
            sound.connect_stream(&resolved.into(), options).await
        }
        Fault::BlamesTheProxyForAll => {
            let blame =
                |error: ConnectError| ConnectError::new(ConnectErrorKind::Proxy, error.to_string());
            asked().await.map_err(blame)
        }
        _ => asked().await,
    }
}
