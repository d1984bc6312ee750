//! How each agent's code is set up and checked. A runner records that, so that `merge` needs none.

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use squadpost_local::files::{self, Keep};
use squadpost_local::home;

use super::Worktrees;
use super::git::Git;
use super::repository::Repository;
use crate::sandbox::{Keys, Sandbox};
use crate::secrets::Secrets;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Recipe {
    /// The agent's, in the person's checkout.
    pub(super) folder: PathBuf,
    pub(super) how: Worktrees,
    pub(super) keys: Keys,
}

/// By the agents' names.
type Record = BTreeMap<String, Recipe>;

impl Recipe {
    /// Returns them by repository. A `whole` team takes the place of the agents that were there.
    pub(crate) fn record<'a>(
        agents: impl Iterator<Item = (&'a str, &'a Repository)>,
        whole: bool,
    ) -> Result<Vec<Vec<Self>>> {
        let mut records = BTreeMap::<_, Record>::new();
        for (name, repository) in agents {
            let record = records.entry(&repository.common).or_default();
            record.insert(name.to_owned(), repository.recipe.clone());
        }
        for (common, own) in &records {
            let file = file_of(common)?;
            let _turn = super::repository::take_turn(&file.with_extension("lock"))?;
            let mut all = if whole { Record::new() } else { read(&file).unwrap_or_default() };
            all.extend(own.clone());
            files::write_private(&file, &serde_json::to_vec(&all)?, Keep::Cheaply)?;
        }
        Ok(records.into_values().map(|record| record.into_values().collect()).collect())
    }

    /// Those of the repository around `folder`. There are none outside a repository.
    pub(super) fn recorded(folder: &Path) -> Result<Vec<Self>> {
        let Ok(common) = Git::at(folder).call(["rev-parse", "--git-common-dir"]).path() else {
            return Ok(Vec::new());
        };
        Ok(read(&file_of(&folder.join(common).canonicalize()?)?)?.into_values().collect())
    }

    /// Two with the same run the same check.
    pub(super) fn check_key(&self) -> String {
        let Worktrees { check, setup, env, .. } = &self.how;
        format!("{:?}", (&self.folder, check, setup, env))
    }

    pub(super) fn open(self) -> Result<Repository> {
        let sandbox = Sandbox::for_checks(self.keys, &self.how.env);
        Repository::around(&self.folder, self.how, &sandbox)
    }
}

impl Repository {
    pub(super) fn secrets(&self) -> Secrets {
        let Recipe { folder, how, keys } = &self.recipe;
        let own = how.env.iter().map(|(name, value)| (name.into(), value.into()));
        Secrets::among(env::vars_os().chain(own), &keys.secrets).with_env_files(folder)
    }
}

/// It may hold secrets, so it lies where no run can read it.
fn file_of(common: &Path) -> Result<PathBuf> {
    let name = files::name_for(&[&common.to_string_lossy()]);
    Ok(home::folder()?.join("repositories").join(name).with_extension("json"))
}

fn read(file: &Path) -> Result<Record> {
    Ok(files::read_json(file, "delete it, and run `squadpost up`")?.unwrap_or_default())
}
