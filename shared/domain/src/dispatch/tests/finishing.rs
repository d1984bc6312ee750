use crate::Progress::{Failed, Finished, Idle, Queued, Waiting};
use crate::testing::*;

#[test]
fn a_queued_task_keeps_its_issue_unfinished_whatever_is_discarded() {
    let queued = on_agents_issue().run_of("worker").by("owner").says("and this");
    let held = (0..9).fold(queued, |it, _| it.says_to_paused("worker", "an afterthought"));
    assert_eq!(held.discards().by("worker").ends_with("the first").progress(), Queued);
}

#[test]
fn only_the_assignees_answer_finishes_an_issue() {
    let side_question =
        |it: Situation| it.by("owner").says("@second where?").run_of("second").ends_with("here");
    assert_eq!(side_question(on_agents_issue().assigns("guest")).progress(), Idle);
    assert_eq!(
        side_question(on_agents_issue().run_of("worker").fails_for_good()).progress(),
        Failed
    );
    assert_eq!(
        side_question(on_agents_issue().run_of("worker").ends_with("done")).progress(),
        Finished
    );
}

#[test]
fn a_sub_issue_does_not_finish_a_parent_whose_work_was_called_off() {
    let called_off =
        on_squad_issue().run_of("lead").splits_off("worker").by("owner").closes().reopens();
    let below =
        called_off.on(2).run_of("worker").ends_with("done").run_of("lead").ends_with("good");
    assert_eq!([1, 2].map(|it| below.issue(it).progress()), [Idle, Finished]);
}

#[test]
fn an_issue_that_an_agent_takes_itself_gives_it_a_task_and_its_answer_goes_up() {
    let taken = check(on_squad_issue().run_of("lead").splits_off("lead"), [queued("lead")]);
    let done = taken.ends_with("I design it").on(2).run_of("lead").ends_with("designed");
    check(done, [above(queued("owner"))]);
}

#[test]
fn an_issue_that_a_run_opens_is_waited_for_and_paid_for_without_a_parent() {
    let opened =
        check(on_squad_issue().run_of("lead").opens("worker").on(1).ends_with("opened"), []);
    assert_eq!((opened.progress(), opened.issue(2).payers()), (Waiting, vec![id("2"), id("1")]));
    let answered = opened.on(2).run_of("worker").ends_with("mended").run_of("lead");
    check(answered.ends_with("it is mended"), [above(queued("owner"))]);
}

#[test]
fn a_failure_comes_back_through_issues_that_runs_have_opened_in_turn() {
    let first = on_squad_issue().run_of("lead").opens("worker").on(1).ends_silently().on(2);
    let following_up = first.run_of("worker").ends_with("mended").run_of("lead");
    let second = following_up.opens("second").on(2).ends_silently().on(3);
    let failed = second.run_of("second").ends_with("tested").run_of("lead").fails_for_good();
    check(failed.on(2).run_of("lead").ends_with("untested"), [above(queued("owner"))]);
}

#[test]
fn an_answer_is_owed_through_any_depth() {
    const DEPTH: u64 = 20;
    let agent = |level: u64| if level.is_multiple_of(2) { "worker" } else { "lead" };
    let split = |it: Situation, level| {
        it.on(level).run_of(agent(level)).splits_off(agent(level + 1)).ends_silently()
    };
    let mut deep =
        (1..DEPTH).fold(on_squad_issue(), split).on(DEPTH).run_of(agent(DEPTH)).ends_with("done");
    while let Some((number, agent)) = deep.next_task() {
        assert!(deep.comments.iter().all(|comment| comment.decision_on(id("owner")).is_none()));
        deep = deep.on(number).run_of(&agent).ends_with("done");
    }
    assert_eq!(
        (deep.wakes.last(), deep.issue(1).progress()),
        (Some(&above(queued("owner"))), Finished)
    );
}

#[test]
fn a_sub_issue_waits_for_what_its_parent_comes_after_but_not_for_its_siblings() {
    let start = on_agents_issue().opens("guest").splits_off("second").splits_off("lead");
    let blockers = |it: Situation| {
        let threads = [1, 2, 3, 4].map(|number| it.issue(number).clone());
        Vec::from_iter(it.issue(3).blockers(&threads).iter().filter_map(|it| it.number()))
    };
    assert_eq!(blockers(start.clone().comes_after(1)), [1]);
    assert!(blockers(start.comes_after(4)).is_empty());
}

#[test]
fn the_head_does_not_grow_with_follow_ups() {
    let size = |count| {
        let asked = (0..count).fold(on_agents_issue(), |it, _| it.says("@worker @second @lead"));
        serde_json::to_string(asked.thread()).unwrap().len()
    };
    assert_eq!(size(10), size(90));
}
