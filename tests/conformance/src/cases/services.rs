//! Clocks, randomness and tasks (rules 20 to 22).

use std::{collections::HashSet, task::Poll, time::Duration};

use futures::{
    FutureExt,
    channel::oneshot,
    future::{join_all, try_join_all},
};

use crate::{
    check::{Check, Succeed, ensure},
    lab::{Lab, QUIET},
    wakes::Wakes,
};

const MILLISECOND: Duration = Duration::from_millis(1);
const HOUR: Duration = Duration::from_secs(3600);

/// Browsers round their clocks, and no two clocks tick quite alike.
const SLACK: Duration = Duration::from_millis(25);

pub(crate) async fn now_never_goes_back(lab: &Lab<'_>) -> Check {
    let mut last = lab.platform.now();
    for _ in 0..20 {
        for _ in 0..500 {
            let now = lab.platform.now();
            ensure(now >= last, "`now` never to go back", (last, now))?;
            last = now;
        }
        lab.pause(MILLISECOND).await?;
    }
    Ok(())
}

pub(crate) async fn now_keeps_pace_with_real_time(lab: &Lab<'_>) -> Check {
    let before = lab.pause(Duration::ZERO).await?.uptime;
    let start = lab.platform.now();
    lab.pause(2 * QUIET).await?;
    let elapsed = lab.platform.now() - start;
    let after = lab.pause(Duration::ZERO).await?.uptime;
    let possible = 2 * QUIET - SLACK..after - before + SLACK;
    let expected = format!("`now` to advance by {possible:?}");
    ensure(possible.contains(&elapsed), &expected, elapsed)
}

pub(crate) async fn unix_time_is_the_wall_clock(lab: &Lab<'_>) -> Check {
    const STEP: Duration = Duration::from_secs(2);
    let before = lab.pause(Duration::ZERO).await?.unix;
    let time = lab.platform.unix_time();
    let after = lab.pause(Duration::ZERO).await?.unix;
    let possible = before.saturating_sub(STEP)..after + STEP;
    let expected = format!("a time within {possible:?}");
    ensure(possible.contains(&time), &expected, time)
}

pub(crate) async fn a_sleep_never_ends_early(lab: &Lab<'_>) -> Check {
    // Fractions of a millisecond find a timer that rounds down.
    for micros in [0, 1, 900, 1_900, 2_500, 4_999, 10_900, 30_900] {
        let (duration, platform) = (Duration::from_micros(micros), lab.platform);
        let deadline = platform.now() + duration;
        lab.expect("`sleep` to end", platform.sleep(duration)).await;
        let early = deadline - platform.now();
        ensure(early.is_zero(), "`sleep` to end no earlier than due", early)?;

        let deadline = platform.now() + duration;
        let sleep = platform.sleep_until(deadline);
        lab.expect("`sleep_until` to end", sleep).await;
        let early = deadline - platform.now();
        let expected = "`sleep_until` to end no earlier than due";
        ensure(early.is_zero(), expected, early)?;
    }
    let past = lab.platform.sleep_until(lab.platform.now() - HOUR);
    lab.expect("a deadline in the past to be met", past).await;
    Ok(())
}

pub(crate) async fn a_sleep_takes_any_duration(lab: &Lab<'_>) -> Check {
    let durations = [1 << 31, (1 << 32) + 5, u64::MAX].map(Duration::from_millis);
    let durations = [&durations[..], &[Duration::MAX]].concat();
    let mut sleeps: Vec<_> = durations.iter().map(|&d| lab.platform.sleep(d)).collect();
    for _ in 0..2 {
        for (sleep, duration) in sleeps.iter_mut().zip(&durations) {
            let pending = Wakes::default().poll(|cx| sleep.poll_unpin(cx).is_pending());
            let expected = format!("a sleep of {duration:?} to go on");
            ensure(pending, &expected, format_args!("its end"))?;
        }
        lab.pause(QUIET).await?;
    }
    Ok(())
}

pub(crate) async fn a_short_sleep_passes_a_long_one(lab: &Lab<'_>) -> Check {
    let mut long = lab.platform.sleep(HOUR);
    let _ = Wakes::default().poll(|cx| long.poll_unpin(cx));
    lab.pause(MILLISECOND).await?;
    let short = (1..=100).rev().map(|n| lab.platform.sleep(n * MILLISECOND));
    lab.expect("the short sleeps to end", join_all(short)).await;
    Ok(())
}

pub(crate) async fn a_sleep_wakes_the_latest_waker(lab: &Lab<'_>) -> Check {
    let mut sleep = lab.platform.sleep(QUIET);
    let (first, latest) = (Wakes::default(), Wakes::default());
    if first.poll(|cx| sleep.poll_unpin(cx)).is_pending() {
        while latest.poll(|cx| sleep.poll_unpin(cx)).is_pending() {
            let what = "a sleep to wake the latest waker";
            lab.expect(what, latest.woken()).await;
        }
    }
    Ok(())
}

pub(crate) async fn a_dropped_sleep_frees_its_timer(lab: &Lab<'_>) -> Check {
    let (mut sleep, wakes) = (lab.platform.sleep(HOUR), Wakes::default());
    let _ = wakes.poll(|cx| sleep.poll_unpin(cx));
    drop(sleep);
    // A reactor may put the removal off until it next looks at its timers.
    while wakes.is_held() {
        let what = "a dropped sleep to let go of its waker";
        lab.expect(what, lab.platform.sleep(10 * MILLISECOND)).await;
    }
    Ok(())
}

pub(crate) async fn random_bytes_fill_any_buffer(lab: &Lab<'_>) -> Check {
    lab.platform.fill_random(&mut []);
    // A browser gives at most 65,536 bytes a call.
    for length in [16, 17, 4096, 65_536, 65_553, 200_000] {
        let mut buffer = vec![0; length];
        lab.platform.fill_random(&mut buffer);
        let unfilled = buffer.rchunks_exact(16).position(|run| run == [0; 16]);
        let expected = format!("all {length} bytes to be filled");
        ensure(unfilled.is_none(), &expected, format_args!("16 zeros"))?;
    }
    let mut bytes = [[0]; 64];
    bytes.iter_mut().for_each(|b| lab.platform.fill_random(b));
    let differ = bytes.iter().any(|byte| *byte != bytes[0]);
    ensure(differ, "single bytes to differ", bytes[0])
}

pub(crate) async fn random_bytes_neither_repeat_nor_lean(lab: &Lab<'_>) -> Check {
    let mut bytes = vec![0; 1 << 18];
    let (small, large) = bytes.split_at_mut(1 << 12);
    small
        .chunks_mut(32)
        .for_each(|b| lab.platform.fill_random(b));
    lab.platform.fill_random(large);
    let distinct = bytes.chunks(16).collect::<HashSet<_>>().len();
    let repeats = bytes.len() / 16 - distinct;
    ensure(repeats == 0, "no block of 16 bytes to repeat", repeats)?;
    let mut counts = [0; 256];
    bytes
        .iter()
        .for_each(|&byte| counts[usize::from(byte)] += 1);
    // Each count is 1024 with a deviation of 32, so a fair source is never ten of those away.
    let odd = counts.iter().find(|count| !(704..1344).contains(*count));
    ensure(odd.is_none(), "each value about 1024 times", odd)
}

pub(crate) async fn spawned_tasks_run_side_by_side(lab: &Lab<'_>) -> Check {
    let spawn = lab.spawner()?;
    // Each task waits for the one spawned after it, so they cannot run one by one.
    let (mut next, last) = oneshot::channel();
    let mut results = vec![last];
    for _ in 0..100 {
        let ((start, started), (done, result)) = (oneshot::channel(), oneshot::channel());
        let earlier = std::mem::replace(&mut next, start);
        results.push(result);
        spawn(Box::pin(async move {
            if started.await.is_ok() {
                let _ = (earlier.send(()), done.send(()));
            }
        }));
    }
    let _ = next.send(());
    let ended = lab.expect("every task to run", try_join_all(results)).await;
    ended.succeeds("running every task to its end").map(drop)
}

pub(crate) async fn yield_now_gives_way_and_returns(lab: &Lab<'_>) -> Check {
    for _ in 0..100 {
        let (mut yielding, wakes) = (lab.platform.yield_now(), Wakes::default());
        let mut polled = wakes.poll(|cx| yielding.poll_unpin(cx));
        ensure(polled.is_pending(), "`yield_now` to give way", polled)?;
        while polled == Poll::Pending {
            lab.expect("`yield_now` to wake", wakes.woken()).await;
            crate::wakes::give_way().await;
            polled = wakes.poll(|cx| yielding.poll_unpin(cx));
        }
    }
    Ok(())
}
