//! What the runner remembers of a worktree. It lies in the worktree's git folder, out of a run's
//! reach, and is written before each step that could be cut short.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use squadpost_local::files::{self, Keep};

use super::filter::{self, Reason};
use super::git::{self, Authorship};
use super::traces::Traces;

const FILE: &str = "squadpost.json";

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct State {
    pub(super) phase: Phase,
    /// The run that last started in it.
    pub(super) run: String,
    pub(super) by: Authorship,
    /// That run's base. What it holds needs no filter, and is no secret.
    pub(super) base: Option<String>,
    /// The last commit that was made of the files of a run while it was going.
    pub(super) snapshot: Option<String>,
    pub(super) traces: Traces,
    pub(super) setup: Option<SetUp>,
    /// What `setup` made, changed or deleted, as it left it.
    pub(super) made: Stamps,
    /// The runs' stash, newest first.
    pub(super) stash: Vec<String>,
    pub(super) left: Left,
}

/// What the worktree's files are.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Phase {
    /// Nobody's work: it has never been whole, or is being removed.
    Making,
    /// The branch, and what a person may have changed.
    #[default]
    Idle,
    /// Whatever differs from `before` is the work of `setup`.
    SettingUp { before: Stamps },
    /// A run's work, not yet saved.
    Lent,
    /// On their way from the tree `from` to the commit `to`.
    Moving { from: String, to: String },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct SetUp {
    pub(super) command: String,
    /// The commit that it ran on, if that is known.
    pub(super) commit: Option<String>,
}

/// What the last save did not commit. Paths are from the worktree's root.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Left {
    pub(super) withheld: BTreeMap<String, Reason>,
    /// Files of `setup` that have been changed since.
    pub(super) edited: Vec<String>,
    /// Ignored files that no tool can make again.
    pub(super) results: Vec<String>,
    pub(super) caches: Vec<String>,
}

impl Left {
    /// Whether removing the worktree would lose anything.
    pub(super) fn has_work(&self) -> bool {
        self.withheld.values().any(|reason| reason.is_of_work())
            || !self.edited.is_empty()
            || !self.results.is_empty()
    }
}

/// Each path's stamp is `None` if nothing is there.
pub(super) type Stamps = BTreeMap<String, Option<Stamp>>;

/// The sums of the sizes and the times of the files at a path, caches apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Stamp(u64, i64);

impl Stamp {
    pub(super) fn of(root: &Path, path: &Path) -> Option<Self> {
        let facts = root.join(path).symlink_metadata().ok()?;
        if !facts.is_dir() {
            let time = facts.mtime().wrapping_mul(1_000_000_000).wrapping_add(facts.mtime_nsec());
            return Some(Self(facts.len(), time));
        }
        let entries = fs::read_dir(root.join(path)).into_iter().flatten().flatten();
        let inner = entries.map(|entry| path.join(entry.file_name()));
        let stamps = inner.filter(|it| !filter::is_remade(it)).filter_map(|it| Self::of(root, &it));
        Some(stamps.fold(Self::default(), |a, b| Self(a.0 + b.0, a.1.wrapping_add(b.1))))
    }
}

/// How the state names a path.
pub(super) fn name(path: &Path) -> String {
    path.to_string_lossy().trim_end_matches('/').to_owned()
}

impl State {
    /// `private` is the worktree's git folder.
    pub(super) fn read(private: &Path) -> Result<Self> {
        let path = private.join(FILE);
        match files::if_present(fs::read(&path))? {
            Some(json) => serde_json::from_slice(&json)
                .with_context(|| format!("cannot read {}", path.display())),
            None => Self::before_any(private),
        }
    }

    /// Git writes the index once all files are there. Release 2 kept the rest in files of their own.
    fn before_any(private: &Path) -> Result<Self> {
        let read = |name| files::if_present(fs::read(private.join(name)));
        let phase = if !private.join("index").exists() {
            Phase::Making
        } else if read("squadpost-setup-running")?.is_some() {
            Phase::SettingUp { before: Stamps::new() }
        } else {
            Phase::Idle
        };
        let command = read("squadpost-setup")?.map(|it| String::from_utf8_lossy(&it).into_owned());
        let made = read("squadpost-setup-files")?.unwrap_or_default();
        let made = git::entries(&made).map(|path| (name(git::path(path)), None)).collect();
        let setup = command.map(|command| SetUp { command, commit: None });
        Ok(Self { phase, setup, made, ..Self::default() })
    }

    pub(super) fn write(&self, private: &Path) -> Result<()> {
        files::write_private(&private.join(FILE), &serde_json::to_vec(self)?, Keep::Durably)
    }

    pub(super) fn enter(&mut self, phase: Phase, private: &Path) -> Result<()> {
        self.phase = phase;
        self.write(private)
    }

    pub(super) fn is_setups(&self, path: &Path) -> bool {
        !self.made.is_empty() && path.ancestors().any(|it| self.made.contains_key(&name(it)))
    }
}
