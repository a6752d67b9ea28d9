//! Which proxy each dial of a platform takes.

use alloc::{format, string::String};
use core::net::IpAddr;

use super::Proxy;
use crate::{Address, AddressError, Host, Transport};

/// What curl takes for an HTTP proxy with no port.
const CURL_PORT: u16 = 1080;

/// A platform's proxies: one for each kind of dial, and the hosts that need none. The default has no proxy.
///
/// If there is any proxy, every dial goes through one, apart from those to the hosts in `no_proxy`.
///
/// ```
/// use platform_core::ProxyRules;
///
/// let variables = [("HTTPS_PROXY", "127.0.0.1:8080"), ("NO_PROXY", "localhost, 10.0.0.0/8")];
/// let rules = ProxyRules::from_variables(|name| {
///     variables.iter().find(|(set, _)| *set == name).map(|(_, value)| value.to_string())
/// })?;
/// let proxy = rules.proxy_for(&"wss://node.example".parse()?);
/// assert_eq!(proxy, Some(&"http://127.0.0.1:8080".parse()?));
/// assert_eq!(rules.proxy_for(&"ws://10.1.2.3".parse()?), None);
/// # Ok::<(), platform_core::AddressError>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ProxyRules {
    https: Option<Proxy>,
    http: Option<Proxy>,
    all: Option<Proxy>,
    no_proxy: String,
}

impl ProxyRules {
    /// Reads the process's environment as curl does. Nothing else in this library reads it.
    ///
    /// | Variable | Is for |
    /// | --- | --- |
    /// | `https_proxy`, `HTTPS_PROXY` | TLS and wss |
    /// | `http_proxy` | ws. `HTTP_PROXY` is ignored, since a request can set it for a CGI program. |
    /// | `all_proxy`, `ALL_PROXY` | TCP, and the others if their own variable is unset |
    /// | `no_proxy`, `NO_PROXY` | Domains, IP addresses and CIDR ranges to dial directly, or `*` for all |
    ///
    /// The lower-case name wins, and an empty variable is unset. A proxy with no scheme is an HTTP
    /// one, and its port is 1080 by default. Unlike in curl, a dial for which no variable is set takes
    /// another kind's proxy and does not go directly, and `socks://` is SOCKS5.
    #[cfg(feature = "std")]
    pub fn from_env() -> Result<Self, AddressError> {
        // What is not UTF-8 then fails to parse, or to log in. It does not pass for unset.
        Self::from_variables(|name| Some(std::env::var_os(name)?.to_string_lossy().into()))
    }

    /// Like `from_env`, with `variable` giving the value for a name.
    pub fn from_variables(variable: impl Fn(&str) -> Option<String>) -> Result<Self, AddressError> {
        let first_set = |names: &[&'static str]| {
            let mut set = names
                .iter()
                .filter_map(|&name| Some((name, variable(name)?)));
            set.find(|(_, value)| !value.trim().is_empty())
        };
        let proxy = |names| {
            let found = first_set(names).map(|(name, value)| parse_variable(name, &value));
            found.transpose()
        };
        let (_, no_proxy) = first_set(&["no_proxy", "NO_PROXY"]).unwrap_or_default();
        if no_proxy.trim() == "*" {
            return Ok(Self::default());
        }
        Ok(Self {
            https: proxy(&["https_proxy", "HTTPS_PROXY"])?,
            http: proxy(&["http_proxy"])?,
            all: proxy(&["all_proxy", "ALL_PROXY"])?,
            no_proxy,
        })
    }

    /// Whether any dial goes through a proxy.
    pub fn has_proxy(&self) -> bool {
        self.https.is_some() || self.http.is_some() || self.all.is_some()
    }

    /// The proxy for a dial of `address`, or `None` if that is to be direct.
    pub fn proxy_for(&self, address: &Address) -> Option<&Proxy> {
        let mut exceptions = self.no_proxy.split([',', ' ', '\t']);
        if exceptions.any(|exception| covers(exception, address.host())) {
            return None;
        }
        let own = match address.transport() {
            Transport::Tls | Transport::SecureWebSocket => &self.https,
            Transport::WebSocket => &self.http,
            _ => &self.all,
        };
        let choices = [own, &self.all, &self.https, &self.http];
        choices.into_iter().find_map(Option::as_ref)
    }
}

/// Every dial goes through the one proxy.
impl From<Proxy> for ProxyRules {
    fn from(proxy: Proxy) -> Self {
        Self {
            all: Some(proxy),
            ..Self::default()
        }
    }
}

fn parse_variable(name: &str, value: &str) -> Result<Proxy, AddressError> {
    let (scheme, rest) = value
        .trim()
        .split_once("://")
        .unwrap_or(("http", value.trim()));
    Proxy::from_parts(scheme, rest, CURL_PORT).map_err(|error| AddressError {
        message: format!("{name}: {}", error.message),
        ..error
    })
}

/// Whether an entry of `no_proxy` takes in `host`. No name is looked up to tell.
fn covers(exception: &str, host: &Host) -> bool {
    match host {
        Host::Ip(ip) => is_in_range(*ip, exception).unwrap_or(false),
        Host::Name(name, _) => {
            let domain = exception.trim_matches('.').to_ascii_lowercase();
            let labels = name.as_str().trim_end_matches('.').strip_suffix(&domain);
            labels.is_some_and(|labels| labels.is_empty() || labels.ends_with('.'))
        }
    }
}

/// `None` unless `range` is an address or a CIDR range of `ip`'s family.
fn is_in_range(ip: IpAddr, range: &str) -> Option<bool> {
    let (network, prefix) = range.split_once('/').unzip();
    let (common_bits, width) = match (ip, network.unwrap_or(range).parse().ok()?) {
        (IpAddr::V4(ip), IpAddr::V4(network)) => (
            (ip.to_bits() ^ network.to_bits()).leading_zeros(),
            u32::BITS,
        ),
        (IpAddr::V6(ip), IpAddr::V6(network)) => (
            (ip.to_bits() ^ network.to_bits()).leading_zeros(),
            u128::BITS,
        ),
        _ => return None,
    };
    Some(common_bits >= prefix.map_or(Ok(width), str::parse).ok()?)
}
