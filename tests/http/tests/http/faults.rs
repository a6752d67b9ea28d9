//! Faulty servers and long waits, which the simulator makes exact.

use std::{
    convert::Infallible,
    error::Error,
    io::Write,
    sync::{Arc, Mutex},
    time::Duration,
};

use adapter_hyper::Io;
use backend_sim::{Fault, Link, Sim, SimPlatform, SimStream};
use flate2::{Compression, write::GzEncoder};
use futures::{StreamExt as _, channel::mpsc, future::join, stream};
use http_body::Frame;
use http_body_util::StreamBody;
use hyper::{body::Incoming, server::conn::http2, service::service_fn};
use platform_core::{Transport, prelude::*};
use platform_http::{
    Bytes, Client, ErrorKind,
    http::{Request, Response},
    sim::serve,
};

pub(crate) const SECOND: Duration = Duration::from_secs(1);
const OK: &[u8] = b"HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\nok";

pub(crate) type Outcome<T = ()> = Result<T, Box<dyn Error>>;

pub(crate) fn run(test: impl AsyncFnOnce(Sim, SimPlatform, Client) -> Outcome) {
    backend_sim::run(1, async |sim| {
        let (node, client) = (sim.host("node")?, Client::new(sim.host("wallet")?));
        test(sim, node, client).await
    })
    .unwrap();
}

/// Reads one request that has no body. False if the client has ended instead.
async fn read_request(stream: &mut SimStream) -> bool {
    let mut length = 0;
    while let Ok(Some(bytes)) = stream.fill(length + 1).await {
        length = bytes.len();
        if bytes.ends_with(b"\r\n\r\n") {
            return stream.consume(length).is_ok();
        }
    }
    false
}

/// Answers the first request of each connection with `reply`, and hangs up at the second, or at once
/// unless it `keeps_alive`. Gives the number of requests so far.
fn answer_once(node: &SimPlatform, reply: Vec<u8>, keeps_alive: bool) -> Outcome<Arc<Mutex<u32>>> {
    let (mut listener, count) = (node.listen(Transport::Tcp, 80)?, Arc::new(Mutex::new(0)));
    let requests = count.clone();
    node.spawn("server", async move {
        while let Ok(mut stream) = listener.accept().await {
            assert!(read_request(&mut stream).await);
            *count.lock().unwrap() += 1;
            let _ = stream.send_from(&mut &reply[..]).await;
            if keeps_alive && read_request(&mut stream).await {
                *count.lock().unwrap() += 1;
            }
        }
    });
    Ok(requests)
}

fn gzip(data: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(data).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn an_odd_reply_is_read_or_named() {
    use ErrorKind::{CutOff, NoReply, Protocol, Redirect, Status};
    let ok = |rest: &str, body: &[u8]| {
        [b"HTTP/1.1 200 OK\r\n", rest.as_bytes(), b"\r\n\r\n", body].concat()
    };
    let moved = |to: &str| format!("HTTP/1.1 302 Found\r\n{to}\r\n\r\n").into_bytes();
    let zipped = |body: &[u8]| ok("content-encoding: GZIP", body);
    let mut wrong_sum = gzip(b"ok");
    *wrong_sum.iter_mut().nth_back(5).unwrap() ^= 1;
    for (reply, expected) in [
        (ok("a: folded\r\n line", b"ok"), Ok("ok")),
        ([b"HTTP/1.1 103 Early Hints\r\n\r\n", OK].concat(), Ok("ok")),
        (zipped(&[gzip(b"o"), gzip(b"k")].concat()), Ok("ok")),
        (zipped(b""), Ok("")),
        (zipped(b"this is no gzip stream"), Err(Protocol)),
        (zipped(&gzip(b"ok")[..5]), Err(CutOff)),
        (zipped(&wrong_sum), Err(CutOff)),
        (ok("content-encoding: br", b"ok"), Err(Protocol)),
        (ok("content-length: 3", b"ok"), Err(CutOff)),
        (
            ok("content-length: 2\r\ncontent-length: 3", b"ok"),
            Err(Protocol),
        ),
        (
            ok("transfer-encoding: chunked", b"2\r\nok\r\n"),
            Err(CutOff),
        ),
        (
            ok(&format!("a: {}", "a".repeat(1 << 20)), b""),
            Err(Protocol),
        ),
        (b"SSH-2.0-OpenSSH\r\n".into(), Err(Protocol)),
        (b"HTTP/1.1 200".into(), Err(NoReply)),
        (Vec::new(), Err(NoReply)),
        (moved("a: b"), Err(Status)),
        (moved("location: file:///etc/hosts"), Err(Redirect)),
        (moved("location: http://me:key@node/"), Err(Redirect)),
    ] {
        run(async |_, node, client| {
            answer_once(&node, reply.clone(), false)?;
            let outcome = client.get("http://node").await;
            let shown = format!(
                "{}: {outcome:?}",
                reply[..reply.len().min(90)].escape_ascii()
            );
            let outcome = outcome.map_err(|error| error.kind());
            assert_eq!(outcome, expected.map(Bytes::from), "{shown}");
            Ok(())
        });
    }
}

#[test]
fn a_gzip_bomb_comes_in_small_pieces() {
    run(async |_, node, client| {
        let head = b"HTTP/1.1 200 OK\r\ncontent-encoding: gzip\r\n\r\n";
        answer_once(&node, [&head[..], &gzip(&vec![0; 2 << 20])].concat(), false)?;
        let request = Request::get("http://node").body(String::new())?;
        let (mut body, mut length) = (client.send(request).await?.into_body(), 0);
        while let Some(chunk) = body.chunk().await? {
            assert!(chunk.len() <= 128 << 10, "{}", chunk.len());
            length += chunk.len();
        }
        assert_eq!(length, 2 << 20);
        Ok(())
    });
}

#[test]
fn only_an_idempotent_request_is_repeated_on_a_stale_connection() {
    run(async |_, node, client| {
        let requests = answer_once(&node, OK.into(), true)?;
        client.get("http://node").await?;
        assert_eq!(client.get("http://node").await?, "ok");
        assert_eq!(*requests.lock().unwrap(), 3);
        let error = client
            .post("http://node", "text/plain", "")
            .await
            .unwrap_err();
        assert_eq!(
            (error.kind(), *requests.lock().unwrap()),
            (ErrorKind::NoReply, 4)
        );
        Ok(())
    });
}

#[test]
fn a_post_avoids_a_connection_that_the_server_has_closed() {
    run(async |sim, node, client| {
        let requests = answer_once(&node, OK.into(), false)?;
        for _ in 0..3 {
            assert_eq!(client.post("http://node", "text/plain", "").await?, "ok");
            sim.sleep(SECOND).await;
        }
        assert_eq!(*requests.lock().unwrap(), 3);
        Ok(())
    });
}

#[test]
fn an_idle_connection_ends_after_30_s_or_with_its_client() {
    for (is_dropped, expected) in [(false, 30), (true, 0)] {
        run(async |sim, node, client| {
            let mut listener = node.listen(Transport::Tcp, 80)?;
            let server = async {
                let mut stream = listener.accept().await.unwrap();
                read_request(&mut stream).await;
                stream.send(OK).unwrap();
                assert_eq!(stream.fill(1).await, Ok(None));
            };
            let user = async {
                client.get("http://node").await.unwrap();
                (!is_dropped).then_some(client)
            };
            let _kept = join(server, user).await;
            assert_eq!(sim.now().since_origin().as_secs(), expected);
            Ok(())
        });
    }
}

/// Sends a byte after each pause.
pub(crate) fn drip(
    clock: SimPlatform,
    pauses: &'static [u32],
) -> impl http_body::Body<Data = Bytes, Error = Infallible> + Send {
    StreamBody::new(stream::iter(pauses.to_vec()).then(move |seconds| {
        let pause = clock.sleep(seconds * SECOND);
        async {
            pause.await;
            Ok(Frame::data(Bytes::from("a")))
        }
    }))
}

#[test]
fn a_stall_of_30_s_is_given_up_and_slow_progress_is_not() {
    run(async |sim, node, client| {
        let clock = node.clone();
        serve(&node, Transport::Tcp, 80, move |request| {
            let clock = clock.clone();
            async move {
                match request.uri().path() {
                    "/slow" => Response::new(drip(clock, &[29, 29, 29])),
                    "/body" => Response::new(drip(clock, &[10, 31])),
                    _ => std::future::pending().await,
                }
            }
        })?;
        let stalled = Err(ErrorKind::Stalled);
        for (path, expected, seconds) in [
            ("slow", Ok(3), 87),
            ("body", stalled, 40),
            ("head", stalled, 30),
        ] {
            let began = sim.now();
            let outcome = client
                .post(&format!("http://node/{path}"), "text/plain", "a")
                .await;
            let outcome = outcome.map(|body| body.len()).map_err(|error| error.kind());
            assert_eq!(
                (outcome, (sim.now() - began).as_secs()),
                (expected, seconds)
            );
        }
        Ok(())
    });
}

#[test]
fn a_slow_caller_or_a_slow_upload_is_no_stall() {
    run(async |sim, node, client| {
        serve(&node, Transport::Tcp, 80, async |request| {
            Response::new("a".repeat(request.body().len()))
        })?;
        let request = Request::post("http://node").body(drip(node.clone(), &[100, 100]))?;
        assert_eq!(client.send(request).await?.into_body().bytes().await?, "aa");

        sim.set_default_link(Link::new(SECOND / 10).with_bandwidth(20_000)?);
        let request = Request::post("http://node").body("a".repeat(2 << 20))?;
        let mut body = client.send(request).await?.into_body();
        let first = body.chunk().await?.ok_or("no body")?.len();
        sim.sleep(1000 * SECOND).await;
        assert_eq!(first + body.bytes().await?.len(), 2 << 20);
        Ok(())
    });
}

#[test]
fn a_streamed_body_does_not_follow_a_redirect() {
    run(async |_, node, client| {
        serve(&node, Transport::Tcp, 80, async |_| {
            let reply = Response::builder().status(307).header("location", "/");
            reply.body(String::new()).unwrap()
        })?;
        let request = Request::post("http://node").body(drip(node.clone(), &[0]))?;
        let error = client.send(request).await.unwrap_err();
        assert!(
            error.to_string().contains("cannot be sent again"),
            "{error}"
        );
        Ok(())
    });
}

#[test]
fn a_simulated_browser_asks_leave_and_hides_headers() {
    run(async |sim, node, _| {
        serve(&node, Transport::Tls, 443, async |_| {
            let reply = Response::builder().header("access-control-allow-origin", "*");
            reply.header("x-height", 7).body(String::new()).unwrap()
        })?;
        let client = Client::new(sim.browser("page")?);
        let reply = client
            .send(Request::get("https://node").body(String::new())?)
            .await?;
        assert!(!reply.headers().contains_key("x-height"));
        client.post("https://node", "text/plain", "{}").await?;
        for url in ["https://node", "https://node:1"] {
            let error = client
                .post(url, "application/json", "{}")
                .await
                .unwrap_err();
            assert!(error.to_string().contains("CORS"), "{error}");
        }
        Ok(())
    });
}

#[test]
fn a_shutdown_closes_idle_connections_and_fails_later_requests() {
    run(async |sim, node, _| {
        answer_once(&node, OK.into(), true)?;
        let host = sim.host("phone")?;
        let client = Client::new(host.clone());
        client.get("http://node").await?;
        assert_eq!(host.counts().streams(), 1);
        host.shutdown(SECOND).await;
        assert_eq!(host.counts().streams(), 0);
        let error = client.get("http://node").await.unwrap_err();
        let cause = error.connect_error().map(|cause| cause.kind());
        assert_eq!(cause, Some(platform_core::ConnectErrorKind::ShutDown));
        Ok(())
    });
}

#[test]
fn a_seed_replays() {
    let trace = |seed| {
        let run = backend_sim::run(seed, async |sim| {
            serve(&sim.host("node")?, Transport::Tls, 443, async |_| {
                Response::new("a".repeat(100_000))
            })?;
            let client = Client::new(sim.host("wallet")?);
            futures::future::try_join_all([(); 5].map(|()| client.get("https://node"))).await?;
            Ok(())
        });
        run.unwrap().hash()
    };
    for seed in 0..5 {
        assert_eq!(trace(seed), trace(seed));
    }
}

/// Serves HTTP/2 on port 443. A reply's body is its request's, as that comes.
fn echo_on_http2(node: &SimPlatform) -> Outcome {
    let (mut listener, host) = (
        node.listen(Transport::Tls, 443)?.with_alpn(&[b"h2"]),
        node.clone(),
    );
    node.spawn("listener", async move {
        while let Ok(stream) = listener.accept().await {
            let echo = service_fn(async |request: Request<Incoming>| {
                Ok::<_, Infallible>(Response::new(request.into_body()))
            });
            let connection = http2::Builder::new(Executor(host.clone()))
                .auto_date_header(false)
                .serve_connection(Io::<SimPlatform>::new(stream), echo);
            host.spawn("connection", async { drop(connection.await) });
        }
    });
    Ok(())
}

#[derive(Clone)]
pub(crate) struct Executor(pub(crate) SimPlatform);

impl<F: Future<Output = ()> + Send + 'static> hyper::rt::Executor<F> for Executor {
    fn execute(&self, task: F) {
        self.0.spawn("stream", task);
    }
}

#[test]
fn only_replies_keep_an_http2_connection_in_use() {
    run(async |sim, node, _| {
        echo_on_http2(&node)?;
        let phone = sim.host("phone")?;
        let client = Client::new(phone.clone());
        for _ in 0..5 {
            client.get("https://node").await?;
            sim.sleep(20 * SECOND).await;
            assert_eq!(phone.counts().streams(), 1);
        }
        sim.inject(&Fault::forget_connection(&phone));
        // The caller's deadline is short, so no request is there for long enough to stall.
        let ask = || phone.timeout(6 * SECOND, client.get("https://node"));
        assert!(ask().await.is_err() && ask().await.is_err());
        ask().await??;
        Ok(())
    });
}

#[test]
fn dropping_an_http2_reply_ends_its_upload() {
    run(async |sim, node, client| {
        echo_on_http2(&node)?;
        let (sender, frames) = mpsc::unbounded::<Result<_, Infallible>>();
        sender.unbounded_send(Ok(Frame::data(Bytes::from("a"))))?;
        let request = Request::post("https://node").body(StreamBody::new(frames))?;
        let mut body = client.send(request).await?.into_body();
        assert_eq!(body.chunk().await?, Some("a".into()));
        drop(body);
        sim.sleep(SECOND).await;
        assert!(sender.is_closed());
        client.get("https://node").await?;
        Ok(())
    });
}

#[test]
fn a_get_keeps_a_body_of_unknown_length() {
    run(async |_, node, client| {
        serve(&node, Transport::Tcp, 80, async |request| {
            let is_chunked = request.headers().contains_key("transfer-encoding");
            Response::new(format!("{} {is_chunked}", request.body().len()))
        })?;
        for (pauses, expected) in [(&[0, 0][..], "2 true"), (&[], "0 false")] {
            let request = Request::get("http://node").body(drip(node.clone(), pauses))?;
            let body = client.send(request).await?.into_body();
            assert_eq!(body.bytes().await?, expected);
        }
        Ok(())
    });
}

#[test]
fn a_transfer_coding_is_neither_asked_for_nor_taken_for_the_body() {
    run(async |_, node, client| {
        let head = b"HTTP/1.1 200 OK\r\ntransfer-encoding: gzip\r\n\r\n";
        answer_once(&node, [&head[..], &gzip(b"ok")].concat(), false)?;
        let error = client.get("http://node").await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Protocol);
        let request = Request::get("http://node").header("te", "gzip");
        let error = client.send(request.body(String::new())?).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Invalid);
        Ok(())
    });
}

#[test]
fn a_path_is_sent_in_a_form_that_a_browser_leaves_alone() {
    run(async |_, node, client| {
        serve(&node, Transport::Tcp, 80, async |request| {
            Response::new(request.uri().to_string())
        })?;
        for (path, expected) in [
            ("/a/b/%2e%2E/.%2e/%2E/c", "/c"),
            ("/a%2eb/%2e%2e%2e", "/a%2eb/%2e%2e%2e"),
            (r"/a\..\b?\", r"/a%5C..%5Cb?\"),
            ("/a`b", "/a%60b"),
        ] {
            assert_eq!(client.get(&format!("http://node{path}")).await?, expected);
        }
        Ok(())
    });
}
