//! How a worktree's files differ from its commit.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::git::{self, Git};

#[derive(Debug, Default)]
pub(super) struct Status {
    pub(super) changed: Vec<Changed>,
    /// A folder that is ignored whole is one entry.
    pub(super) ignored: Vec<PathBuf>,
}

#[derive(Debug)]
pub(super) struct Changed {
    pub(super) path: PathBuf,
    pub(super) is_new: bool,
    /// The index differs from the commit.
    pub(super) is_staged: bool,
    /// The file differs from the index.
    pub(super) is_unstaged: bool,
    /// The index lacks it, though the file may be there.
    pub(super) is_removed: bool,
}

impl Status {
    /// It enters no repository within the worktree, whose configuration a run may have written.
    pub(super) fn of(git: &Git) -> Result<Self> {
        let listing = git
            .call(["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all"])
            .args(["--ignored=matching", "--ignore-submodules=dirty"])
            .bytes()?;
        let mut status = Self::default();
        for entry in git::entries(&listing) {
            let &[index, file, b' ', ref path @ ..] = entry else { continue };
            let path = git::path(path.strip_suffix(b"/").unwrap_or(path)).to_owned();
            if index == b'!' {
                status.ignored.push(path);
                continue;
            }
            status.changed.push(Changed {
                path,
                is_new: matches!((index, file), (b'?' | b'A', _) | (_, b'A')),
                is_staged: !matches!(index, b' ' | b'?') || file == b'A',
                is_unstaged: file != b' ',
                is_removed: (index, file) == (b'D', b' '),
            });
        }
        Ok(status)
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &Path> {
        self.changed.iter().map(|it| &it.path).chain(&self.ignored).map(PathBuf::as_path)
    }
}

/// What is at `path`, or in the way to it: a file or a link where a folder should be.
pub(super) fn occupant<'a>(root: &Path, path: &'a Path) -> Option<&'a Path> {
    let mut steps = Vec::from_iter(path.ancestors());
    steps.pop();
    while let Some(step) = steps.pop() {
        if !root.join(step).symlink_metadata().ok()?.is_dir() || step == path {
            return Some(step);
        }
    }
    None
}
