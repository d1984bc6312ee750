//! Puts an agent's work on its issue's branch, and measures the issue's own change.

use std::path::PathBuf;

use anyhow::Result;
use squadpost_domain::code::IssueCode;
use squadpost_wire::{Change, Lineage};

use super::base::Base;
use super::checkout::{Checkout, authorship};
use super::git::{self, Git};
use super::merge::{self, Merge};
use super::place::{self, Place};
use super::sources::Branches;

#[derive(Debug, Default)]
pub(super) enum Joined {
    /// It is no issue's, or the issue has nothing of its own.
    #[default]
    Nothing,
    Code {
        code: IssueCode,
        includes: Vec<String>,
        /// Where the person has the branch checked out, so that it was not moved here.
        held_by: Option<PathBuf>,
    },
    /// With what the branch has gained since the run began, in these files.
    Clashes(Vec<String>),
}

impl Checkout<'_> {
    /// The names that the issue's branch may have, the first choice first.
    pub(super) fn issue_references(&self) -> Vec<String> {
        let task = &self.claimed.task;
        let code = self.claimed.lineage.iter().flat_map(|lineage| &lineage.code);
        match (code.filter_map(|it| place::issue_reference(&it.branch)).next(), task.issue_number) {
            (Some(known), _) => vec![known],
            (None, Some(number)) => {
                let title = task.issue_title.as_deref().unwrap_or_default();
                place::issue_references(task.thread_id, number, title).into()
            }
            (None, None) => Vec::new(),
        }
    }

    /// `tip` has no markers. `base` is the issue's, as it is now.
    pub(super) fn join(&self, tip: &str, base: &Base, mut branches: Branches) -> Result<Joined> {
        let (repository, task) = (self.repository, &self.claimed.task);
        let (git, Some(lineage)) = (&repository.git, &self.claimed.lineage) else {
            return Ok(Joined::Nothing);
        };
        let _turn = repository.turn()?;
        branches.local = repository.branches()?;
        let Some(reference) = self.choose_name(base, &branches)? else {
            return Ok(Joined::Nothing);
        };
        let held_back = place::held_back(task.thread_id);
        let by = authorship(task).saying(format!("Merge the work of {:?}", task.agent.name));
        let mut commit = tip.to_owned();
        for other in branches.tips(|name| name == reference || name == held_back) {
            match merge::merge(git, &other, &commit, &by)? {
                Merge::Merged { conflicts, .. } if !conflicts.is_empty() => {
                    return Ok(Joined::Clashes(conflicts));
                }
                Merge::Merged { commit: merged, .. } => commit = merged,
                Merge::NothingNew => commit = other,
                Merge::Unrelated => anyhow::bail!("{reference} has another history; rename it"),
            }
        }
        let start = self.start_of(&commit, base, lineage)?;
        if start == commit && lineage.code.is_some() {
            // All of it has gone into what it builds on, and its code stays what it was.
            return Ok(Joined::Nothing);
        } else if !git.is_ancestor(&start, &commit)? {
            let by = by.saying("Merge what the issue builds on".to_owned());
            commit = git.commit_tree(&git.tree(&commit)?, &[commit, start.clone()], &by)?;
        }
        let held_by = repository.checkout_of(&reference)?;
        let moved = if held_by.is_some() { &held_back } else { &reference };
        git.set(&repository.common, moved, &commit)?;

        let newest =
            git.call(["rev-list", &format!("--max-count={}", Change::MOST_ITEMS), &commit]);
        let includes = newest.text()?.lines().map(|commit| format!("{commit:.12}")).collect();
        let [files, insertions, deletions] = size(git, &start, &commit)?;
        let (branch, base) = (reference.replacen("refs/heads/", "", 1), base.name.clone());
        let code =
            IssueCode { branch, commit, files, insertions, deletions, base, start, remote: None };
        Ok(Joined::Code { code, includes, held_by })
    }

    /// Another workspace may have had an issue with the same number and title. Its branch has none
    /// of the work of this one's agents.
    fn choose_name(&self, base: &Base, branches: &Branches) -> Result<Option<String>> {
        let (git, mut names) = (&self.repository.git, self.issue_references());
        let thread = self.claimed.task.thread_id;
        let [first, _] = &names[..] else { return Ok(names.pop()) };
        let own =
            branches.tips(|name| Place::of_reference(name).is_some_and(|it| it.thread == thread));
        for taken in branches.tips(|name| name == first) {
            let mut is_free = git.is_ancestor(&taken, &base.commit)?;
            for tip in &own {
                if !is_free && let Some(fork) = git.fork_point(tip, &taken)? {
                    is_free = !git.is_ancestor(&fork, &base.commit)?;
                }
            }
            if !is_free {
                return Ok(names.pop());
            }
        }
        Ok(names.into_iter().next())
    }

    /// A commit with all that `commit` has of what the issue builds on.
    fn start_of(&self, commit: &str, base: &Base, lineage: &Lineage) -> Result<String> {
        let git = &self.repository.git;
        let mut ground = vec![base.commit.clone()];
        ground.extend(self.preface.start.ground.iter().cloned());
        let earlier = lineage.code.iter().map(|code| &code.start);
        for start in
            earlier.chain(lineage.mending.iter().map(|it| &it.start)).filter(|it| git::is_id(it))
        {
            ground.extend(git.commit(start)?);
        }
        ground.sort();
        ground.dedup();
        let forks = ground.iter().filter_map(|other| git.fork_point(commit, other).transpose());
        let mut forks = git.newest(&forks.collect::<Result<Vec<_>>>()?)?.into_iter();
        let mut start = forks.next().unwrap_or_else(|| base.commit.clone());
        let by =
            authorship(&self.claimed.task).saying("Gather what the issue builds on".to_owned());
        for fork in forks {
            if let Merge::Merged { commit, .. } = merge::merge(git, &start, &fork, &by)? {
                start = commit;
            }
        }
        Ok(start)
    }
}

/// Files, insertions and deletions.
fn size(git: &Git, from: &str, to: &str) -> Result<[u64; 3]> {
    let lines = git.call(["diff-tree", "-r", "-M", "--numstat", from, to]).text()?;
    Ok(lines.lines().fold([0; 3], |[files, insertions, deletions], line| {
        let mut counts = line.split('\t').map(|count| count.parse().unwrap_or(0));
        let mut next = || counts.next().unwrap_or(0);
        [files + 1, insertions + next(), deletions + next()]
    }))
}
