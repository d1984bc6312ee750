//! The repository that a worktree is lent while a run or `setup` is going.
//!
//! It has its own configuration, references, index and stash, and borrows the person's objects. So
//! a run can use git as it likes with no right to write to the person's `.git`, and none of its
//! commits gets there but through the filter.

use std::fmt::Write;
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use squadpost_local::files;

use super::folder::{self, Worktree};
use super::git::{AGENTS_ADDRESS, Git, References, Setting};
use super::state::State;

/// The parts of the person's configuration that a run's git needs. Others may hold logins.
const SHARED: [&str; 12] = [
    "branch.",
    "core.",
    "diff.",
    "extensions.objectformat",
    "extensions.partialclone",
    "filter.",
    "lfs.",
    "merge.",
    "pull.",
    "push.",
    "remote.",
    "submodule.",
];
const NOT_SHARED: [&str; 3] = ["core.fsmonitor", "core.worktree", "lfs.storage"];

#[derive(Debug)]
pub(super) struct Lent {
    pub(super) folder: PathBuf,
    /// Only for reading references, which runs nothing that the configuration names.
    pub(super) git: Git,
}

/// Where a run has left its repository.
#[derive(Debug)]
pub(super) struct Heads {
    pub(super) head: Option<String>,
    /// The agent's own.
    pub(super) branch: Option<String>,
    pub(super) merging: Option<String>,
    pub(super) has_stash: bool,
}

impl Heads {
    pub(super) fn read(git: &Git, branch: &str) -> Result<Self> {
        let [head, branch, merging, stash] =
            git.commits(["HEAD", branch, "MERGE_HEAD", "refs/stash"])?;
        Ok(Self { head, branch, merging, has_stash: stash.is_some() })
    }
}

impl Lent {
    pub(super) fn of(worktree: &Worktree) -> Self {
        let folder = worktree.root.with_extension("git");
        let git = worktree.git.within(&worktree.root).with("GIT_DIR", &folder);
        Self { git: git.with("GIT_ALLOW_PROTOCOL", ""), folder }
    }

    /// `more` are references beside the person's.
    pub(super) fn lend(&self, worktree: &Worktree, state: &State, more: References) -> Result<()> {
        let (folder, Worktree { private, common, .. }) = (&self.folder, worktree);
        self.clear()?;
        for inner in ["objects/info", "refs/heads", "info"] {
            files::create_private(&folder.join(inner))?;
        }
        borrow_objects(folder, [common.join("objects")])?;
        let mut references =
            worktree.git.references(&["refs/heads", "refs/remotes", "refs/tags"])?;
        references.extend(more);
        let packed = references.iter().map(|(name, commit)| format!("{commit} {name}\n"));
        fs::write(folder.join("packed-refs"), packed.collect::<String>())?;
        fs::write(folder.join("HEAD"), format!("ref: {}\n", worktree.place.reference()))?;
        let settings = worktree.git.configuration()?;
        fs::write(folder.join("config"), configuration(&settings, &state.by.name()))?;
        copy_index(&private.join("index"), &folder.join("index"))?;
        for (from, name) in [
            (common, "shallow"),
            (common, "info/attributes"),
            (common, "info/exclude"),
            (private, "info/sparse-checkout"),
        ] {
            files::if_present(fs::copy(from.join(name), folder.join(name)))?;
        }
        for commit in state.stash.iter().rev() {
            self.git.call(["stash", "store", "--message", "From an earlier run", commit]).run()?;
        }
        worktree.point_at(folder)
    }

    pub(super) fn take_back(&self, worktree: &Worktree) -> Result<()> {
        worktree.point_at(&worktree.private)?;
        self.clear()
    }

    /// The repositories of submodules that a run has added stay, for as long as the worktree does.
    fn clear(&self) -> Result<()> {
        for entry in files::if_present(fs::read_dir(&self.folder))?.into_iter().flatten() {
            let entry = entry?;
            if entry.file_name() != "modules" {
                folder::remove(&entry.path())?;
            }
        }
        let _ = fs::remove_dir(&self.folder);
        Ok(())
    }

    /// It is not, if a run has deleted it.
    pub(super) fn is_there(&self) -> bool {
        ["HEAD", "objects", "refs"].iter().all(|name| self.folder.join(name).exists())
    }

    pub(super) fn objects(&self) -> PathBuf {
        self.folder.join("objects")
    }

    pub(super) fn index(&self) -> Option<PathBuf> {
        Some(self.folder.join("index")).filter(|index| is_plain_file(index))
    }

    /// Newest first.
    pub(super) fn stash(&self) -> Result<Vec<String>> {
        let listing = self.git.call(["rev-list", "--walk-reflogs", "refs/stash", "--"]).text()?;
        Ok(listing.lines().map(str::to_owned).collect())
    }

    /// Copies what the run has put in Git LFS to the git folder `common`.
    pub(super) fn hand_over_large_files(&self, common: &Path) -> Result<()> {
        let mut unseen = vec![PathBuf::from("lfs/objects")];
        while let Some(path) = unseen.pop() {
            let (from, to) = (self.folder.join(&path), common.join(&path));
            if from.symlink_metadata().is_ok_and(|facts| facts.is_dir()) {
                fs::create_dir_all(&to)?;
                for entry in fs::read_dir(from)? {
                    unseen.push(path.join(entry?.file_name()));
                }
            } else if is_plain_file(&from) && !to.exists() {
                let mut copy = tempfile::NamedTempFile::new_in(common.join("lfs"))?;
                io::copy(&mut File::open(from)?, &mut copy)?;
                copy.persist(to)?;
            }
        }
        Ok(())
    }
}

fn is_plain_file(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|facts| facts.is_file())
}

/// Lets the git folder `folder` read the objects in `stores`.
pub(super) fn borrow_objects(
    folder: &Path,
    stores: impl IntoIterator<Item = PathBuf>,
) -> Result<()> {
    let lines = stores.into_iter().flat_map(|it| [it.as_os_str().as_bytes(), b"\n"].concat());
    Ok(fs::write(folder.join("objects/info/alternates"), Vec::from_iter(lines))?)
}

/// It keeps the file's time, by which git tells which entries it cannot trust.
pub(super) fn copy_index(from: &Path, to: &Path) -> Result<()> {
    let (mut from, mut to) = (File::open(from)?, File::create(to)?);
    io::copy(&mut from, &mut to)?;
    Ok(to.set_modified(from.metadata()?.modified()?)?)
}

fn configuration(settings: &[Setting], author: &str) -> String {
    let has_login = |text: &str| {
        let address = text.split_once("http").and_then(|(_, rest)| rest.split_once("://"));
        address.is_some_and(|(_, rest)| rest.split('/').next().is_some_and(|it| it.contains('@')))
    };
    let is_shared = |Setting { scope, key, value }: &Setting| {
        matches!(&**scope, "local" | "worktree")
            && SHARED.iter().any(|start| key.starts_with(start))
            && !(NOT_SHARED.contains(&&**key) || has_login(key) || has_login(value))
    };
    let own = [
        ("core.repositoryformatversion", "1"),
        ("core.bare", "false"),
        ("core.logAllRefUpdates", "true"),
        ("core.splitIndex", "false"),
        ("core.fsmonitor", "false"),
        ("core.safecrlf", "false"),
        ("index.sparse", "false"),
        ("gc.auto", "0"),
        ("maintenance.auto", "false"),
        ("commit.gpgSign", "false"),
        ("tag.gpgSign", "false"),
        ("user.name", author),
        ("user.email", AGENTS_ADDRESS),
    ];
    let shared = settings.iter().filter(|it| is_shared(it)).map(|it| (&*it.key, &*it.value));
    let quoted = |it: &str| it.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
    let mut file = String::new();
    for (key, value) in shared.chain(own) {
        let (subject, name) = key.rsplit_once('.').unwrap_or_default();
        let header = match subject.split_once('.') {
            Some((section, part)) => format!("{section} \"{}\"", quoted(part)),
            None => subject.to_owned(),
        };
        let _ = writeln!(file, "[{header}]\n\t{name} = \"{}\"", quoted(value));
    }
    file
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_gets_the_repositorys_settings_and_none_of_its_logins() {
        let settings = [
            ("remote.a.b.url", "git@example.invalid:a \"b\""),
            ("remote.other.url", "https://me:hunter2@example.invalid/a"),
            ("http.extraheader", "Authorization: hunter2"),
            ("credential.helper", "!echo hunter2"),
        ];
        let settings = settings.map(|(key, it)| Setting {
            scope: "local".into(),
            key: key.into(),
            value: it.into(),
        });
        let file = configuration(&settings, "bo");
        assert!(
            file.starts_with("[remote \"a.b\"]\n\turl = \"git@example.invalid:a \\\"b\\\"\"\n")
        );
        assert!(!file.contains("hunter2"), "{file}");
    }
}
