use crate::Reason::{Archived, OutsideSquad};
use crate::testing::*;
use crate::{TaskReason, TaskState};

#[test]
fn an_assignment_is_judged_as_a_mention_is() {
    let start = on_squad_issue().with_actor("second", |it| it.archived = true);
    check(start.clone().by("lead").assigns("outsider"), [blocked("outsider", OutsideSquad)]);
    check(start.clone().by("outsider").assigns("outsider"), [blocked("outsider", OutsideSquad)]);
    check(start.clone().assigns("second"), [blocked("second", Archived)]);
    check(start.clone().assigns("outsider"), [queued("outsider")]);
    check(start.assigns("web"), []);
}

#[test]
fn the_gate_follows_a_squad_and_only_a_human_lifts_it() {
    for (author, assignee, host) in
        [("lead", "worker", Some("web")), ("lead", "ops", Some("ops")), ("owner", "worker", None)]
    {
        let assigned = on_squad_issue().by(author).assigns(assignee);
        assert_eq!(assigned.thread().gate().map(|gate| gate.host), host.map(id));
    }
}

#[test]
fn a_reassignment_cancels_the_assignment_and_no_other_request() {
    let moved = on_agents_issue().assigns("second");
    assert_eq!(moved.task_of("worker").reason(), Some(TaskReason::Reassigned));
    let moved = on_agents_issue().says("@worker and the docs").assigns("second");
    assert_eq!(
        (moved.task_of("worker").state(), &moved.task_of("worker").triggers),
        (TaskState::Queued, &2.into())
    );
}

#[test]
fn a_reassignment_also_cancels_an_assignment_that_was_retried() {
    let retried = on_agents_issue().run_of("worker").fails_for_good().by("owner").retries("worker");
    let moved = retried.assigns("second");
    assert_eq!(moved.task_of("worker").reason(), Some(TaskReason::Reassigned));
    assert!(!moved.thread().ledger.has_work(id("worker")));
}

#[test]
fn whoever_had_assigned_is_told_and_a_human_still_gets_the_answer() {
    let moved =
        check(on_agents_issue().by("guest").assigns("second"), [queued("second"), queued("owner")]);
    check(moved.run_of("second").ends_with("mended"), [queued("guest"), queued("owner")]);
}
