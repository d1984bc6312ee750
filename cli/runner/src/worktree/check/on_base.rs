//! Tries `setup` and `check` on the base, so that their owner hears of trouble before any agent.

use anyhow::{Result, bail};
use squadpost_domain::text;

use super::OUTPUT_BYTES;
use super::bench::{Bench, Ran};
use crate::secrets::Secrets;
use crate::worktree::command::Unwanted;
use crate::worktree::repository::Repository;

/// How the owner's commands went on the base.
#[derive(Debug)]
pub struct Tried {
    pub is_well: bool,
    /// One sentence or two.
    pub words: String,
    /// The end of what went wrong, masked.
    pub output: String,
}

impl Repository {
    /// What there is to try, in words. `None` with neither command.
    pub(crate) fn commands(&self) -> Option<String> {
        let setup = self.setup.iter().map(|setup| format!("the setup `{}`", setup.command));
        let check = self.check.iter().map(|check| format!("the check `{}`", check.command));
        Some(Vec::from_iter(setup.chain(check)).join(" and ")).filter(|words| !words.is_empty())
    }

    pub(crate) fn try_on_base(&self, secrets: &Secrets, unwanted: Unwanted<'_>) -> Tried {
        let warning = |words: String, output: &str| {
            let output = text::tail(secrets.mask(output).trim(), OUTPUT_BYTES).to_owned();
            Tried { is_well: false, words, output }
        };
        let what = if self.check.is_some() { "the check" } else { "the setup" };
        match self.run_on_base(unwanted) {
            Ok((base, None)) => {
                let words = format!("{what} passes on {base}");
                Tried { is_well: true, words, output: String::new() }
            }
            Ok((base, Some(output))) => warning(
                format!(
                    "the check fails on {base}, so it cannot tell good work from bad; mend the \
                     tests there, or `check` in the team file"
                ),
                &output,
            ),
            Err(error) => warning(
                format!("{what} cannot run on the base, so no work gets done until that is mended"),
                &format!("{error:#}"),
            ),
        }
    }

    /// The base's name, and the output of a check that fails there.
    fn run_on_base(&self, unwanted: Unwanted<'_>) -> Result<(String, Option<String>)> {
        let listing = self.remote.as_ref().map(|remote| remote.list(None, unwanted)).transpose()?;
        let base = self.bases(None, &listing.unwrap_or_default(), unwanted)?.own;
        let ran = match self.checker(&base.commit, unwanted) {
            Some(mut checker) => checker.run(&base.commit)?,
            None => Bench::take(self, &base.commit, unwanted)?.set_up(&base.commit, unwanted)?,
        };
        match ran {
            Ran::Succeeded => Ok((base.name, None)),
            Ran::Failed(output) => Ok((base.name, Some(output))),
            Ran::NotStarted(output) => bail!(output),
        }
    }
}
