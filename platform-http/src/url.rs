//! A URL that has been checked, and so means the same to every host.

use std::net::IpAddr;

use http::{HeaderValue, Uri, uri::Scheme};
use percent_encoding::{AsciiSet, CONTROLS, percent_encode};
use platform_core::{Address, DialOptions, Host, Transport};

use crate::{Error, ErrorKind};

/// What a browser escapes in both a path and a query, beside all that is not ASCII. `Uri` takes no
/// backtick in a path.
const ESCAPED: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`');

/// A byte order mark and a zero-width space, which come with text that is read from a file or pasted.
const INVISIBLE: [char; 2] = ['\u{feff}', '\u{200b}'];

const NO_SCHEME: &str = "it must begin with http:// or https://";

const HTTP_PORT: u16 = 80;
const HTTPS_PORT: u16 = 443;

#[derive(Clone)]
pub(crate) struct Url {
    /// On TCP for http, and on TLS for https.
    pub(crate) address: Address,
    /// Its authority is written from `address`, so that a host cannot read there another server than
    /// the one that the policy has judged.
    pub(crate) uri: Uri,
}

/// Reads a URL as people type it, and escapes spaces and the like as a browser does.
///
/// It refuses every URL that a request would refuse as malformed. An error does not quote it.
pub fn parse_url(text: &str) -> Result<Uri, Error> {
    let uri = to_uri(text)?;
    Url::new(&uri)?;
    Ok(uri)
}

/// For a caller that goes on to [`Url::new`], which checks the host and the port.
pub(crate) fn to_uri(text: &str) -> Result<Uri, Error> {
    let text = text.trim_matches(|c: char| c.is_whitespace() || INVISIBLE.contains(&c));
    let (scheme, rest) = text.split_once("://").unwrap_or_default();
    if !scheme.eq_ignore_ascii_case("http") && !scheme.eq_ignore_ascii_case("https") {
        return Err(malformed(NO_SCHEME));
    }
    if rest.contains(['\r', '\n']) {
        return Err(malformed("it has more than one line"));
    }
    check_authority(rest).map_err(malformed)?;
    Uri::try_from(percent_encode(text.as_bytes(), ESCAPED).to_string()).map_err(malformed)
}

/// Names the slips that `Uri` only calls invalid. `rest` follows the scheme.
fn check_authority(rest: &str) -> Result<(), &'static str> {
    let (authority, target) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
    let server = authority.rsplit('@').next().unwrap_or_default();
    let is_bracketed = server.starts_with('[');
    let port = server.split_once(':').map_or("", |(_, port)| port);
    let has_bad_port = !is_bracketed && !port.is_empty() && port.parse::<u16>().is_err();
    if has_bad_port && target.contains('@') {
        Err("in a password, write / ? and # as %2F %3F and %23")
    } else if server.is_empty() {
        Err("it names no host")
    } else if server.contains(char::is_whitespace) {
        Err("its host has a space")
    } else if server.contains('\\') {
        Err("its path must begin with / and not a backslash")
    } else if !server.is_ascii() {
        Err("its host must be in ASCII: write an international name in its xn-- form")
    } else if has_bad_port && port.contains(':') {
        Err("an IPv6 address must be in brackets, as in http://[::1]:8080")
    } else {
        Ok(())
    }
}

fn malformed(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Invalid, format!("the URL is malformed: {cause}"))
}

impl Url {
    /// Also gives the `Authorization` that a `user:password@` stands for.
    pub(crate) fn new(uri: &Uri) -> Result<(Self, Option<HeaderValue>), Error> {
        let (scheme, transport, default_port, written) = match (uri.scheme_str(), uri.authority()) {
            (Some("http"), Some(written)) => (Scheme::HTTP, "tcp", HTTP_PORT, written),
            (Some("https"), Some(written)) => (Scheme::HTTPS, "tls", HTTPS_PORT, written),
            _ => return Err(malformed(NO_SCHEME)),
        };
        // `Uri::port` takes a bad port for none, which would dial the default one.
        let (address, options) = DialOptions::from_url(&match written.as_str() {
            text if text.ends_with(':') => format!("{transport}://{text}{default_port}"),
            text if text.rsplit('@').next() == Some(written.host()) => {
                format!("{transport}://{text}:{default_port}")
            }
            text => format!("{transport}://{text}"),
        })?;
        let credentials = options.headers().next();
        let credentials = credentials.map(|(_, value)| HeaderValue::from_str(value));

        let mut authority = match address.host() {
            Host::Ip(IpAddr::V6(ip)) => format!("[{ip}]"),
            host => host.to_string(),
        };
        if address.port() != default_port {
            authority += &format!(":{}", address.port());
        }
        // A browser would read a backslash as a slash.
        let mut target = without_dot_segments(&uri.path().replace('\\', "%5C"));
        if let Some(query) = uri.query() {
            target.extend(["?", query]);
        }
        let uri = Uri::builder().scheme(scheme).authority(authority);
        let uri = uri.path_and_query(target).build().map_err(malformed)?;
        let credentials = credentials.transpose().map_err(malformed)?;
        Ok((Self { address, uri }, credentials))
    }

    pub(crate) fn is_secure(&self) -> bool {
        self.address.transport() == Transport::Tls
    }

    pub(crate) fn authority(&self) -> &str {
        self.uri.authority().map_or("", |text| text.as_str())
    }

    /// All of it that an error may show.
    pub(crate) fn origin(&self) -> String {
        format!("{}://{}", self.scheme(), self.authority())
    }

    fn scheme(&self) -> &'static str {
        if self.is_secure() { "https" } else { "http" }
    }

    /// Resolves a `Location` (RFC 3986, 5.2).
    pub(crate) fn join(&self, location: &[u8]) -> Result<Uri, Error> {
        let location = percent_encode(location, ESCAPED).to_string();
        let location = location.split('#').next().unwrap_or_default();
        let (origin, path) = (self.origin(), self.uri.path());
        let first_segment = location.split(['/', '?']).next().unwrap_or_default();
        let whole = if first_segment.contains(':') {
            location.to_owned()
        } else if location.starts_with("//") {
            format!("{}:{location}", self.scheme())
        } else if location.starts_with('/') {
            format!("{origin}{location}")
        } else if location.starts_with('?') {
            format!("{origin}{path}{location}")
        } else if location.is_empty() {
            self.uri.to_string()
        } else {
            let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
            format!("{origin}{folder}/{location}")
        };
        to_uri(&whole)
    }
}

/// RFC 3986, 5.2.4. A browser does this to every URL, and takes `%2e` for a dot.
fn without_dot_segments(path: &str) -> String {
    let mut kept = String::with_capacity(path.len());
    let mut segments = path.split('/').skip(1).peekable();
    while let Some(segment) = segments.next() {
        let dots = segment.to_ascii_lowercase().replace("%2e", ".");
        if dots == ".." {
            kept.truncate(kept.rfind('/').unwrap_or(0));
        }
        if !matches!(&*dots, "." | "..") {
            kept.extend(["/", segment]);
        } else if segments.peek().is_none() {
            kept.push('/');
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    fn url(text: &str) -> Result<Url, Error> {
        Ok(Url::new(&parse_url(text)?)?.0)
    }

    #[test]
    fn a_url_has_one_spelling() {
        for (text, expected, port) in [
            ("http://node", "http://node/", 80),
            ("HTTPS://node:443?a", "https://node/?a", 443),
            (
                "\u{feff} http://node/a\u{a0}\u{200b}\r\n",
                "http://node/a",
                80,
            ),
            ("http://node:/a#b", "http://node/a", 80),
            ("https://me:key@node/a b", "https://node/a%20b", 443),
            ("http://[0::1]:8/é", "http://[::1]:8/%C3%A9", 8),
            ("http://[::1]/a/../b", "http://[::1]/b", 80),
        ] {
            let url = url(text).unwrap();
            assert_eq!(
                (&*url.uri.to_string(), url.address.port()),
                (expected, port)
            );
        }
    }

    #[test]
    fn a_bad_url_is_refused_and_not_quoted() {
        for text in [
            "",
            "node/secret",
            "/secret",
            "ws://node/secret",
            "http:///secret",
            "http://node:99999/secret",
            "http://me:secret@node:x",
            "http://me:secret/a@node",
            "http://0x7f.1/secret",
        ] {
            let error = parse_url(text).expect_err(text);
            assert!(!format!("{error:?}").contains("secret"), "{error}");
        }
    }

    #[test]
    fn a_url_with_no_scheme_is_told_what_to_write() {
        for text in [
            "",
            "node",
            "node/a",
            "node:80/a",
            "/a",
            "node/?a=http://b",
            "ws://node",
        ] {
            let error = parse_url(text).expect_err(text).to_string();
            assert!(error.contains("http:// or https://"), "{text}: {error}");
        }
    }

    #[test]
    fn a_slip_is_named() {
        for (text, words) in [
            ("http://node/a\nhttp://other/a", "line"),
            ("http://me:a/b@node", "password"),
            ("http://me:a#b@node", "password"),
            ("http://", "no host"),
            ("http://node /a", "space"),
            ("http://node\\a", "backslash"),
            ("http://bücher.example", "xn--"),
            ("http://::1:80", "brackets"),
        ] {
            let error = parse_url(text).expect_err(text).to_string();
            assert!(error.contains(words), "{text}: {error}");
        }
    }

    /// The examples of RFC 3986, 5.4.
    #[test]
    fn a_location_is_resolved() {
        let base = url("http://a/b/c/d;p?q").unwrap();
        for (location, expected) in [
            ("g", "http://a/b/c/g"),
            ("./g", "http://a/b/c/g"),
            ("g/", "http://a/b/c/g/"),
            ("/g", "http://a/g"),
            ("//g", "http://g/"),
            ("?y", "http://a/b/c/d;p?y"),
            ("g?y#s", "http://a/b/c/g?y"),
            ("#s", "http://a/b/c/d;p?q"),
            (".", "http://a/b/c/"),
            ("..", "http://a/b/"),
            ("../../../g", "http://a/g"),
            ("g?y/../x", "http://a/b/c/g?y/../x"),
            ("https://g:8", "https://g:8/"),
        ] {
            let (joined, _) = Url::new(&base.join(location.as_bytes()).unwrap()).unwrap();
            assert_eq!(joined.uri, expected, "{location}");
        }
    }
}
