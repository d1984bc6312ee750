use crate::testing::*;
use crate::{Via, Warning};

#[test]
fn a_humans_plain_comment_goes_to_the_agent_that_it_replies_to_or_else_to_the_assignee() {
    let start = on_squad_issue().by("worker").notes("mine").by("guest").notes("theirs").by("owner");
    check(start.clone().says("any news?"), [queued("lead")]);
    check(start.clone().replies("mine", "why?"), [queued("worker")]);
    check(start.clone().replies("theirs", "why?"), [queued("lead")]);
    check(start.replies("mine", "@second why?"), [queued("second")]);
    check(on_agents_issue().says("any news?"), [queued("worker")]);
}

#[test]
fn an_agents_plain_comment_goes_to_the_agents_that_asked_or_else_to_the_leader() {
    check(
        after_delegating("@ops").run_of("rival").says("@outsider").run_of("outsider").says("on it"),
        [queued("rival")],
    );
    check(on_squad_issue().says("@worker").run_of("worker").says("on it"), [queued("lead")]);
    check(on_squad_issue().run_of("lead").says("my plan"), []);
    check(on_agents_issue().run_of("worker").says("on it"), []);
}

#[test]
fn a_note_wakes_nobody_and_says_so_if_it_mentions_somebody() {
    assert_eq!(check(on_squad_issue().notes("fyi"), []).last_comment().warnings, []);
    let mentioning = check(on_squad_issue().notes("@worker fyi"), []);
    assert_eq!(mentioning.last_comment().warnings, [Warning::MentionIgnored]);
}

#[test]
fn a_recipient_is_woken_once_by_the_way_that_says_the_most() {
    for (body, via, leads) in [
        ("@rival @rival", Via::Mention, None),
        ("@rival @ops", Via::Squad, Some("ops")),
        ("@ops @rival", Via::Squad, Some("ops")),
        ("@lead", Via::Mention, Some("web")),
    ] {
        let said = on_squad_issue().says(body);
        let ways: Vec<_> =
            said.last_comment().decisions.iter().map(|it| (it.via, it.leads)).collect();
        assert_eq!(ways, [(via, leads.map(id))], "{body}");
    }
}

#[test]
fn naming_ones_delegator_is_a_report_and_naming_another_is_a_request() {
    let said = after_delegating("@worker").run_of("worker").says("@lead @second");
    assert_eq!(said.task_of("lead").delegators, []);
    assert_eq!(said.task_of("second").delegators, [id("worker")]);
}

#[test]
fn a_leader_that_names_a_member_who_asked_it_gives_that_member_work() {
    let said = on_squad_issue()
        .by("worker")
        .says("@lead what next?")
        .run_of("lead")
        .says("@worker the form");
    assert_eq!(said.task_of("worker").delegators, [id("lead")]);
}

#[test]
fn a_message_goes_to_the_other_party_or_the_roster_whomever_it_mentions() {
    let said = check(
        in_conversation("lead", "worker", Some("web")).by("worker").says("@second"),
        [queued("lead")],
    );
    assert_eq!(said.last_comment().warnings, [Warning::MentionIgnored]);
    let said =
        check(in_channel("web").by("worker").says("@rival"), [queued("lead"), queued("second")]);
    assert!(said.thread().ledger.is_at_rest());
}

#[test]
fn a_result_in_a_conversation_goes_only_to_whoever_asked() {
    let asked = in_conversation("lead", "worker", Some("web")).by("lead").says("which port?");
    let answered = check(asked.run_of("worker").ends_with("8080"), [queued("lead")]);
    check(answered.run_of("lead").ends_with("thanks, @worker"), []);
}
