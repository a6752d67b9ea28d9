//! IP addresses in text: exactly those that `core::net` accepts.

use core::net::IpAddr;

use super::scan::{Scanner, number};

pub(super) fn parse(text: &[u8]) -> Option<IpAddr> {
    match v4(text) {
        Some(octets) => Some(octets.into()),
        None => v6(text).map(Into::into),
    }
}

fn v4(text: &[u8]) -> Option<[u8; 4]> {
    let mut text = Scanner(text);
    let mut octets = [0; 4];
    let mut more = true;
    for octet in &mut octets {
        *octet = match text.until(b".") {
            // Some parsers would read this as octal.
            [b'0', _, ..] => return None,
            digits => number(digits, 10)?.try_into().ok()?,
        };
        more = text.skip(b'.');
    }
    (!more).then_some(octets)
}

fn v6(text: &[u8]) -> Option<[u8; 16]> {
    let mut text = Scanner(text);
    let mut octets = [0; 16];
    let mut length = 0;
    // Where the `::` stands.
    let mut gap = None;
    loop {
        // After a group there is a colon, and a second one makes the gap.
        let colon = text.skip(b':');
        if gap.is_none() && text.skip(b':') {
            gap = Some(length);
        } else if colon != (length > 0) {
            return None;
        }
        if text.is_empty() && gap == Some(length) {
            break;
        }
        let free = octets.get_mut(length..)?;
        if let Some(embedded) = v4(text.0) {
            *free.first_chunk_mut()? = embedded;
            length += 4;
            break;
        }
        let group = Some(text.until(b":")).filter(|digits| digits.len() <= 4)?;
        *free.first_chunk_mut()? = number(group, 16)?.to_be_bytes();
        length += 2;
        if text.is_empty() {
            break;
        }
    }
    if gap.is_some() == (length == 16) {
        return None;
    }
    for at in (gap.unwrap_or(16)..length).rev() {
        let octet = core::mem::take(octets.get_mut(at)?);
        *octets.get_mut(at + 16 - length)? = octet;
    }
    Some(octets)
}

#[cfg(test)]
mod tests {
    use alloc::string::String;

    #[test]
    fn it_agrees_with_the_standard_library() {
        let pieces = [
            "0",
            "1",
            "01",
            "255",
            "256",
            "ffff",
            "AbC",
            "00000",
            "g",
            "",
            "+1",
            "1.2.3.4",
            "0.0.0.0",
            "1.2.3",
            "1.02.3.4",
            "1:2",
            "1:2:3",
            "1:2:3:4:5:6",
        ];
        let joints = [":", ":", ":", "::", ".", "", ":::"];
        let mut rng = fastrand::Rng::with_seed(3);
        let mut accepted = 0;
        for _ in 0..100_000 {
            let mut text = String::from(rng.choice(pieces).unwrap());
            for _ in 0..rng.usize(..6) {
                text += rng.choice(joints).unwrap();
                text += rng.choice(pieces).unwrap();
            }
            let ours = super::parse(text.as_bytes());
            assert_eq!(ours, text.parse().ok(), "{text}");
            accepted += usize::from(ours.is_some_and(|ip| ip.is_ipv6()));
        }
        assert!(accepted > 1000);
    }
}
