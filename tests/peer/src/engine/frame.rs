//! The peer's own reading and writing of libp2p frames. It reads strictly: a message from the
//! dialler must be exactly one frame.

/// The sender has no more data.
pub const FIN: u8 = 0;
/// The sender wants no more data.
pub const STOP_SENDING: u8 = 1;
/// The sender abandons its direction.
pub const RESET_STREAM: u8 = 2;
/// The sender has received a FIN.
pub const FIN_ACK: u8 = 3;

const MAX_MESSAGE: usize = 16_384;
/// The payload that makes a frame of the largest size.
pub const MAX_DATA: usize = 16_379;

/// A frame with only this flag.
pub fn flag(flag: u8) -> [u8; 3] {
    [0x02, 0x08, flag]
}

/// A frame with only this payload.
pub fn data(payload: &[u8]) -> Vec<u8> {
    prefixed(&[&[0x12], prefixed(payload).as_slice()].concat())
}

fn prefixed(bytes: &[u8]) -> Vec<u8> {
    let mut out = Vec::with_capacity(bytes.len() + 2);
    let mut length = bytes.len();
    while length > 127 {
        out.push(128 + (length % 128) as u8);
        length /= 128;
    }
    out.push(length as u8);
    out.extend_from_slice(bytes);
    out
}

/// Splits `bytes` into the part that its length prefix covers, and the rest.
fn unprefixed(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let digits = 1 + bytes.iter().take(3).position(|&byte| byte < 128)?;
    let (prefix, rest) = bytes.split_at(digits);
    let length = prefix
        .iter()
        .rfold(0, |sum, &digit| sum * 128 + usize::from(digit % 128));
    rest.split_at_checked(length)
}

/// A message's payload and flag.
pub fn parse(message: &[u8]) -> Result<(&[u8], Option<u8>), String> {
    let size = message.len();
    if size > MAX_MESSAGE {
        return Err(format!("a message of {size} bytes"));
    }
    let Some((mut fields, [])) = unprefixed(message) else {
        return Err(format!(
            "a message of {size} bytes that is not exactly one frame"
        ));
    };
    let (mut payload, mut flag) = (&[][..], None);
    loop {
        match fields {
            [] => return Ok((payload, flag)),
            [0x08, number @ FIN..=FIN_ACK, rest @ ..] => (flag, fields) = (Some(*number), rest),
            [0x12, rest @ ..] => {
                (payload, fields) = unprefixed(rest).ok_or("a frame whose bytes are cut off")?;
            }
            [tag, ..] => return Err(format!("a frame with a bad field {tag:#04x}")),
        }
    }
}
