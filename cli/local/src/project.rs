//! A folder whose team `up` has run. It has a workspace of its own, unless it was told to share one.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::files::{self, Keep};
use crate::{data_folder, home};

/// What `init` writes and `up` reads, unless they are given another.
pub const TEAM_FILE: &str = "team.toml";
const PROJECTS: &str = "projects";
const RECORD: &str = "project.json";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Project {
    /// That of its team file, with no link in its path.
    pub folder: PathBuf,
    /// Its service's folder.
    pub data: PathBuf,
    /// That on which its service last listened, so that links to its console stay good.
    pub port: Option<u16>,
}

impl Project {
    /// As it was saved, or else a new one.
    pub fn of_team_file(file: &Path) -> Result<Self> {
        let unusable = || format!("cannot use {}", file.display());
        // The file itself may be a link to one that several projects have in common.
        let folder = Path::new(".").join(file.with_file_name("")).canonicalize();
        let folder = folder.with_context(unusable)?;
        if let Some(saved) = Self::read(&state_of(&folder)?)? {
            return Ok(saved);
        }
        // Release 2 ran every team in the shared folder, and noted the file there.
        let shared = data_folder::shared()?;
        let file = file.canonicalize().with_context(unusable)?;
        let note = shared.join("teams").join(files::name_for(&[&file.to_string_lossy()]) + ".json");
        let data = if note.exists() { shared } else { state_of(&folder)?.join("data") };
        Ok(Self { folder, data, port: None })
    }

    /// The one in whose folder this process is. No project reaches into another's repository.
    pub fn here() -> Result<Option<Self>> {
        let Ok(here) = env::current_dir() else { return Ok(None) };
        for folder in here.ancestors() {
            let found = Self::read(&state_of(folder)?)?;
            if found.is_some() || is_top(folder) {
                return Ok(found);
            }
        }
        Ok(None)
    }

    /// Those whose folders are still there.
    pub fn all() -> Result<Vec<Self>> {
        let projects = home::folder()?.join(PROJECTS);
        let unreadable = || format!("cannot read {}", projects.display());
        let states = files::if_present(fs::read_dir(&projects)).with_context(unreadable)?;
        let states = states.into_iter().flatten().flatten().map(|entry| entry.path());
        let saved = states.filter(|it| it.is_dir()).filter_map(|it| Self::read(&it).transpose());
        let mut all = saved.collect::<Result<Vec<_>>>()?;
        all.retain(|project| project.folder.is_dir());
        all.sort_by(|a, b| a.folder.cmp(&b.folder));
        Ok(all)
    }

    /// Where Squadpost keeps its files for this project.
    pub fn state(&self) -> Result<PathBuf> {
        state_of(&self.folder)
    }

    pub fn save(&self) -> Result<()> {
        files::write_private(&self.state()?.join(RECORD), &serde_json::to_vec(self)?, Keep::Durably)
    }

    fn read(state: &Path) -> Result<Option<Self>> {
        files::read_json(&state.join(RECORD), "delete it, and run `squadpost up` in the project")
    }
}

/// The repository, or the folder of a team file, that this process is in.
pub(crate) fn top_folder() -> Option<PathBuf> {
    env::current_dir().ok()?.ancestors().find(|folder| is_top(folder)).map(Path::to_owned)
}

/// A submodule's `.git` is a file.
fn is_top(folder: &Path) -> bool {
    folder.join(".git").is_dir() || folder.join(TEAM_FILE).is_file()
}

fn state_of(folder: &Path) -> Result<PathBuf> {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let letters = String::from_iter(name.chars().filter(char::is_ascii_alphanumeric).take(20));
    let digest = files::name_for(&[&folder.to_string_lossy()]);
    Ok(home::folder()?.join(PROJECTS).join(format!("{letters}-{digest}")))
}
