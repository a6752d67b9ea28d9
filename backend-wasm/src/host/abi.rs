//! The imports and their codes, which `docs/wasm-abi.md` describes. Every `unsafe` call is here.
//!
//! The host can write anywhere in memory, so it is trusted to stay inside the ranges that it is
//! given. No number that it passes or returns is trusted.

#![allow(unsafe_code)]

use platform_core::Transport;

/// The host must have exactly this version. Any change to the interface raises it.
pub(crate) const VERSION: u32 = 3;

/// In the order of their codes.
pub(crate) const TRANSPORTS: [Transport; 6] = [
    Transport::Tcp,
    Transport::WebSocket,
    Transport::SecureWebSocket,
    Transport::WebRtcDirect,
    Transport::Tls,
    Transport::WebTransport,
];

/// The code of the host's `fetch`, which no address names.
pub(crate) const FETCH: u32 = TRANSPORTS.len() as u32;

/// A transport that the interface lacks gets a code that no host supports.
pub(crate) fn transport_code(transport: Transport) -> u32 {
    let code = TRANSPORTS.iter().position(|&known| known == transport);
    code.map_or(FETCH + 1, |code| code as u32)
}

#[derive(Clone, Copy)]
pub(crate) enum HostKind {
    Ip4,
    Ip6,
    Dns,
    Dns4,
    Dns6,
}

#[derive(Clone, Copy)]
pub(crate) enum ValueKind {
    Bytes,
    Text,
    Error,
    Boolean,
    TypeError,
    ConnectError,
    StreamError,
}

#[derive(Clone, Copy)]
pub(crate) enum Setting {
    LogLevel,
    Transports,
    RefusePrivate,
    SendBuffer,
    ReadBuffer,
    WebsocketMessage,
    InboundQueue,
    InboundSubstreams,
    ConnectTimeout,
}

impl Setting {
    /// `None` if the host leaves it at its default.
    pub(crate) fn get(self) -> Option<u32> {
        let value = raw::setting(self as u32);
        (value >= 0.0).then_some(value as u32)
    }
}

/// What `connect` points to.
#[repr(C)]
pub(crate) struct Target<'a> {
    pub(crate) transport: u32,
    pub(crate) host_kind: u32,
    pub(crate) port: u32,
    pub(crate) host: Span<'a>,
    pub(crate) path: Span<'a>,
    pub(crate) server_name: Span<'a>,
    pub(crate) certhash: Span<'a>,
    pub(crate) send_buffer: usize,
    pub(crate) websocket_message: usize,
    pub(crate) inbound_queue: usize,
    pub(crate) webrtc_version: u32,
    pub(crate) request: Span<'a>,
    pub(crate) refuses_private: u32,
}

/// A slice with a fixed layout.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Span<'a>(*const u8, usize, std::marker::PhantomData<&'a [u8]>);

impl<'a> From<&'a [u8]> for Span<'a> {
    fn from(bytes: &'a [u8]) -> Self {
        Self(bytes.as_ptr(), bytes.len(), std::marker::PhantomData)
    }
}

/// On other targets the crate still builds, so that a workspace can be checked as a whole.
#[cfg(not(target_family = "wasm"))]
pub fn no_host() -> ! {
    panic!("backend-wasm has a host only inside a WebAssembly module")
}

macro_rules! imports {
    (
        safe { $(fn $safe:ident($($a:ident: $a_type:ty),*) $(-> $a_result:ty)?;)* }
        unsafe { $(fn $unsafe:ident($($b:ident: $b_type:ty),*) $(-> $b_result:ty)?;)* }
    ) => {
        // SAFETY: the signatures are checked when the module is instantiated, and the functions
        // marked safe take no pointer.
        #[cfg(all(target_family = "wasm", not(feature = "wasm-bindgen")))]
        #[link(wasm_import_module = "platform")]
        unsafe extern "C" {
            $(pub(crate) safe fn $safe($($a: $a_type),*) $(-> $a_result)?;)*
            $(pub(super) fn $unsafe($($b: $b_type),*) $(-> $b_result)?;)*
        }
        #[cfg(all(target_family = "wasm", feature = "wasm-bindgen"))]
        crate::host::bindgen::imports! {
            $(pub(crate) [] fn $safe($($a: $a_type),*) $(-> $a_result)?;)*
            $(pub(super) [unsafe] fn $unsafe($($b: $b_type),*) $(-> $b_result)?;)*
        }
        $(#[cfg(not(target_family = "wasm"))]
        pub(crate) fn $safe($(_: $a_type),*) $(-> $a_result)? { super::no_host() })*
        $(#[cfg(not(target_family = "wasm"))]
        pub(super) unsafe fn $unsafe($(_: $b_type),*) $(-> $b_result)? { super::no_host() })*
    };
}

mod raw {
    imports! {
        safe {
            fn buffer_size(index: u32) -> i32;
            fn setting(key: u32) -> f64;
            fn now() -> f64;
            fn unix_time() -> f64;
            fn request_run();
            fn reply_start(handle: u32, many: u32) -> u32;
            fn timer_start(handle: u32, delay: f64);
            fn supports(transport: u32, host_kind: u32, local: u32) -> u32;
            fn honours(transport: u32) -> u32;
            fn channel_open(connection: u32, handle: u32, handshake: u32);
            fn channel_accept(connection: u32, handle: u32);
            fn stream_credit(handle: u32, bytes: usize);
            fn stream_end_send(handle: u32);
            fn stream_close(handle: u32);
            fn abort(handle: u32);
            fn release(handle: u32);
        }
        unsafe {
            fn buffer_copy(index: u32, pointer: *mut u8, length: usize) -> u32;
            fn hand_over(slot: u32, kind: u32, pointer: *const u8, length: usize);
            fn hand_over_integer(slot: u32, pointer: *const u8, length: usize);
            fn integer_answer(pointer: *mut u8, length: usize) -> usize;
            fn reply(handle: u32, number: *const u8, length: usize);
            fn log(level: u32, target: *const u8, target_length: usize, message: *const u8, length: usize);
            fn panic(message: *const u8, length: usize);
            fn random(pointer: *mut u8, length: usize);
            fn connect(handle: u32, target: *const u32);
            fn stream_send(handle: u32, pointer: *const u8, length: usize);
        }
    }
}

pub(crate) use raw::{
    abort, buffer_size, channel_accept, channel_open, honours, now, release, reply_start,
    request_run, stream_close, stream_credit, stream_end_send, supports, timer_start, unix_time,
};

#[cfg(all(target_family = "wasm", feature = "wasm-bindgen"))]
pub(crate) use raw::IMPORTS;

pub(crate) fn buffer_copy(index: u32, destination: &mut [u8]) -> bool {
    // SAFETY: the host writes only inside the slice, during the call, and any bytes are valid.
    unsafe { raw::buffer_copy(index, destination.as_mut_ptr(), destination.len()) == 1 }
}

pub(crate) fn random(destination: &mut [u8]) {
    // SAFETY: the host writes only inside the slice, during the call, and any bytes are valid.
    unsafe { raw::random(destination.as_mut_ptr(), destination.len()) }
}

pub(crate) fn hand_over(slot: u32, kind: ValueKind, bytes: &[u8]) {
    // SAFETY: the host only reads the slice, during the call.
    unsafe { raw::hand_over(slot, kind as u32, bytes.as_ptr(), bytes.len()) }
}

pub(crate) fn hand_over_integer(slot: u32, digits: &str) {
    // SAFETY: the host only reads the string, during the call.
    unsafe { raw::hand_over_integer(slot, digits.as_ptr(), digits.len()) }
}

pub(crate) fn integer_answer(destination: &mut [u8]) -> usize {
    // SAFETY: the host writes only inside the slice, during the call, and any bytes are valid.
    unsafe { raw::integer_answer(destination.as_mut_ptr(), destination.len()) }
}

pub(crate) fn reply(handle: u32, number: Option<f64>) {
    let bytes = number.map(f64::to_le_bytes);
    let bytes = bytes.as_ref().map_or(&[][..], |bytes| bytes);
    // SAFETY: the host only reads the slice, during the call.
    unsafe { raw::reply(handle, bytes.as_ptr(), bytes.len()) }
}

pub(crate) fn log(level: log::Level, target: &str, message: &str) {
    let (level, length) = (level as u32, message.len());
    // SAFETY: the host only reads the two strings, during the call.
    unsafe {
        raw::log(
            level,
            target.as_ptr(),
            target.len(),
            message.as_ptr(),
            length,
        )
    }
}

pub(crate) fn panic(message: &str) {
    // SAFETY: the host only reads the string, during the call.
    unsafe { raw::panic(message.as_ptr(), message.len()) }
}

pub(crate) fn connect(handle: u32, target: &Target<'_>) {
    // SAFETY: the host only reads the record and the slices that it borrows, during the call.
    unsafe { raw::connect(handle, std::ptr::from_ref(target).cast()) }
}

pub(crate) fn stream_send(handle: u32, bytes: &[u8]) {
    // SAFETY: the host only reads the slice, during the call.
    unsafe { raw::stream_send(handle, bytes.as_ptr(), bytes.len()) }
}
