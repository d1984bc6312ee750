use crate::Reason::{OutsideSquad, WaitingForAll};
use crate::testing::*;

fn waiting_for_two() -> Situation {
    on_squad_issue().run_of("lead").waits_for("@worker @second").ends_silently()
}

#[test]
fn reports_are_held_until_the_last_has_answered() {
    let one =
        check(waiting_for_two().run_of("worker").says("on it"), [held("lead", WaitingForAll)]);
    let one = check(one.ends_with("mine"), [held("lead", WaitingForAll)]);
    let both = check(
        one.run_of("second").ends_with("mine"),
        [held("lead", WaitingForAll), released("lead")],
    );
    assert_eq!(both.task_of("lead").triggers, [3, 4, 5]);
}

#[test]
fn a_wait_holds_only_what_comes_from_those_that_it_waits_for() {
    check(waiting_for_two().by("owner").says("any news?"), [queued("lead")]);
    check(waiting_for_two().by("rival").says("@lead"), [queued("lead")]);
}

#[test]
fn a_run_that_is_itself_waiting_ends_no_wait() {
    let one = waiting_for_two().run_of("worker").ends_with("mine");
    let one = check(one.run_of("second").ends_with("@ops review it"), [queued("rival")]);
    let reviewed = one.run_of("rival").ends_with("fine").run_of("second");
    check(reviewed.ends_with("mine"), [held("lead", WaitingForAll), released("lead")]);
}

#[test]
fn any_end_of_the_last_debt_ends_the_wait() {
    let one = || waiting_for_two().run_of("worker").ends_with("mine");
    for ended in [
        one().run_of("second").fails_for_good(),
        one().by("owner").cancels("second"),
        one().archives("second"),
    ] {
        assert_eq!(ended.wakes.last(), Some(&released("lead")));
        assert_eq!(ended.task_of("lead").triggers, [3, 4]);
    }
}

#[test]
fn a_comment_that_starts_no_task_waits_for_nothing() {
    let said = on_squad_issue().run_of("lead").waits_for("@outsider @guest");
    let said = check(said, [blocked("outsider", OutsideSquad), queued("guest")]);
    check(said.ends_with("nobody can"), [queued("owner")]);
}

#[test]
fn two_that_wait_for_each_other_both_go_on() {
    let start = on_squad_issue().run_of("lead").waits_for("@worker").ends_silently();
    let asked_back = start.run_of("worker").waits_for("@lead which page?").ends_silently();
    assert_eq!(asked_back.wakes.last(), Some(&released("lead")));
}

#[test]
fn two_waits_do_not_hold_each_others_requests() {
    let start = on_squad_issue().run_of("lead").waits_for("@worker").ends_silently();
    let asked_back =
        check(start.run_of("worker").waits_for("@lead which page?"), [held("lead", WaitingForAll)]);
    let asked_again = check(asked_back.by("lead").says("@worker the logo too"), [queued("worker")]);
    let answered = asked_again.by("worker").ends_silently().run_of("worker").ends_silently();
    assert_eq!(answered.wakes.last(), Some(&released("lead")));
}

#[test]
fn a_leader_that_ends_by_asking_the_member_who_waits_for_it_is_heard() {
    let start = on_squad_issue().run_of("lead").ends_with("@worker").run_of("worker");
    let waiting = start.waits_for("@lead which page?").ends_silently();
    let asked_back = waiting.run_of("lead").ends_with("@worker look at the login page");
    assert_eq!(asked_back.wakes.last(), Some(&released("worker")));
}
