//! Builds the ready branch, and reports how each issue fits it.

use anyhow::Result;
use squadpost_domain::Landing;
use squadpost_domain::code::Fit;
use squadpost_wire::IssueFit;

use super::stack::{BUILT, Stack};
use super::survey::Survey;
use super::{Dock, Shift, Work};
use crate::worktree::git::References;
use crate::worktree::place;

const READY: &str = "refs/heads/squadpost/ready";

impl Dock {
    /// Brings the ready branch up to date, as the keeper does.
    pub fn restack(&self, say: &dyn Fn(&str, &str)) -> Result<()> {
        self.shift(say, &|| false)?.0.restack()
    }
}

impl Shift<'_> {
    pub(super) fn restack(&self) -> Result<()> {
        let survey = self.survey()?;
        let base = &survey.base;
        let ours =
            survey.works.iter().filter(|it| it.code.base == base.name && !it.candidate.is_carried);
        let ours = Vec::from_iter(ours.filter(|work| work.candidate.may_land));
        let due = ours.iter().copied().filter(|it| it.candidate.is_due && self.dock.has_a_check());
        let stack = self.stack(&survey, &base.commit, &Vec::from_iter(due))?;
        if !stack.commits.is_empty() || self.git.commit(BUILT)?.is_some() {
            self.git.set(&self.repository.common, BUILT, stack.tip())?;
            if self.repository.checkout_of(READY)?.is_none() {
                self.git.set(&self.repository.common, READY, stack.tip())?;
            }
        }

        let is = |work: &Work, landing: Landing| {
            work.candidate.issue.landing.as_deref() == Some(landing.as_str())
        };
        let news = Vec::from_iter(
            ours.into_iter().filter(|it| !(stack.has(it.id()) && is(it, Landing::Ready))),
        );
        // One that goes back keeps the place that it was tried in, before those that follow it.
        let goes_back =
            |work: &&Work| stack.misfits.contains_key(&work.id()) && !is(work, Landing::Clashes);
        let (first, rest) = news.split_at(news.iter().position(goes_back).map_or(0, |at| at + 1));
        for works in [first, rest] {
            self.tell(works, &stack, &survey)?;
        }
        Ok(())
    }

    /// Reports how they fit, and sends back the one whose turn it is, which it returns.
    pub(super) fn tell<'w>(
        &self,
        works: &[&'w Work],
        stack: &Stack<'_>,
        survey: &Survey,
    ) -> Result<Option<&'w Work>> {
        let fit = |work: &&Work| match stack.misfits.get(&work.id()) {
            Some(misfit) => {
                let has_settled = match self.last_start(work)? {
                    Some(start) => self.git.is_ancestor(&start, &work.code.commit)?,
                    None => false,
                };
                Ok(IssueFit { has_settled, ..work.fit(misfit.fit.clone()) })
            }
            None if stack.has(work.id()) => Ok(work.fit(Fit::Stacked)),
            None => Ok(work.fit(Fit::LeftOut)),
        };
        let fits = works.iter().map(fit).collect::<Result<Vec<_>>>()?;
        let turn = self.report(&fits)?.turn;
        for work in works.iter().filter(|work| stack.has(work.id())) {
            (self.say)("ready", &format!("{} {}", work.label(), work.candidate.issue.title));
        }
        let Some((work, fit)) = works.iter().zip(fits).find(|(work, _)| Some(work.id()) == turn)
        else {
            return Ok(None);
        };
        let Some(misfit) = stack.misfits.get(&work.id()) else { return Ok(None) };
        let mending = self.mending(work, &survey.works, &misfit.onto, &misfit.tree)?;
        if let Some(remote) = &self.repository.remote {
            let branch = place::mending_reference(work.id(), &mending);
            remote.push(&References::from([(branch, mending.commit.clone())]), self.unwanted)?;
        }
        self.report(&[IssueFit { mending: Some(mending), ..fit }])?;
        (self.say)(
            "sent back",
            &format!("{} {}, so it goes back to its author.", work.label(), misfit.phrase()),
        );
        Ok(Some(work))
    }
}
