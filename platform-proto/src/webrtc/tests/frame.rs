use alloc::{vec, vec::Vec};

use fastrand::Rng;

use crate::webrtc::frame::{Flag, FrameError, MAX_FRAME, Splitter, decode, encode};

/// The payload of the largest frame.
const LARGEST: usize = 16_379;

type Decoded = (Vec<(Vec<u8>, Option<Flag>)>, Option<FrameError>);

const FLAGS: [Flag; 4] = [
    Flag::Fin,
    Flag::StopSending,
    Flag::ResetStream,
    Flag::FinAck,
];

/// The frames in `bytes` up to the first error, fed in slices whose sizes `size` chooses.
fn decode_in_slices(mut bytes: &[u8], mut size: impl FnMut() -> usize) -> Decoded {
    let mut splitter = Splitter::default();
    let mut frames = Vec::new();
    while !bytes.is_empty() {
        let mut message = bytes.split_off(..size().min(bytes.len())).unwrap();
        while let Some(next) = splitter
            .next(&mut message, MAX_FRAME, |frame| {
                decode(frame).map(|f| (f.payload.to_vec(), f.flag))
            })
            .transpose()
        {
            match next.and_then(|frame| frame) {
                Ok(frame) => frames.push(frame),
                Err(error) => return (frames, Some(error)),
            }
        }
        assert!(message.is_empty());
    }
    assert!(splitter.take_partial().capacity() <= MAX_FRAME);
    (frames, None)
}

fn decode_whole(bytes: &[u8]) -> Decoded {
    decode_in_slices(bytes, || usize::MAX)
}

fn any_size(rng: &mut Rng, most: usize) -> usize {
    let scale = rng.choice([2, 8, 300, most]).unwrap();
    rng.usize(1..=scale.min(most))
}

fn any_frames(rng: &mut Rng, largest: usize) -> (Vec<u8>, Decoded) {
    let (mut bytes, mut frames) = (Vec::new(), Vec::new());
    for _ in 0..rng.usize(1..8) {
        if rng.u8(..4) == 0 {
            let flag = rng.choice(FLAGS).unwrap();
            bytes.extend(flag.frame());
            frames.push((Vec::new(), Some(flag)));
        } else {
            let mut payload = vec![0; any_size(rng, largest)];
            rng.fill(&mut payload);
            bytes.extend(encode(&payload));
            frames.push((payload, None));
        }
    }
    (bytes, (frames, None))
}

#[test]
fn frames_have_the_bytes_of_the_specification() {
    assert_eq!(
        FLAGS.map(Flag::frame),
        [[2, 8, 0], [2, 8, 1], [2, 8, 2], [2, 8, 3]]
    );
    assert_eq!(encode(b"hi"), [4, 0x12, 2, b'h', b'i']);
    let largest = encode(&[7; LARGEST]);
    assert_eq!(largest.len(), MAX_FRAME);
    assert_eq!(largest[..6], [0xfe, 0x7f, 0x12, 0xfb, 0x7f, 7]);
}

#[test]
fn payloads_around_every_varint_boundary_round_trip() {
    for size in (1..300).chain(LARGEST - 3..=LARGEST) {
        let payload = vec![size as u8; size];
        assert_eq!(
            decode_whole(&encode(&payload)),
            (vec![(payload, None)], None)
        );
    }
}

#[test]
fn what_other_encoders_write_is_understood() {
    let table: [(&[u8], &[u8], Option<Flag>); 8] = [
        (&[0], b"", None),
        (&[2, 0x12, 0], b"", None),
        (&[5, 8, 0, 0x12, 1, b'x'], b"x", Some(Flag::Fin)),
        (&[5, 0x12, 1, b'x', 8, 0], b"x", Some(Flag::Fin)),
        (&[2, 8, 9], b"", None),
        (&[8, 0x18, 1, 0x22, 1, 0, 0x12, 1, b'x'], b"x", None),
        (
            &[14, 0x19, 0, 0, 0, 0, 0, 0, 0, 0, 0x1d, 0, 0, 0, 0],
            b"",
            None,
        ),
        (&[0x82, 0, 8, 3], b"", Some(Flag::FinAck)),
    ];
    for (bytes, payload, flag) in table {
        assert_eq!(
            decode_whole(bytes),
            (vec![(payload.to_vec(), flag)], None),
            "{bytes:?}"
        );
    }
}

#[test]
fn bad_frames_are_refused_as_soon_as_they_show() {
    let endless_varint = [&[12, 8][..], &[0xff; 11]].concat();
    let table: [(&[u8], FrameError); 9] = [
        (&[0xff, 0x7f], FrameError::TooLarge),
        (&[0x80, 0x80], FrameError::TooLarge),
        (&[1, 8], FrameError::Malformed),
        (&[3, 0x12, 2, b'x'], FrameError::Malformed),
        (&[2, 0, 0], FrameError::Malformed),
        (&[2, 0x0a, 0], FrameError::Malformed),
        (&[2, 0x10, 0], FrameError::Malformed),
        (&[1, 0x1b], FrameError::Malformed),
        (&endless_varint, FrameError::Malformed),
    ];
    for (bytes, error) in table {
        assert_eq!(decode_whole(bytes), (vec![], Some(error)), "{bytes:?}");
    }
}

#[test]
fn frames_survive_any_split() {
    for seed in 0..500 {
        let rng = &mut Rng::with_seed(seed);
        let (bytes, frames) = any_frames(rng, LARGEST);
        assert_eq!(
            decode_in_slices(&bytes, || any_size(rng, 40_000)),
            frames,
            "seed {seed}"
        );
    }
}

#[test]
fn garbage_decodes_the_same_however_it_is_split() {
    let mut refused = 0;
    for seed in 0..5_000 {
        let rng = &mut Rng::with_seed(seed);
        let (mut bytes, _) = any_frames(rng, 6);
        if rng.bool() {
            rng.fill(&mut bytes);
        }
        let place = rng.usize(..bytes.len());
        bytes[place] = rng.u8(..);
        let whole = decode_whole(&bytes);
        assert_eq!(
            decode_in_slices(&bytes, || rng.usize(1..6)),
            whole,
            "seed {seed}"
        );
        refused += usize::from(whole.1.is_some());
    }
    assert!(refused > 1_000, "only {refused} inputs reached an error");
}
