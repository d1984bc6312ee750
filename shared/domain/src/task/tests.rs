use std::time::Duration;

use self::Event::*;
use crate::Seqs;
use crate::TaskState::{Cancelled, Done, Failed, Queued, Running};
use crate::readiness::{Obstacle, Park, Readiness};
use crate::task::RunningTask;
use crate::testing::*;
use crate::{Chain, Limit, Pause, Task, TaskReason, TaskState, Timestamp, limits};

const DAY: u64 = 24 * 60 * 60;

#[derive(Clone, Copy, Debug)]
enum Event {
    /// Takes a lease of 60 seconds.
    Claim,
    Heartbeat,
    Complete,
    Fail,
    HandBack,
    Expire,
    Cancel,
    Retry,
    Seconds(u64),
}

fn at(seconds: u64) -> Timestamp {
    Timestamp::from_millis(seconds * 1_000)
}

/// The task that `worker` was given at second 0, after `events`, and the time then.
fn after(events: &[Event]) -> (Task, Timestamp) {
    let (mut task, mut now) = (on_agents_issue().task_of("worker").clone(), at(0));
    for event in events {
        match *event {
            Claim => task.claim(lease(), 1, now),
            Heartbeat => task.heartbeat(now),
            Complete => task.complete(now),
            Fail => task.fail(Some("the disk is full"), now),
            HandBack => task.hand_back(None, now),
            Expire => task.expire(now),
            Cancel => task.cancel(TaskReason::Cancelled, now),
            Retry => task.renew(2, Chain::default(), now),
            Seconds(seconds) => now = now + Duration::from_secs(seconds),
        }
    }
    (task, now)
}

#[track_caller]
fn check_life(events: &[Event], state: TaskState, attempt: u32, reason: Option<TaskReason>) {
    let (task, _) = after(events);
    assert_eq!((task.state(), task.attempt, task.reason()), (state, attempt, reason));
    assert_eq!(task.ended_at().is_none(), task.is_open());
}

/// `change` adds to a situation in which nothing stands in the way.
#[track_caller]
#[expect(clippy::needless_pass_by_value, reason = "tests write the outcome in place")]
fn check_obstacle<'a>(
    situation: &'a Situation,
    events: &[Event],
    change: impl FnOnce(&mut Readiness<'a>),
    obstacle: Option<Obstacle>,
) {
    let (task, now) = after(events);
    let mut readiness = readiness(situation, "worker", now);
    change(&mut readiness);
    assert_eq!(readiness.obstacle(&task), obstacle);
}

fn readiness<'a>(situation: &'a Situation, agent: &str, now: Timestamp) -> Readiness<'a> {
    Readiness {
        now,
        settings: &situation.settings,
        agent: situation.actor(agent),
        pause: None,
        park: None,
        running: &[],
        thread: situation.thread(),
        blockers: &[],
        is_delivering: false,
        accounts: &[],
    }
}

fn park(until: Timestamp) -> Park {
    let (key, told) = (String::new(), Vec::new());
    Park {
        key,
        limit: Limit::Provider,
        until,
        in_a_row: 0,
        agent: id("worker"),
        thread: id("1"),
        told,
    }
}

#[test]
fn failures_and_lost_leases_use_up_three_attempts() {
    check_life(&[], Queued, 0, None);
    check_life(&[Claim], Running, 1, None);
    check_life(&[Claim, Fail], Queued, 1, Some(TaskReason::Failed));
    check_life(&[Claim, Fail, Claim, Expire], Queued, 2, Some(TaskReason::LeaseExpired));
    check_life(&[Claim, Fail, Claim, Fail, Claim, Complete], Done, 3, None);
    check_life(&[Claim, Expire, Claim, Expire, Claim, Fail], Failed, 3, Some(TaskReason::Failed));
    check_life(
        &[Claim, Fail, Claim, Fail, Claim, Expire],
        Failed,
        3,
        Some(TaskReason::LeaseExpired),
    );
}

#[test]
fn a_hand_back_is_a_run_but_no_attempt() {
    let events = [Claim, HandBack, Claim, HandBack, Claim, HandBack, Claim];
    check_life(&events, Running, 1, None);
    assert_eq!(after(&events).0.run().unwrap().number, 4);
}

#[test]
fn a_lease_that_ran_out_goes_on_until_somebody_takes_the_task() {
    check_life(&[Claim, Expire, Heartbeat], Running, 1, None);
    for (events, is_napping) in [
        (&[Claim, Expire][..], true),
        (&[Claim, Expire, Claim], false),
        (&[Claim, Expire, Claim, HandBack], false),
        (&[Claim, Expire, Cancel], false),
        (&[Claim, Cancel, Retry], false),
    ] {
        assert_eq!(after(events).0.is_napping(), is_napping, "{events:?}");
    }
}

#[test]
fn a_retry_starts_the_attempts_again_and_keeps_the_last_cause() {
    check_life(&[Claim, Cancel], Cancelled, 1, Some(TaskReason::Cancelled));
    check_life(&[Claim, Cancel, Retry], Queued, 0, None);
    let (task, _) = after(&[Claim, Fail, Claim, Fail, Claim, Fail, Retry, Claim]);
    assert_eq!(
        (task.attempt, task.error.as_deref(), task.run().unwrap().number),
        (1, Some("the disk is full"), 4)
    );
}

#[test]
fn the_sweeper_looks_as_a_lease_ends_or_after_five_minutes_of_waiting() {
    for (events, due) in [
        (&[][..], Some(300)),
        (&[Seconds(10), Claim], Some(70)),
        (&[Claim, Seconds(20), Heartbeat], Some(60)),
        (&[Claim, Seconds(50), Heartbeat], Some(110)),
        (&[Claim, Seconds(50), Fail], Some(350)),
        (&[Claim, Complete], None),
    ] {
        assert_eq!(after(events).0.due_at(), due.map(at), "{events:?}");
    }
}

#[test]
fn a_long_error_keeps_its_end() {
    let (mut task, now) = after(&[Claim]);
    task.fail(Some(&format!("{}the cause", "é".repeat(10_000))), now);
    assert!(task.error.is_some_and(|error| error.len() <= 4_000 && error.ends_with("éthe cause")));
}

#[test]
fn wakes_join_a_queued_task_and_never_a_running_one() {
    let queued = on_agents_issue().by("lead").says("@worker").by("guest").says("@worker");
    let task = queued.task_of("worker");
    assert_eq!(
        (&Vec::from_iter(task.triggers.iter())[..], &task.delegators[..]),
        (&[1, 2, 3][..], &["owner", "lead", "guest"].map(id)[..])
    );
    assert_eq!(
        queued.run_of("worker").by("lead").says("@worker").task_of("worker").triggers,
        Seqs::from_iter([4])
    );
}

#[test]
fn what_holds_an_agent_back_holds_its_task() {
    let start = &on_agents_issue();
    let archived = &start.clone().with_actor("worker", |it| it.archived = true);
    let park = park(at(60));
    check_obstacle(start, &[], |_| {}, None);
    check_obstacle(archived, &[], |it| it.pause = Some(Pause::Agent), Some(Obstacle::Archived));
    let paused = Some(Obstacle::Paused(Pause::Agent));
    check_obstacle(
        start,
        &[],
        |it| (it.pause, it.park) = (Some(Pause::Agent), Some(&park)),
        paused,
    );
    check_obstacle(
        start,
        &[Seconds(59)],
        |it| it.park = Some(&park),
        Some(Obstacle::Parked(park.clone())),
    );
    check_obstacle(start, &[Seconds(60)], |it| it.park = Some(&park), None);
}

#[test]
fn an_agent_runs_one_task_in_a_thread_and_only_so_many_in_all() {
    let start = &on_agents_issue();
    let own = start.task_of("worker").as_running();
    let here = RunningTask { task: id("other"), ..own };
    let elsewhere = RunningTask { thread: id("elsewhere"), ..here };
    for (running, obstacle) in [
        (vec![own], None),
        (vec![here], Some(Obstacle::Busy)),
        (vec![elsewhere; limits::RUNNING_TASKS - 1], None),
        (vec![elsewhere; limits::RUNNING_TASKS], Some(Obstacle::Busy)),
    ] {
        check_obstacle(start, &[], |it| it.running = &running, obstacle);
    }
}

#[test]
fn only_a_failure_pauses_before_the_next_attempt() {
    for (events, obstacle) in [
        (&[Claim, Fail][..], Some(Obstacle::Retry(at(2)))),
        (&[Claim, Fail, Seconds(2)], None),
        (&[Claim, Fail, Seconds(2), Claim, Fail], Some(Obstacle::Retry(at(6)))),
        (&[Claim, HandBack], None),
        (&[Claim, Expire], None),
    ] {
        check_obstacle(&on_agents_issue(), events, |_| {}, obstacle);
    }
}

#[test]
fn a_task_waits_until_its_blockers_are_finished_or_closed() {
    let blocker = || on_agents_issue().opens("second");
    for (situation, blocks) in [
        (blocker(), true),
        (blocker().run_of("second").ends_with("@lead"), true),
        (blocker().run_of("second").fails_for_good(), true),
        (blocker().run_of("second").ends_with("done"), false),
        (blocker().closes(), false),
    ] {
        let (blockers, obstacle) = ([situation.thread()], blocks.then(|| Obstacle::After(vec![2])));
        check_obstacle(&situation.clone().on(1), &[], |it| it.blockers = &blockers, obstacle);
    }
}

#[test]
fn progress_comments_wait_for_their_authors_answer() {
    let reported = || after_delegating("@worker").run_of("worker").says("on it");
    for (situation, obstacle) in [
        (reported(), Some(Obstacle::AwaitsAnswer(id("worker")))),
        (reported().ends_with("@second"), Some(Obstacle::AwaitsAnswer(id("worker")))),
        (reported().ends_with("mended"), None),
        (reported().ends_silently(), None),
        (reported().fails_for_good(), None),
        (reported().says("@lead look at this now"), None),
        (reported().by("owner").says("any news?"), None),
    ] {
        assert_eq!(
            readiness(&situation, "lead", at(0)).obstacle(situation.task_of("lead")),
            obstacle
        );
    }
}

#[test]
fn age_counts_from_the_last_run_or_the_end_of_what_held_the_task_back() {
    let start = on_agents_issue();
    let stale_at = |situation: &Situation, events: &[Event], park: Option<&Park>| {
        let (task, now) = after(events);
        Readiness { park, ..readiness(situation, "worker", now) }.stale_at(&task)
    };
    assert_eq!(stale_at(&start, &[Seconds(100)], None), at(DAY));
    assert_eq!(stale_at(&start, &[Claim, Seconds(2 * DAY), Fail], None), at(3 * DAY));
    assert_eq!(stale_at(&start, &[Cancel, Seconds(2 * DAY), Retry], None), at(3 * DAY));
    assert_eq!(stale_at(&start, &[], Some(&park(at(DAY)))), at(2 * DAY));
    let resumed = start.clone().with_settings(|it| it.resumed_at = Some(at(100)));
    assert_eq!(stale_at(&resumed, &[], None), at(DAY + 100));
    let resumed = start
        .with_actor("worker", |it| (it.resumed_at, it.max_age_seconds) = (Some(at(100)), Some(5)));
    assert_eq!(stale_at(&resumed, &[], None), at(105));
}

#[test]
fn a_limit_that_names_no_end_backs_off_from_one_minute_to_thirty() {
    let mut park = park(at(0));
    let minutes = [(); 7].map(|()| {
        let now = park.until;
        park.extend(None, now);
        // A run that was under way meets the same limit.
        park.extend(None, now + Duration::from_secs(1));
        park.until.since(now).as_secs() / 60
    });
    assert_eq!(minutes, [1, 2, 4, 8, 16, 30, 30]);
}

#[test]
fn a_reset_counts_unless_it_is_past_or_would_shorten_the_park() {
    for (parked_until, reset, until) in
        [(0, 500, 500), (0, 50, 160), (400, 500, 500), (400, 300, 400)]
    {
        let mut park = park(at(parked_until));
        park.extend(Some(at(reset)), at(100));
        assert_eq!(park.until, at(until));
    }
}
