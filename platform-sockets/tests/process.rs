//! A process with no descriptor free, and the variables that name the roots and a proxy. These are
//! the whole process's, so the steps take turns in one test.

#![cfg(target_os = "linux")]
#![allow(unsafe_code, reason = "limits and variables have no safe setters")]

use std::{
    env,
    fs::{self, File},
    iter,
    path::{Path, PathBuf},
    process::Command,
    sync::mpsc,
    time::Duration,
};

use backend_async_std::AsyncStdPlatform;
use futures::executor::block_on;
use platform_core::{
    ConnectError, ConnectErrorKind as Kind, DialOptions, Limits, ProxyRules, prelude::*,
};
use platform_peer::{Peer, Transport};

fn set(name: &str, value: impl AsRef<std::ffi::OsStr>) {
    // SAFETY: only a look-up reads the environment outside Rust's lock, and none is running.
    unsafe { env::set_var(name, value) }
}

/// Takes every descriptor, until the files are dropped.
fn hoard() -> Vec<File> {
    let mut limit = libc::rlimit {
        rlim_cur: 0,
        rlim_max: 0,
    };
    // SAFETY: both are given a valid `rlimit`.
    unsafe {
        assert_eq!(libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit), 0);
        limit.rlim_cur = 256;
        assert_eq!(libc::setrlimit(libc::RLIMIT_NOFILE, &limit), 0);
    }
    iter::from_fn(|| File::open("/dev/null").ok()).collect()
}

fn dial(platform: &AsyncStdPlatform, address: &str) -> Result<(), ConnectError> {
    block_on(platform.connect_stream(&address.parse()?, DialOptions::default())).map(drop)
}

#[track_caller]
fn fails(platform: &AsyncStdPlatform, address: &str, kind: Kind, words: &str) {
    let error = dial(platform, address).unwrap_err();
    assert!(
        error.kind() == kind && error.message().contains(words),
        "{error}"
    );
}

fn with_another_root() -> AsyncStdPlatform {
    let other = rcgen::generate_simple_self_signed([]).unwrap().cert.pem();
    AsyncStdPlatform::builder()
        .add_roots_pem(other)
        .unwrap()
        .build()
}

#[test]
fn the_process_may_be_short_of_descriptors_or_have_odd_variables() {
    let folder =
        PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(format!("roots-{}", std::process::id()));
    fs::create_dir_all(&folder).unwrap();
    set("SSL_CERT_DIR", "");
    first_use_with_no_descriptor_is_an_error_and_no_panic();
    let peer = Peer::start().unwrap();
    a_failure_to_read_the_roots_is_not_kept(&peer, &folder.join("roots.pem"));
    a_file_with_no_roots_is_named(&peer, &folder.join("other.pem"));
    proxy_variables_are_read_only_on_request(&peer);
    reading_the_roots_blocks_no_poll(&peer, &folder.join("pipe"));
    fs::remove_dir_all(folder).unwrap();
}

fn first_use_with_no_descriptor_is_an_error_and_no_panic() {
    let files = hoard();
    let platform = AsyncStdPlatform::default();
    fails(
        &platform,
        "tcp://127.0.0.1:1",
        Kind::Unreachable,
        "Too many open files",
    );
    fails(
        &platform,
        "tcp://localhost:1",
        Kind::Lookup,
        "Too many open files",
    );
    block_on(platform.sleep(Duration::from_millis(1)));
    let (done, ran) = mpsc::channel();
    platform.spawn("early", async move { done.send(()).unwrap() });
    drop(files);
    ran.recv_timeout(Duration::from_secs(60)).unwrap();
}

fn a_failure_to_read_the_roots_is_not_kept(peer: &Peer, file: &Path) {
    fs::write(file, peer.ca_pem()).unwrap();
    set("SSL_CERT_FILE", file);
    let (platform, address) = (with_another_root(), &peer.greeting().echo[&Transport::Wss]);
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let first = format!("wss://{}", silent.local_addr().unwrap())
        .parse()
        .unwrap();
    let mut files = hoard();
    // One for our socket, and none for the roots, which are read before the first byte is sent.
    files.pop();
    let mut dialling = platform.connect_stream(&first, DialOptions::default());
    let tried = block_on(platform.timeout(Duration::from_secs(1), &mut dialling));
    assert!(tried.is_err(), "{tried:?}");
    drop(files);
    let mut accepted = silent.accept().unwrap().0;
    let hello = std::thread::spawn(move || std::io::Read::read_exact(&mut accepted, &mut [0]));
    block_on(dialling).unwrap_err();
    hello.join().unwrap().unwrap();
    dial(&platform, address).unwrap();
}

fn a_file_with_no_roots_is_named(peer: &Peer, file: &Path) {
    set("SSL_CERT_FILE", file);
    let (address, path) = (
        &peer.greeting().echo[&Transport::Tls],
        file.to_str().unwrap(),
    );
    let platforms = [AsyncStdPlatform::default(), with_another_root()];
    for platform in &platforms {
        fails(platform, address, Kind::Tls, path);
    }
    fs::write(file, "").unwrap();
    for platform in &platforms {
        fails(platform, address, Kind::Tls, path);
    }
    fs::write(file, peer.ca_pem()).unwrap();
    for platform in &platforms {
        dial(platform, address).unwrap();
    }
}

fn proxy_variables_are_read_only_on_request(peer: &Peer) {
    for name in ["all_proxy", "https_proxy", "http_proxy", "no_proxy"] {
        set(name, "");
        set(&name.to_uppercase(), "");
    }
    assert_eq!(ProxyRules::from_env(), Ok(ProxyRules::default()));
    set("HTTPS_PROXY", "127.0.0.1:1");
    let (rules, address) = (
        ProxyRules::from_env().unwrap(),
        "wss://a.test".parse().unwrap(),
    );
    let proxy = rules.proxy_for(&address).unwrap();
    assert_eq!(proxy.to_string(), "http://127.0.0.1:1");
    set("ALL_PROXY", "socks4://127.0.0.1:1");
    let error = ProxyRules::from_env().unwrap_err();
    assert!(error.message().starts_with("ALL_PROXY: "), "{error}");
    dial(
        &AsyncStdPlatform::default(),
        &peer.greeting().echo[&Transport::Tls],
    )
    .unwrap();
}

fn reading_the_roots_blocks_no_poll(peer: &Peer, pipe: &Path) {
    // Opening a pipe waits for a writer, and none comes.
    assert!(Command::new("mkfifo").arg(pipe).status().unwrap().success());
    set("SSL_CERT_FILE", pipe);
    let limits = Limits::default().with_connect_timeout(Duration::from_millis(500));
    let platform = AsyncStdPlatform::builder().limits(limits.unwrap()).build();
    let address = peer.greeting().echo[&Transport::Tls].clone();
    let (done, outcome) = mpsc::channel();
    std::thread::spawn(move || done.send(dial(&platform, &address)));
    let dialled = outcome
        .recv_timeout(Duration::from_secs(60))
        .expect("a poll blocked");
    assert_eq!(dialled.unwrap_err().kind(), Kind::TimedOut);
}
