//! The check on any commit, with a memory of the files that have passed.

use std::fs;
use std::path::PathBuf;

use anyhow::{Result, bail};
use squadpost_domain::code::CheckFacts;
use squadpost_domain::text;
use squadpost_local::files::{self, Keep};

use super::bench::{Bench, Ran};
use super::{Check, OUTPUT_BYTES, test_files};
use crate::worktree::command::Unwanted;
use crate::worktree::repository::Repository;

const PASSED: &str = "passed";

/// It takes a bench when it first needs one, and keeps that. No output is masked yet.
pub(in crate::worktree) struct Checker<'a> {
    repository: &'a Repository,
    check: &'a Check,
    base: &'a str,
    unwanted: Unwanted<'a>,
    bench: Option<Bench<'a>>,
}

impl Repository {
    /// `None` if there is no check. A new bench is set up on the commit `base`, with the owner's
    /// credentials, so that must hold nothing but what the owner has accepted.
    pub(in crate::worktree) fn checker<'a>(
        &'a self,
        base: &'a str,
        unwanted: Unwanted<'a>,
    ) -> Option<Checker<'a>> {
        let check = self.check.as_ref()?;
        Some(Checker { repository: self, check, base, unwanted, bench: None })
    }
}

impl Checker<'_> {
    /// Files that have passed are not checked again. A failure may have been the machine's.
    pub(in crate::worktree) fn run(&mut self, commit: &str) -> Result<Ran> {
        let (record, outcome) = self.recorded(commit)?;
        if outcome.as_ref().is_some_and(|outcome| outcome.ends_with(PASSED)) {
            return Ok(Ran::Succeeded);
        }
        let bench = match &mut self.bench {
            Some(bench) => bench,
            none => none.insert(Bench::take(self.repository, self.base, self.unwanted)?),
        };
        let ran = bench.run(self.check, commit, self.unwanted)?;
        let word = match ran {
            Ran::Succeeded => PASSED,
            Ran::Failed(_) if outcome.is_none() => "failed ",
            Ran::Failed(_) | Ran::NotStarted(_) => return Ok(ran),
        };
        let history = outcome.unwrap_or_default() + word;
        files::write_private(&record, history.as_bytes(), Keep::Cheaply)?;
        Ok(ran)
    }

    pub(in crate::worktree) fn has_passed(&self, commit: &str) -> Result<bool> {
        Ok(self.recorded(commit)?.1.is_some_and(|outcome| outcome.ends_with(PASSED)))
    }

    /// The end of its output, masked, unless it succeeds.
    pub(in crate::worktree) fn failure(&mut self, commit: &str) -> Result<Option<String>> {
        let (Ran::Failed(output) | Ran::NotStarted(output)) = self.run(commit)? else {
            return Ok(None);
        };
        Ok(Some(text::tail(&self.repository.secrets().mask(&output), OUTPUT_BYTES).to_owned()))
    }

    /// All that a verdict on the work from `start` to `commit` takes.
    pub(in crate::worktree) fn facts(&mut self, start: &str, commit: &str) -> Result<CheckFacts> {
        let had_failed = self.recorded(commit)?.1.is_some_and(|outcome| outcome != PASSED);
        let mut facts = CheckFacts { commit: commit.to_owned(), ..CheckFacts::default() };
        match self.run(commit)? {
            Ran::Succeeded => {
                (facts.succeeded, facts.flaky) = (true, had_failed);
                if let Some(other) =
                    test_files::as_before(self.repository, self.check, start, commit)?
                {
                    facts.succeeds_with_base_tests = self.run(&other.commit)? == Ran::Succeeded;
                    facts.changed_tests = other.changed;
                }
            }
            Ran::Failed(output) => {
                (facts.output, facts.base_fails) = (output, self.run(start)? != Ran::Succeeded);
            }
            Ran::NotStarted(output) if self.run(start)? == Ran::Succeeded => facts.output = output,
            Ran::NotStarted(output) => {
                bail!("the `check` command cannot run: {}", text::tail(output.trim(), OUTPUT_BYTES))
            }
        }
        Ok(facts)
    }

    /// Where the outcomes on a commit's files are kept, and what they were.
    fn recorded(&self, commit: &str) -> Result<(PathBuf, Option<String>)> {
        let Repository { git, common, prefix, setup, .. } = self.repository;
        let Check { command, env, .. } = self.check;
        let how = format!("{:?}", (prefix, command, env, setup.as_ref().map(|it| &it.command)));
        let record =
            common.join("squadpost-checks").join(files::name_for(&[&git.tree(commit)?, &how]));
        Ok((record.clone(), files::if_present(fs::read_to_string(record))?))
    }
}
