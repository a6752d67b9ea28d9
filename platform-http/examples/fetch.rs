//! Prints the body at a URL: `cargo run --example fetch -- --help`.

use std::{
    fs,
    io::{self, Write},
    path::PathBuf,
    process::ExitCode,
};

use anyhow::{Context, Result};
use backend_async_std::AsyncStdPlatform;
use clap::Parser;
use platform_core::DialOptions;
use platform_http::{
    Client, Error, ErrorKind,
    http::{HeaderName, HeaderValue, Method, Request},
};

/// Prints the body at an http:// or https:// URL.
///
/// Exits with 0 only for a whole reply with a 2xx status, with 2 for a malformed argument, and otherwise with 1.
#[derive(Parser)]
#[command(name = "fetch")]
struct Args {
    /// Send this header. It can be repeated
    #[arg(short = 'H', long, value_name = "'Name: value'")]
    header: Vec<String>,
    /// Make it a POST with this body
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    data: Option<String>,
    /// Dial through this proxy: `socks5://HOST:PORT` or `http://HOST:PORT`, with `USER:PASSWORD@` if need be
    #[arg(short = 'x', long, value_name = "URL")]
    proxy: Option<String>,
    /// Also trust the root certificates in this PEM file
    #[arg(long, value_name = "FILE")]
    ca: Vec<PathBuf>,
    /// An http:// or https:// URL
    url: String,
}

fn client(args: &Args) -> Result<Client> {
    let mut builder = AsyncStdPlatform::builder();
    for path in &args.ca {
        let option = || format!("--ca {}", path.display());
        let pem = fs::read(path).with_context(option)?;
        builder = builder.add_roots_pem(pem).with_context(option)?;
    }
    let mut options = DialOptions::default();
    if let Some(proxy) = &args.proxy {
        options = options.with_proxy(proxy.parse().context("--proxy")?);
    }
    Ok(Client::new(builder.build()).with_options(options))
}

fn request(args: Args) -> Result<Request<String>> {
    let method = if args.data.is_some() {
        Method::POST
    } else {
        Method::GET
    };
    let uri = platform_http::parse_url(&args.url)?;
    let mut request = Request::builder().method(method).uri(uri);
    for header in &args.header {
        let (name, value) = (header.split_once(':')).context("--header must be 'Name: value'")?;
        let name = (HeaderName::try_from(name.trim()).ok())
            .context("--header must begin with a name, which has no spaces or quotes")?;
        let value = (HeaderValue::from_bytes(value.trim().as_bytes()).ok())
            .with_context(|| format!("--header {name} has a line break or a control character"))?;
        request = request.header(name, value);
    }
    Ok(request.body(args.data.unwrap_or_default())?)
}

async fn fetch(client: Client, request: Request<String>) -> Result<(), Box<dyn std::error::Error>> {
    let (head, mut body) = client.send(request).await?.into_parts();
    let mut output = io::stdout().lock();
    while let Some(chunk) = body.chunk().await? {
        output.write_all(&chunk)?;
        output.flush()?;
    }
    if !head.status.is_success() {
        return Err(format!("the server answered HTTP {}", head.status).into());
    }
    Ok(())
}

fn main() -> ExitCode {
    let args = Args::parse();
    let (client, request) = match client(&args).and_then(|client| Ok((client, request(args)?))) {
        Ok(both) => both,
        Err(error) => {
            eprintln!("fetch: {error:#}");
            return 2.into();
        }
    };
    match futures::executor::block_on(fetch(client, request)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("fetch: {error}");
            // Some faults of a URL or a header show only when the request is sent.
            match error.downcast_ref().map(Error::kind) {
                Some(ErrorKind::Invalid) => 2.into(),
                _ => ExitCode::FAILURE,
            }
        }
    }
}
