//! Code follows the wake: a branch for each issue, and a worktree and a branch for each agent on it.
//!
//! The runner does all the git work, so an agent needs no more than to edit files.
//!
//! | step | gathers and acts | decides |
//! |---|---|---|
//! | before a run | [`checkout`], [`base`], [`setup`], [`lent`] | [`sources::plan`] |
//! | after it | [`save`], [`snapshot`], [`screen`], [`join`], [`check`] | [`filter`], [`words`] |
//! | at rest | [`tidy`], [`parked`] | [`state::Left`] |
//! | once it has passed | [`landing`] | the service |

mod base;
mod check;
mod checkout;
mod command;
mod diff;
mod filter;
mod folder;
mod git;
mod join;
mod landing;
mod lent;
mod merge;
mod parked;
mod place;
mod recipe;
mod remote;
mod repository;
mod save;
mod screen;
mod setup;
mod share;
mod snapshot;
mod sources;
mod state;
mod status;
mod submodules;
mod tidy;
mod traces;
mod words;

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use squadpost_team::Launch;

pub use self::check::Tried;
pub(crate) use self::checkout::Checkout;
pub(crate) use self::landing::Keeper;
pub use self::landing::{Dock, Landed, Merged, NotLanded};
pub(crate) use self::recipe::Recipe;
pub(crate) use self::repository::Repository;
pub(crate) use self::save::Saved;
pub(crate) use self::tidy::Tidier;
use crate::Options;

/// What is set for an agent's worktrees.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Worktrees {
    base: Option<String>,
    remote: Option<String>,
    setup: Option<String>,
    /// Empty for an agent that is exempt.
    check: Option<String>,
    tests: Vec<String>,
    env: BTreeMap<String, String>,
    /// For a check.
    patience: Duration,
}

impl Worktrees {
    /// The team file's keys over the options. `None` for an agent that works in its folder.
    pub(crate) fn wanted(options: &Options, launch: &Launch) -> Result<Option<Self>> {
        if launch.worktree.unwrap_or(options.worktree) {
            return Ok(Some(Self {
                base: launch.base.clone().or_else(|| options.base.clone()),
                check: launch.check.clone().or_else(|| options.check.clone()),
                tests: launch.tests.clone().unwrap_or_else(|| options.tests.clone()),
                patience: Duration::from_secs(
                    launch.timeout.unwrap_or(options.timeout).get().into(),
                ),
                env: options.env.iter().cloned().chain(launch.env.clone()).collect(),
                remote: launch.remote.clone().or_else(|| options.remote.clone()),
                setup: launch.setup.clone().or_else(|| options.setup.clone()),
            }));
        }
        // With a team file, the options may be meant for its other agents.
        let in_options = [&options.base, &options.remote, &options.setup, &options.check];
        let in_options = in_options.into_iter().filter(|_| options.team.is_none());
        ensure!(
            in_options
                .chain([&launch.base, &launch.remote, &launch.setup, &launch.check])
                .flatten()
                .all(String::is_empty),
            "`base`, `remote`, `setup` and `check` are for worktrees; add --worktree, or `worktree = true` in the team file"
        );
        Ok(None)
    }
}
