//! The rules of `docs/contract.md`. A test keeps this list in step with that page.

/// One numbered rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rule {
    /// Its number, from 1.
    pub number: u8,
    /// Its heading.
    pub title: &'static str,
    /// The part of it that shows neither in the API nor on the wire, and needs white-box tests.
    pub white_box: Option<&'static str>,
}

const fn rule(number: u8, title: &'static str) -> Rule {
    Rule {
        number,
        title,
        white_box: None,
    }
}

impl Rule {
    const fn except(mut self, part: &'static str) -> Self {
        self.white_box = Some(part);
        self
    }
}

/// Every rule, in order.
pub const RULES: &[Rule] = &[
    rule(1, "The caller's poll drives the socket")
        .except("no task, thread or channel exists per connection"),
    rule(2, "Nothing changes behind the caller's back"),
    rule(3, "Waits are cancel-safe, woken, and fair"),
    rule(4, "An ended stream says so at once"),
    rule(5, "A send is all or nothing"),
    rule(6, "The bound covers every place where bytes wait")
        .except("pongs for a peer that does not read are bounded too"),
    rule(7, "The read buffer is contiguous and bounded"),
    rule(8, "The end shows after the last byte"),
    rule(9, "Each side closes on its own"),
    rule(10, "WebSocket cannot signal a half-close"),
    rule(11, "`close` ends both directions in order"),
    rule(12, "Reset is a final state with a reason")
        .except("a damaged TLS record is a `Protocol` reset"),
    rule(13, "A reply that came before a reset stays readable"),
    rule(14, "A drop is an orderly end, and a reset acts at once").except(
        "a drop during a panic resets; the bounds on lingering; what a process that exits delivers",
    ),
    rule(15, "Nothing is reset twice").except("the wire or host is told to abort at most once"),
    rule(16, "Each open yields one substream"),
    rule(17, "Substreams are independent"),
    rule(18, "A connection exists before its peer is reached"),
    rule(19, "A failed dial names its cause")
        .except("failed look-ups, the policy's bans, and the time-out of a TCP connect"),
    rule(20, "Time moves forward").except("setting the wall clock does not move `now`"),
    rule(21, "Random bytes are fit for keys")
        .except("the source is cryptographically secure, and has no fixed seed"),
    rule(22, "Spawned tasks run"),
    rule(23, "A dial's options are honoured, or it fails"),
    rule(24, "A message keeps its boundaries and its kind"),
    rule(25, "Messages are bounded, and end as a stream does"),
    rule(26, "A bad network costs only time"),
    rule(
        27,
        "TLS ends with close_notify, and a pin replaces the roots",
    ),
    rule(28, "A proxy fails closed"),
    rule(29, "Keep-alive gives up only a peer that is gone"),
    rule(30, "A stream knows what it reached and carried"),
    rule(31, "A platform counts and logs what it does")
        .except("the log's events, and that none has a path or a credential"),
    rule(32, "A network change ends all that is open"),
    rule(33, "A shutdown leaves nothing running").except("no descriptor or thread is left"),
];
