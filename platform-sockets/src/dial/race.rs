//! Racing a name's addresses, as RFC 8305 describes.

use std::{io, net::SocketAddr, pin::pin, time::Duration};

use futures::{
    StreamExt,
    future::{Either, select},
    stream::FuturesUnordered,
};
use platform_core::{Clock, ConnectError, ConnectErrorKind, Ticket};

use crate::{Runtime, SocketPlatform};

/// The RFC's Connection Attempt Delay.
pub(crate) const HEAD_START: Duration = Duration::from_millis(250);
/// Whoever owns a name chooses how many addresses it has, and each attempt holds a socket.
pub(crate) const MAX_ATTEMPTS: usize = 16;

/// Gives the first socket to connect with its address, and closes the others. Each attempt starts when one has
/// failed, or when the one before it has had its head start.
pub(super) async fn connect<R: Runtime>(
    platform: &SocketPlatform<R>,
    ticket: &Ticket,
    candidates: Vec<SocketAddr>,
) -> Result<(R::Tcp, SocketAddr), ConnectError> {
    let mut waiting = interleave(candidates).into_iter().take(MAX_ATTEMPTS);
    let mut attempts = FuturesUnordered::new();
    let mut failures = Vec::new();
    loop {
        if let Some(address) = waiting.next() {
            ticket.log_attempt(address);
            attempts.push(async move { (address, platform.runtime().connect_tcp(address).await) });
        }
        let outcome = if waiting.len() == 0 {
            attempts.next().await
        } else {
            match select(attempts.next(), pin!(platform.sleep(HEAD_START))).await {
                Either::Left((outcome, _)) => outcome,
                Either::Right(_) => continue,
            }
        };
        match outcome {
            Some((address, Ok(socket))) => return Ok((socket, address)),
            Some((address, Err(error))) => failures.push((address, error)),
            None => return Err(explain(failures)),
        }
    }
}

/// Alternates the families, starting with the one that the resolver put first.
pub(crate) fn interleave(candidates: Vec<SocketAddr>) -> Vec<SocketAddr> {
    let preferred = candidates.first().map(SocketAddr::is_ipv6);
    let (first, second): (Vec<_>, Vec<_>) = candidates
        .into_iter()
        .partition(|address| Some(address.is_ipv6()) == preferred);
    let mut second = second.into_iter();
    let mut ordered = Vec::new();
    for address in first {
        ordered.push(address);
        ordered.extend(second.next());
    }
    ordered.extend(second);
    ordered
}

/// Names every failure, and takes its kind and its source from the one that says most. That is a
/// refusal, as it shows that the host is there.
fn explain(failures: Vec<(SocketAddr, io::Error)>) -> ConnectError {
    let describe = |(address, error): &(SocketAddr, io::Error)| format!("{address}: {error}");
    let causes = failures.iter().map(describe).collect::<Vec<_>>().join("; ");
    let ranked = failures.into_iter().map(|(_, error)| match error.kind() {
        io::ErrorKind::ConnectionRefused => (0, ConnectErrorKind::Refused, error),
        io::ErrorKind::TimedOut => (1, ConnectErrorKind::TimedOut, error),
        _ => (2, ConnectErrorKind::Unreachable, error),
    });
    match ranked.min_by_key(|(rank, ..)| *rank) {
        Some((_, kind, error)) => ConnectError::new(kind, causes).with_source(error),
        None => ConnectError::new(ConnectErrorKind::Unreachable, causes),
    }
}
