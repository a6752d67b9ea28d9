//! The peer on real loopback sockets, with a thread of its own.

use std::{sync::Arc, thread};

use anyhow::Result;
use futures::channel::oneshot;
use hyper_util::rt::TokioIo;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::{ServerConfig, pki_types::PrivatePkcs8KeyDer};
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;

use super::Peer;
use crate::Sites;

/// A running peer. Dropping it closes its sockets.
#[derive(Debug)]
pub struct Server {
    /// Where it listens.
    pub sites: Sites,
    /// The certificate that a client must trust, in PEM.
    pub authority: String,
    _stop: oneshot::Sender<()>,
}

impl Server {
    /// Makes new certificates, and listens.
    pub fn start() -> Result<Self> {
        let mut params = CertificateParams::default();
        (params.distinguished_name).push(DnType::CommonName, "HTTP peer authority");
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        let authority = CertifiedIssuer::self_signed(params, KeyPair::generate()?)?;
        let key = KeyPair::generate()?;
        let params = CertificateParams::new(["127.0.0.1".to_owned()])?;
        let certificate = params.signed_by(&key, &authority)?.der().clone();
        let pin = ring::digest::digest(&ring::digest::SHA256, &certificate);
        #[allow(deprecated, reason = "loopback needs no post-quantum algorithms")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(
                vec![certificate],
                PrivatePkcs8KeyDer::from(key.serialize_der()).into(),
            )?;

        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_io()
            .build()?;
        let (_inside, peer) = (runtime.enter(), Peer::default());
        let listen = |scheme: &str, protocols: &[&str]| {
            let listener = std::net::TcpListener::bind("127.0.0.1:0")?;
            listener.set_nonblocking(true)?;
            let mut tls = tls.clone();
            tls.alpn_protocols = protocols.iter().map(|&name| name.into()).collect();
            let acceptor = (scheme == "https").then(|| Arc::new(tls).into());
            let origin = format!("{scheme}://{}", listener.local_addr()?);
            let listener = TcpListener::from_std(listener)?;
            tokio::spawn(accept(
                listener,
                acceptor,
                protocols == ["h2"],
                peer.clone(),
            ));
            anyhow::Ok(origin)
        };
        let sites = Sites {
            plain: listen("http", &[])?,
            secure: listen("https", &["http/1.1"])?,
            http2: listen("https", &["h2", "http/1.1"])?,
            h2c: listen("http", &["h2"])?,
            other: listen("http", &[])?,
            pin: pin.as_ref().try_into()?,
        };
        let (stop, stopped) = oneshot::channel();
        thread::spawn(move || runtime.block_on(stopped));
        Ok(Self {
            sites,
            authority: authority.pem(),
            _stop: stop,
        })
    }
}

async fn accept(
    listener: TcpListener,
    acceptor: Option<TlsAcceptor>,
    is_h2c: bool,
    peer: Peer,
) -> Result<()> {
    loop {
        let ((socket, _), acceptor, peer) =
            (listener.accept().await?, acceptor.clone(), peer.clone());
        tokio::spawn(async move {
            socket.set_nodelay(true)?;
            let spawn = |task| drop(tokio::spawn(task));
            if let Some(acceptor) = acceptor {
                let tls = acceptor.accept(socket).await?;
                let is_http2 = tls.get_ref().1.alpn_protocol() == Some(b"h2");
                peer.serve(TokioIo::new(tls), is_http2, spawn).await;
            } else {
                peer.serve(TokioIo::new(socket), is_h2c, spawn).await;
            }
            anyhow::Ok(())
        });
    }
}
