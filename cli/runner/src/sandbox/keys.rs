//! What the owner has said about an agent's confinement.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use squadpost_team::Launch;

use super::environment::Environment;
use crate::Options;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Keys {
    pub(crate) is_on: bool,
    pub(super) pass_env: Vec<String>,
    /// Variables that are secret, whatever they look like.
    pub(crate) secrets: Vec<String>,
    /// A run that could change it could turn its own sandbox off.
    pub(super) team_file: Option<PathBuf>,
    /// Resolved once, since a run might put a link in the place of one.
    pub(super) readable: Vec<PathBuf>,
    pub(super) writable: Vec<PathBuf>,
}

impl Keys {
    /// The team file's keys add to the options. `base` is what the file's paths start from.
    pub(crate) fn new(
        options: &Options,
        launch: &Launch,
        base: &Path,
        secrets: &[String],
    ) -> Result<Self> {
        let environment = Environment::with(&BTreeMap::new());
        let resolve = |key: &str, base: &Path, path: &PathBuf| {
            let in_home = || Some(environment.place("~")?.join(path.strip_prefix("~").ok()?));
            let path = in_home().unwrap_or_else(|| base.join(path));
            path.canonicalize().with_context(|| format!("`{key}` cannot have {}", path.display()))
        };
        let all = |key, given: &[PathBuf], own: &[PathBuf]| -> Result<Vec<PathBuf>> {
            let given = given.iter().map(|path| resolve(key, Path::new(""), path));
            given.chain(own.iter().map(|path| resolve(key, base, path))).collect()
        };
        let (given, own) = (&options.sandbox, &launch.sandbox);
        Ok(Self {
            is_on: own.is_on.or(given.is_on).unwrap_or(true),
            pass_env: [&given.pass_env[..], &own.pass_env].concat(),
            secrets: secrets.to_vec(),
            team_file: options.team.clone(),
            readable: all("readable", &given.readable, &own.readable)?,
            writable: all("writable", &given.writable, &own.writable)?,
        })
    }
}
