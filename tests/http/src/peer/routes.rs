//! What the peer answers at `/CASE/ROUTE/ARGUMENT`.

use std::{
    convert::Infallible,
    io::{self, Write},
    sync::{Arc, atomic::Ordering::Relaxed},
};

use anyhow::{Result, bail};
use flate2::{Compression, write::GzEncoder};
use futures::{Stream, StreamExt, future, stream};
use http_body::Frame;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::{
    Method, Request, Response,
    body::{Bytes, Incoming},
    header,
    http::response::Builder,
};
use tonic::{Status, body::Body};
use tonic_prost::ProstCodec;
use tonic_web::GrpcWebLayer;
use tower::{Layer, ServiceExt, service_fn};

use super::Record;
use crate::{PATTERN, PERIOD, pattern};

/// A reply in progress.
struct Busy(Arc<Record>);

impl Busy {
    async fn released(&self) {
        self.0.releases.lock().await.next().await;
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        self.0.ended.fetch_add(1, Relaxed);
    }
}

fn whole(bytes: impl Into<Bytes>) -> Body {
    Body::new(Full::new(bytes.into()))
}

fn streamed(chunks: impl Stream<Item = io::Result<Bytes>> + Send + 'static) -> Body {
    Body::new(StreamBody::new(chunks.map(|chunk| chunk.map(Frame::data))))
}

/// Enough that no browser holds it back to guess its type.
const START: usize = 2048;

fn gzip(length: usize) -> io::Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(&pattern(length))?;
    encoder.finish()
}

/// An error ends the connection, or on HTTP/2 the stream.
pub(super) async fn answer(
    request: Request<Incoming>,
    record: Arc<Record>,
    connection: u64,
) -> Result<Response<Body>> {
    let (uri, reply) = (request.uri().clone(), Response::builder());
    let mut segments = uri.path().split('/').skip(2);
    let [route, argument] = [(); 2].map(|()| segments.next().unwrap_or_default());
    if request.method() == Method::OPTIONS {
        let reply = reply.header(header::ACCESS_CONTROL_ALLOW_METHODS, "*");
        let reply = reply.header(header::ACCESS_CONTROL_ALLOW_HEADERS, "*, authorization");
        return Ok(reply.body(Body::empty())?);
    }
    if route == "seen" {
        let counts = [&record.requests, &record.sent, &record.ended];
        let counts = counts.map(|count| count.load(Relaxed).to_string());
        return Ok(reply.body(whole(counts.join(" ")))?);
    }
    if route == "release" {
        record.release.unbounded_send(())?;
        return Ok(reply.body(Body::empty())?);
    }

    record.requests.fetch_add(1, Relaxed);
    let busy = Busy(record);
    if route == "grpc" {
        return Ok(grpc(request, busy).await);
    }
    let (head, body) = request.into_parts();
    let body = body.collect().await?.to_bytes();
    let reply = reply.header(header::CONTENT_TYPE, "application/octet-stream");
    Ok(match route {
        "echo" | "no-cors" => {
            let mut echo = format!("{} {uri}\n", head.method).into_bytes();
            for (name, value) in &head.headers {
                writeln!(echo, "{name}: {}", value.to_str()?)?;
            }
            reply.body(whole([&echo[..], b"\n", &body].concat()))
        }
        "connection" => reply.body(whole(format!("{:?} {connection}", head.version))),
        "status" => {
            let has_body = argument != "204" && head.method != Method::HEAD;
            let reply = reply.status(argument).header(header::RETRY_AFTER, 7);
            reply.body(whole(if has_body { "why" } else { "" }))
        }
        "bytes" => {
            let length: usize = argument.parse()?;
            let chunks = stream::iter((0..length).step_by(PERIOD)).map(move |offset| {
                let chunk = &PATTERN[..PERIOD.min(length - offset)];
                busy.0.sent.fetch_add(chunk.len() as u64, Relaxed);
                Ok(Bytes::from_static(chunk))
            });
            (reply.header(header::CONTENT_LENGTH, length)).body(streamed(chunks))
        }
        "gzip" | "half-gzip" | "two-gzips" => {
            let mut gzip = gzip(argument.parse()?)?;
            match route {
                "half-gzip" => gzip.truncate(gzip.len() / 2),
                "two-gzips" => gzip.extend_from_within(..),
                _ => {}
            }
            (reply.header(header::CONTENT_ENCODING, "gzip")).body(whole(gzip))
        }
        "cut" | "stall" => {
            let failure = stream::once(async move {
                busy.released().await;
                Err(io::Error::other("a cut"))
            });
            let mut start = PATTERN[..START].to_vec();
            let with_length = |reply: Builder| reply.header(header::CONTENT_LENGTH, 1 << 20);
            let reply = match argument {
                "with-length" => with_length(reply),
                "status-500" => with_length(reply).status(500),
                "gzip" => {
                    start = gzip(200_000)?;
                    start.truncate(start.len() / 2);
                    with_length(reply).header(header::CONTENT_ENCODING, "gzip")
                }
                _ => reply,
            };
            reply.body(streamed(stream::iter([Ok(start.into())]).chain(failure)))
        }
        "silent" => future::pending().await,
        "hang-up" => bail!("a hang-up"),
        "redirect" => {
            let location = uri.query().unwrap_or_default();
            let reply = reply.status(argument).header(header::LOCATION, location);
            reply.body(whole("moved"))
        }
        "to-euro" => (reply
            .status(302)
            .header(header::LOCATION, "echo/€".as_bytes()))
        .body(Body::empty()),
        "chain" => match argument.parse::<u32>()?.checked_sub(1) {
            Some(left) => (reply.status(302).header(header::LOCATION, left)).body(Body::empty()),
            None => reply.body(whole("the end")),
        },
        _ => reply.status(404).body(Body::empty()),
    }?)
}

/// Answers gRPC and gRPC-web with two messages, of which the second waits for a release.
async fn grpc(request: Request<Incoming>, busy: Busy) -> Response<Body> {
    let busy = Arc::new(busy);
    let follow = service_fn(move |call: tonic::Request<String>| {
        let (busy, word) = (busy.clone(), call.into_inner());
        let first = stream::iter([Ok::<_, Status>(format!("{word} 1"))]);
        let second = stream::once(async move {
            busy.released().await;
            Ok(format!("{word} 2"))
        });
        future::ok::<_, Status>(tonic::Response::new(first.chain(second).boxed()))
    });
    let service = service_fn(move |request: Request<Body>| {
        let follow = follow.clone();
        async move {
            let mut grpc = tonic::server::Grpc::new(ProstCodec::<String, String>::default());
            Ok::<_, Infallible>(grpc.server_streaming(follow, request).await)
        }
    });
    let reply: future::BoxFuture<'static, _> =
        Box::pin(GrpcWebLayer::new().layer(service).oneshot(request));
    let Ok(reply) = reply.await;
    reply
}
