//! The checks that every dial passes before a backend sees it (rule 23).

use std::{cell::RefCell, error::Error, future::Pending, io, time::Duration};

use futures::FutureExt;
use platform_core::{
    Address, AddressKind, ConnectError, ConnectErrorKind, Dial, DialOptions, Framing, Limits, Mode,
    Need, Needs, Network, NoConnection, Registry, Reset, ResetKind, Transport,
    wire::{BoxedWire, Buffered},
};

const WSS: &str = "wss://node.example";
const WEBTRANSPORT: &str = "/dns/node.example/udp/443/quic-v1/webtransport";

/// A backend that checks nothing, and keeps each dial that it is given.
struct Trusting {
    registry: Registry,
    honoured: Needs,
    dials: RefCell<Vec<Dial>>,
}

impl Trusting {
    fn new(honoured: impl Into<Needs>) -> Self {
        let (honoured, dials) = (honoured.into(), RefCell::default());
        let registry = Registry::default();
        Self {
            registry,
            honoured,
            dials,
        }
    }

    fn keep<T>(&self, dial: Dial) -> Pending<T> {
        self.dials.borrow_mut().push(dial);
        std::future::pending()
    }

    #[track_caller]
    fn assert_refused<T>(&self, dial: impl Future<Output = Result<T, ConnectError>>, words: &str) {
        let error = dial.now_or_never().and_then(Result::err).unwrap();
        assert_eq!(error.kind(), ConnectErrorKind::Unsupported);
        assert!(error.message().contains(words), "{error}");
        assert!(self.dials.borrow().is_empty());
    }
}

impl Network for Trusting {
    type Stream = Buffered<BoxedWire>;
    type Connection = NoConnection<Self::Stream>;
    type ConnectStream = Pending<Result<Self::Stream, ConnectError>>;
    type ConnectMultistream = Pending<Result<Self::Connection, ConnectError>>;

    fn supports(&self, kind: AddressKind) -> bool {
        kind.transport != Transport::Tls
    }

    fn honours(&self, _: Transport) -> Needs {
        self.honoured
    }

    fn limits(&self) -> Limits {
        Limits::default().with_send_buffer(7).unwrap()
    }

    fn registry(&self) -> &Registry {
        &self.registry
    }

    fn dial_stream(&self, dial: Dial) -> Self::ConnectStream {
        self.keep(dial)
    }

    fn dial_multistream(&self, dial: Dial) -> Self::ConnectMultistream {
        self.keep(dial)
    }
}

fn at(text: &str) -> Address {
    text.parse().unwrap()
}

#[test]
fn each_option_is_refused_unless_it_is_honoured_and_makes_sense() {
    let (new, second) = (DialOptions::default, Duration::from_secs(1));
    let asked = [
        (Need::Headers, new().with_header("A", "b")),
        (Need::Subprotocols, new().with_subprotocol("a")),
        (Need::Alpn, new().with_alpn(b"h2")),
        (Need::Pin, Ok(new().with_pin([0; 32]))),
        (Need::KeepAlive, new().with_keep_alive(second, second)),
        (
            Need::Proxy,
            Ok(new().with_proxy("http://a".parse().unwrap())),
        ),
    ];
    for (need, options) in asked.clone() {
        let options = || options.clone().unwrap();
        let words = need.to_string();
        let others = asked
            .iter()
            .map(|(other, _)| *other)
            .filter(|other| *other != need);
        let unable = Trusting::new(others.chain([Need::Messages]).collect::<Needs>());
        unable.assert_refused(unable.connect_stream(&at(WSS), options()), &words);
        unable.assert_refused(unable.connect_messages(&at(WSS), options()), &words);

        let able = Trusting::new([need]);
        able.assert_refused(
            able.connect_multistream(&at(WEBTRANSPORT), options()),
            &words,
        );
        assert!(
            able.connect_stream(&at(WSS), options())
                .now_or_never()
                .is_none()
        );
        assert_eq!(*able.dials.borrow()[0].options(), options());
    }
}

#[test]
fn a_backend_is_given_only_what_it_supports_through_the_right_method() {
    let (backend, new) = (Trusting::new(Needs::NONE), DialOptions::default);
    backend.assert_refused(backend.connect_stream(&at("tls://a:1"), new()), "on tls");
    backend.assert_refused(
        backend.connect_stream(&at(WEBTRANSPORT), new()),
        "`connect_multistream`",
    );
    backend.assert_refused(
        backend.connect_multistream(&at(WSS), new()),
        "`connect_stream`",
    );
    backend.assert_refused(
        backend.connect_messages(&at("tcp://a:1"), new()),
        "dial ws or wss",
    );
    backend.assert_refused(
        backend.connect_messages(&at(WSS), new()),
        "keep messages apart",
    );
    let unframed = new().with_framing(Framing::Unframed);
    backend.assert_refused(
        backend.connect_multistream(&at(WEBTRANSPORT), unframed),
        "no frames",
    );
}

#[test]
fn a_dial_has_its_mode_and_its_own_limits_or_the_platforms() {
    let backend = Trusting::new([Need::Messages]);
    let own = DialOptions::default().with_limits(Limits::default());
    drop(backend.connect_stream(&at(WSS), DialOptions::default()));
    drop(backend.connect_messages(&at(WSS), own));
    let dials = backend.dials.borrow();
    let seen: Vec<_> = dials
        .iter()
        .map(|dial| (dial.mode(), *dial.limits()))
        .collect();
    assert_eq!(
        seen,
        [
            (Mode::Bytes, backend.limits()),
            (Mode::Messages, Limits::default())
        ]
    );
}

#[test]
fn an_error_keeps_its_source_through_a_clone() {
    let system = || io::Error::from_raw_os_error(7);
    let code = |error: &dyn Error| error.source()?.downcast_ref::<io::Error>()?.raw_os_error();
    let failed = ConnectError::new(ConnectErrorKind::Unreachable, "no route");
    let reset = Reset::new(ResetKind::Io, "no room");
    assert_eq!((code(&failed), code(&reset)), (None, None));
    assert_eq!(code(&failed.with_source(system()).clone()), Some(7));
    assert_eq!(code(&reset.with_source(system()).clone()), Some(7));
}
