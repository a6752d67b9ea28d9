//! A proxy to dial through (rule 28).

pub(crate) mod rules;

use alloc::{format, string::String};
use core::{fmt, net::IpAddr, str::FromStr};

use percent_encoding::percent_decode_str;

use crate::{Address, AddressError, AddressErrorKind, Host};

const FORMS: &str = "a proxy is written socks5://HOST:PORT or http://HOST:PORT";
const HTTP_PORT: u16 = 80;
const SOCKS_PORT: u16 = 1080;

/// A SOCKS5 or HTTP proxy, for a platform's builder or for the [`DialOptions`](crate::DialOptions) of one dial.
///
/// It parses from `socks5://user:password@host:port` or `http://user:password@host:port`. The
/// credentials are optional and percent-decoded, and the port is 1080 or 80 by default. Names always
/// go to the proxy unresolved, so `socks5h://` means the same, and so does `socks://`. Neither
/// `Display`, `Debug` nor an error shows the credentials.
/// [`ProxyRules`](crate::ProxyRules) reads proxies from the environment.
///
/// The proxy chooses the family of a name's address, also for `/dns4` and `/dns6`.
///
/// ```
/// use platform_core::{DialOptions, Proxy};
///
/// let tor: Proxy = "socks5://127.0.0.1:9050".parse()?;
/// // Tor gives dials with different credentials different circuits.
/// let apart = tor.with_credentials("wallet", "broadcast-7")?;
/// assert_eq!(apart.to_string(), "socks5://127.0.0.1:9050");
/// let options = DialOptions::default().with_proxy(apart);
/// # Ok::<(), platform_core::AddressError>(())
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct Proxy {
    protocol: ProxyProtocol,
    host: Host,
    port: u16,
    credentials: Option<(String, String)>,
}

/// What a [`Proxy`] speaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ProxyProtocol {
    /// SOCKS5 (RFC 1928), with a user name and password (RFC 1929) or with none.
    Socks5,
    /// HTTP's CONNECT, with Basic authentication or with none.
    Http,
}

fn malformed(cause: &str) -> AddressError {
    AddressError {
        kind: AddressErrorKind::Malformed,
        message: cause.into(),
    }
}

impl Proxy {
    /// A proxy that asks for no credentials.
    pub fn new(protocol: ProxyProtocol, host: impl Into<Host>, port: u16) -> Self {
        Self {
            protocol,
            host: host.into(),
            port,
            credentials: None,
        }
    }

    /// Sets the credentials. SOCKS5 takes from 1 to 255 bytes of each, and HTTP takes no colon in
    /// `user`.
    pub fn with_credentials(mut self, user: &str, password: &str) -> Result<Self, AddressError> {
        let fits = |text: &str| (1..=255).contains(&text.len());
        match self.protocol {
            ProxyProtocol::Socks5 if !fits(user) || !fits(password) => Err(malformed(
                "a SOCKS5 proxy's user name and password must each have from 1 to 255 bytes",
            )),
            ProxyProtocol::Http if user.contains(':') => {
                Err(malformed("an HTTP proxy's user name can have no colon"))
            }
            _ => {
                self.credentials = Some((user.into(), password.into()));
                Ok(self)
            }
        }
    }

    /// What it speaks.
    pub fn protocol(&self) -> ProxyProtocol {
        self.protocol
    }

    /// Its IP address or name.
    pub fn host(&self) -> &Host {
        &self.host
    }

    /// Its TCP port.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// The user name and password.
    pub fn credentials(&self) -> Option<(&str, &str)> {
        let (user, password) = self.credentials.as_ref()?;
        Some((user, password))
    }
}

impl FromStr for Proxy {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        let (scheme, rest) = text.trim().split_once("://").ok_or(malformed(FORMS))?;
        Self::from_parts(scheme, rest, HTTP_PORT)
    }
}

impl Proxy {
    /// From what stands before and after a URL's `://`. `http_port` is the default for HTTP.
    fn from_parts(scheme: &str, rest: &str, http_port: u16) -> Result<Self, AddressError> {
        let (protocol, default_port) = match &*scheme.to_ascii_lowercase() {
            "socks" | "socks5" | "socks5h" => (ProxyProtocol::Socks5, SOCKS_PORT),
            "http" => (ProxyProtocol::Http, http_port),
            _ => {
                let kind = AddressErrorKind::Unsupported;
                return Err(AddressError {
                    kind,
                    ..malformed(FORMS)
                });
            }
        };
        let (credentials, place) = rest.rsplit_once('@').unzip();
        let place = place.unwrap_or(rest);
        let place = place.strip_suffix('/').unwrap_or(place);
        let has_port = place.contains(':') && !place.ends_with(']');
        let url = if has_port {
            format!("tcp://{place}")
        } else {
            format!("tcp://{place}:{default_port}")
        };
        // Without its `@`, a credential stands in place of the host, which the error would quote.
        let no_host = |_| malformed("the proxy's URL must end in a host, or a host and a port");
        let address: Address = url.parse().map_err(no_host)?;

        let proxy = Self::new(protocol, address.host().clone(), address.port());
        let Some(credentials) = credentials else {
            return Ok(proxy);
        };
        let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
        match [user, password].map(|text| String::from_utf8(percent_decode_str(text).collect())) {
            [Ok(user), Ok(password)] => proxy.with_credentials(&user, &password),
            _ => Err(malformed("the proxy's credentials are not UTF-8")),
        }
    }
}

/// Its URL, without the credentials.
impl fmt::Display for Proxy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scheme = match self.protocol {
            ProxyProtocol::Socks5 => "socks5",
            ProxyProtocol::Http => "http",
        };
        match &self.host {
            Host::Ip(IpAddr::V6(ip)) => write!(f, "{scheme}://[{ip}]:{}", self.port),
            host => write!(f, "{scheme}://{host}:{}", self.port),
        }
    }
}

impl fmt::Debug for Proxy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Proxy({self})")
    }
}
