//! Whom to trust when a dial has no pin.

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    thread,
};

use futures::{
    FutureExt,
    channel::oneshot,
    future::{self, BoxFuture, Shared},
};
use platform_core::ConnectError;
use rustls::{ClientConfig, RootCertStore, client::WebPkiServerVerifier};

use super::{config_with, failed, pem, provider};

/// The text given as roots is not certificates in PEM.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("cannot use the root certificates: {0}")]
pub struct RootsError(String);

pub(crate) struct Roots {
    added: RootCertStore,
    uses_system: bool,
    /// Roots that this process checks a certificate against, with no traffic of its own.
    in_process: Source,
    /// The system's verifier, where it has one. That fetches intermediate certificates and revocation
    /// data by itself, which would name the peer outside a proxy. So only a direct dial asks it.
    system_verifier: Option<Source>,
}

/// One way to join the system's trust to the added roots.
struct Source {
    read: fn(RootCertStore) -> Read,
    /// One reading serves every dial, and begins with the first.
    reading: Mutex<Option<Reading>>,
}

type Reading = Shared<BoxFuture<'static, Read>>;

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
            in_process: Source::new(with_system_roots),
            #[cfg(any(target_vendor = "apple", target_os = "android", windows))]
            system_verifier: Some(Source::new(with_system_verifier)),
            #[cfg(not(any(target_vendor = "apple", target_os = "android", windows)))]
            system_verifier: None,
        }
    }
}

impl Roots {
    pub(crate) fn add_pem(&mut self, pem: &[u8]) -> Result<(), RootsError> {
        for certificate in pem::certificates(pem).map_err(RootsError)? {
            let added = self.added.add(certificate);
            added.map_err(|e| RootsError(format!("a certificate is damaged: {e}")))?;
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

    pub(super) async fn trust(&self, is_proxied: bool) -> Result<Trust, ConnectError> {
        match &self.system_verifier {
            Some(verifier) if !is_proxied => verifier.trust(self).await,
            _ => self.in_process.trust(self).await,
        }
    }
}

impl Source {
    fn new(read: fn(RootCertStore) -> Read) -> Self {
        let reading = Mutex::new(None);
        Self { read, reading }
    }

    async fn trust(&self, roots: &Roots) -> Result<Trust, ConnectError> {
        let reading = self.begin_reading(roots)?;
        let read = reading.clone().await;
        if !read.is_final {
            self.reading().take_if(|kept| kept.ptr_eq(&reading));
        }
        read.trust
    }

    fn reading(&self) -> MutexGuard<'_, Option<Reading>> {
        self.reading.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn begin_reading(&self, roots: &Roots) -> Result<Reading, ConnectError> {
        let mut kept = self.reading();
        if let Some(reading) = &*kept {
            return Ok(reading.clone());
        }
        let added = roots.added.clone();
        let reading = if roots.uses_system {
            read_on_a_thread(self.read, added)?.boxed()
        } else {
            let (trust, is_final) = (only(added, None), true);
            future::ready(Read { trust, is_final }).boxed()
        };
        Ok(kept.insert(reading.shared()).clone())
    }
}

/// A reading takes tens of milliseconds, or for ever on a stuck file system.
fn read_on_a_thread(
    read: fn(RootCertStore) -> Read,
    added: RootCertStore,
) -> Result<impl Future<Output = Read>, ConnectError> {
    let (sender, answer) = oneshot::channel();
    let reader = thread::Builder::new().name("root certificates".into());
    let reader = reader.spawn(move || drop(sender.send(read(added))));
    let reader = reader.map_err(|error| {
        failed(format_args!(
            "cannot start a thread to read the roots: {error}"
        ))
    })?;
    Ok(async {
        let answer = answer.await;
        // The thread has nothing left to do but end, so this does not hold up the poll.
        let _ = reader.join();
        answer.unwrap_or_else(|_| Read {
            trust: Err(failed("reading the system's root certificates panicked")),
            is_final: false,
        })
    })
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

/// These systems judge a certificate themselves, with roots that they fetch on demand or do not give out.
#[cfg(any(target_vendor = "apple", target_os = "android", windows))]
fn with_system_verifier(added: RootCertStore) -> Read {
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

#[cfg(any(
    target_os = "android",
    all(target_vendor = "apple", not(target_os = "macos"))
))]
use on_a_phone as with_system_roots;

/// A phone does not give out its roots.
#[cfg(any(
    target_os = "android",
    all(target_vendor = "apple", not(target_os = "macos")),
    test
))]
fn on_a_phone(added: RootCertStore) -> Read {
    let why = "this system's verifier would go round the proxy, so supply roots with \
               `Builder::bundled_roots` or `Builder::add_roots_pem`, or pin the certificate";
    Read {
        trust: only(added, Some(why.into())),
        is_final: true,
    }
}

/// Other systems keep their roots in files, or in a store that can be listed.
#[cfg(not(any(
    target_os = "android",
    all(target_vendor = "apple", not(target_os = "macos"))
)))]
fn with_system_roots(mut roots: RootCertStore) -> Read {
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
        log::warn!(target: "platform", "cannot read all of the system's root certificates: {why}");
    }
    Read {
        trust: only(roots, unread),
        is_final,
    }
}

#[cfg(test)]
mod tests {
    use futures::{executor::block_on, io::Cursor};
    use platform_core::DialOptions;

    use super::*;
    use crate::tls::Tls;

    /// A phone's settings, with a verifier that gives itself away.
    fn phone() -> Tls {
        let verifier = |_| Read {
            trust: Err(failed("the system's verifier was asked")),
            is_final: true,
        };
        let roots = Roots {
            in_process: Source::new(on_a_phone),
            system_verifier: Some(Source::new(verifier)),
            ..Roots::default()
        };
        let config = None;
        Tls { roots, config }
    }

    /// Why a handshake fails with a server that hangs up.
    fn failure(tls: &Tls, is_proxied: bool) -> String {
        let (address, options) = ("tls://a.test:1".parse().unwrap(), DialOptions::default());
        let handshake = tls.connect(Cursor::new(Vec::new()), &address, &options, is_proxied);
        block_on(handshake).unwrap_err().to_string()
    }

    #[test]
    fn the_reading_thread_has_ended_once_a_dial_has_its_roots() {
        use std::sync::atomic::{AtomicBool, Ordering};

        static HAS_ENDED: AtomicBool = AtomicBool::new(false);
        struct SlowToEnd;
        impl Drop for SlowToEnd {
            fn drop(&mut self) {
                thread::sleep(std::time::Duration::from_millis(50));
                HAS_ENDED.store(true, Ordering::SeqCst);
            }
        }
        thread_local!(static LOCAL: SlowToEnd = const { SlowToEnd });

        let source = Source::new(|added| LOCAL.with(|_| on_a_phone(added)));
        assert!(block_on(source.trust(&Roots::default())).is_err());
        assert!(HAS_ENDED.load(Ordering::SeqCst));
    }

    #[test]
    fn a_proxied_dial_never_asks_the_systems_verifier() {
        let (bare, mut supplied) = (phone(), phone());
        let root = rcgen::generate_simple_self_signed([]).unwrap().cert.pem();
        supplied.roots.add_pem(root.as_bytes()).unwrap();
        for (tls, is_proxied, words) in [
            (&bare, false, "verifier was asked"),
            (&bare, true, "supply roots with `Builder::bundled_roots`"),
            (&supplied, true, "closed the connection"),
            (&supplied, false, "verifier was asked"),
        ] {
            let failure = failure(tls, is_proxied);
            assert!(failure.contains(words), "{failure}");
        }
    }
}
