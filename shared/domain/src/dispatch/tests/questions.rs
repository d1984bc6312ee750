use crate::testing::*;
use crate::{Progress, Warning};

/// `worker` has asked `owner` on behalf of `lead`, and ended its run.
fn asked() -> Situation {
    after_delegating("@worker @second").run_of("worker").asks("which?").ends_silently().by("owner")
}

fn askers(situation: &Situation) -> Vec<crate::ActorId> {
    situation.thread().ledger.questions().map(|question| question.asker).collect()
}

#[test]
fn a_question_goes_to_the_humans_it_mentions_else_to_the_one_behind_the_chain_else_to_the_admins() {
    let for_guest = || on_squad_issue().by("guest").says("@worker").run_of("worker");
    check(for_guest().asks("@owner which?"), [queued("owner")]);
    check(for_guest().asks("which?"), [queued("guest")]);
    check(
        for_guest().with_actor("guest", |it| it.archived = true).asks("which?"),
        [queued("owner")],
    );
    check(on_squad_issue().by("second").asks("which?"), [queued("owner")]);
}

#[test]
fn a_question_wakes_no_agent() {
    let said = check(
        after_delegating("@worker").run_of("worker").asks("@lead @ops which?"),
        [queued("owner")],
    );
    assert_eq!(
        (&said.last_comment().warnings[..], said.progress()),
        (&[Warning::MentionIgnored][..], Progress::NeedsYou)
    );
}

#[test]
fn a_human_who_waits_for_all_still_gets_a_question() {
    check(on_squad_issue().waits_for("@worker").run_of("worker").asks("which?"), [queued("owner")]);
}

#[test]
fn a_human_answers_by_a_reply_a_mention_or_a_plain_comment() {
    for answered in [
        asked().replies("which?", "SQLite"),
        asked().says("@worker SQLite"),
        asked().says("SQLite"),
        asked().by("guest").replies("which?", "SQLite"),
    ] {
        let answered = check(answered, [queued("worker")]);
        assert_eq!((askers(&answered), &answered.last_comment().answered), (vec![], &vec![3]));
        check(answered.run_of("worker").ends_with("built"), [queued("lead")]);
    }
}

#[test]
fn nothing_else_answers_it() {
    for (other, wakes) in [
        (asked().notes("thinking"), vec![]),
        (asked().says("@second hurry"), vec![queued("second")]),
        (asked().by("guest").says("any news?"), vec![queued("lead")]),
        (asked().by("guest").says("@worker a test too"), vec![queued("worker")]),
        (asked().by("lead").replies("which?", "@worker SQLite"), vec![queued("worker")]),
    ] {
        assert_eq!((askers(&other), other.wakes), (vec![id("worker")], wakes));
    }
}

#[test]
fn with_two_askers_an_answer_has_to_say_whom_it_is_for() {
    let both = asked().run_of("second").asks("when?").ends_silently().by("owner");
    assert_eq!(askers(&check(both.clone().says("SQLite"), [queued("lead")])).len(), 2);
    assert_eq!(askers(&check(both.replies("when?", "today"), [queued("second")])), [id("worker")]);
}

#[test]
fn a_question_in_a_conversation_is_answered_by_the_next_message() {
    let running =
        in_conversation("guest", "worker", None).by("guest").says("paint it").run_of("worker");
    let waiting = check(check(running.asks("blue?"), [queued("guest")]).ends_with("asked"), []);
    let answered = check(waiting.by("guest").says("green"), [queued("worker")]);
    check(answered.run_of("worker").ends_with("painted"), [queued("guest")]);
}

#[test]
fn a_human_who_answers_on_a_sub_issue_gets_the_final_answer_once() {
    let split = on_squad_issue().run_of("lead").splits_off("worker").ends_silently().on(2);
    let asked =
        split.run_of("worker").ends_with("ten").run_of("lead").asks("enough?").ends_silently();
    check(
        asked.by("owner").says("yes").run_of("lead").ends_with("ten it is"),
        [above(queued("owner"))],
    );
}

#[test]
fn a_reply_answers_its_question_alone_however_often_it_is_made() {
    let both = on_agents_issue().run_of("worker").asks("drop it?").asks("log it?").by("owner");
    let replied = both.replies("log it?", "yes").replies("log it?", "yes");
    assert_eq!(Vec::from_iter(replied.thread().ledger.questions().map(|it| it.seq)), [2]);
}
