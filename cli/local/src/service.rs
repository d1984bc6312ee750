//! Finding the service on this machine that a command is meant for.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use crate::data_folder::{self, ADDRESS, DATABASE, DataFolder, OWNER_TOKEN};
use crate::project::{self, Project};
use crate::{files, home};

const RESTART: &str = "restart `squadpost serve` or `up`";

/// Where a running service is. It notes this in its folder.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LocalService {
    pub url: String,
    /// Absolute, since commands run in other folders.
    pub data: PathBuf,
}

/// The workspace that a command is meant for has no service at the moment.
#[derive(Debug, thiserror::Error)]
#[error(
    "no service is running here; start `squadpost serve` or `up`, or set SQUADPOST_URL and SQUADPOST_TOKEN"
)]
pub struct NotRunning {
    pub data: PathBuf,
}

impl LocalService {
    /// The one for a command in this process's folder. Fails with [`NotRunning`] if it is stopped.
    pub fn here() -> Result<Self> {
        let data = match Project::here()? {
            Some(project) => project.data,
            None => match Self::registered()? {
                Some(service) => return Ok(service),
                None => only_workspace()?,
            },
        };
        Self::on(&data)?.ok_or_else(|| NotRunning { data }.into())
    }

    /// The one that is running on a folder. One that was killed leaves its note behind, and its
    /// port to whoever takes it, so the folder's lock decides.
    pub fn on(data: &Path) -> Result<Option<Self>> {
        if DataFolder::is_in_use(data) {
            files::read_json(&data.join(ADDRESS), RESTART)
        } else {
            Ok(None)
        }
    }

    /// The one that is running at `url`, of those that commands can find.
    pub fn at(url: &str) -> Result<Option<Self>> {
        let of_projects = Project::all()?.into_iter().map(|project| Self::on(&project.data));
        let all = of_projects.chain([Self::registered()]).collect::<Result<Vec<_>>>()?;
        Ok(all.into_iter().flatten().find(|service| same_url(&service.url, url)))
    }

    /// The `serve` for commands that are in no project, if it is running.
    pub fn registered() -> Result<Option<Self>> {
        let noted: Option<Self> = files::read_json(&Self::registration()?, RESTART)?;
        noted.map_or(Ok(None), |noted| Self::on(&noted.data))
    }

    /// The file that names it.
    pub fn registration() -> Result<PathBuf> {
        Ok(home::folder()?.join("local.json"))
    }

    pub fn owner_token(&self) -> Result<String> {
        let path = self.data.join(OWNER_TOKEN);
        let token = fs::read_to_string(&path).with_context(|| {
            format!("cannot read the owner's token in {}; set SQUADPOST_TOKEN", path.display())
        })?;
        Ok(token.trim().to_owned())
    }
}

/// The data folder for a command outside every project's folder, if there is no doubt: that of the
/// one project in this repository, or outside any repository the only one on the machine.
fn only_workspace() -> Result<PathBuf> {
    let (shared, top, all) = (data_folder::shared()?, project::top_folder(), Project::all()?);
    if all.is_empty() {
        return Ok(shared);
    }
    let near = all.iter().filter(|it| top.as_ref().is_none_or(|top| it.folder.starts_with(top)));
    let used = shared.canonicalize().ok().filter(|it| top.is_none() && it.join(DATABASE).exists());
    let mut candidates: BTreeSet<_> = near.map(|it| it.data.clone()).chain(used).collect();
    if let (Some(only), None) = (candidates.pop_first(), candidates.first()) {
        return Ok(only);
    }
    let folders = Vec::from_iter(all.iter().map(|it| it.folder.display().to_string()));
    bail!(
        "this folder is in no project; start `squadpost serve` or `up` here, or go to {}",
        folders.join(" or ")
    )
}

pub fn same_url(a: &str, b: &str) -> bool {
    a.trim_end_matches('/') == b.trim_end_matches('/')
}
