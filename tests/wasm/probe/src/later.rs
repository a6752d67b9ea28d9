//! Futures, streams and wide integers.

use std::{future, io, time::Duration};

use backend_wasm::WasmPlatform;
use futures::{Stream, StreamExt, stream};
use platform_core::{Address, AddressError, ConnectError, DialOptions, Reset, prelude::*};

use crate::report;

type Result<T, E = Box<dyn std::error::Error>> = std::result::Result<T, E>;

/// Reports its own end.
struct Witness;

impl Drop for Witness {
    fn drop(&mut self) {
        report("dropped");
    }
}

backend_wasm::export! {
    async fn halve_later(number: u32) -> Result<f64, &'static str> {
        WasmPlatform::new().sleep(Duration::from_millis(1)).await;
        (number > 0).then_some(f64::from(number) / 2.0).ok_or("nothing to halve")
    }

    async fn echo_later(bytes: Vec<u8>) -> Vec<u8> {
        WasmPlatform::new().yield_now().await;
        bytes
    }

    pub(crate) async fn nothing_later() {}

    fn negate_later(value: bool) -> impl Future<Output = bool> {
        future::ready(!value)
    }

    async fn wait_for_ever() {
        let _witness = Witness;
        report("waiting");
        WasmPlatform::new().sleep(Duration::MAX).await;
    }

    /// Reports each number as it makes it.
    fn count(from: u64, items: u32) -> impl Stream<Item = u64> {
        let witness = Witness;
        stream::iter(from..).take(items as usize).inspect(move |number| {
            let _held = &witness;
            report(&number.to_string());
        })
    }

    fn parse_each(words: String) -> impl Stream<Item = Result<i32, std::num::ParseIntError>> {
        stream::iter(words.split(' ').map(str::parse).collect::<Vec<_>>())
    }

    fn silence(address: String) -> Result<impl Stream<Item = ()>, AddressError> {
        address.parse::<Address>()?;
        let witness = Witness;
        Ok(stream::pending().inspect(move |()| _ = &witness))
    }

    /// Sends `greeting`, and gives what arrives.
    async fn listen(address: String, greeting: Vec<u8>) -> Result<impl Stream<Item = Result<Vec<u8>>>> {
        let connect = WasmPlatform::new().connect_stream(&address.parse()?, DialOptions::default());
        let mut stream = connect.await?;
        stream.send(&greeting)?;
        Ok(stream::try_unfold(stream, async |mut stream| {
            let Some(bytes) = stream.fill(1).await?.map(<[u8]>::to_vec) else { return Ok(None) };
            stream.consume(bytes.len())?;
            Ok(Some((bytes, stream)))
        }))
    }

    /// Sends one message, and drops the socket.
    async fn submit(address: String, message: Vec<u8>) -> Result<()> {
        let connect = WasmPlatform::new().connect_messages(&address.parse()?, DialOptions::default());
        let mut socket = connect.await?;
        socket.send(message).await?;
        Ok(())
    }

    /// Gives the first message, and closes.
    async fn receive(address: String) -> Result<Vec<u8>> {
        let connect = WasmPlatform::new().connect_messages(&address.parse()?, DialOptions::default());
        let mut socket = connect.await?;
        let message = socket.receive().await?.ok_or("no message")?;
        socket.close().await?;
        Ok(message.into_bytes())
    }

    /// Its error is not boxed.
    async fn dial(address: String) -> Result<(), ConnectError> {
        WasmPlatform::new().connect_stream(&address.parse()?, DialOptions::default()).await?;
        Ok(())
    }

    fn wrapped_reset() -> Result<(), io::Error> {
        Err(io::Error::other(Reset::local()))
    }

    fn add_wide(unsigned: u64, signed: i64) -> i128 {
        i128::from(unsigned) + i128::from(signed)
    }

    fn echo_widest(number: u128) -> u128 {
        number
    }

    fn call_wide(number: i64) -> u64 {
        crate::wide(number)
    }
}
