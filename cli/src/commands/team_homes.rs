//! Which team file each of a local service's agents and squads comes from.
//!
//! Names are the service's own, so two projects that both have a `dev` would take each other's
//! tasks, and do them in the wrong repository.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context as _, Result, bail};
use serde::{Deserialize, Serialize};
use squadpost_domain::Name;
use squadpost_local::files::{self, Keep};
use squadpost_team::Team;

const FOLDER: &str = "teams";

/// A team file, as `up` last ran it.
#[derive(Debug, Serialize, Deserialize)]
struct Home {
    file: PathBuf,
    names: BTreeSet<String>,
}

/// Held for as long as `up` runs a file.
#[derive(Debug)]
pub(super) struct Running {
    _lock: File,
}

/// Makes `file` the home of the team's names, in the service whose folder is `data`.
pub(super) fn settle(data: &Path, file: &Path, team: &Team, take_over: bool) -> Result<Running> {
    let agents = team.actors.iter().filter(|it| it.launch.can_start()).map(|it| &it.name.name);
    let names = agents.chain(team.squads.iter().map(|it| &it.name.name)).map(key).collect();
    let home = Home { file: file.canonicalize()?, names };
    let record = data.join(FOLDER).join(files::name_for(&[&home.file.to_string_lossy()]));
    let record = record.with_extension("json");
    let lock = files::lock(&lock_of(&record), Instant::now())?.with_context(|| {
        format!(
            "another `squadpost up` is running {}, with the file as it was then; stop that one first",
            file.display()
        )
    })?;
    for (path, other) in homes(data)?.into_iter().filter(|(path, _)| *path != record) {
        let shared = Vec::from_iter(other.names.intersection(&home.names).map(String::as_str));
        if shared.is_empty() {
            continue;
        }
        let (shared, file) = (shared.join(", "), other.file.display());
        let clash = format!(
            "{file} has these names too, and the two teams would take each other's tasks: {shared}. \
             Give them other names here, as a new `squadpost init` does"
        );
        if files::is_locked(&lock_of(&path)) {
            bail!("{clash}, or stop that file's `up` and give --take-over");
        } else if !take_over {
            bail!("{clash}, or give --take-over to do that team's tasks here from now on");
        }
        fs::remove_file(&path).with_context(|| format!("cannot remove {}", path.display()))?;
    }
    files::write_private(&record, &serde_json::to_vec(&home)?, Keep::Durably)?;
    Ok(Running { _lock: lock })
}

/// In lower case.
pub(super) fn taken_names(data: &Path) -> Result<BTreeSet<String>> {
    Ok(homes(data)?.into_iter().flat_map(|(_, home)| home.names).collect())
}

/// Each with the path of its record. A file that has been moved or deleted has given its names up.
fn homes(data: &Path) -> Result<Vec<(PathBuf, Home)>> {
    let mut homes = Vec::new();
    for path in files::json_in(&data.join(FOLDER))? {
        let read = || -> Result<Home> { Ok(serde_json::from_slice(&fs::read(&path)?)?) };
        let home = read().with_context(|| format!("cannot read {}; delete it", path.display()))?;
        if home.file.exists() || files::is_locked(&lock_of(&path)) {
            homes.push((path, home));
        }
    }
    Ok(homes)
}

fn key(name: &Name) -> String {
    name.key().as_str().to_owned()
}

fn lock_of(record: &Path) -> PathBuf {
    record.with_extension("lock")
}
