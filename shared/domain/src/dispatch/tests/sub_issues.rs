use crate::Reason::WaitingForAll;
use crate::testing::*;
use crate::{Outcome, Progress};

/// #2 is `worker`'s and #3 is `second`'s.
fn split() -> Situation {
    on_squad_issue().run_of("lead").splits_off("worker").splits_off("second").ends_silently()
}

fn split_and_waiting() -> Situation {
    let running = on_squad_issue().run_of("lead");
    running.splits_off_and_waits("worker").splits_off_and_waits("second").ends_silently()
}

fn held_above() -> String {
    above(held("lead", WaitingForAll))
}

#[test]
fn the_creator_is_woken_on_each_sub_issue_and_its_last_run_answers_the_parent() {
    let one = check(split().on(2).run_of("worker").ends_with("apples"), [queued("lead")]);
    let one = check(one.run_of("lead").ends_with("one to go"), []);
    assert_eq!(one.task_of("lead").outcome(), Some(Outcome::Waiting));
    let both = one.on(3).run_of("second").ends_with("pears").run_of("lead").ends_with("fruit");
    let both = check(both, [above(queued("owner"))]).on(1);
    assert_eq!(
        (both.progress(), &*both.last_comment().body),
        (Progress::Finished, "On #3:\n\nfruit")
    );
}

#[test]
fn with_wait_for_all_the_creator_is_woken_once_on_the_parent() {
    let one = check(split_and_waiting().on(2).run_of("worker").ends_with("apples"), [held_above()]);
    let both = check(
        one.on(3).run_of("second").ends_with("pears"),
        [held_above(), above(released("lead"))],
    );
    check(both.on(1).run_of("lead").ends_with("fruit"), [queued("owner")]);
}

#[test]
fn the_wait_outlasts_the_run_that_may_add_to_it() {
    let running = on_squad_issue().run_of("lead").splits_off_and_waits("worker");
    let answered = check(running.on(2).run_of("worker").ends_with("apples"), [held_above()]);
    check(answered.on(1).by("lead").ends_silently(), [released("lead")]);
}

#[test]
fn a_later_run_can_add_to_a_wait_that_holds_reports() {
    let one = split_and_waiting().on(2).run_of("worker").ends_with("apples");
    let more =
        one.on(1).by("owner").says("plums too").run_of("lead").splits_off_and_waits("worker");
    let two = more.ends_silently().on(3).run_of("second").ends_with("pears");
    check(two.on(4).run_of("worker").ends_with("plums"), [held_above(), above(released("lead"))]);
}

#[test]
fn any_end_of_the_last_sub_issue_ends_the_wait() {
    let one = || split_and_waiting().on(2).run_of("worker").ends_with("apples").on(3);
    for ended in [
        one().run_of("second").fails_for_good(),
        one().run_of("second").closes().ends_with("pears"),
        one().by("owner").cancels("second"),
        one().by("owner").closes(),
        one().by("owner").assigns("guest"),
        one().archives("second"),
    ] {
        assert!(
            ended.wakes.ends_with(&[held_above(), above(released("lead"))]),
            "{:?}",
            ended.wakes
        );
    }
}

#[test]
fn an_answer_climbs_through_sub_issues_of_sub_issues() {
    let deep = on_squad_issue().run_of("lead").splits_off_and_waits("ops").ends_silently();
    let deep = deep.on(2).run_of("rival").splits_off("outsider").ends_with("split");
    let deep = check(deep.on(3).run_of("outsider").ends_with("unsafe"), [queued("rival")]);
    let deep =
        check(deep.run_of("rival").ends_with("rejected"), [held_above(), above(released("lead"))]);
    assert_eq!(deep.on(1).last_comment().body, "On #2:\n\nOn #3:\n\nrejected");
}

#[test]
fn a_follow_up_on_a_sub_issue_can_start_more_work_above() {
    let start = on_squad_issue().run_of("lead").splits_off("worker").ends_silently();
    let following_up = start.on(2).run_of("worker").ends_with("apples").run_of("lead");
    let commented = check(following_up.clone().on(1).says("@second").on(2).ends_with("next"), []);
    check(
        commented.on(1).run_of("second").ends_with("ok").run_of("lead").ends_with("done"),
        [queued("owner")],
    );
    let split = check(following_up.on(1).splits_off("second").on(2).ends_with("next"), []);
    check(
        split.on(3).run_of("second").ends_with("ok").run_of("lead").ends_with("done"),
        [above(queued("owner"))],
    );
}

#[test]
fn a_follow_up_that_fails_on_a_sub_issue_leaves_the_parent_with_a_run() {
    let start = on_squad_issue().run_of("lead").splits_off("worker").ends_silently();
    let following_up = start.on(2).run_of("worker").ends_with("apples").run_of("lead");
    check(following_up.fails_for_good(), [queued("owner"), above(queued("lead"))]);
}

#[test]
fn a_parents_progress_is_the_first_that_fits_it_or_a_sub_issue() {
    let child = || {
        on_agents_issue().run_of("worker").ends_with("done").by("owner").splits_off("second").on(2)
    };
    for (situation, progress) in [
        (child(), Progress::Queued),
        (child().run_of("second").asks("which?"), Progress::NeedsYou),
        (child().run_of("second").fails_for_good(), Progress::Failed),
        (child().run_of("second").fails_for_good().by("owner").closes(), Progress::Finished),
        (child().run_of("second").ends_with("done"), Progress::Finished),
        (child().splits_off("lead").run_of("second").ends_with("done"), Progress::Queued),
    ] {
        assert_eq!(situation.issue(1).progress(), progress);
    }
}
