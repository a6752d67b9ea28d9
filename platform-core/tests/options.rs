//! What a dial asks for, and a server's refusal.

use platform_core::{ConnectError, DialOptions};

#[test]
fn credentials_in_a_url_become_a_header_and_leave_the_address() {
    for (url, address, header) in [
        (
            "wss://u:p@h.example/a@b",
            "wss://h.example/a@b",
            Some("dTpw"),
        ),
        (
            " WSS://:key@h.example ",
            "wss://h.example",
            Some("OmtleQ=="),
        ),
        ("ws://key@[::1]:81?q", "ws://[::1]:81?q", Some("a2V5Og==")),
        (
            "ws://u:p%40:@w@h.example",
            "ws://h.example",
            Some("dTpwQDpAdw=="),
        ),
        ("ws://h.example/u:p@x", "ws://h.example/u:p@x", None),
        ("/dns/h.example/tcp/1", "/dns/h.example/tcp/1", None),
    ] {
        let (parsed, options) = DialOptions::from_url(url).unwrap();
        assert_eq!(parsed, address.parse().unwrap(), "{url}");
        let sent = options.headers().next().map(|(_, value)| value.to_owned());
        assert_eq!(sent, header.map(|text| format!("Basic {text}")), "{url}");
    }
}

#[test]
fn a_password_that_needs_escaping_is_named_as_the_cause() {
    for password in ["SE/CRET", "SE?CRET", "SE#CRET"] {
        let error = DialOptions::from_url(&format!("ws://u:{password}@h.example")).unwrap_err();
        assert!(error.to_string().contains("in a password"), "{error}");
        assert!(!format!("{error:?}").contains("SE"), "{error}");
    }
}

#[test]
fn no_error_or_debug_shows_a_secret() {
    for url in [
        "wss://u:SECRET@",
        "https://u:SECRET@h.example",
        "wss://u%3A:SECRET@h.example",
    ] {
        let error = DialOptions::from_url(url).unwrap_err();
        assert!(!format!("{error:?}").contains("SECRET"), "{error}");
    }
    for (name, value) in [
        ("X-Key", "SECRET\n"),
        ("X-Key: SECRET", ""),
        ("Host", "SECRET"),
    ] {
        let error = DialOptions::default().with_header(name, value).unwrap_err();
        assert!(!format!("{error:?}").contains("SECRET"), "{error}");
    }
    let options = DialOptions::default()
        .with_header("X-Key", "SECRET")
        .unwrap();
    let shown = format!("{:?}", options.with_subprotocol("SECRET").unwrap());
    assert!(
        shown.contains("X-Key") && !shown.contains("SECRET"),
        "{shown}"
    );
}

#[test]
fn what_could_alter_the_upgrade_is_refused() {
    for name in [
        "",
        "a b",
        "a\r\nb",
        "hOST",
        "Upgrade",
        "sec-websocket-key",
        "é",
    ] {
        assert!(
            DialOptions::default().with_header(name, "x").is_err(),
            "{name}"
        );
    }
    for value in ["a\r\nb: c", "a\n", "\0", "é"] {
        assert!(DialOptions::default().with_header("A", value).is_err());
    }
    for name in ["", "a,b", "a b", "a\n"] {
        assert!(DialOptions::default().with_subprotocol(name).is_err());
    }
    let twice = DialOptions::default().with_header("a", "1").unwrap();
    let twice = twice.with_header("A", " 2 ").unwrap();
    assert_eq!(twice.headers().collect::<Vec<_>>(), [("A", "2")]);
}

#[test]
fn a_refusal_keeps_its_headers_and_shows_only_what_is_safe() {
    let error = ConnectError::http_refusal(429, "Retry-After: 30\r\nSet-Cookie: a:SECRET\n");
    assert_eq!(error.http_status(), Some(429));
    assert_eq!(error.http_header("set-cookie"), Some("a:SECRET"));
    assert_eq!(error.http_headers().count(), 2);
    assert!(error.message().ends_with("; Retry-After: 30"), "{error}");
    assert!(!format!("{error:?}").contains("SECRET"));

    for (location, shown) in [
        ("wss://b.example:8/SECRET", "wss://b.example:8"),
        ("https://u:SECRET@b.example?SECRET", "https://b.example"),
        ("//b.example#SECRET", "//b.example"),
        ("/SECRET", "another path"),
        ("SECRET//x", "another path"),
        ("?SECRET://x", "another path"),
    ] {
        let error = ConnectError::http_refusal(301, format!("Location: {location}"));
        let words = format!("redirects to {shown}");
        assert!(error.message().ends_with(&words), "{error}");
    }
}

#[test]
fn a_pin_is_read_as_tools_print_it() {
    let pin: [u8; 32] = std::array::from_fn(|place| 0xf0 - 7 * place as u8);
    let pairs = pin.map(|byte| format!("{byte:02X}"));
    let (colons, spaces, bare) = (
        pairs.join(":"),
        pairs.join(" "),
        pairs.concat().to_lowercase(),
    );
    for text in [
        bare.clone(),
        format!("0x{bare}"),
        format!("\"{colons}\""),
        format!("sha256 Fingerprint={colons}\n"),
        format!("SHA256 Fingerprint={colons}\r\n"),
        format!("\t SHA256: {colons}"),
        format!("SHA-256 Fingerprint\t{}\n{}", &spaces[..47], &spaces[48..]),
        format!("sha256:{bare}"),
        format!("SHA2-256(stdin)= {bare}"),
        format!("{bare}  -\n"),
        format!("\u{200e}{spaces}"),
    ] {
        assert_eq!(platform_core::parse_pin(&text), Ok(pin), "{text}");
    }
    for (text, words) in [
        (String::new(), "64 hex digits"),
        (bare[1..].into(), "64 hex digits"),
        (format!("{bare}0"), "64 hex digits"),
        (format!("{bare}é"), "64 hex digits"),
        (format!("sha3-256 Fingerprint={colons}"), "64 hex digits"),
        (format!("SHA1 Fingerprint={}", &colons[..59]), "SHA-1"),
        (bare[..40].into(), "SHA-1"),
        (format!("sha256//{}=", "A".repeat(43)), "public key"),
    ] {
        let error = platform_core::parse_pin(&text).expect_err(&text);
        assert_eq!(error.option(), "pin");
        assert!(error.to_string().contains(words), "{text}: {error}");
    }
}
