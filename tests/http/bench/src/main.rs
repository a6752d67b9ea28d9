//! platform-http on backend-tokio, beside reqwest, as a Markdown table.
//!
//! `cargo run --release --manifest-path tests/http/bench/Cargo.toml`. The client has one thread, and the
//! server another.

use std::time::Instant;

use anyhow::{Result, ensure};
use backend_tokio::{Tokio, TokioPlatform};
use hyper::{
    Request, Response, Version,
    server::conn::{http1, http2},
    service::service_fn,
};
use hyper_util::rt::{TokioExecutor, TokioIo};
use platform_http::{Bytes, Full};
use tokio::{net::TcpListener, runtime::Builder};

const ROUNDS: usize = 21;
const SMALL: usize = 64;
const LARGE: usize = 64 << 20;

/// Each row's name, its amount and unit, and how many bodies of what length make that.
const WORK: [(&str, f64, &str, usize, usize); 2] = [
    ("requests in turn", 2000.0, "", 2000, SMALL),
    ("download", 128.0, " MiB", 2, LARGE),
];

enum Client {
    Ours(Box<platform_http::Client>),
    Reqwest(reqwest::Client),
}

impl Client {
    /// Reads a body chunk by chunk, and gives its length.
    async fn download(&self, url: &str, version: Version) -> Result<usize> {
        let mut length = 0;
        match self {
            Self::Ours(client) => {
                let request = Request::get(url).version(version).body(String::new())?;
                let mut body = client.send(request).await?.into_body();
                while let Some(chunk) = body.chunk().await? {
                    length += chunk.len();
                }
            }
            Self::Reqwest(client) => {
                let mut reply = client.get(url).version(version).send().await?;
                while let Some(chunk) = reply.chunk().await? {
                    length += chunk.len();
                }
            }
        }
        Ok(length)
    }
}

fn main() -> Result<()> {
    let mut server = Builder::new_multi_thread();
    let server = server.worker_threads(1).enable_all().build()?;
    let runtime = Builder::new_current_thread().enable_all().build()?;
    let platform = TokioPlatform::new(Tokio::from(runtime.handle().clone()));
    println!("| Work | Ours | reqwest | Ratio |\n| --- | --- | --- | --- |");
    for version in [Version::HTTP_11, Version::HTTP_2] {
        let listener = server.block_on(TcpListener::bind("127.0.0.1:0"))?;
        let origin = format!("http://{}", listener.local_addr()?);
        server.spawn(serve(listener, version));
        let mut reqwest = reqwest::Client::builder().no_proxy();
        if version == Version::HTTP_2 {
            reqwest = reqwest.http2_prior_knowledge();
        }
        let clients = [
            Client::Ours(Box::new(platform_http::Client::new(platform.clone()))),
            Client::Reqwest(reqwest.build()?),
        ];
        runtime.block_on(compare(&clients, &origin, version))?;
    }
    Ok(())
}

async fn compare(clients: &[Client; 2], origin: &str, version: Version) -> Result<()> {
    for (name, amount, unit, count, length) in WORK {
        let (url, mut speeds) = (format!("{origin}/{length}"), [Vec::new(), Vec::new()]);
        // The first round is a warm-up, and the two take turns to go first.
        for round in 0..=ROUNDS {
            for which in [round % 2, 1 - round % 2] {
                let began = Instant::now();
                for _ in 0..count {
                    let read = clients[which].download(&url, version).await?;
                    ensure!(read == length, "a short body");
                }
                let speed = amount / began.elapsed().as_secs_f64();
                speeds[which].extend((round > 0).then_some(speed));
            }
        }
        let ratios = speeds[0].iter().zip(&speeds[1]).map(|(a, b)| a / b);
        let [low, ratio, high] = quartiles(ratios.collect());
        let [ours, theirs] = speeds.map(|speeds| quartiles(speeds)[1]);
        println!(
            "| {version:?} {name} | {ours:.0}{unit}/s | {theirs:.0}{unit}/s | {ratio:.2} ({low:.2}–{high:.2}) |"
        );
    }
    Ok(())
}

fn quartiles(mut figures: Vec<f64>) -> [f64; 3] {
    figures.sort_by(f64::total_cmp);
    [1, 2, 3].map(|quarter| figures[(figures.len() - 1) * quarter / 4])
}

/// Answers with as many bytes as the path says.
async fn serve(listener: TcpListener, version: Version) -> Result<()> {
    let data = Bytes::from(vec![7; LARGE]);
    loop {
        let ((socket, _), data) = (listener.accept().await?, data.clone());
        socket.set_nodelay(true)?;
        let service = service_fn(move |request: Request<_>| {
            let length = request.uri().path()[1..].parse::<usize>();
            std::future::ready(length.map(|length| Response::new(Full::new(data.slice(..length)))))
        });
        let io = TokioIo::new(socket);
        if version == Version::HTTP_2 {
            tokio::spawn(http2::Builder::new(TokioExecutor::new()).serve_connection(io, service));
        } else {
            tokio::spawn(http1::Builder::new().serve_connection(io, service));
        }
    }
}
