//! The reference peer for HTTP. It uses no crate of the platform, and runs on any stream that hyper takes.

mod routes;
mod server;

use std::{
    collections::BTreeMap,
    sync::{
        Arc, Mutex,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use futures::{channel::mpsc, future::BoxFuture, lock};
use hyper::{
    header::{self, HeaderValue},
    rt::{Read, Write},
    server::conn::{http1, http2},
    service::service_fn,
};
pub use server::Server;

/// What the peer remembers. Its clones share that.
#[derive(Clone, Debug, Default)]
pub struct Peer {
    records: Arc<Mutex<BTreeMap<String, Arc<Record>>>>,
    connections: Arc<AtomicU64>,
}

/// What it has seen of one case, which names itself in the first segment of each path.
#[derive(Debug)]
struct Record {
    requests: AtomicU64,
    sent: AtomicU64,
    ended: AtomicU64,
    release: mpsc::UnboundedSender<()>,
    releases: lock::Mutex<mpsc::UnboundedReceiver<()>>,
}

impl Default for Record {
    fn default() -> Self {
        let (release, releases) = mpsc::unbounded();
        Self {
            requests: 0.into(),
            sent: 0.into(),
            ended: 0.into(),
            release,
            releases: releases.into(),
        }
    }
}

#[derive(Clone)]
struct Executor(Arc<dyn Fn(BoxFuture<'static, ()>) + Send + Sync>);

impl<F: Future<Output = ()> + Send + 'static> hyper::rt::Executor<F> for Executor {
    fn execute(&self, task: F) {
        self.0(Box::pin(task));
    }
}

impl Peer {
    /// Serves one connection. It is told the version, since hyper-util 0.1.22 takes an HTTP/2 preface
    /// that comes in parts for HTTP/1.1.
    pub async fn serve(
        self,
        io: impl Read + Write + Unpin + Send + 'static,
        is_http2: bool,
        spawn: impl Fn(BoxFuture<'static, ()>) + Send + Sync + 'static,
    ) {
        let connection = self.connections.fetch_add(1, Relaxed);
        let service = service_fn(move |request: hyper::Request<_>| {
            let id = request.uri().path().split('/').nth(1).unwrap_or_default();
            let mut records = self.records.lock().expect("no route panics");
            let record = records.entry(id.into()).or_default().clone();
            async move {
                let is_open = !request.uri().path().ends_with("/no-cors");
                let mut reply = routes::answer(request, record, connection).await?;
                let mut add = |name, value| {
                    (reply.headers_mut()).insert(name, HeaderValue::from_static(value));
                };
                add(header::SET_COOKIE, "visit=1; Path=/");
                if is_open {
                    add(header::ACCESS_CONTROL_ALLOW_ORIGIN, "*");
                    add(header::ACCESS_CONTROL_EXPOSE_HEADERS, "*");
                }
                anyhow::Ok(reply)
            }
        });
        // Many cases end a connection badly on purpose.
        let _ = if is_http2 {
            let mut builder = http2::Builder::new(Executor(Arc::new(spawn)));
            builder
                .auto_date_header(false)
                .serve_connection(io, service)
                .await
        } else {
            let mut builder = http1::Builder::new();
            builder
                .auto_date_header(false)
                .serve_connection(io, service)
                .await
        };
    }
}
