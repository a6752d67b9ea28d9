//! A proxy that runs on a simulated host.

use std::{
    future::poll_fn,
    task::{Context, Poll, ready},
};

use platform_core::{ConnectErrorKind as Kind, Proxy, ProxyProtocol, Reset, Transport, prelude::*};

use super::{http, socks};
use crate::{handles::platform::SimPlatform, state::error::SetupError, transport::socket::Socket};

impl SimPlatform {
    /// Runs a SOCKS5 or HTTP proxy on a port, now and after each crash, and gives what dials through it.
    ///
    /// It stands for Tor too: it takes any credentials, and reaches hosts that are named under `.onion` or
    /// `.i2p`, which no direct dial does. It gives a peer this handle's connect time-out.
    pub fn serve_proxy(&self, protocol: ProxyProtocol, port: u16) -> Result<Proxy, SetupError> {
        if !matches!(protocol, ProxyProtocol::Socks5 | ProxyProtocol::Http) {
            return Err(SetupError(format!("{protocol:?} is not simulated")));
        }
        // The boot task could report a port that is taken only by a panic.
        drop(self.listen(Transport::Tcp, port)?);
        self.boot("proxy", move |host| async move {
            let listener = host.listen(Transport::Tcp, port);
            let mut listener = listener.unwrap_or_else(|error| panic!("{error}"));
            while let Ok(client) = listener.accept_socket().await {
                let serving = host.clone().serve_client(protocol, client);
                // A client learns of a failure from its socket.
                host.spawn("tunnel", async { _ = serving.await });
            }
        });
        Ok(Proxy::new(protocol, self.ip(), port))
    }

    async fn serve_client(self, protocol: ProxyProtocol, mut client: Socket) -> Option<()> {
        let is_socks = protocol == ProxyProtocol::Socks5;
        let address = if is_socks {
            socks::read_request(&mut client).await?
        } else {
            http::read_request(&mut client).await?
        };
        let name = self.name();
        (self.sim).note(format_args!("{name} is asked for a tunnel to {address}"));
        let ticket = self.current_registry().ticket();
        let reaching = self.reach_any_name(&address, &ticket);
        let reached = match self.timeout(self.limits.connect_timeout(), reaching).await {
            Ok(reached) => reached.map_err(|error| error.kind()),
            Err(_) => Err(Kind::TimedOut),
        };
        let answer = if is_socks {
            socks::answer
        } else {
            http::answer
        };
        answer(&client, reached.as_ref().err().copied());
        let Ok((mut peer, _)) = reached else {
            client.finish();
            return None;
        };
        let relaying = poll_fn(|cx| {
            let up = forward(cx, &mut client, &peer)?;
            let down = forward(cx, &mut peer, &client)?;
            ready!(up);
            down.map(Ok::<_, Reset>)
        });
        relaying.await.ok()
    }
}

/// Hands on bytes, and then their end.
fn forward(cx: &Context<'_>, from: &mut Socket, to: &Socket) -> Poll<Result<(), Reset>> {
    loop {
        let Some(mut bytes) = ready!(from.poll_read(cx))? else {
            to.finish();
            return Poll::Ready(Ok(()));
        };
        let Poll::Ready(room) = to.poll_room(cx)? else {
            from.put_back(bytes);
            return Poll::Pending;
        };
        from.put_back(bytes.split_off(room.min(bytes.len())));
        to.write(&bytes);
    }
}
