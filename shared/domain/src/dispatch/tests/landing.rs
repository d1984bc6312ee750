use crate::Landing::{Clashes, Merged, Ready, Rejected};
use crate::Progress::Finished;
use crate::code::{Fit, Mending, Stage};
use crate::dispatch::{Fitting, Plan};
use crate::testing::*;

const COMMIT: &str = "abc";

/// `worker` has written the code of `web`'s issue, and `lead` has answered for it.
fn finished() -> Situation {
    let reported = after_delegating("@worker mend it").run_of("worker").ends_with("mended");
    reported.run_of("lead").ends_with("done").step(|plan, context| plan.note_code(context, COMMIT))
}

fn fits_in_turn(situation: Situation, fit: &Fit, is_its_turn: bool) -> Situation {
    let mending = Mending { commit: "def".into(), start: "123".into() };
    let (mending, author) = (Some(&mending), Some(id("worker")));
    let fitting = Fitting {
        commit: COMMIT,
        fit,
        mending,
        author,
        has_passed: true,
        has_settled: false,
        is_its_turn,
        next_place: 1,
    };
    situation.by_squadpost().step(|plan, context| plan.take_fit(context, fitting))
}

fn fits(situation: Situation, fit: &Fit) -> Situation {
    fits_in_turn(situation, fit, true)
}

fn conflicts(situation: Situation) -> Situation {
    fits(situation, &Fit::Conflicts(vec!["a.txt".into()]))
}

fn landing(situation: &Situation) -> Option<crate::Landing> {
    situation.thread().landing(COMMIT)
}

#[test]
fn a_conflict_costs_one_run_of_the_author_and_the_first_answer_stands() {
    let finish = |it: &Situation| it.thread().issue().unwrap().finish;
    let sent_back = check(conflicts(finished()), [queued("worker")]);
    let mended = check(sent_back.run_of("worker").ends_with("settled"), []);
    assert_eq!((mended.progress(), finish(&mended)), (Finished, finish(&finished())));
    assert_eq!(landing(&fits(mended, &Fit::Stacked)), Some(Ready));
}

#[test]
fn out_of_its_turn_it_only_joins_the_line() {
    let waiting = check(fits_in_turn(finished(), &Fit::Fails(String::new()), false), []);
    assert_eq!(waiting.thread().stage_at(COMMIT), Stage::InLine);
}

#[test]
fn after_three_rounds_a_human_is_told_once_and_a_comment_starts_anew() {
    let round = |it, _| conflicts(it).run_of("worker").ends_with("settled");
    let clashing = check(conflicts((0..3).fold(finished(), round)), [queued("owner")]);
    let clashing = check(conflicts(clashing), []);
    assert_eq!((landing(&clashing), clashing.thread().needs_attention()), (Some(Clashes), true));

    let answered = clashing.by("owner").says("keep both").run_of("lead").ends_with("kept");
    assert!(!answered.thread().needs_attention());
    check(conflicts(answered), [queued("worker")]);
}

#[test]
fn the_rounds_of_an_assignee_are_counted_too() {
    let answered = on_agents_issue().run_of("worker").ends_with("done");
    let finished = answered.step(|plan, context| plan.note_code(context, COMMIT));
    let round = |it, _| conflicts(it).run_of("worker").ends_with("settled");
    check(conflicts((0..3).fold(finished, round)), [queued("owner")]);
}

#[test]
fn an_author_that_fails_or_has_gone_leaves_a_clash() {
    assert_eq!(landing(&conflicts(finished()).run_of("worker").fails_for_good()), Some(Clashes));
    assert_eq!(landing(&conflicts(finished().archives("worker"))), Some(Clashes));
}

#[test]
fn ready_lapses_with_a_follow_up_and_with_other_code() {
    let ready = fits(finished(), &Fit::Stacked);
    assert_eq!(ready.thread().landing("other"), None);
    assert_eq!(landing(&ready.by("owner").says("and this")), None);
}

#[test]
fn a_rejected_issue_is_not_merged_until_it_is_reopened() {
    let rejected = finished().by("owner").step(Plan::reject);
    let tried = fits(fits(rejected, &Fit::Merging), &Fit::Merged);
    assert_eq!(landing(&tried), Some(Rejected));
    assert_eq!(landing(&fits(tried.by("owner").reopens(), &Fit::Merged)), Some(Merged));
}

#[test]
fn a_merge_calls_off_no_work_that_was_asked_for_meanwhile() {
    let asked = fits(finished(), &Fit::Merging).by("owner").says("and this");
    let merged = fits(asked, &Fit::Merged);
    assert_eq!(
        (merged.thread().stage_at(COMMIT), merged.thread().is_closed()),
        (Stage::New, false)
    );
}
