//! An HTTP server for tests on the simulator.

use std::sync::Arc;

use adapter_hyper::Io;
use backend_sim::{SetupError, SimPlatform};
use bytes::Bytes;
use http::{Request, Response};
use http_body_util::BodyExt;
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use platform_core::{Spawn, Transport};

use crate::BoxError;

/// Answers each request to a port of `host` with `handler`, until the host crashes or the run ends.
///
/// `transport` is `Tcp` for http, and `Tls` for https. It speaks HTTP/1.1. A body of the handler's
/// that fails cuts the reply off, and a handler that never ends is a server that stalls.
///
/// ```
/// use platform_core::Transport;
/// use platform_http::{Client, http::Response};
///
/// backend_sim::run(1, async |sim| {
///     platform_http::sim::serve(&sim.host("node")?, Transport::Tls, 443, async |request| {
///         Response::new(format!("you asked for {}", request.uri()))
///     })?;
///     let client = Client::new(sim.host("wallet")?);
///     assert_eq!(client.get("https://node/fees").await?, "you asked for /fees");
///     Ok(())
/// })?;
/// # Ok::<(), backend_sim::Failure>(())
/// ```
pub fn serve<F, B>(
    host: &SimPlatform,
    transport: Transport,
    port: u16,
    handler: impl Fn(Request<Bytes>) -> F + Send + Sync + 'static,
) -> Result<(), SetupError>
where
    F: Future<Output = Response<B>> + Send + 'static,
    B: http_body::Body<Data: Send, Error: Into<BoxError>> + Send + 'static,
{
    let mut listener = host.listen(transport, port)?;
    let (spawner, handler) = (host.clone(), Arc::new(handler));
    let service = service_fn(move |request: Request<Incoming>| {
        let handler = handler.clone();
        async move {
            let (head, body) = request.into_parts();
            let body = body.collect().await?.to_bytes();
            Ok::<_, hyper::Error>(handler(Request::from_parts(head, body)).await)
        }
    });
    host.spawn("http listener", async move {
        while let Ok(stream) = listener.accept().await {
            let connection = http1::Builder::new()
                // The real clock would make two runs of one seed differ.
                .auto_date_header(false)
                .serve_connection(Io::<SimPlatform>::new(stream), service.clone());
            // A client that goes away is no failure of the server's.
            spawner.spawn("http server", async { drop(connection.await) });
        }
    });
    Ok(())
}
