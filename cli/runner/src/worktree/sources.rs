//! Decides whose work a run starts from, and merges it.

use std::collections::BTreeSet;

use anyhow::Result;
use squadpost_domain::ThreadId;
use squadpost_domain::code::{IssueCode, Mending};
use squadpost_wire::{Claimed, Lineage, Relative, Source};

use super::base::Base;
use super::git::{self, Authorship, Git, References};
use super::merge::{self, Merge};
use super::place::{self, Place};
use super::words::listed;

/// Squadpost's branches, here and on the remote.
#[derive(Debug, Default)]
pub(super) struct Branches {
    /// For a run that is still going, it has a snapshot of the files.
    pub(super) local: References,
    pub(super) pushed: References,
}

impl Branches {
    pub(super) fn tips(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<String> {
        let all = self.local.iter().chain(&self.pushed);
        all.filter(|(name, _)| is_wanted(name)).map(|(_, commit)| commit.clone()).collect()
    }

    fn of_agent(&self, place: &Place) -> Vec<String> {
        self.tips(|name| Place::of_reference(name).is_some_and(|it| it.is(place)))
    }

    fn of_issue(&self, issue: ThreadId, code: Option<&IssueCode>) -> Vec<String> {
        let branch = code.and_then(|code| place::issue_reference(&code.branch));
        self.tips(|name| Some(name) == branch.as_deref() || name == place::held_back(issue))
    }
}

/// Work to merge.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Incoming {
    /// For a sentence.
    what: String,
    commits: Vec<String>,
    need: Need,
    /// The commit that the service knows it by.
    reported: Option<String>,
    /// Whether the issue builds on it, so that it is no part of the issue's own change.
    is_ground: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    /// With its conflicts, which the agent settles.
    Always,
    /// Its conflicts are for those who have written some of the issue's code, and no reviewer's.
    Base,
    /// If it merges cleanly. It is on no issue's branch, as when a runner died before reporting it.
    Unreported,
    /// If it merges cleanly. It has most likely landed, in another form.
    Closed,
}

/// The threads whose branches the run may need.
pub(super) fn threads(claimed: &Claimed) -> BTreeSet<ThreadId> {
    let relatives = claimed.lineage.iter().flat_map(relatives).map(|(it, _)| it.id);
    let sources = claimed.sources.iter().map(|source| source.thread_id);
    relatives.chain(sources).chain([claimed.task.thread_id]).collect()
}

/// Whether the run may need a branch of the remote.
pub(super) fn is_needed(claimed: &Claimed, reference: &str) -> bool {
    let own = Place::new(claimed.task.thread_id, &claimed.task.agent);
    let mut agents = claimed.sources.iter().map(place_of).chain([own]);
    let lineage = claimed.lineage.iter();
    let codes = lineage.flat_map(|it| relatives(it).map(|(it, _)| &it.code).chain([&it.code]));
    let mut mendings = claimed.lineage.iter().flat_map(|it| &it.mending);
    match Place::of_reference(reference) {
        Some(place) => agents.any(|agent| agent.is(&place)),
        None if mendings
            .any(|it| place::mending_reference(claimed.task.thread_id, it) == reference) =>
        {
            true
        }
        None => codes
            .flatten()
            .any(|it| place::issue_reference(&it.branch).as_deref() == Some(reference)),
    }
}

pub(super) fn place_of(source: &Source) -> Place {
    Place::new(source.thread_id, &source.agent)
}

/// Each with whether the issue builds on it.
fn relatives(lineage: &Lineage) -> impl Iterator<Item = (&Relative, bool)> {
    let ground = lineage.parent.iter().chain(&lineage.after).map(|it| (it, true));
    lineage.sub_issues.iter().map(|it| (it, false)).chain(ground)
}

/// In the order of merging.
pub(super) fn plan(claimed: &Claimed, branches: &Branches, base: &Base) -> Vec<Incoming> {
    let Claimed { task, sources, code, lineage, .. } = claimed;
    let work = |what: &str, commits, reported: Option<&String>| Incoming {
        what: what.to_owned(),
        commits,
        need: Need::Always,
        reported: reported.cloned(),
        is_ground: false,
    };
    let own = branches.of_agent(&Place::new(task.thread_id, &task.agent));
    let mut all = vec![work("your own work", own, code.as_ref().map(|code| &code.commit))];
    let unreported = |issue: ThreadId, is_ground: bool| {
        let places =
            branches.local.iter().filter_map(|(it, tip)| Some((Place::of_reference(it)?, tip)));
        places.filter(move |(place, _)| place.thread == issue).map(move |(place, tip)| Incoming {
            need: Need::Unreported,
            is_ground,
            ..work(&format!("the branch `{}`", place.branch()), vec![tip.clone()], None)
        })
    };
    if let Some(Lineage { code, mending, is_sent_back, .. }) = lineage {
        let tips = branches.of_issue(task.thread_id, code.as_ref());
        all.push(work("this issue's code", tips, code.as_ref().map(|code| &code.commit)));
        if let Some(Mending { commit, .. }) = mending.as_ref().filter(|_| *is_sent_back) {
            all.push(work("the ready branch", vec![commit.clone()], Some(commit)));
        }
        all.extend(unreported(task.thread_id, false));
    }
    for source in sources {
        let whose = if source.agent.id == task.agent.id {
            "your own work".to_owned()
        } else {
            format!("the work of {:?}", source.agent.name)
        };
        let elsewhere = source.issue_number.filter(|_| source.thread_id != task.thread_id);
        let what = whose + &elsewhere.map(|number| format!(" on #{number}")).unwrap_or_default();
        let reported = source.code.as_ref().map(|code| &code.commit);
        all.push(Incoming {
            is_ground: source.is_ground,
            ..work(&what, branches.of_agent(&place_of(source)), reported)
        });
    }
    for (Relative { id, number, closed, code }, is_ground) in lineage.iter().flat_map(relatives) {
        let (what, tips) =
            (format!("the code of #{number}"), branches.of_issue(*id, code.as_ref()));
        let reported = code.as_ref().filter(|_| !closed).map(|code| &code.commit);
        let need = if *closed { Need::Closed } else { Need::Always };
        all.push(Incoming { need, is_ground, ..work(&what, tips, reported) });
        all.extend(unreported(*id, is_ground).filter(|_| !closed));
    }
    let has_code = lineage.iter().flat_map(|it| &it.code).any(IssueCode::is_a_change);
    all.push(Incoming {
        need: if has_code { Need::Base } else { Need::Always },
        is_ground: true,
        ..work(
            &format!("what the base {:?} has gained", base.name),
            vec![base.commit.clone()],
            None,
        )
    });
    all.sort_by_key(|incoming| incoming.need);
    all
}

/// The commit that a run starts from.
#[derive(Debug, Default)]
pub(super) struct Start {
    pub(super) commit: String,
    /// The commits that the issue builds on.
    pub(super) ground: Vec<String>,
    pub(super) merged: Vec<String>,
    /// What could not be found.
    pub(super) lacking: Vec<String>,
    /// What was left out for its conflicts, each in a phrase that names them.
    pub(super) clashing: Vec<String>,
    pub(super) conflicts: BTreeSet<String>,
}

/// `own` is the tip of the agent's branch here.
pub(super) fn merge_all(
    git: &Git,
    own: Option<&str>,
    base: &Base,
    plan: Vec<Incoming>,
    by: &Authorship,
) -> Result<Start> {
    let mut start = Start { commit: own.unwrap_or_default().to_owned(), ..Start::default() };
    for Incoming { what, mut commits, need, reported, is_ground } in plan {
        let mut is_lacking = match &reported {
            Some(commit) => {
                commits.is_empty() || !git::is_id(commit) || git.commit(commit)?.is_none()
            }
            None => false,
        };
        commits.retain(|commit| !is_lacking || Some(commit) != reported.as_ref());
        let before = start.commit.clone();
        for commit in commits {
            let merged = if start.commit.is_empty() {
                let fork = git.fork_point(&commit, &base.commit)?;
                let first = Merge::Merged { commit: commit.clone(), conflicts: Vec::new() };
                fork.map_or(Merge::Unrelated, |_| first)
            } else if need == Need::Unreported && !has_work_beyond(git, &commit, &start.commit)? {
                Merge::NothingNew
            } else {
                merge::merge(git, &start.commit, &commit, &by.saying(format!("Merge {what}")))?
            };
            match merged {
                Merge::NothingNew => {}
                Merge::Unrelated => is_lacking = true,
                Merge::Merged { commit, mut conflicts } => {
                    if need > Need::Base && conflicts.is_empty() {
                        conflicts = merge::marked(git, &start.commit, &commit)?;
                    }
                    if conflicts.is_empty()
                        || need == Need::Always
                        || (need == Need::Base
                            && has_written(
                                git,
                                &start.commit,
                                std::slice::from_ref(&base.commit),
                                by,
                            )?)
                    {
                        start.commit = commit;
                        start.conflicts.extend(conflicts);
                    } else if need != Need::Closed {
                        start
                            .clashing
                            .push(format!("{what}, for conflicts in {}", listed(&conflicts)));
                    }
                }
            }
            start.ground.extend(is_ground.then_some(commit));
        }
        // A branch that has been deleted may well have landed.
        if is_lacking && let Some(commit) = reported.filter(|commit| git::is_id(commit)) {
            is_lacking =
                git.commit(&commit)?.is_none() || !git.is_ancestor(&commit, &base.commit)?;
        }
        if is_lacking {
            start.lacking.push(what);
        } else if start.commit != before && !(before.is_empty() && start.commit == base.commit) {
            start.merged.push(what);
        }
    }
    Ok(start)
}

/// Whether `commit` has more than merges that `other` lacks.
fn has_work_beyond(git: &Git, commit: &str, other: &str) -> Result<bool> {
    let search =
        git.call(["rev-list", "--no-merges", "--max-count=1", commit, "--not", other, "--"]);
    Ok(commit != other && !search.text()?.is_empty())
}

/// Whether `commit` has work by that agent which none of `older` has.
pub(super) fn has_written(
    git: &Git,
    commit: &str,
    older: &[String],
    by: &Authorship,
) -> Result<bool> {
    let search = git.call(["rev-list", "--no-merges", "--max-count=1", "--fixed-strings"]);
    let author = format!("--author={}", by.name());
    Ok(!search.args([&author, commit, "--not"]).args(older).text()?.is_empty())
}
