//! Which issues are to be on the ready branch, and what a person is told of the others.

use squadpost_domain::code::{Candidacy, Stage};
use squadpost_domain::{CheckVerdict, Directory, Progress, Thread, ThreadId};
use squadpost_engine::view;
use squadpost_wire::{self as wire, Candidate};

use super::line::{Entry, Line};

enum Standing {
    /// It or an issue above it is not finished, or it lands with that one.
    Elsewhere(String),
    Ready,
    /// `merge` will stack it.
    Unstacked(&'static str),
    /// With why, and the command to begin with.
    NeedsALook(String, &'static str),
}

/// `issues` are those of the line.
pub(super) fn of_all(line: &Line, issues: Vec<wire::Issue>, names: &Directory) -> Vec<Candidate> {
    let mut all: Vec<Candidate> = Vec::new();
    for (entry, issue) in line.entries.iter().zip(issues) {
        let earlier = |id: &ThreadId| all.iter().find(|it| it.issue.id == *id);
        let mut needs = entry.needs.iter();
        let unready = needs.clone().find(|id| !earlier(id).is_some_and(Candidate::is_ready));
        let standing = standing(entry, unready.and_then(|&id| line.get(id)));
        let is_due = !matches!(standing, Standing::Elsewhere(_))
            && entry.thread.progress() == Progress::Finished
            && entry.check.is(CheckVerdict::Passed)
            && needs.all(|id| earlier(id).is_some_and(|it| it.is_due));
        let of_issue = |command| format!("squadpost {command} {}", issue.number);
        let (group, detail, command) = match standing {
            Standing::Elsewhere(why) => (None, why, of_issue("issue show")),
            Standing::Ready => (Some(Candidate::READY), String::new(), "squadpost merge".into()),
            Standing::Unstacked(why) => {
                (Some(Candidate::READY), why.into(), "squadpost merge".into())
            }
            Standing::NeedsALook(why, command) => {
                (Some(Candidate::NEEDS_A_LOOK), why, of_issue(command))
            }
        };
        all.push(Candidate {
            group: group.map(str::to_owned),
            detail,
            command,
            is_due,
            may_land: entry.thread.may_land(&entry.check.commit),
            is_carried: entry.stage() == Stage::Carried,
            needs: entry.needs.clone(),
            above: entry.above.iter().map(|it| it.id).collect(),
            mending: entry.thread.candidacy().and_then(Candidacy::mending).cloned(),
            author: entry.author.map(|id| view::named(names, id)),
            answer: None,
            issue,
        });
    }
    all
}

/// `behind` is an issue that it needs, and that is not ready.
fn standing(entry: &Entry, behind: Option<&Entry>) -> Standing {
    let Entry { thread, check, above, .. } = entry;
    let is_unfinished = |it: &&Thread| {
        !it.is_closed() && !matches!(it.progress(), Progress::Finished | Progress::Idle)
    };
    let (number, misfit) = (thread.handle(), thread.candidacy().map_or("", Candidacy::misfit));
    let by_name = format!("`squadpost merge {number}` lands it, if the check passes then.");
    match (entry.stage(), above.iter().find(is_unfinished), behind) {
        (Stage::Carried, ..) => Standing::Elsewhere("It lands with the issue above it.".into()),
        _ if !thread.may_land(&check.commit) => Standing::Elsewhere("It is not finished.".into()),
        (Stage::Clashes, ..) => {
            let why = format!("It {misfit}. Say how to settle that, or reject it.");
            Standing::NeedsALook(why, "issue show")
        }
        (_, Some(above), _) => {
            Standing::Elsewhere(format!("It is part of {}, which is not finished.", above.label()))
        }
        _ if check.is(CheckVerdict::Unchecked) => {
            Standing::NeedsALook("No check has run on it.".into(), "merge")
        }
        _ if !check.is(CheckVerdict::Passed) => {
            Standing::NeedsALook(format!("Its verdict is `{}`. {by_name}", check.verdict), "diff")
        }
        (.., Some(behind)) => {
            let why = format!("It needs {}, which is not ready.", behind.thread.label());
            Standing::NeedsALook(why, "diff")
        }
        (Stage::InLine, ..) => {
            let why = format!("It {misfit}, and waits for its turn to be mended.");
            Standing::NeedsALook(why, "diff")
        }
        (Stage::BaseFails, ..) => {
            Standing::NeedsALook("The check fails with it, and on the base too.".into(), "diff")
        }
        (Stage::Ready, ..) => Standing::Ready,
        (Stage::Merging, ..) => Standing::Unstacked("It is being merged."),
        _ => Standing::Unstacked("It has passed, and is yet to be checked with the others."),
    }
}
