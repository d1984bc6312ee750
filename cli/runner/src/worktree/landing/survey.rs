//! Gets the issues that are to land, and notices those that have, or that are part of another.

use std::collections::BTreeSet;

use anyhow::Result;
use squadpost_domain::code::Fit;
use squadpost_wire::{Candidate, LandingQuery};

use super::apply::TRAILER;
use super::journal::Journal;
use super::{Shift, Work};
use crate::worktree::base::Base;
use crate::worktree::git::{self, References};
use crate::worktree::place;
use crate::worktree::remote::Listing;

#[derive(Debug)]
pub(super) struct Survey {
    /// In the order in which they land.
    pub(super) works: Vec<Work>,
    pub(super) remote: Listing,
    /// The runner's own.
    pub(super) base: Base,
}

impl Survey {
    /// Those that are part of `work`, and land in its commit.
    pub(super) fn carried_by<'a>(&'a self, work: &'a Work) -> impl Iterator<Item = &'a Work> {
        let lands_itself =
            |id| self.works.iter().any(|it| it.id() == id && !it.candidate.is_carried);
        self.works.iter().filter(move |it| {
            let mut above = it.candidate.above.iter().copied();
            it.candidate.is_carried && above.find(|&id| lands_itself(id)) == Some(work.id())
        })
    }
}

impl Shift<'_> {
    pub(super) fn survey(&self) -> Result<Survey> {
        let remote = self.repository.remote.as_ref().map(|it| it.list(None, self.unwanted));
        let remote = remote.transpose()?.unwrap_or_default();
        let base = self.repository.bases(None, &remote, self.unwanted)?.own;
        let mut survey = Survey { works: self.works(&remote)?, remote, base };
        let mut fits = Vec::new();
        for work in survey.works.iter().filter(|work| work.candidate.may_land) {
            let is_carried = self.is_carried(work, &survey.works)?;
            if is_carried != work.candidate.is_carried {
                fits.push(work.fit(if is_carried { Fit::Carried } else { Fit::LeftOut }));
            }
        }
        if !fits.is_empty() {
            self.report(&fits)?;
            survey.works = self.works(&survey.remote)?;
        }
        let merged = self.merged(&survey)?;
        if !merged.is_empty() {
            self.write(&Journal::of(&survey, &merged, None))?;
            for landed in self.settle()? {
                (self.say)("merged", &format!("#{} is on its base already.", landed.number));
            }
            survey.works = self.works(&survey.remote)?;
        }
        Ok(survey)
    }

    /// Any worker can report any names, and the issues of another repository are not for this one.
    fn works(&self, listing: &Listing) -> Result<Vec<Work>> {
        let candidates = self.client.candidates(&LandingQuery { answers: true })?.value.items;
        let work = |candidate: Candidate| {
            let code = candidate.issue.code.clone();
            let code = code.filter(|code| git::is_id(&code.commit) && git::is_id(&code.start))?;
            Some(Work { candidate, code })
        };
        let mut works = Vec::from_iter(candidates.into_iter().filter_map(work));
        if let Some(remote) = &self.repository.remote {
            let branches =
                works.iter().filter_map(|work| place::issue_reference(&work.code.branch));
            let bases = works.iter().map(|work| format!("refs/heads/{}", work.code.base));
            let pushed = |name: String| Some((listing.references.get(&name)?.clone(), name));
            let wanted =
                branches.chain(bases).filter_map(pushed).map(|(commit, name)| (name, commit));
            remote.fetch(&References::from_iter(wanted), self.unwanted)?;
        }
        let named = works.iter().flat_map(|work| [&work.code.commit, &work.code.start]);
        let kinds =
            self.git.call(["cat-file", "--batch-check=%(objecttype)"]).lines(named)?.text()?;
        let mut kinds = kinds.lines();
        works.retain(|_| [kinds.next(), kinds.next()] == [Some("commit"); 2]);
        Ok(works)
    }

    fn is_carried(&self, work: &Work, all: &[Work]) -> Result<bool> {
        for Work { code, .. } in all.iter().filter(|it| work.candidate.above.contains(&it.id())) {
            let has_it = |commit| self.git.is_ancestor(&work.code.commit, commit);
            if has_it(&code.commit)? && !has_it(&code.start)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Those whose change their base has, here or on the remote.
    fn merged<'s>(&self, survey: &'s Survey) -> Result<Vec<&'s Work>> {
        let open =
            survey.works.iter().filter(|it| it.candidate.may_land && !it.candidate.is_carried);
        let mut merged: Vec<&Work> = Vec::new();
        for name in BTreeSet::from_iter(open.clone().map(|work| &work.code.base)) {
            let branch = format!("refs/heads/{name}");
            let pushed = survey.remote.references.get(&branch).cloned();
            for base in BTreeSet::from_iter(self.git.commit(&branch)?.into_iter().chain(pushed)) {
                let mut works = Vec::from_iter(open.clone().filter(|work| work.code.base == *name));
                works.retain(|work| merged.iter().all(|it| it.id() != work.id()));
                merged.extend(self.held_by(&base, works)?);
            }
        }
        Ok(merged)
    }

    /// It may have been merged from its branch or from the ready branch, or picked or squashed.
    fn held_by<'w>(&self, base: &str, mut works: Vec<&'w Work>) -> Result<Vec<&'w Work>> {
        let (git, pair) = (self.git, |work: &Work| (base.to_owned(), work.code.commit.clone()));
        works.retain(|work| !self.dock.unmerged.borrow().contains(&pair(work)));
        if works.is_empty() {
            return Ok(works);
        }
        let starts = works.iter().map(|work| &work.code.start);
        let (_, fork) = git.call(["merge-base", "--octopus", base]).args(starts).answer()?;
        let fork = String::from_utf8_lossy(fork.trim_ascii()).into_owned();
        if fork == base {
            return Ok(Vec::new());
        }
        let since = || [base, "--not"].into_iter().chain(Some(&*fork).filter(|it| !it.is_empty()));
        let commits = git.call(["rev-list"]).args(since()).text()?;
        let marked = git.call(["rev-list", "--format=%B", "--fixed-strings", "--grep", TRAILER]);
        let (messages, tree) = (marked.args(since()).text()?, git.tree(base)?);
        let mut held = Vec::new();
        for work in works {
            let is_named =
                commits.contains(&work.code.commit) || messages.contains(&work.trailer());
            let adds_nothing = || {
                self.apply(work, base, base).map(|it| it.conflicts.is_empty() && it.tree == tree)
            };
            if is_named || adds_nothing()? {
                held.push(work);
            } else {
                self.dock.unmerged.borrow_mut().insert(pair(work));
            }
        }
        Ok(held)
    }
}
