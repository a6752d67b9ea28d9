//! The soak test on a native backend. `cargo xtask soak` starts it.

use std::{env, fs, net::TcpStream, process, sync::Mutex, thread};

use anyhow::{Context, Result, anyhow, bail};
use backend_async_std::AsyncStdPlatform;
use backend_tokio::Tokio;
use platform_core::Platform;
use platform_peer::Control;
use tungstenite::{WebSocket, http::Uri, protocol::Role};

use crate::Gauge;

/// Each worker keeps up to 2 MiB of spare buffers, and `cargo xtask soak` asks for two workers.
const HEAP_SLACK_KIB: u64 = 5 << 10;

pub(crate) fn main() -> Result<()> {
    let arguments: Vec<_> = env::args().skip(1).collect();
    let [backend, authority, control, settings] = &arguments[..] else {
        bail!("usage: soak async-std|tokio CA.pem CONTROL_URL SETTINGS");
    };
    let authority = fs::read(authority).with_context(|| format!("cannot read {authority}"))?;
    let control = connect(control)?;
    match backend.as_str() {
        "async-std" => {
            let builder = AsyncStdPlatform::builder().without_system_roots();
            let platform = builder.add_roots_pem(authority)?.build();
            async_std::task::block_on(soak(platform, control, settings))
        }
        "tokio" => {
            let runtime = tokio::runtime::Runtime::new()?;
            let builder = backend_tokio::Builder::new(Tokio::from(runtime.handle().clone()));
            let platform = builder.without_system_roots().add_roots_pem(authority)?;
            runtime.block_on(soak(platform.build(), control, settings))
        }
        other => bail!("unknown backend {other}"),
    }
}

async fn soak(platform: impl Platform, control: Control, settings: &str) -> ! {
    let measure = || {
        let open = fs::read_dir("/dev/fd").expect("the system lists descriptors in /dev/fd");
        vec![
            Gauge::count("descriptors", open.count() as u64),
            Gauge::heap(HEAP_SLACK_KIB),
        ]
    };
    let print = |line: &str| println!("{line}");
    let outcome = crate::run(platform, control, settings, measure, print).await;
    if let Err(failure) = &outcome {
        println!("{failure}");
    }
    // After a failure, tasks may be left that would keep a runtime from stopping.
    process::exit(outcome.is_err().into())
}

/// Reaches the peer on a blocking socket. It is another process, so its memory is not counted.
fn connect(url: &str) -> Result<Control> {
    let uri: Uri = url.parse()?;
    let socket = TcpStream::connect(uri.authority().context("the URL has no host")?.as_str())?;
    socket.set_nodelay(true)?;
    // The peer sends no control frames, so each direction can have a WebSocket of its own.
    let mut answers = WebSocket::from_raw_socket(socket.try_clone()?, Role::Client, None);
    let (orders, _) = tungstenite::client(uri, socket).map_err(|error| anyhow!("{error}"))?;
    let orders = Mutex::new(orders);
    let (control, inbox) = Control::over_messages(move |text| {
        // If the socket has failed, the reader finds that too.
        let _ = orders
            .lock()
            .map(|mut orders| orders.send(text.into()).is_ok());
    });
    thread::spawn(move || {
        while let Ok(answer) = answers.read()
            && inbox.deliver(&answer.into_data()).is_ok()
        {}
        inbox.close();
    });
    Ok(control)
}
