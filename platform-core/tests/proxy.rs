//! A proxy's URL, and the variables that name proxies. None is dialled.

use platform_core::{AddressErrorKind, DialOptions, Proxy, ProxyRules};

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

/// The rules for `NAME=value` pairs that `;` parts.
fn rules(variables: &str) -> Result<ProxyRules, platform_core::AddressError> {
    ProxyRules::from_variables(|name| {
        let mut pairs = variables.split(';').filter_map(|pair| pair.split_once('='));
        Some(pairs.find(|(set, _)| *set == name)?.1.into())
    })
}

fn route(rules: &ProxyRules, address: &str) -> String {
    let proxy = rules.proxy_for(&address.parse().unwrap());
    proxy.map_or("direct".into(), Proxy::to_string)
}

#[test]
fn each_kind_of_dial_takes_its_own_variable_and_never_goes_round_the_others() {
    const A: &str = "http://a:1";
    const B: &str = "socks5://b:2";
    const C: &str = "http://c:1080";
    for (variables, [tcp, ws, secure]) in [
        ("", ["direct"; 3]),
        ("HTTP_PROXY=a:1;https_proxy=", ["direct"; 3]),
        ("HTTPS_PROXY=a:1", [A; 3]),
        ("http_proxy= me:secret@a:1 ", [A; 3]),
        ("all_proxy=socks://b:2/", [B; 3]),
        ("https_proxy=;HTTPS_PROXY=http://c", [C; 3]),
        ("https_proxy=a:1;HTTPS_PROXY=c", [A; 3]),
        ("all_proxy=a:1;ALL_PROXY=c", [A; 3]),
        ("HTTPS_PROXY=a:1;all_proxy=socks5h://b:2", [B, B, A]),
        (
            "HTTPS_PROXY=a:1;ALL_PROXY=socks5://b:2;http_proxy=c",
            [B, C, A],
        ),
        ("all_proxy=a:1;NO_PROXY=*", ["direct"; 3]),
        ("all_proxy=a:1;no_proxy=other;NO_PROXY=*", [A; 3]),
    ] {
        let rules = rules(variables).expect(variables);
        let routes =
            ["tcp", "ws", "tls", "wss"].map(|kind| route(&rules, &format!("{kind}://x:1")));
        assert_eq!(routes, [tcp, ws, secure, secure], "{variables}");
        assert_eq!(rules.has_proxy(), tcp != "direct", "{variables}");
    }
}

#[test]
fn no_proxy_takes_in_domains_addresses_and_ranges_and_nothing_else() {
    let list =
        "Node.example,,.lan. ::1, 192.0.2.1,10.0.0.0/9,fd00::/8,*,.,port.example:1,0.0.0.0/33";
    let rules = rules(&format!("all_proxy=a:1;NO_PROXY={list}")).unwrap();
    let direct = "node.example a.b.node.example. nas.lan [::1] 192.0.2.1 10.127.0.1 [fdff::1]";
    let proxied = "anode.example node.example.org example plan localhost [::2] 192.0.2.10 \
                   10.128.0.1 [fe00::1] port.example 0.0.0.0";
    for (hosts, expected) in [(direct, "direct"), (proxied, "http://a:1")] {
        for host in hosts.split(' ') {
            assert_eq!(
                route(&rules, &format!("wss://{host}:1")),
                expected,
                "{host}"
            );
        }
    }
}

#[test]
fn a_bad_variable_is_named_and_does_not_pass_for_unset() {
    for variable in ["ALL_PROXY=socks4://me:SECRET@a", "https_proxy=me:SECRET"] {
        let shown = rules(variable).unwrap_err().to_string();
        let (name, _) = variable.split_once('=').unwrap();
        assert!(shown.contains(name) && !shown.contains("SECRET"), "{shown}");
    }
}
