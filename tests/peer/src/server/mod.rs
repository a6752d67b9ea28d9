//! The peer itself: one thread, with a runtime that it shares with nothing under test.

mod certificates;
mod control;
pub(crate) mod listeners;
mod tcp;
mod tls;
#[cfg(any(feature = "webrtc", feature = "webtransport"))]
pub(crate) mod udp;
#[cfg(feature = "webtransport")]
mod webtransport;

use std::{
    collections::BTreeMap,
    io,
    rc::Rc,
    sync::mpsc,
    thread::{self, JoinHandle},
};

use futures::{
    StreamExt,
    channel::{mpsc::unbounded, oneshot},
};
use tokio::task::{LocalSet, spawn_local};

use crate::{
    Control, Greeting, Listen, Transport,
    protocol::{Answer, Request},
};
use certificates::Certificates;
use listeners::Listeners;

type Call = (Request, oneshot::Sender<Answer>);

/// A running peer. Dropping it closes every socket.
#[derive(Debug)]
pub struct Peer {
    greeting: Greeting,
    ca_der: Vec<u8>,
    calls: futures::channel::mpsc::UnboundedSender<Call>,
    thread: Option<JoinHandle<()>>,
}

impl Peer {
    /// Makes new certificates and starts listening. It may be called from inside any runtime.
    pub fn start() -> io::Result<Self> {
        let certificates = Certificates::generate().map_err(io::Error::other)?;
        let ca_der = certificates.ca_der.clone();
        let (calls, incoming) = unbounded();
        let (ready, started) = mpsc::channel();
        let body = move || {
            let runtime = tokio::runtime::Builder::new_current_thread()
                .enable_all()
                .build();
            let served = runtime.and_then(|runtime| {
                LocalSet::new().block_on(&runtime, serve(certificates, incoming, &ready))
            });
            if let Err(error) = served {
                let _ = ready.send(Err(error));
            }
        };
        let thread = thread::Builder::new().name("peer".into()).spawn(body)?;
        Ok(Self {
            greeting: started.recv().map_err(io::Error::other)??,
            ca_der,
            calls,
            thread: Some(thread),
        })
    }

    /// A handle that gives orders to this peer.
    pub fn control(&self) -> Control {
        let calls = self.calls.clone();
        // A call that is not taken drops its sender, which the caller sees.
        Control::new(move |request, caller| drop(calls.unbounded_send((request, caller))))
    }

    /// Its standing addresses and its certificate.
    pub fn greeting(&self) -> &Greeting {
        &self.greeting
    }

    /// The certificate of the authority that a wss client must trust, in PEM.
    pub fn ca_pem(&self) -> &str {
        &self.greeting.ca
    }

    /// The same certificate in DER.
    pub fn ca_der(&self) -> &[u8] {
        &self.ca_der
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        self.calls.close_channel();
        if let Some(thread) = self.thread.take() {
            // A panic there has been printed already.
            let _ = thread.join();
        }
    }
}

async fn serve(
    certificates: Certificates,
    mut calls: futures::channel::mpsc::UnboundedReceiver<Call>,
    ready: &mpsc::Sender<io::Result<Greeting>>,
) -> io::Result<()> {
    let (ca, spki) = (certificates.ca_pem.clone(), certificates.spki.clone());
    let listeners = Rc::new(Listeners::new(certificates));
    let mut echo = BTreeMap::new();
    for &transport in Transport::ALL {
        let is_built = match transport {
            Transport::WebRtc => cfg!(feature = "webrtc"),
            Transport::WebTransport => cfg!(feature = "webtransport"),
            _ => true,
        };
        if is_built {
            echo.insert(transport, listeners.open_for_good(Listen::echo(transport))?);
        }
    }
    let control = control::listen(listeners.clone())?;
    let _ = ready.send(Ok(Greeting {
        control,
        echo,
        ca,
        spki,
    }));
    while let Some((request, caller)) = calls.next().await {
        let listeners = listeners.clone();
        spawn_local(async move { drop(caller.send(listeners.answer(request).await)) });
    }
    Ok(())
}
