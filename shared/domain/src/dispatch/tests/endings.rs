use crate::Outcome::{Answered, Silent, Waiting};
use crate::testing::*;
use crate::{Progress, Reason, TaskState};

#[test]
fn a_run_that_ends_with_nothing_open_is_the_answer() {
    let running = || on_agents_issue().run_of("worker");
    for (ended, outcome, words) in [
        (running().ends_with("mended"), Answered, "mended"),
        (running().says("mended").ends_silently(), Answered, "Ended its run after c2:\n\n> mended"),
        (running().ends_silently(), Silent, "Ended its run without a word"),
        (running().notes("hm").ends_silently(), Silent, "Ended its run without a word"),
    ] {
        let ended = check(ended, [queued("owner")]);
        assert_eq!(
            (ended.task_of("worker").outcome(), ended.progress()),
            (Some(outcome), Progress::Finished)
        );
        assert!(ended.last_comment().body.starts_with(words), "{words}");
    }
}

#[test]
fn a_run_that_ends_with_something_open_answers_nobody() {
    let running = || after_delegating("@worker").run_of("worker");
    for (ended, wakes) in [
        (running().says("@second").ends_with("asked"), vec![]),
        (running().says("@second").ends_silently(), vec![]),
        (running().ends_with("over to @second"), vec![queued("second")]),
        (running().asks("which?").ends_with("asked"), vec![]),
        (running().splits_off("second").ends_with("split"), vec![]),
        (running().splits_off_and_waits("second").ends_with("split"), vec![]),
    ] {
        assert_eq!((ended.task_of("worker").outcome(), &ended.wakes), (Some(Waiting), &wakes));
    }
}

#[test]
fn a_mention_that_starts_no_task_leaves_nothing_open() {
    let running = || after_delegating("@worker").run_of("worker");
    check(running().ends_with("@guest look"), [queued("guest"), queued("lead")]);
    check(running().ends_with("@lead done"), [queued("lead")]);
}

#[test]
fn an_answer_comes_back_through_each_who_asked() {
    let deep = after_delegating("@ops").run_of("rival").ends_with("@outsider review it");
    let deep = check(deep.run_of("outsider").ends_with("unsafe"), [queued("rival")]);
    let deep = check(deep.run_of("rival").ends_with("rejected"), [queued("lead")]);
    assert_eq!(deep.progress(), Progress::Queued);
    let deep = check(deep.run_of("lead").ends_with("we cannot ship"), [queued("owner")]);
    assert_eq!(deep.progress(), Progress::Finished);
}

#[test]
fn only_the_run_after_the_last_report_answers() {
    let first = after_delegating("@worker @second").run_of("worker").ends_with("mine");
    let first = check(first.run_of("lead").ends_with("one to go"), []);
    check(
        first.run_of("second").ends_with("mine").run_of("lead").ends_with("both"),
        [queued("owner")],
    );
}

#[test]
fn a_report_that_arrives_during_a_run_is_read_before_the_answer() {
    let overtaken =
        on_squad_issue().run_of("lead").says("@worker").run_of("worker").ends_with("no");
    let overtaken = check(overtaken.by("lead").ends_with("delegated"), []);
    check(overtaken.run_of("lead").ends_with("it cannot be done"), [queued("owner")]);
}

#[test]
fn requests_in_a_circle_are_all_answered() {
    let circle = after_delegating("@ops").run_of("rival").ends_with("@worker");
    let circle = circle.run_of("worker").ends_with("@lead which page?");
    let circle = check(circle.run_of("lead").ends_with("the login page"), [queued("worker")]);
    assert_eq!(circle.task_of("lead").outcome(), Some(Waiting));
    let circle = check(circle.run_of("worker").ends_with("mended"), [queued("rival")]);
    let circle = check(circle.run_of("rival").ends_with("approved"), [queued("lead")]);
    assert_eq!(
        check(circle.run_of("lead").ends_with("done"), [queued("owner")]).progress(),
        Progress::Finished
    );
}

#[test]
fn a_delegator_that_has_the_runs_comment_is_not_woken_by_its_end() {
    let commented = || after_delegating("@worker").run_of("worker").says("on it");
    check(commented().ends_silently(), []);
    check(commented().ends_with("mended"), [queued("lead")]);
}

#[test]
fn an_asker_whom_the_agent_may_not_wake_is_told_where_the_answer_is() {
    let mute = after_delegating("@worker")
        .with_actor("worker", |it| it.subagents = allow_list(&[("*", false)]));
    let told = check(
        mute.run_of("worker").ends_with("mended"),
        [blocked("lead", Reason::NotAllowed), queued("lead")],
    );
    assert!(told.last_comment().body.ends_with("has answered in c3, but may not wake you."));
}

#[test]
fn every_debt_ends_in_a_notice_if_not_in_an_answer() {
    let asked = || after_delegating("@worker");
    for (ended, notice) in [
        (asked().run_of("worker").fails_for_good(), "failed after 3 attempts. It reported:"),
        (asked().by("owner").cancels("worker"), "in #1 was cancelled by [@owner]"),
        (asked().by_squadpost().cancels("worker"), "it was not claimed"),
        (asked().archives("worker"), "will not answer in #1: it is archived."),
        (
            asked().run_of("worker").asks("which?").ends_silently().archives("worker"),
            "it is archived.",
        ),
    ] {
        let ended = check(ended, [queued("lead")]);
        assert!(ended.last_comment().body.contains(notice), "{notice}");
        check(ended.run_of("lead").ends_with("it went wrong"), [queued("owner")]);
    }
}

#[test]
fn a_follow_up_that_fails_tells_those_whom_the_first_run_owed() {
    let following_up =
        after_delegating("@worker").run_of("worker").ends_with("mended").run_of("lead");
    let failed = check(following_up.fails_for_good(), [queued("owner")]);
    assert_eq!((failed.progress(), failed.thread().needs_attention()), (Progress::Failed, true));
}

#[test]
fn work_that_nobody_asked_for_does_not_fail_unnoticed() {
    check(
        on_squad_issue().by_squadpost().says("@worker").run_of("worker").fails_for_good(),
        [queued("owner")],
    );
}

#[test]
fn a_failure_that_the_leader_has_answered_for_is_made_good() {
    let told = after_delegating("@worker").run_of("worker").fails_for_good().run_of("lead");
    assert_eq!(told.ends_with("I did it myself").progress(), Progress::Finished);
    let split = on_squad_issue().run_of("lead").splits_off("worker").ends_silently().on(2);
    let told = split.run_of("worker").fails_for_good().run_of("lead").ends_with("I did it myself");
    assert_eq!([1, 2].map(|it| told.issue(it).progress()), [Progress::Finished, Progress::Failed]);
}

#[test]
fn last_words_that_ask_only_those_whom_the_agent_may_not_wake_get_one_more_run() {
    let refused = || blocked("outsider", Reason::OutsideSquad);
    let once =
        check(on_squad_issue().run_of("lead").ends_with("@outsider"), [refused(), queued("lead")]);
    assert!(once.last_comment().body.contains("is outside the squad"));
    check(once.clone().run_of("lead").ends_with("did it myself"), [queued("owner")]);
    let twice = check(once.run_of("lead").says("@outsider").ends_silently(), [queued("owner")]);
    let task = twice.task_of("lead");
    assert_eq!((task.state(), twice.progress()), (TaskState::Failed, Progress::Failed));
    assert!(task.error.as_ref().unwrap().contains("outsider is outside the squad"));
}

#[test]
fn a_later_request_does_not_wait_for_earlier_work() {
    let asked = after_delegating("@worker").by("guest").says("@lead which branch?");
    let answered = check(asked.run_of("lead").ends_with("main"), [queued("guest")]);
    let followed_up = answered.by("owner").says("any news?").run_of("lead");
    check(followed_up.ends_with("not yet"), []);
}

#[test]
fn an_agent_that_calls_off_its_own_request_has_not_failed() {
    let called_off = check(on_squad_issue().run_of("lead").says("@worker").cancels("worker"), []);
    let ended = check(called_off.by("lead").ends_with("did it myself"), [queued("owner")]);
    assert_eq!(ended.progress(), Progress::Finished);
}

#[test]
fn a_retry_owes_its_answer_to_the_delegator_and_the_delegators_to_the_human() {
    let retried =
        after_delegating("@worker").run_of("worker").fails_for_good().by("guest").retries("worker");
    assert!(retried.thread().ledger.failures().is_empty());
    let mended = check(retried.run_of("worker").ends_with("mended"), [queued("lead")]);
    check(mended.run_of("lead").ends_with("done"), [queued("owner"), queued("guest")]);
}

#[test]
fn a_request_that_is_discarded_wakes_whoever_waited_for_it() {
    let start = after_delegating("@worker").with_settings(|it| it.loop_chain_turns = 1);
    let looping = start.run_of("worker").ends_with("@second");
    check(looping.by("owner").releases(true), [queued("worker")]);
}

#[test]
fn a_loop_that_is_discarded_stays_stopped_until_a_human_writes() {
    let start = on_agents_issue().with_settings(|it| it.loop_pair_turns = 2);
    let looping = start.run_of("worker").waits_for("@second").ends_silently();
    let looping = looping.run_of("second").waits_for("@worker").ends_silently();
    let looping = looping.run_of("worker").waits_for("@second").ends_silently();
    let ended = looping.by("owner").releases(true);
    assert!(ended.last_comment().body.starts_with("[@owner]"));
    let again = ended.run_of("worker").says("@second");
    assert_eq!(again.wakes[0], held("second", Reason::LoopGuard));
    check(again.by("owner").notes("go on").by("worker").says("@second"), [queued("second")]);
}
