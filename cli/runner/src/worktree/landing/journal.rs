//! What a merge is about to do, so that whoever comes next can finish it.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use squadpost_domain::code::Fit;
use squadpost_domain::{Landing, ThreadId};
use squadpost_local::files::{self, Keep};
use squadpost_wire::{Issue, IssueFit};

use super::survey::Survey;
use super::{Landed, Shift, Work};
use crate::worktree::place::{self, Place};
use crate::worktree::{parked, tidy};

/// Keeps the history of each merged issue, for `diff`.
const MERGED: &str = "refs/squadpost/merged/";

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Journal {
    /// The base's reference, and where it is to go. `None` if the issues are there already.
    moving: Option<(String, String)>,
    /// Each with its code's commit.
    issues: Vec<(ThreadId, String)>,
}

impl Journal {
    pub(super) fn of(survey: &Survey, works: &[&Work], moving: Option<(String, String)>) -> Self {
        let all = works.iter().flat_map(|&work| survey.carried_by(work).chain([work]));
        Self { moving, issues: all.map(|work| (work.id(), work.code.commit.clone())).collect() }
    }

    pub(super) fn fits(&self, fit: &Fit) -> Vec<IssueFit> {
        let issues = self.issues.iter().cloned();
        issues.map(|(issue, commit)| IssueFit::new(issue, commit, fit.clone())).collect()
    }
}

impl Shift<'_> {
    /// Each service has its own, since two may work in one repository.
    fn journal(&self) -> Result<PathBuf> {
        let workspace = self.client.me()?.value.workspace_id;
        Ok(self.repository.common.join(format!("squadpost-merge-{workspace}.json")))
    }

    pub(super) fn write(&self, journal: &Journal) -> Result<()> {
        files::write_private(&self.journal()?, &serde_json::to_vec(journal)?, Keep::Durably)
    }

    /// Tells the service whether the journal's issues have landed, and clears up after those that
    /// have. Each step can be repeated.
    pub(super) fn settle(&self) -> Result<Vec<Landed>> {
        let file = self.journal()?;
        let Some(journal) = files::read_json::<Journal>(&file, "delete it")? else {
            return Ok(Vec::new());
        };
        let has_landed = match &journal.moving {
            Some((base, to)) => match self.git.commits([base, to])? {
                [Some(base), Some(to)] => self.git.is_ancestor(&to, &base)?,
                _ => false,
            },
            None => true,
        };
        self.report(&journal.fits(if has_landed { &Fit::Merged } else { &Fit::NotMerged }))?;
        let landed = if has_landed { self.clear_up(&journal)? } else { Vec::new() };
        fs::remove_file(file)?;
        Ok(landed)
    }

    fn clear_up(&self, journal: &Journal) -> Result<Vec<Landed>> {
        let mut left = Vec::from_iter(journal.issues.iter().rev().map(|&(id, _)| id));
        let (mut seen, mut merged, mut landed) = (BTreeSet::new(), Vec::new(), Vec::new());
        while let Some(id) = left.pop() {
            if !seen.insert(id) {
                continue;
            }
            let issue = self.client.issue(id)?.value;
            if journal.issues.iter().any(|&(it, _)| it == id) {
                landed.push(Landed { number: issue.number, title: issue.title.clone() });
            }
            if issue.landing.as_deref() == Some(Landing::Merged.as_str()) {
                left.splice(..0, issue.children.iter().map(|child| child.id).chain(issue.parent));
                merged.push(issue);
            }
        }
        (self.say)("clearing", "Clearing away the worktrees and branches of what has landed.");
        let mut kept = Vec::new();
        for worktree in self.repository.worktrees()? {
            if merged.iter().any(|issue| issue.id == worktree.place.thread)
                && !tidy::remove_if_clean(self.repository, &worktree)?
            {
                let root = worktree.root.display();
                (self.say)(
                    "kept",
                    &format!("{root} stays, since it is in use or has uncommitted files."),
                );
                kept.push(worktree.place);
            }
        }
        self.remove_branches(&merged, &kept, &journal.issues)?;
        parked::clear_out()?;
        Ok(landed)
    }

    /// Not one that is checked out, or that has work which has not landed.
    fn remove_branches(
        &self,
        merged: &[Issue],
        kept: &[Place],
        landed_code: &[(ThreadId, String)],
    ) -> Result<()> {
        let (git, _turn) = (self.git, self.repository.turn()?);
        let codes = Vec::from_iter(merged.iter().filter_map(|it| Some((it.id, it.code.as_ref()?))));
        let mut own = BTreeSet::from_iter(merged.iter().map(|issue| place::held_back(issue.id)));
        own.extend(codes.iter().filter_map(|(_, code)| place::issue_reference(&code.branch)));
        let is_theirs = |name: &str| match Place::of_reference(name) {
            Some(place) => merged.iter().any(|it| it.id == place.thread) && !kept.contains(&place),
            None => own.contains(name),
        };
        let listing =
            git.call(["for-each-ref", "--format=%(refname) %(objectname) %(worktreepath)"]);
        let listing = listing.args([place::BRANCHES, place::HELD_BACK]).text()?;
        let free = listing.lines().filter_map(|line| line.strip_suffix(' ')?.split_once(' '));
        let branches = Vec::from_iter(free.filter(|(name, _)| is_theirs(name)));

        let bases =
            BTreeSet::from_iter(codes.iter().map(|(_, it)| format!("refs/heads/{}", it.base)));
        let landed = Vec::from_iter(codes.iter().map(|(_, it)| it.commit.clone()).chain(bases));
        let has_more = |tips: &[&str]| -> Result<bool> {
            let search = git.call(["rev-list", "--ignore-missing", "--no-merges", "--max-count=1"]);
            Ok(!search.args(tips).args(["--not"]).args(&landed).args(["--"]).text()?.is_empty())
        };
        let any_has_more = has_more(&Vec::from_iter(branches.iter().map(|&(_, tip)| tip)))?;
        let mut commands = Vec::new();
        for (name, tip) in branches {
            if any_has_more && has_more(&[tip])? {
                (self.say)(
                    "kept",
                    &format!("{name} stays, since it has work that has not landed."),
                );
            } else {
                commands.push(format!("delete {name} {tip}"));
            }
        }
        commands
            .extend(landed_code.iter().map(|(id, commit)| format!("update {MERGED}{id} {commit}")));
        git.call(["update-ref", "--stdin"]).lines(commands)?.run()
    }
}
