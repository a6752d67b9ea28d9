//! `send` is all or nothing, and what it accepts is bounded (rules 5 and 6).

use platform_core::{Limits, SendError, SendState, Stream, StreamExt};
use platform_peer::{Step, Until};

use crate::{
    Transport,
    check::{Check, ensure, equal},
    lab::Lab,
    pair::{LARGE, Pair, Sight, intact},
    wakes::{Wakes, give_way},
};

/// Checks that sending `bytes` fails with `error`, and leaves no trace.
fn refuses(pair: &mut Pair<'_>, bytes: usize, error: SendError) -> Check {
    let before = pair.sight();
    equal("the send", pair.stream.send(&vec![0; bytes]), Err(error))?;
    equal("an empty send", pair.stream.send(&[]), Ok(()))?;
    equal("the stream after a refused send", pair.sight(), before)
}

pub(crate) async fn a_send_costs_exactly_its_length(lab: &Lab<'_>) -> Check {
    let limits = Limits::default().with_send_buffer(5000)?;
    let mut pair = lab.open_with(limits).await?;
    equal("the capacity", pair.stream.status().send_capacity, 5000)?;
    for bytes in [0, 1, 999, 0, 4000] {
        pair.put(bytes)?;
        let (sight, sent) = (pair.sight(), pair.sent as usize);
        equal("the credit", sight.writable, 5000 - sent)?;
        equal("the unflushed bytes", sight.unflushed, sent)?;
    }
    pair.delivered().await
}

pub(crate) async fn a_send_above_the_credit_changes_nothing(lab: &Lab<'_>) -> Check {
    let limits = Limits::default().with_send_buffer(1000)?;
    let mut pair = lab.open_with(limits).await?;
    for (more, writable) in [(0, 1000), (400, 600), (600, 0)] {
        pair.put(more)?;
        let wanted = writable + 1;
        refuses(&mut pair, wanted, SendError::NoRoom { wanted, writable })?;
    }
    let (wanted, capacity) = (1001, 1000);
    let wait = lab.expect("`writable` to fail", pair.stream.writable(wanted));
    let error = SendError::AboveCapacity { wanted, capacity };
    equal("a wait for too much", wait.await, Err(error))?;
    pair.round_trip().await
}

pub(crate) async fn a_closed_side_refuses_data(lab: &Lab<'_>) -> Check {
    let mut pair = lab.open().await?;
    pair.put(100)?;
    pair.stream.close_send();
    refuses(&mut pair, 1, SendError::Closed)?;
    pair.flush().await?;
    refuses(&mut pair, 1, SendError::Closed)?;
    pair.shows("no credit", |s| s.writable == 0)?;
    pair.delivered().await
}

pub(crate) async fn a_reset_stream_refuses_data(lab: &Lab<'_>) -> Check {
    let mut pair = lab.open().await?;
    pair.tell([Step::Reset]).await?;
    let reset = pair.drain_reset().await?;
    refuses(&mut pair, 1, SendError::Reset(reset))?;
    pair.shows("no credit", |s| s.writable == 0)
}

pub(crate) async fn sends_of_any_size_arrive_intact(lab: &Lab<'_>) -> Check {
    let (mut pair, total) = (lab.open().await?, lab.bulk() / 4);
    let mut random = fastrand::Rng::with_seed(5);
    pair.work("credit for all of it", |pair| {
        // Until the credit is gone, or at random before: a flush returns credit, so the stream
        // changes either way.
        while pair.sent < total && pair.stream.writable_bytes() > 0 {
            let scale = random.u32(0..18);
            pair.put_towards(total.min(pair.sent + random.u64(1..=1 << scale)))?;
            if random.u8(..4) == 0 {
                break;
            }
        }
        Ok(pair.sent == total)
    })
    .await?;
    pair.delivered().await
}

/// What holds of every stream at every moment.
fn is_consistent(sight: Sight, limits: &Limits) -> bool {
    let credit = match sight.send {
        SendState::Open => limits.send_buffer().checked_sub(sight.unflushed),
        _ => Some(0),
    };
    Some(sight.writable) == credit
        && sight.unread <= limits.read_buffer()
        && sight.reset.is_some() == (sight.send == SendState::Reset)
        && !(sight.finished && sight.reset.is_some())
}

pub(crate) async fn no_sequence_of_calls_goes_wrong(lab: &Lab<'_>) -> Check {
    let limits = Limits::default().with_send_buffer(3000)?;
    let limits = limits.with_read_buffer(2000)?;
    let ends = [Step::Finish, Step::Reset, Step::AwaitEnd];
    // A connection takes far longer to make.
    let streams = match lab.transport() {
        Transport::WebRtc | Transport::WebTransport => 3,
        _ => 9,
    };
    for (seed, end) in (0..streams).zip(ends.iter().cycle()) {
        let mut pair = lab.open_with(limits).await?;
        pair.tell([Step::Send(10_000), end.clone()]).await?;
        let mut random = fastrand::Rng::with_seed(seed);
        for call in 0..300 {
            let (before, bytes) = (pair.sight(), random.usize(..2500));
            match random.u8(..100) {
                0 if call > 100 => pair.stream.reset(),
                1 if call > 100 => pair.stream.begin_close(),
                2 => pair.stream.close_send(),
                3..20 if bytes <= before.writable => pair.put(bytes)?,
                3..20 => {
                    let sent = pair.stream.send(&vec![0; bytes]);
                    ensure(sent.is_err(), "a send above the credit to fail", before)?;
                }
                20..40 => drop(pair.take(bytes)?),
                40..45 => {
                    let consumed = pair.stream.consume(before.unread + 1);
                    ensure(consumed.is_err(), "too large a consume to fail", before)?;
                }
                45..60 => give_way().await,
                _ => drop(Wakes::default().poll(|cx| pair.stream.poll_update(cx))),
            }
            let what = format!("a consistent status after call {call} of seed {seed}");
            pair.shows(&what, |sight| is_consistent(sight, &limits))?;
        }
    }
    Ok(())
}

pub(crate) async fn a_stalled_reader_stops_the_sender(lab: &Lab<'_>) -> Check {
    let mut pair = lab.open().await?;
    pair.stall().await?;
    let capacity = Limits::default().send_buffer();
    pair.shows("a full send buffer", |s| s.unflushed == capacity)?;
    pair.resume_peer().await?;
    pair.delivered().await
}

pub(crate) async fn credit_is_conserved(lab: &Lab<'_>) -> Check {
    const CAPACITY: usize = 50_000;
    let limits = Limits::default().with_send_buffer(CAPACITY)?;
    let mut pair = lab.open_with(limits).await?;
    // After a stall the system takes parts of what it is offered.
    pair.stall().await?;
    pair.resume_peer().await?;
    let (total, mut credit) = (pair.sent + 300_000, 0);
    pair.work("all the credit to return", |pair| {
        let what = "credit and unflushed bytes to add up to the capacity";
        pair.shows(what, |s| s.writable + s.unflushed == CAPACITY)?;
        pair.shows("no update to take credit", |s| s.writable >= credit)?;
        pair.put_towards(total)?;
        credit = pair.stream.writable_bytes();
        Ok(credit == CAPACITY)
    })
    .await?;
    pair.delivered().await
}

pub(crate) async fn flushed_bytes_need_no_further_poll(lab: &Lab<'_>) -> Check {
    let mut pair = lab.open().await?;
    pair.stall().await?;
    pair.resume_peer().await?;
    pair.flush().await?;
    let seen = lab.observe(&pair.peer, Until::Received(pair.sent)).await?;
    intact(&seen, pair.sent)
}

pub(crate) async fn credit_returns_only_for_bytes_that_left(lab: &Lab<'_>) -> Check {
    const CAPACITY: usize = 50_000;
    const TLS_RECORD: usize = 16 * 1024;
    let limits = Limits::default().with_send_buffer(CAPACITY)?;
    let mut pair = lab.open_with(limits).await?;
    pair.stall().await?;
    // The peer counts whole frames, and the system may have taken a part of the last.
    let partial = if lab.transport().is_websocket() {
        CAPACITY + TLS_RECORD
    } else {
        0
    };
    let left = pair
        .sent
        .saturating_sub((pair.sight().unflushed + partial) as u64);
    pair.resume_peer().await?;
    let what = "the bytes whose credit has returned to arrive with no further poll";
    lab.ask(what, pair.peer.wait(Until::Received(left))).await?;
    pair.delivered().await
}

pub(crate) async fn a_large_buffer_takes_one_send(lab: &Lab<'_>) -> Check {
    let limits = Limits::default().with_send_buffer(LARGE)?;
    let mut pair = lab.open_with(limits).await?;
    equal("the credit", pair.stream.writable_bytes(), LARGE)?;
    pair.put(LARGE)?;
    pair.delivered().await
}

pub(crate) async fn a_buffer_of_one_byte_works(lab: &Lab<'_>) -> Check {
    let limits = Limits::default().with_send_buffer(1)?;
    let mut pair = lab.open_with(limits.with_read_buffer(1)?).await?;
    pair.tell([Step::Echo]).await?;
    pair.send(20).await?;
    pair.receive(20).await?;
    pair.delivered().await
}
