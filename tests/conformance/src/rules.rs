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
    rule(1, "Flat").except("no task, thread or channel exists per connection"),
    rule(2, "Changes"),
    rule(3, "Wakers"),
    rule(4, "Ended"),
    rule(5, "Send"),
    rule(6, "Bound").except("pongs for a peer that does not read are bounded too"),
    rule(7, "Read"),
    rule(8, "Closed"),
    rule(9, "Half-close"),
    rule(10, "WebSocket"),
    rule(11, "Close"),
    rule(12, "Reset"),
    rule(13, "After"),
    rule(14, "Drop").except("a killed process resets its TCP streams"),
    rule(15, "Once").except("the wire or host is told to abort at most once"),
    rule(16, "Open"),
    rule(17, "Substreams"),
    rule(18, "Multistream"),
    rule(19, "Dial").except("failed look-ups, and the policy's bans"),
    rule(20, "Time").except("setting the wall clock does not move `now`"),
    rule(21, "Random").except("the source is cryptographically secure"),
    rule(22, "Spawn"),
];
