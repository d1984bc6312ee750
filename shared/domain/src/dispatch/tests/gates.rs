use crate::Reason::OutsideSquad;
use crate::testing::*;

/// `lead` runs on #1, which has the gate of `web`, and has said `request` on #2, which has none.
fn asked_elsewhere(request: &str) -> Situation {
    on_squad_issue().opens("guest").on(1).run_of("lead").on(2).says(request)
}

#[test]
fn the_gate_travels_with_a_request_and_comes_back_with_its_answer() {
    let outside = || [blocked("outsider", OutsideSquad)];
    let second_hop =
        check(asked_elsewhere("@worker").run_of("worker").says("@outsider"), outside());
    let third_hop = second_hop.clone().says("@second").run_of("second");
    check(third_hop.says("@outsider"), outside());
    let answered = second_hop.ends_with("done").on(1).by("lead").ends_with("asked").on(2);
    check(answered.run_of("lead").says("@outsider"), outside());
}

#[test]
fn a_squad_that_is_asked_elsewhere_may_wake_its_own_roster() {
    check(asked_elsewhere("@ops").run_of("rival").says("@outsider"), [queued("outsider")]);
}
