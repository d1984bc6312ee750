//! Runs the owner's check on an issue's commit, and gathers the facts that the service judges.

mod bench;
mod checker;
mod on_base;
mod test_files;

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use squadpost_domain::{CheckVerdict, text};
use squadpost_render as render;
use squadpost_wire::Change;

pub(super) use self::checker::Checker;
pub use self::on_base::Tried;
pub(super) use self::test_files::test_pathspecs;
use super::checkout::Checkout;
use super::command::Unwanted;
use super::words;
use crate::sandbox::Sandbox;

/// A task's error has room for this and its heading.
const OUTPUT_BYTES: usize = 3_000;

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
        let checker = self.repository.checker(&self.own_base.commit, unwanted);
        let (Some(mut checker), Some(code)) = (checker, code) else { return Ok(()) };
        let known = self.claimed.lineage.iter().flat_map(|lineage| &lineage.check);
        let is_settled = known.filter(|it| it.commit == code.commit).any(|known| {
            // A later attempt gives the same files another chance, since a check may be flaky.
            let is_retried = known.is(CheckVerdict::Failed) && self.claimed.task.attempt > 1;
            !known.is(CheckVerdict::Unchecked) && !is_retried
        });
        if !is_settled {
            let mut facts = checker.facts(&code.start, &code.commit)?;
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
