//! The read buffer, its bound, and the end of the input (rules 7 and 8).

use platform_core::{
    ConsumeError, Limits, ReadBuffer, ReadError, ReceiveState, ResetKind, Stream, StreamExt,
};
use platform_peer::{Step, pattern};

use crate::{
    Capability,
    check::{Check, Stop, Succeed, ensure, equal},
    lab::{Lab, QUIET},
    pair::{LARGE, Pair, UNBOUNDED},
};

pub(crate) async fn reads_of_any_size_are_intact(lab: &Lab<'_>) -> Check {
    let mut pair = lab.open().await?;
    let mut random = fastrand::Rng::with_seed(7);
    let mut size = move || {
        let scale = random.u32(0..18);
        random.u64(1..=1 << scale)
    };
    let (mut steps, mut total) = (Vec::new(), 0);
    while total < lab.bulk() / 4 {
        let bytes = size();
        steps.push(Step::Send(bytes));
        total += bytes;
    }
    pair.tell(steps).await?;
    while pair.read < total {
        pair.receive(size().min(total - pair.read)).await?;
    }
    Ok(())
}

pub(crate) async fn a_frame_gathers_in_place(lab: &Lab<'_>) -> Check {
    let limits = Limits::default().with_read_buffer(1000)?;
    let mut pair = lab.open_with(limits).await?;
    // Leaving some unread each time makes a ring buffer wrap.
    for (more, unread, consumed) in [(300, 300, 0), (400, 700, 650), (950, 1000, 1), (1, 1000, 0)] {
        pair.tell([Step::Send(more)]).await?;
        let what = format!("{unread} unread bytes in one piece");
        pair.until(&what, |s| s.unread == unread).await?;
        pair.take(consumed)?;
    }
    let expected = pattern::bytes(pair.read, 1000);
    let filled = lab.expect("`fill` to end", pair.stream.fill(1000)).await;
    let same = filled.succeeds("`fill`")? == Some(&expected[..]);
    ensure(same, "the bytes that the peer sent", "others")?;
    let (wanted, capacity) = (1001, 1000);
    let filled = lab.expect("`fill` to fail", pair.stream.fill(wanted)).await;
    let error = ReadError::AboveCapacity { wanted, capacity };
    equal("a wait for too much", filled, Err(error))
}

pub(crate) async fn a_large_buffer_holds_one_frame(lab: &Lab<'_>) -> Check {
    let limits = Limits::default().with_read_buffer(LARGE)?;
    let mut pair = lab.open_with(limits).await?;
    equal("the capacity", pair.stream.status().read_capacity, LARGE)?;
    pair.tell([Step::Send(LARGE as u64)]).await?;
    pair.until("a full buffer", |s| s.unread == LARGE).await?;
    pair.receive(LARGE as u64).await
}

pub(crate) async fn a_full_buffer_is_not_the_end(lab: &Lab<'_>) -> Check {
    let limits = Limits::default().with_read_buffer(1000)?;
    let mut pair = lab.open_with(limits).await?;
    for more in [1000, 5000] {
        pair.have_done([Step::Send(more)]).await?;
        pair.until("a full buffer", |s| s.unread >= 1000).await?;
        pair.linger().await?;
        pair.shows("an open stream with exactly a full buffer", |s| {
            (s.receive, s.unread) == (ReceiveState::Open, 1000)
        })?;
    }
    pair.receive(6000).await
}

pub(crate) async fn consuming_too_much_changes_nothing(lab: &Lab<'_>) -> Check {
    let mut pair = lab.open().await?;
    pair.tell([Step::Send(100)]).await?;
    pair.until("100 unread bytes", |s| s.unread == 100).await?;
    for wanted in [101, usize::MAX] {
        let available = 100;
        let error = ConsumeError { wanted, available };
        equal("the consume", pair.stream.consume(wanted), Err(error))?;
    }
    equal("an empty consume", pair.stream.consume(0), Ok(()))?;
    pair.receive(100).await
}

pub(crate) async fn a_full_buffer_slows_the_peer(lab: &Lab<'_>) -> Check {
    lab.require(Capability::SlowsPeer)?;
    let mut pair = lab.open().await?;
    pair.tell([Step::Send(2 * UNBOUNDED)]).await?;
    let capacity = Limits::default().read_buffer();
    let full = "a full buffer";
    pair.until(full, |s| s.unread >= capacity).await?;
    let (mut sent, mut still) = (0, 0);
    while still < 2 {
        pair.linger().await?;
        let now = lab.ask("the peer's count", pair.peer.seen()).await?.sent;
        if now >= UNBOUNDED {
            let seen = format!("{now} bytes sent while none was consumed");
            return Err(Stop::broken("the peer to be slowed", seen));
        }
        (sent, still) = (now, if now == sent { still + 1 } else { 0 });
    }
    pair.shows("no reset", |s| s.reset.is_none())?;
    pair.receive(sent + (1 << 20)).await
}

pub(crate) async fn a_peer_that_cannot_be_slowed_overflows(lab: &Lab<'_>) -> Check {
    if lab.has(Capability::SlowsPeer) {
        return Err(Stop::NotApplicable("the backend slows the peer".into()));
    }
    let limits = Limits::default().with_inbound_queue(256 * 1024)?;
    let mut pair = lab.open_with(limits).await?;
    // Within the limit, every byte waits.
    pair.have_done([Step::Send(200_000)]).await?;
    pair.linger().await?;
    pair.receive(200_000).await?;
    pair.tell([Step::Send(4 << 20)]).await?;
    // With a full buffer the reset may go unnoticed until a consume.
    let consuming = async {
        while pair.sight().reset.is_none() {
            pair.take(1)?;
            let what = "an overflow once the queue's limit is passed";
            pair.beside(what, lab.control.sleep(QUIET)).await?;
        }
        Check::Ok(())
    };
    lab.progress.ignore_during(consuming).await?;
    pair.shows("an overflow that discards the input", |s| {
        (s.reset, s.receive) == (Some(ResetKind::Overflow), ReceiveState::Reset)
    })
}

/// A stream that has 1000 unread bytes, and knows that no more will come.
async fn closing<'a>(lab: &'a Lab<'_>) -> Check<Pair<'a>> {
    let mut pair = lab.open().await?;
    pair.tell([Step::Send(1000), Step::Finish]).await?;
    let what = "the status to tell that no more will come";
    pair.until(what, |s| s.receive != ReceiveState::Open)
        .await?;
    pair.shows("`Draining`, with every byte unread", |s| {
        (s.receive, s.unread) == (ReceiveState::Draining, 1000)
    })?;
    Ok(pair)
}

pub(crate) async fn closed_shows_after_the_last_byte(lab: &Lab<'_>) -> Check {
    let mut pair = closing(lab).await?;
    pair.take(999)?;
    let last = ReadBuffer::Open(pattern::chunk(999, 1));
    equal("the read buffer", pair.stream.read_buffer(), last)?;
    pair.take(1)?;
    let buffer = pair.stream.read_buffer();
    equal("the read buffer", buffer, ReadBuffer::Closed)?;
    pair.shows("`Closed`", |s| s.receive == ReceiveState::Closed)
}

pub(crate) async fn a_cut_off_frame_fails_its_wait(lab: &Lab<'_>) -> Check {
    let mut pair = closing(lab).await?;
    let (wanted, available) = (1001, 1000);
    let filled = lab.expect("`fill` to fail", pair.stream.fill(wanted)).await;
    let error = ReadError::CutOff { wanted, available };
    equal("`fill`", filled, Err(error))?;
    pair.drain_clean(1000).await
}

pub(crate) async fn a_slow_reader_gets_every_byte_before_the_end(lab: &Lab<'_>) -> Check {
    let limits = Limits::default().with_read_buffer(1000)?;
    let mut pair = lab.open_with(limits).await?;
    pair.tell([Step::Send(50_000), Step::Finish]).await?;
    pair.linger().await?;
    pair.receive(1000).await?;
    pair.linger().await?;
    pair.drain_clean(50_000).await
}
