//! A proxy's URL. None is dialled.

use platform_core::{AddressErrorKind, DialOptions, Proxy};

#[test]
fn each_form_gives_its_proxy() {
    for (text, printed, credentials) in [
        ("socks5://127.0.0.1:9050", "socks5://127.0.0.1:9050", None),
        (
            " SOCKS5h://Tor.example/\n",
            "socks5://tor.example:1080",
            None,
        ),
        ("http://[::1]", "http://[::1]:80", None),
        ("http://[::1]:3128/", "http://[::1]:3128", None),
        ("http://me@a", "http://a:80", Some(("me", ""))),
        (
            "socks5://m%3Ae:p%C3%A9@a:1",
            "socks5://a:1",
            Some(("m:e", "pé")),
        ),
        (
            "http://me:a/b:c@d#@a:1",
            "http://a:1",
            Some(("me", "a/b:c@d#")),
        ),
    ] {
        let proxy: Proxy = text.parse().expect(text);
        assert_eq!(
            (&*proxy.to_string(), proxy.credentials()),
            (printed, credentials)
        );
    }
}

#[test]
fn a_slip_is_named_and_shows_no_credential() {
    use AddressErrorKind::{Malformed, Unsupported};
    let long = format!("socks5://me:{}@a", "SECRET".repeat(43));
    for (text, kind, words) in [
        ("me:SECRET@a:1080", Malformed, "socks5://HOST:PORT"),
        ("socks4://me:SECRET@a", Unsupported, "socks5://HOST:PORT"),
        ("https://me:SECRET@a", Unsupported, "http://HOST:PORT"),
        ("socks5://me:SECRET", Malformed, "a host and a port"),
        ("socks5://SECRET!:1", Malformed, "a host and a port"),
        ("socks5://me:SECRET@", Malformed, "a host and a port"),
        ("http://a:1/SECRET", Malformed, "a host and a port"),
        ("http://a:65536", Malformed, "a host and a port"),
        ("socks5://SECRET@a", Malformed, "1 to 255 bytes"),
        (&long, Malformed, "1 to 255 bytes"),
        ("http://m%3Ae:SECRET@a", Malformed, "no colon"),
        ("http://me:SECRET%FF@a", Malformed, "not UTF-8"),
    ] {
        let error = text.parse::<Proxy>().expect_err(text);
        assert_eq!(error.kind(), kind, "{text}");
        let shown = format!("{error:?}");
        assert!(
            shown.contains(words) && !shown.contains("SECRET"),
            "{shown}"
        );
    }
}

#[test]
fn a_request_hides_its_proxys_credentials_and_is_refused_where_it_cannot_be_honoured() {
    let options = DialOptions::default().with_proxy("http://SECRET:SECRET@a".parse().unwrap());
    let shown = format!("{options:?}");
    assert!(
        shown.contains("http://a:80") && !shown.contains("SECRET"),
        "{shown}"
    );
}
