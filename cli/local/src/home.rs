//! The folder in which Squadpost keeps its local state.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use anyhow::{Context, Result};
use etcetera::BaseStrategy;

use crate::data_folder::{DATABASE, OWNER_TOKEN};
use crate::files;

/// Has a link to each data folder that a service has used.
const DATA_FOLDERS: &str = "data-folders";

/// `SQUADPOST_HOME`, or else the platform's data folder. It may not exist yet.
pub fn folder() -> Result<PathBuf> {
    match env::var_os("SQUADPOST_HOME").filter(|folder| !folder.is_empty()) {
        Some(folder) => Ok(folder.into()),
        None => usual_folder().context("cannot find a home folder; set SQUADPOST_HOME"),
    }
}

fn usual_folder() -> Option<PathBuf> {
    Some(etcetera::base_strategy::choose_native_strategy().ok()?.data_dir().join("squadpost"))
}

/// Those that exist of the folders with Squadpost's tokens and databases, with no link in their paths.
pub fn private_folders() -> Vec<PathBuf> {
    let homes = Vec::from_iter(folder().into_iter().chain(usual_folder()));
    let noted = homes.iter().flat_map(|home| fs::read_dir(home.join(DATA_FOLDERS))).flatten();
    let noted = noted.flatten().map(|link| link.path());
    let has_data = |data: &PathBuf| [OWNER_TOKEN, DATABASE].iter().any(|it| data.join(it).exists());
    let all = homes.iter().cloned().chain(noted.filter(has_data));
    all.flat_map(|folder| folder.canonicalize()).collect()
}

/// Makes a service's folder one of the [private](private_folders) ones, also once it has stopped.
pub fn note_data_folder(data: &Path) -> Result<()> {
    let links = folder()?.join(DATA_FOLDERS);
    let link = links.join(files::name_for(&[&data.to_string_lossy()]));
    match files::create_private(&links).and_then(|()| symlink(data, &link)) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        made => made.with_context(|| format!("cannot write {}", link.display())),
    }
}
