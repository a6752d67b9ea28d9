//! Whom to trust when a dial has no pin.

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    thread,
};

use futures::{FutureExt, channel::oneshot, future::Shared};
use platform_core::ConnectError;
use rustls::{
    ClientConfig, RootCertStore,
    client::WebPkiServerVerifier,
    pki_types::{CertificateDer, pem::PemObject},
};

use super::{config_with, failed, provider};

/// The text given as roots is not certificates in PEM.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("cannot use the root certificates: {0}")]
pub struct RootsError(String);

pub(crate) struct Roots {
    added: RootCertStore,
    uses_system: bool,
    /// One reading serves every dial, and begins with the first.
    reading: Mutex<Option<Reading>>,
}

type Reading = Shared<oneshot::Receiver<Read>>;

#[derive(Clone)]
struct Read {
    trust: Result<Trust, ConnectError>,
    /// False if another try may find more: it may be only that no descriptor was free.
    is_final: bool,
}

#[derive(Clone)]
pub(super) struct Trust {
    pub(super) config: Arc<ClientConfig>,
    /// Why some of the system's roots are missing from it.
    pub(super) unread: Option<String>,
}

impl Default for Roots {
    fn default() -> Self {
        Self {
            added: RootCertStore::empty(),
            uses_system: true,
            reading: Mutex::new(None),
        }
    }
}

impl Roots {
    pub(crate) fn add_pem(&mut self, pem: &[u8]) -> Result<(), RootsError> {
        // Windows editors write a byte-order mark, which would hide the first certificate.
        let pem = pem.strip_prefix("\u{feff}".as_bytes()).unwrap_or(pem);
        let before = self.added.len();
        for certificate in CertificateDer::pem_slice_iter(pem) {
            let certificate = certificate.map_err(|e| RootsError(format!("bad PEM: {e}")))?;
            let added = self.added.add(certificate);
            added.map_err(|e| RootsError(format!("a certificate is damaged: {e}")))?;
        }
        if self.added.len() == before {
            return Err(RootsError("there is no BEGIN CERTIFICATE line".into()));
        }
        Ok(())
    }

    #[cfg(feature = "bundled-roots")]
    pub(crate) fn add_bundled(&mut self) {
        self.added
            .extend(webpki_roots::TLS_SERVER_ROOTS.iter().cloned());
    }

    pub(crate) fn skip_system(&mut self) {
        self.uses_system = false;
    }

    pub(super) async fn trust(&self) -> Result<Trust, ConnectError> {
        let reading = self.begin_reading()?;
        let read = reading.clone().await.unwrap_or_else(|_| Read {
            trust: Err(failed("reading the system's root certificates panicked")),
            is_final: false,
        });
        if !read.is_final {
            self.reading().take_if(|kept| kept.ptr_eq(&reading));
        }
        read.trust
    }

    fn reading(&self) -> MutexGuard<'_, Option<Reading>> {
        self.reading.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn begin_reading(&self) -> Result<Reading, ConnectError> {
        let mut kept = self.reading();
        if let Some(reading) = &*kept {
            return Ok(reading.clone());
        }
        let (sender, reading) = oneshot::channel();
        let added = self.added.clone();
        if self.uses_system {
            // It takes tens of milliseconds, or for ever on a stuck file system.
            let reader = thread::Builder::new().name("root certificates".into());
            let started = reader.spawn(move || drop(sender.send(with_system(added))));
            started.map_err(|error| {
                failed(format_args!(
                    "cannot start a thread to read the roots: {error}"
                ))
            })?;
        } else {
            let (trust, is_final) = (only(added, None), true);
            drop(sender.send(Read { trust, is_final }));
        }
        Ok(kept.insert(reading.shared()).clone())
    }
}

/// `None` if there are no `roots`.
fn verifier(roots: RootCertStore) -> Option<Arc<WebPkiServerVerifier>> {
    WebPkiServerVerifier::builder_with_provider(roots.into(), provider())
        .build()
        .ok()
}

fn only(roots: RootCertStore, unread: Option<String>) -> Result<Trust, ConnectError> {
    let Some(verifier) = verifier(roots) else {
        let why = unread.map(|why| format!(" ({why})")).unwrap_or_default();
        return Err(failed(format_args!(
            "there are no root certificates{why}: add some with `Builder::add_roots_pem`"
        )));
    };
    let config = config_with(verifier)?.into();
    Ok(Trust { config, unread })
}

/// These systems judge a certificate themselves, and phones do not give out their roots.
#[cfg(any(target_vendor = "apple", target_os = "android", windows))]
fn with_system(added: RootCertStore) -> Read {
    let system = rustls_platform_verifier::Verifier::new(provider()).map_err(failed);
    let trust = system.and_then(|system| {
        let verifier = super::system_verifier::AddedOrSystem {
            added: verifier(added),
            system,
        };
        let config = config_with(Arc::new(verifier))?.into();
        Ok(Trust {
            config,
            unread: None,
        })
    });
    let is_final = trust.is_ok();
    Read { trust, is_final }
}

/// Other systems keep their roots in files.
#[cfg(not(any(target_vendor = "apple", target_os = "android", windows)))]
fn with_system(mut roots: RootCertStore) -> Read {
    use std::io::ErrorKind::{NotFound, PermissionDenied};

    use rustls_native_certs::{Error, ErrorKind};

    let found = rustls_native_certs::load_native_certs();
    let (count, _) = roots.add_parsable_certificates(found.certs);
    let may_pass = |error: &Error| match &error.kind {
        ErrorKind::Io { inner, .. } => !matches!(inner.kind(), NotFound | PermissionDenied),
        _ => false,
    };
    let is_final = count > 0 && !found.errors.iter().any(may_pass);
    let mut unread = found.errors.first().map(Error::to_string);
    if let (0, Some(file)) = (count, std::env::var_os("SSL_CERT_FILE")) {
        let why = unread.as_deref().unwrap_or("it holds none");
        unread = Some(format!("SSL_CERT_FILE is {}: {why}", file.display()));
    }
    if let Some(why) = &unread {
        log::warn!("cannot read all of the system's root certificates: {why}");
    }
    Read {
        trust: only(roots, unread),
        is_final,
    }
}
