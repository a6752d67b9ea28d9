use std::time::Duration;

use backend_async_std::AsyncStdPlatform;
use backend_tokio::{Builder, Tokio, TokioPlatform};
use http_conformance::{Host, Route, peer::Server};
use platform_core::{BoxedPlatform, Clock, ConnectErrorKind, Policy, Transport};
use platform_http::{Client, http::Request};

use crate::run_cases;

fn host(server: &Server, build: impl Fn(Policy) -> BoxedPlatform) -> Host {
    Host {
        platform: build(Policy::default()),
        without_tls: Some(build(Policy::default().forbid(Transport::Tls))),
        route: Route::Native,
        sites: server.sites.clone(),
    }
}

fn on_tokio<T>(test: impl Future<Output = T>) -> T {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    runtime.enable_all().build().unwrap().block_on(test)
}

fn tokio_platform(server: &Server, policy: Policy) -> TokioPlatform {
    let builder = Builder::new(Tokio::current().unwrap()).policy(policy);
    builder.add_roots_pem(&server.authority).unwrap().build()
}

#[test]
fn the_cases_hold_on_async_std() {
    let server = Server::start().unwrap();
    futures::executor::block_on(run_cases(&host(&server, |policy| {
        let builder = AsyncStdPlatform::builder().policy(policy);
        BoxedPlatform::new(builder.add_roots_pem(&server.authority).unwrap().build())
    })));
}

#[test]
fn the_cases_hold_on_tokio() {
    let server = Server::start().unwrap();
    let build = |policy| BoxedPlatform::new(tokio_platform(&server, policy));
    on_tokio(async { run_cases(&host(&server, build)).await });
}

#[test]
fn the_platforms_roots_apply() {
    let (server, stranger) = (Server::start().unwrap(), Server::start().unwrap());
    let error = on_tokio(async {
        let client = Client::new(tokio_platform(&server, Policy::default()));
        client.get(&stranger.sites.secure).await.unwrap_err()
    });
    assert_eq!(error.connect_error().unwrap().kind(), ConnectErrorKind::Tls);
}

/// The runtime has one thread, so the count covers HTTP/2's tasks too.
#[test]
fn a_download_to_a_slow_reader_holds_under_2_mib() {
    const PAUSES: usize = 8;
    let server = Server::start().unwrap();
    for (origin, length) in [
        (&server.sites.plain, 1 << 30),
        (&server.sites.http2, 64 << 20),
    ] {
        let download = async {
            let platform = tokio_platform(&server, Policy::default());
            let client = Client::new(platform.clone()).with_stall_timeout(Duration::MAX);
            let request = Request::get(format!("{origin}/memory/bytes/{length}"));
            let reply = client.send(request.body(String::new()).unwrap()).await;
            let (mut body, mut read, mut next_pause) = (reply.unwrap().into_body(), 0, 0);
            while let Some(chunk) = body.chunk().await.unwrap() {
                read += chunk.len();
                if read > next_pause {
                    platform.sleep(Duration::from_millis(100)).await;
                    next_pause += length / PAUSES;
                }
            }
            assert_eq!(read, length);
        };
        let most = allocation_counter::measure(|| on_tokio(download)).bytes_max;
        println!("{origin}: {most} bytes");
        assert!(most < 2 << 20, "{origin}: {most} bytes");
    }
}
