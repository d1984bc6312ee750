use crate::Reason::{OutsideSquad, WaitingForAll};
use crate::Seqs;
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
    assert_eq!(both.task_of("lead").triggers, Seqs::from_iter([3, 4, 5]));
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
        assert_eq!(ended.task_of("lead").triggers, Seqs::from_iter([3, 4]));
    }
}

#[test]
fn a_comment_that_starts_no_task_waits_for_nothing() {
    let said = on_squad_issue().run_of("lead").waits_for("@outsider @guest");
    let said = check(said, [blocked("outsider", OutsideSquad), queued("guest")]);
    check(said.ends_with("nobody can"), [queued("owner")]);
}

#[test]
fn a_wait_holds_no_request_and_no_answer_to_a_later_one() {
    let asked_back = waiting_for_two().run_of("worker").waits_for("@lead which page?");
    let asked_back = check(asked_back, [queued("lead")]).ends_silently();
    let asked_again =
        check(asked_back.run_of("lead").ends_with("@worker which?"), [queued("worker")]);
    let answered = check(asked_again.run_of("worker").ends_with("login"), [queued("lead")]);
    let answered = answered.run_of("lead").ends_with("that one");
    assert_eq!(answered.wakes.last(), Some(&released("worker")));
}
