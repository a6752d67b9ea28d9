//! Whether the peer's settings offer a version of WebTransport that we speak.
//!
//! Each incompatible draft of draft-ietf-webtrans-http3 has a setting of its own, and a server sends one
//! for each that it speaks.

use platform_core::{Reset, ResetKind};
use wtransport_proto::bytes::BytesReader;

/// SETTINGS_ENABLE_WEBTRANSPORT of draft 2, and SETTINGS_WEBTRANSPORT_MAX_SESSIONS of draft 7.
const SPOKEN: [u64; 2] = [0x2b60_3742, 0xc671_706a];
/// These drafts require QUIC's RESET_STREAM_AT, which quinn-proto 0.11.19 lacks.
const LATER: [(u64, &str); 3] = [
    (0x14e9_cd29, "13 or 14"),
    (0x2c7c_f000, "15 or 16"),
    (0x20b8_933b, "17"),
];

pub(super) fn malformed() -> Reset {
    Reset::new(
        ResetKind::Protocol,
        "the peer's HTTP/3 settings are malformed",
    )
}

/// Checks the payload of a SETTINGS frame.
pub(super) fn check(mut payload: &[u8]) -> Result<(), Reset> {
    let mut enabled = Vec::new();
    while !payload.is_empty() {
        let id = payload.get_varint().ok_or_else(malformed)?.into_inner();
        if payload.get_varint().ok_or_else(malformed)?.into_inner() > 0 {
            enabled.push(id);
        }
    }
    if SPOKEN.iter().any(|id| enabled.contains(id)) {
        return Ok(());
    }
    let cause = match LATER.iter().find(|(id, _)| enabled.contains(id)) {
        Some((id, draft)) => format!(
            "the peer speaks WebTransport's draft {draft} (the setting {id:#x}), \
             and this backend only drafts 2 and 7"
        ),
        None => "the peer speaks HTTP/3, but not WebTransport".to_owned(),
    };
    Err(Reset::new(ResetKind::Protocol, cause))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every number takes the form of eight bytes (RFC 9000, 16).
    fn payload(settings: &[[u64; 2]]) -> Vec<u8> {
        let numbers = settings.iter().flatten();
        numbers
            .flat_map(|number| (number | 3 << 62).to_be_bytes())
            .collect()
    }

    fn cause(payload: &[u8]) -> String {
        check(payload).unwrap_err().message().to_owned()
    }

    #[test]
    fn a_draft_that_we_speak_is_taken_beside_later_ones() {
        for id in [0x2b60_3742, 0xc671_706a] {
            assert_eq!(
                check(&payload(&[[0x2c7c_f000, 1], [id, 1], [8, 1]])),
                Ok(())
            );
        }
    }

    #[test]
    fn a_later_draft_alone_is_named() {
        for (id, draft) in [(0x14e9_cd29, "draft 13"), (0x2c7c_f000, "draft 15")] {
            let cause = cause(&payload(&[[8, 1], [0x2b60_3742, 0], [id, 1]]));
            assert!(cause.contains(draft), "{cause}");
        }
    }

    #[test]
    fn plain_http3_and_settings_that_are_cut_off_are_told_apart() {
        let plain = payload(&[[8, 1], [0x2c7c_f000, 0]]);
        assert!(cause(&plain).contains("not WebTransport"));
        for length in [3, 8, 12] {
            assert!(cause(&plain[..length]).contains("malformed"));
        }
    }
}
