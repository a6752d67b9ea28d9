//! Servers that reply before the upload has ended.

use std::{convert::Infallible, future::pending};

use adapter_hyper::Io;
use backend_sim::{Link, SimPlatform};
use futures::{StreamExt as _, channel::mpsc, future::select, stream};
use http_body::Frame;
use http_body_util::{BodyExt, Either, Full, StreamBody};
use hyper::{body::Incoming, server::conn::http2, service::service_fn};
use platform_core::{Transport, prelude::*};
use platform_http::{
    Bytes, Client, ErrorKind,
    http::{Request, Response},
};

use crate::faults::{Executor, Outcome, SECOND, drip, run};

/// More than all buffers hold.
const LARGE: usize = 12 << 20;
const OK: &str = "HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\nok";

/// What a server does with the upload once it has replied.
#[derive(Clone, Copy, Debug)]
enum Then {
    Reads,
    Stalls,
    HangsUp,
    /// Only HTTP/2 can end a request and keep the connection.
    Declines,
}

async fn post(client: &Client, url: &str, size: usize) -> Result<Bytes, ErrorKind> {
    let outcome = client.post(url, "text/plain", vec![b'#'; size]).await;
    outcome.map_err(|error| error.kind())
}

/// Sends `first` at once, and `last` when `size` bytes of the upload have come, which it then reports.
fn serve_http1(
    node: &SimPlatform,
    [first, last]: [&'static str; 2],
    then: Then,
    size: usize,
) -> Outcome<mpsc::UnboundedReceiver<usize>> {
    let (mut listener, clock) = (node.listen(Transport::Tcp, 80)?, node.clone());
    let (report, reports) = mpsc::unbounded();
    node.spawn("server", async move {
        let mut stream = listener.accept().await.unwrap();
        stream.fill(1).await.unwrap();
        stream.send_from(&mut first.as_bytes()).await.unwrap();
        stream.flush().await.unwrap();
        clock.sleep(SECOND).await;
        match then {
            Then::Reads => {}
            Then::Stalls => pending().await,
            Then::HangsUp | Then::Declines => return stream.reset(),
        }
        let mut count = 0;
        while count < size
            && let Ok(Some(bytes)) = stream.fill(1).await
        {
            count += bytes.iter().filter(|&&byte| byte == b'#').count();
            let length = bytes.len();
            stream.consume(length).unwrap();
        }
        let _ = stream.send_from(&mut last.as_bytes()).await;
        let _ = report.unbounded_send(count);
    });
    Ok(reports)
}

/// Replies at once, and reports the size of the upload. The reply's body comes only after that if it `is_late`.
fn serve_http2(
    node: &SimPlatform,
    status: u16,
    is_late: bool,
    then: Then,
) -> Outcome<mpsc::UnboundedReceiver<usize>> {
    let mut listener = node.listen(Transport::Tls, 443)?.with_alpn(&[b"h2"]);
    let (host, (report, reports)) = (node.clone(), mpsc::unbounded());
    node.spawn("server", async move {
        let stream = listener.accept().await.unwrap();
        let service = service_fn(|request: Request<Incoming>| {
            let (report, (done, has_read)) = (report.clone(), mpsc::unbounded());
            host.spawn("upload", async move {
                match then {
                    Then::Reads => {}
                    Then::Stalls | Then::HangsUp => pending().await,
                    Then::Declines => return,
                }
                let upload = request.into_body().collect().await.unwrap();
                let _ = report.unbounded_send(upload.to_bytes().len());
                let _ = done.unbounded_send(Ok::<_, Infallible>(Frame::data(Bytes::from("ok"))));
            });
            let body = match is_late {
                true => Either::Left(StreamBody::new(has_read)),
                false => Either::Right(Full::new(Bytes::from("ok"))),
            };
            async move { Response::builder().status(status).body(body) }
        });
        let connection = http2::Builder::new(Executor(host.clone()))
            .auto_date_header(false)
            .serve_connection(Io::<SimPlatform>::new(stream), service);
        match then {
            Then::HangsUp => drop(select(connection, Box::pin(host.sleep(SECOND))).await),
            _ => drop(connection.await),
        }
    });
    Ok(reports)
}

#[test]
fn an_http1_upload_ends_after_a_2xx_or_the_call_fails() {
    for reply in [
        OK,
        "HTTP/1.1 204 No Content\r\n\r\n",
        "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: 0\r\n\r\n",
        "HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n0\r\n\r\n",
    ] {
        // With some sizes the end of the upload is in hyper's buffer when the reply comes.
        for size in (10..24).map(|power| 1 << power).chain([LARGE]) {
            run(async |_, node, client| {
                let mut reports = serve_http1(&node, [reply, ""], Then::Reads, size)?;
                match post(&client, "http://node", size).await {
                    Ok(_) => assert_eq!(reports.next().await, Some(size), "{reply}"),
                    Err(kind) => assert!(reply.contains("close") && kind == ErrorKind::CutOff),
                }
                Ok(())
            });
        }
    }
}

#[test]
fn an_http1_upload_that_cannot_end_fails_the_call() {
    let refusal = "HTTP/1.1 413 Too Large\r\ncontent-length: 0\r\n\r\n";
    for (reply, then, expected) in [
        (OK, Then::Stalls, ErrorKind::Stalled),
        (OK, Then::HangsUp, ErrorKind::CutOff),
        (refusal, Then::Stalls, ErrorKind::Status),
    ] {
        run(async |_, node, client| {
            serve_http1(&node, [reply, ""], then, LARGE)?;
            assert_eq!(post(&client, "http://node", LARGE).await, Err(expected));
            Ok(())
        });
    }
}

#[test]
fn an_http2_upload_ends_after_a_2xx_or_the_call_fails() {
    for (status, then, expected) in [
        (200, Then::Reads, Ok("ok")),
        (200, Then::Declines, Ok("ok")),
        (200, Then::Stalls, Err(ErrorKind::Stalled)),
        (200, Then::HangsUp, Err(ErrorKind::CutOff)),
        (413, Then::Stalls, Err(ErrorKind::Status)),
    ] {
        run(async |_, node, client| {
            let mut reports = serve_http2(&node, status, false, then)?;
            let outcome = post(&client, "https://node", LARGE).await;
            assert_eq!(outcome, expected.map(Bytes::from), "{then:?}");
            if let Then::Reads = then {
                assert_eq!(reports.next().await, Some(LARGE));
            }
            Ok(())
        });
    }
}

#[test]
fn an_upload_that_moves_after_the_head_is_no_stall() {
    for url in ["http://node", "https://node"] {
        run(async |sim, node, client| {
            let size = 4 << 20;
            sim.set_default_link(Link::new(SECOND / 10).with_bandwidth(20_000)?);
            serve_http1(&node, [&OK[..OK.len() - 2], "ok"], Then::Reads, size)?;
            serve_http2(&node, 200, true, Then::Reads)?;
            assert_eq!(post(&client, url, size).await, Ok("ok".into()));
            Ok(())
        });
    }
}

#[test]
fn a_pause_of_the_upload_is_a_stall_only_in_the_middle_of_a_reply() {
    for (is_late, pauses, expected) in [
        (true, &[0, 29, 29, 29][..], Ok("ok")),
        (true, &[0, 100], Err(ErrorKind::Stalled)),
        (false, &[0, 100], Ok("ok")),
    ] {
        run(async |_, node, client| {
            serve_http2(&node, 200, is_late, Then::Reads)?;
            let request = Request::post("https://node").body(drip(node.clone(), pauses))?;
            let outcome = client.send(request).await?.into_body().bytes().await;
            let outcome = outcome.map_err(|error| error.kind());
            assert_eq!(outcome, expected.map(Bytes::from));
            Ok(())
        });
    }
}

#[test]
fn an_upload_that_fails_after_a_2xx_fails_the_call() {
    for url in ["http://node", "https://node"] {
        run(async |sim, node, client| {
            serve_http1(&node, [OK, ""], Then::Stalls, 0)?;
            serve_http2(&node, 200, false, Then::Stalls)?;
            let pause = sim.sleep(10 * SECOND);
            let failure = stream::once(async {
                pause.await;
                Err::<Frame<Bytes>, _>("the disk failed")
            });
            let request = Request::post(url).body(StreamBody::new(failure))?;
            let outcome = client.send(request).await?.into_body().bytes().await;
            assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Upload);
            Ok(())
        });
    }
}
