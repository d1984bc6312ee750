//! Runs the owner's check on an issue's commit, and gathers the facts that the service judges.

mod bench;
mod test_files;

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail};
use squadpost_domain::code::{CheckFacts, IssueCode};
use squadpost_domain::{CheckVerdict, text};
use squadpost_local::files::{self, Keep};
use squadpost_render as render;
use squadpost_wire::Change;

use self::bench::{Bench, Ran};
use super::checkout::Checkout;
use super::command::Unwanted;
use super::repository::Repository;
use super::words;
use crate::sandbox::Sandbox;

/// A task's error has room for this and its heading.
const OUTPUT_BYTES: usize = 3_000;
const PASSED: &str = "passed";

#[derive(Debug)]
pub(super) struct Check {
    /// For a shell.
    pub(super) command: String,
    /// Patterns for the files that define the tests. If there are none, the usual ones.
    pub(super) tests: Vec<String>,
    pub(super) env: BTreeMap<String, String>,
    pub(super) patience: Duration,
    pub(super) sandbox: Sandbox,
}

impl Checkout<'_> {
    /// Adds to `change` how the check went on its code, unless that has its verdict. An error means
    /// that the check could not run, which is no fault of the agent's.
    pub(crate) fn check(&self, change: &mut Change, unwanted: Unwanted<'_>) -> Result<()> {
        let code = change.code.as_ref().filter(|code| code.is_a_change());
        let (Some(check), Some(code)) = (&self.repository.check, code) else { return Ok(()) };
        let known = self.claimed.lineage.iter().flat_map(|lineage| &lineage.check);
        let is_settled = known.filter(|it| it.commit == code.commit).any(|known| {
            // A later attempt gives the same files another chance, since a check may be flaky.
            let is_retried = known.is(CheckVerdict::Failed) && self.claimed.task.attempt > 1;
            !known.is(CheckVerdict::Unchecked) && !is_retried
        });
        if !is_settled {
            let (repository, base) = (self.repository, &self.own_base.commit);
            let mut facts = Trial { repository, check, base, unwanted, bench: None }.facts(code)?;
            let mask = |text: &str| self.secrets().mask(text);
            facts.output = text::tail(&mask(&facts.output), OUTPUT_BYTES).to_owned();
            facts.changed_tests.truncate(Change::MOST_ITEMS);
            for name in &mut facts.changed_tests {
                *name = render::clip(&mask(name), words::NAME_WIDTH);
            }
            change.check = Some(facts);
        }
        Ok(())
    }
}

struct Trial<'a> {
    repository: &'a Repository,
    check: &'a Check,
    /// The runner's own, on which a new bench is set up.
    base: &'a str,
    unwanted: Unwanted<'a>,
    bench: Option<Bench<'a>>,
}

impl Trial<'_> {
    fn facts(&mut self, IssueCode { commit, start, .. }: &IssueCode) -> Result<CheckFacts> {
        let had_failed = self.recorded(commit)?.1.is_some_and(|outcome| outcome != PASSED);
        let mut facts = CheckFacts { commit: commit.clone(), ..CheckFacts::default() };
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

    /// Files that have passed are not checked again. A failure may have been the machine's.
    fn run(&mut self, commit: &str) -> Result<Ran> {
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
