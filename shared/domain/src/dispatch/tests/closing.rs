use crate::testing::*;
use crate::{Progress, TaskReason, TaskState};

#[test]
fn closing_calls_the_work_off_and_tells_those_who_asked_from_outside_it() {
    for (closer, wakes) in
        [("owner", vec![]), ("guest", vec![queued("owner")]), ("rival", vec![queued("owner")])]
    {
        let closed = after_delegating("@worker").by(closer).closes();
        assert_eq!((&closed.wakes, closed.progress()), (&wakes, Progress::Idle));
        assert_eq!(closed.task_of("worker").reason(), Some(TaskReason::IssueClosed));
    }
}

#[test]
fn the_agent_that_closes_still_answers_and_so_do_those_who_wait_for_it() {
    let closed = check(after_delegating("@worker @second").run_of("worker").closes(), []);
    assert_eq!(
        ["worker", "second"].map(|it| closed.task_of(it).state()),
        [TaskState::Running, TaskState::Cancelled]
    );
    assert!(closed.last_comment().body.contains("The work of [@second]"));
    let answered = check(closed.ends_with("forty crates"), [queued("lead")]);
    assert_eq!(
        check(answered.run_of("lead").ends_with("forty"), [queued("owner")]).progress(),
        Progress::Finished
    );
}

#[test]
fn a_human_who_waits_for_the_closer_is_told_of_their_other_requests() {
    let closing = on_squad_issue().by("owner").says("@worker").run_of("lead").closes();
    check(check(closing, [queued("owner")]).ends_with("a duplicate"), [queued("owner")]);
}

#[test]
fn a_leader_that_closes_waits_for_nobody_any_more() {
    let closed = on_squad_issue().run_of("lead").waits_for("@worker").closes();
    check(closed.ends_with("a duplicate"), [queued("owner")]);
}

#[test]
fn a_leader_can_close_the_parent_from_its_run_on_a_sub_issue() {
    let start = on_squad_issue().run_of("lead").splits_off("worker").ends_silently();
    let closed =
        check(start.on(2).run_of("worker").ends_with("ten").run_of("lead").on(1).closes(), []);
    check(closed.on(2).ends_with("ten"), [above(queued("owner"))]);
}

#[test]
fn closing_takes_questions_and_failures_off_the_attention_list() {
    let running = || on_agents_issue().run_of("worker");
    for open in [running().asks("which?").ends_silently(), running().fails_for_good()] {
        assert!(open.thread().needs_attention());
        assert!(!open.by("owner").closes().thread().needs_attention());
    }
}

#[test]
fn reopening_restarts_nothing_and_closing_twice_says_nothing() {
    let closed = on_squad_issue().closes();
    assert_eq!(closed.clone().closes().thread(), closed.thread());
    assert_eq!(check(closed.reopens(), []).progress(), Progress::Idle);
}

#[test]
fn a_circle_of_requests_that_a_closing_has_left_with_no_run_is_woken() {
    let start = on_squad_issue().run_of("lead").splits_off("second").ends_with("@ops review it");
    let circle = start.run_of("rival").ends_with("@worker");
    let circle = circle.run_of("worker").ends_with("@lead which form?");
    let ended = circle
        .on(2)
        .run_of("second")
        .ends_with("mine")
        .run_of("lead")
        .on(1)
        .closes()
        .on(2)
        .ends_with("done");
    assert_eq!(ended.wakes.last(), Some(&above(queued("lead"))));
}
