//! The `dial` example as a module. `dial.ts` gives it standard input and output.

#![forbid(unsafe_code)]

use std::{
    cell::RefCell,
    collections::VecDeque,
    io::{self, Read},
    pin::Pin,
    task::{Context, Poll, Waker},
    time::Duration,
};

use backend_wasm::{WasmPlatform, spawn_local};
use futures::{AsyncRead, AsyncWrite};
use platform_examples::netcat::{self, Settings};

backend_wasm::import! {
    from "dial";
    /// Asks for one call of `input`.
    fn read();
    /// Asks for one call of `written`.
    fn write(bytes: &[u8]);
    fn finish(exit_code: u32, message: &str);
}

backend_wasm::export! {
    fn header(text: String) {
        SETTINGS.with_borrow_mut(|settings| settings.headers.push(text));
    }

    fn subprotocol(name: String) {
        SETTINGS.with_borrow_mut(|settings| settings.subprotocols.push(name));
    }

    fn proxy(url: String) {
        SETTINGS.with_borrow_mut(|settings| settings.proxy = Some(url));
    }

    fn pin(hex: String) {
        SETTINGS.with_borrow_mut(|settings| settings.pin = Some(hex));
    }

    /// The times are in seconds, and negative if they were not given.
    fn run(address: String, timeout: f64, linger: f64, keep_alive: f64, messages: bool) {
        let settings = Settings {
            timeout: Duration::try_from_secs_f64(timeout).ok(),
            linger: Duration::try_from_secs_f64(linger).ok(),
            keep_alive: Duration::try_from_secs_f64(keep_alive).ok(),
            messages,
            ..SETTINGS.take()
        };
        spawn_local(async move {
            match netcat::run(&WasmPlatform::new(), &address, &settings, Stdio, Stdio).await {
                Ok(()) => finish(0, ""),
                Err(failure) => finish(failure.exit_code().into(), &failure.to_string()),
            }
        });
    }

    /// No bytes mean the end of the input.
    fn input(bytes: Vec<u8>) {
        change(|pipes| pipes.input = Input::Arrived(bytes.into()));
    }

    fn written() {
        change(|pipes| pipes.writing = false);
    }
}

/// One chunk at a time is under way in each direction, which bounds the memory.
#[derive(Default)]
struct Pipes {
    input: Input,
    writing: bool,
    waker: Option<Waker>,
}

#[derive(Default)]
enum Input {
    #[default]
    Idle,
    Asked,
    Arrived(VecDeque<u8>),
}

thread_local! {
    static SETTINGS: RefCell<Settings> = RefCell::default();
    static PIPES: RefCell<Pipes> = RefCell::default();
}

fn change(apply: impl FnOnce(&mut Pipes)) {
    PIPES.with_borrow_mut(|pipes| {
        apply(pipes);
        pipes.waker.take().into_iter().for_each(Waker::wake);
    });
}

fn poll<T>(cx: &Context<'_>, ready: impl FnOnce(&mut Pipes) -> Option<T>) -> Poll<T> {
    PIPES.with_borrow_mut(|pipes| {
        pipes.waker = Some(cx.waker().clone());
        ready(pipes).map_or(Poll::Pending, Poll::Ready)
    })
}

struct Stdio;

impl AsyncRead for Stdio {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        poll(cx, |pipes| match &mut pipes.input {
            Input::Idle => {
                pipes.input = Input::Asked;
                read();
                None
            }
            Input::Asked => None,
            Input::Arrived(bytes) if bytes.is_empty() => Some(Ok(0)),
            Input::Arrived(bytes) => {
                let count = bytes.read(buffer);
                if bytes.is_empty() {
                    pipes.input = Input::Idle;
                }
                Some(count)
            }
        })
    }
}

impl AsyncWrite for Stdio {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        poll(cx, |pipes| {
            (!pipes.writing).then(|| {
                pipes.writing = true;
                write(bytes);
                Ok(bytes.len())
            })
        })
    }

    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        poll(cx, |pipes| (!pipes.writing).then_some(Ok(())))
    }

    fn poll_close(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_flush(cx)
    }
}
