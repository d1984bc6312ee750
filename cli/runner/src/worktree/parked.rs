//! Keeps what `setup` made, and the caches, of the worktrees that were removed last. They come back
//! to the same path, which a Python environment needs, so a follow-up need not wait for `setup`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use squadpost_local::files::{self, Keep};

use super::folder::{self, Worktree};
use super::state::State;
use super::{place, status};

/// In one home.
const MOST_PARKED: usize = 5;
/// It is written last and removed first, so files without it are never used.
const RECORD: &str = "parked.json";

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Parked {
    root: PathBuf,
    /// What the worktree had checked out.
    pub(super) commit: String,
    state: State,
}

impl Parked {
    pub(super) fn park(worktree: &Worktree, commit: String, state: State) -> Result<()> {
        if state.setup.is_none() && state.left.caches.is_empty() {
            return Ok(());
        }
        let folder = worktree.place.parking()?;
        folder::remove(&folder)?;
        move_all(&state, &worktree.root, &folder.join("files"))?;
        let record = serde_json::to_vec(&Self { root: worktree.root.clone(), commit, state })?;
        files::write_private(&folder.join(RECORD), &record, Keep::Durably)
    }

    pub(super) fn of(worktree: &Worktree) -> Result<Option<Self>> {
        let record = files::if_present(fs::read(worktree.place.parking()?.join(RECORD)))?;
        let parked = record.and_then(|json| serde_json::from_slice::<Self>(&json).ok());
        let Some(parked) = parked.filter(|it| it.root == worktree.root) else { return Ok(None) };
        Ok(worktree.git.commit(&parked.commit)?.map(|_| parked))
    }

    /// For a new worktree that has [`commit`](Self::commit) checked out.
    pub(super) fn restore(self, worktree: &Worktree, state: &mut State) -> Result<()> {
        let folder = worktree.place.parking()?;
        fs::remove_file(folder.join(RECORD))?;
        // Those that `setup` had changed or deleted.
        for path in self.state.made.keys().map(Path::new) {
            if status::occupant(&worktree.root, path) == Some(path) {
                folder::remove(&worktree.root.join(path))?;
            }
        }
        move_all(&self.state, &folder.join("files"), &worktree.root)?;
        let State { setup, made, stash, traces, left, .. } = self.state;
        (state.setup, state.made, state.stash, state.left) = (setup, made, stash, left);
        state.traces.include(traces);
        folder::remove(&folder)
    }
}

fn move_all(state: &State, from: &Path, to: &Path) -> Result<()> {
    for path in state.made.keys().chain(&state.left.caches).map(Path::new) {
        if status::occupant(from, path) == Some(path) && status::occupant(to, path).is_none() {
            fs::create_dir_all(to.join(path.parent().unwrap_or(path)))?;
            fs::rename(from.join(path), to.join(path))?;
        }
    }
    Ok(())
}

/// Deletes all but the newest, and what is in the trash.
pub(super) fn clear_out() -> Result<()> {
    let entries_of = |folder: PathBuf| -> Result<Vec<PathBuf>> {
        let entries = files::if_present(fs::read_dir(folder))?.into_iter().flatten();
        entries.map(|entry| Ok(entry?.path())).collect()
    };
    let mut parked = entries_of(place::all_parked()?)?;
    parked.sort_by_cached_key(|folder| folder.metadata().and_then(|it| it.modified()).ok());
    parked.truncate(parked.len().saturating_sub(MOST_PARKED));
    for folder in &parked {
        folder::remove(&folder.join(RECORD))?;
    }
    parked.iter().chain(&entries_of(place::trash()?)?).try_for_each(|it| folder::remove(it))
}
