//! Moves the base to a tree that has passed, with each chosen issue once.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;
use squadpost_domain::code::Fit;
use squadpost_domain::{IssueRef, IssueStatus, Landing};
use squadpost_render as render;
use squadpost_wire::Issue;

use super::journal::Journal;
use super::stack::Stack;
use super::survey::Survey;
use super::{Dock, Shift, Work};

/// An issue may change, or be rejected, while the check runs.
const TRIES: usize = 3;

#[derive(Debug, Default, Serialize)]
pub struct Merged {
    pub landed: Vec<Landed>,
    pub not_landed: Vec<NotLanded>,
    /// Each base that has moved, with its new commit.
    pub bases: BTreeMap<String, String>,
}

#[derive(Debug, Serialize)]
pub struct Landed {
    pub number: u64,
    pub title: String,
}

#[derive(Debug, Serialize)]
pub struct NotLanded {
    pub number: u64,
    /// A sentence about it, with the way out.
    pub detail: String,
}

impl Dock {
    /// Lands the `named` issues, or all that are ready.
    pub fn merge(&self, named: &[IssueRef], say: &dyn Fn(&str, &str)) -> Result<Merged> {
        let (shift, landed) = self.shift(say, &|| false)?;
        let mut merged = Merged { landed, ..Merged::default() };
        let outcome = (|| {
            for _ in 0..TRIES {
                merged.not_landed.clear();
                if shift.land(named, &mut merged)? {
                    return Ok(());
                }
            }
            bail!(
                "the issues keep changing while they are checked; try again once they are at rest"
            )
        })();
        let restacked = shift.restack();
        outcome?;
        if let Err(error) = restacked {
            say("trouble", &format!("The ready branch is not up to date: {error:#}"));
        }
        Ok(merged)
    }
}

impl Shift<'_> {
    /// Returns whether the service still agreed with what was checked.
    fn land(&self, named: &[IssueRef], merged: &mut Merged) -> Result<bool> {
        let survey = self.survey()?;
        let chosen = self.choose(named, &survey, &mut merged.not_landed)?;
        for name in BTreeSet::from_iter(chosen.iter().map(|work| &work.code.base)) {
            let works = Vec::from_iter(chosen.iter().copied().filter(|it| it.code.base == *name));
            let branch = format!("refs/heads/{name}");
            let (here, pushed) = (self.git.commit(&branch)?, survey.remote.references.get(&branch));
            let here = here.with_context(|| {
                format!("the base {name:?} is no branch here; make one of that name")
            })?;
            let base = match pushed {
                Some(pushed) if self.git.is_ancestor(&here, pushed)? => pushed,
                Some(pushed) if !self.git.is_ancestor(pushed, &here)? => {
                    bail!("{name:?} and the remote's have each gained commits; `git pull` it first")
                }
                _ => &here,
            };
            let stack = self.stack(&survey, base, &works)?;
            if !stack.commits.is_empty() {
                let stacked = Vec::from_iter(stack.commits.iter().map(|&(work, _)| work));
                let journal =
                    Journal::of(&survey, &stacked, Some((branch.clone(), stack.tip().to_owned())));
                self.write(&journal)?;
                let fits = journal.fits(&Fit::Merging);
                let is_agreed = self.report(&fits)?.merging.len() == fits.len();
                let moved =
                    if is_agreed { self.fast_forward(&branch, &here, stack.tip()) } else { Ok(()) };
                merged.landed.extend(self.settle()?);
                moved.with_context(|| format!("nothing has landed, since {name:?} cannot move"))?;
                if !is_agreed {
                    return Ok(false);
                }
                merged.bases.insert(name.clone(), stack.tip().to_owned());
            }
            // A commit of the person's that is not pushed must not get into an agent's branch.
            let may_send_back = self.repository.remote.is_none() || pushed == Some(base);
            merged.not_landed.extend(self.explain(&works, &stack, &survey, may_send_back)?);
        }
        Ok(true)
    }

    fn choose<'s>(
        &self,
        named: &[IssueRef],
        survey: &'s Survey,
        refused: &mut Vec<NotLanded>,
    ) -> Result<Vec<&'s Work>> {
        let works = survey.works.iter().filter(|work| !work.candidate.is_carried);
        if named.is_empty() {
            let ready = Vec::from_iter(works.filter(|work| work.candidate.is_ready()));
            ensure!(
                ready.is_empty() || self.dock.has_a_check(),
                "the last runner here had no `check`, so nothing proves these issues together; name those to land"
            );
            return Ok(ready);
        }
        let mut ids = BTreeSet::new();
        let issues = named.iter().map(|&it| Ok(self.client.issue(it)?.value));
        let issues = issues.collect::<Result<Vec<_>>>()?;
        for issue in &issues {
            let is_part =
                |it: &&Work| it.id() == issue.id || it.candidate.above.contains(&issue.id);
            let parts = Vec::from_iter(works.clone().filter(is_part));
            let is_parts =
                |it: &Work| issues.iter().any(|other| it.candidate.above.contains(&other.id));
            let own = survey.works.iter().find(|work| work.id() == issue.id);
            let why = match parts.iter().find(|work| !work.candidate.may_land) {
                Some(part) => Some(format!(
                    "{} is not finished. `squadpost issue show {}` says why.",
                    part.label(),
                    issue.number
                )),
                None if own.is_some_and(|it| it.candidate.is_carried && !is_parts(it)) => {
                    Some("It lands with the issue above it. Name that.".to_owned())
                }
                None if own.is_none() && parts.is_empty() => why_not_here(issue),
                None => None,
            };
            match why {
                Some(detail) => refused.push(NotLanded { number: issue.number, detail }),
                None => ids.extend(parts.iter().map(|work| work.id())),
            }
        }
        Ok(works.filter(|work| ids.contains(&work.id())).collect())
    }

    /// Git does it, and holds the lock until it has, also if this process is killed.
    fn fast_forward(&self, branch: &str, from: &str, to: &str) -> Result<()> {
        ensure!(
            self.git.commit(branch)?.as_deref() == Some(from),
            "it has moved meanwhile; try again"
        );
        let call = if let Some(checkout) = self.repository.checkout_of(branch)? {
            let merge =
                self.git.within(&checkout).call(["merge", "--quiet", "--ff-only", "--no-squash"]);
            merge.args(["--no-autostash", "--no-overwrite-ignore", to])
        } else {
            // Unlike `update-ref`, this leaves a branch alone that is being rebased or bisected.
            let fetch = self.git.call([
                "fetch",
                "--no-tags",
                "--no-write-fetch-head",
                "--no-recurse-submodules",
            ]);
            fetch.args([".", &format!("{to}:{branch}")])
        };
        call.detached(self.lock.try_clone()?)
    }

    /// Those that were chosen and not stacked. The keeper sends back the ones that are its own.
    fn explain(
        &self,
        works: &[&Work],
        stack: &Stack<'_>,
        survey: &Survey,
        may_send_back: bool,
    ) -> Result<Vec<NotLanded>> {
        let left_out = works.iter().copied().filter(|work| !stack.has(work.id()));
        let not_due = left_out.clone().filter(|it| may_send_back && !it.candidate.is_due);
        let sent_back = self.tell(&Vec::from_iter(not_due), stack, survey)?;
        let explain = |work: &Work| {
            let detail = match stack.misfits.get(&work.id()) {
                Some(misfit) => {
                    let next = match sent_back.is_some_and(|it| it.id() == work.id()) {
                        true => {
                            "It has gone back to its author. Merge it once it has finished again."
                        }
                        false => "`squadpost status` says what becomes of it.",
                    };
                    let output =
                        if let Fit::Fails(output) = &misfit.fit { output.trim() } else { "" };
                    render::join(
                        [format!("It {}. {next}", misfit.phrase()), render::indent(output)],
                        "\n",
                    )
                }
                None => {
                    let needs =
                        survey.works.iter().filter(|it| work.candidate.needs.contains(&it.id()));
                    let needs =
                        render::join(needs.filter(|it| !stack.has(it.id())).map(Work::label), ", ");
                    format!("It needs {needs}, which must land first or with it.")
                }
            };
            NotLanded { number: work.candidate.issue.number, detail }
        };
        Ok(left_out.map(explain).collect())
    }
}

/// `None` if it has landed.
fn why_not_here(Issue { number, status, landing, code, .. }: &Issue) -> Option<String> {
    let reopen = format!("`squadpost issue reopen {number}` takes that back.");
    Some(match (landing.as_deref(), code) {
        (Some(landing), _) if landing == Landing::Merged.as_str() => return None,
        (Some(landing), _) if landing == Landing::Rejected.as_str() => {
            format!("It was rejected. {reopen}")
        }
        (_, None) => "It has changed no code.".to_owned(),
        _ if *status == IssueStatus::Closed => format!("It is closed. {reopen}"),
        (_, Some(code)) => format!(
            "It is not finished, lands by a pull request, or has its branch {:?} in another repository.",
            code.branch
        ),
    })
}
