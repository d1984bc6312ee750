//! One of Squadpost's worktrees, and the steps that change its files. Each step is noted before it
//! starts and can be repeated, so none that was cut short is taken for an agent's work.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use squadpost_local::files;

use super::command::Unwanted;
use super::filter::Reason;
use super::git::{Difference, Git, Object};
use super::lent::Lent;
use super::place::Place;
use super::repository::{self, Repository};
use super::snapshot::Snapshot;
use super::state::{self, Phase, Stamp, State};
use super::{setup, status};
use crate::sandbox::Reach;

const PATIENCE: Duration = Duration::from_hours(1);

#[derive(Debug)]
pub(super) struct Worktree {
    pub(super) place: Place,
    pub(super) root: PathBuf,
    /// Its own git folder, which goes when it does.
    pub(super) private: PathBuf,
    pub(super) common: PathBuf,
    /// The root of the person's checkout.
    pub(super) checkout: PathBuf,
    /// It does not go by the `.git` file, which a run can rewrite.
    pub(super) git: Git,
}

/// What a save has found beside the files.
#[derive(Debug, Default)]
pub(super) struct Kept {
    pub(super) commit: String,
    pub(super) is_squashed: bool,
    /// Other branches on which the run made commits, with their tips.
    pub(super) branches: Vec<(String, String)>,
}

impl Worktree {
    pub(super) fn new(of: &Repository, place: Place, root: PathBuf, private: PathBuf) -> Self {
        let git = of.git.within(&root).with("GIT_DIR", &private).with("GIT_WORK_TREE", &root);
        Self { place, root, private, common: of.common.clone(), checkout: of.root.clone(), git }
    }

    pub(super) fn state(&self) -> Result<State> {
        State::read(&self.private)
    }

    /// For reading and then changing its state or its branch. Other worktrees do not wait for it.
    pub(super) fn turn(&self) -> Result<File> {
        repository::take_turn(&self.private.join("squadpost-turn"))
    }

    /// Runs hold a shared lock on this file, which keeps the worktree from being removed.
    pub(super) fn use_lock(&self) -> Result<File> {
        let path = self.private.join("squadpost-in-use");
        File::create(&path).with_context(|| format!("cannot write {}", path.display()))
    }

    pub(super) fn is_in_use(&self) -> Result<bool> {
        Ok(self.use_lock()?.try_lock().is_err())
    }

    /// What a command needs, to work and commit here.
    pub(super) fn reach(&self) -> Reach {
        let readable =
            [self.common.join("objects"), self.common.join("lfs"), self.private.join("modules")];
        Reach {
            writable: vec![self.root.clone(), Lent::of(self).folder],
            readable: readable.into_iter().filter(|folder| folder.exists()).collect(),
            hidden: vec![self.checkout.clone(), self.common.clone()],
        }
    }

    /// Where files go that were not committed, and are in the way of some that are.
    pub(super) fn aside(&self) -> PathBuf {
        self.root.with_extension("aside")
    }

    /// Writes the `.git` file.
    pub(super) fn point_at(&self, git_folder: &Path) -> Result<()> {
        let file = self.root.join(".git");
        if file.symlink_metadata().is_ok_and(|facts| facts.is_dir()) {
            self.set_aside(Path::new(".git"))?;
        }
        remove(&file)?;
        Ok(fs::write(file, [b"gitdir: ", git_folder.as_os_str().as_bytes(), b"\n"].concat())?)
    }

    /// Writes the files of a new worktree. It is still [`Phase::Making`] afterwards.
    pub(super) fn fill(&self, commit: &str, unwanted: Unwanted<'_>) -> Result<()> {
        self.git.call(["update-ref", "--no-deref", "HEAD", commit]).run()?;
        self.read_tree(&[commit], unwanted)
    }

    /// Puts what a run left on its branch, and leaves the worktree on that branch.
    pub(super) fn commit_all(&self, state: &mut State) -> Result<Kept> {
        match state.phase {
            Phase::Moving { .. } => self.finish_move(state, &|| false)?,
            Phase::SettingUp { .. } => setup::finish(self, state)?,
            Phase::Making | Phase::Idle | Phase::Lent => {}
        }
        let snapshot = Snapshot::take(self, state)?;
        let (lent, mut branches) = (Lent::of(self), Vec::new());
        if state.phase == Phase::Lent && lent.is_there() {
            state.stash = if snapshot.heads.has_stash { lent.stash()? } else { Vec::new() };
            branches = self.other_branches(&lent, &snapshot)?;
        }
        let put_by =
            Vec::from_iter(state.stash.iter().chain(branches.iter().map(|it| &it.1)).cloned());
        snapshot.import(self, &put_by)?;
        for commit in &put_by {
            self.git.set(&self.common, &format!("refs/squadpost/kept/{commit}"), commit)?;
        }
        fs::rename(snapshot.index(), self.private.join("index"))?;
        (state.left, state.snapshot) = (snapshot.left.clone(), None);
        self.move_files(state, &snapshot.files, &snapshot.commit, &|| false)?;
        Ok(Kept { commit: snapshot.commit.clone(), is_squashed: snapshot.is_squashed, branches })
    }

    fn other_branches(&self, lent: &Lent, snapshot: &Snapshot) -> Result<Vec<(String, String)>> {
        let known = self.git.references(&["refs/heads"])?;
        let mut others = Vec::new();
        for (name, commit) in lent.git.references(&["refs/heads"])? {
            let is_new = name != self.place.reference() && known.get(&name) != Some(&commit);
            if is_new && self.git.commit(&commit)?.is_none() {
                let heads = snapshot.heads.head.iter().chain(&snapshot.heads.branch);
                let beyond = snapshot.git().call(["rev-list", "--max-count=1", &commit, "--not"]);
                if !beyond.args(heads).text()?.is_empty() {
                    others.push((name.replacen("refs/heads/", "", 1), commit));
                }
            }
        }
        Ok(others)
    }

    /// Takes the files from the tree `from`, which the index has, and the branch to the commit `to`.
    pub(super) fn move_files(
        &self,
        state: &mut State,
        from: &str,
        to: &str,
        unwanted: Unwanted<'_>,
    ) -> Result<()> {
        if from != to {
            self.clear_way(state, from, to)?;
        }
        state.enter(Phase::Moving { from: from.to_owned(), to: to.to_owned() }, &self.private)?;
        self.finish_move(state, unwanted)
    }

    fn finish_move(&self, state: &mut State, unwanted: Unwanted<'_>) -> Result<()> {
        let Phase::Moving { from, to } = &state.phase else { return Ok(()) };
        // What a git that was killed leaves behind, or one that a person has stopped.
        for name in
            ["index.lock", "HEAD.lock", "MERGE_HEAD", "rebase-merge", "rebase-apply", "sequencer"]
        {
            remove(&self.private.join(name))?;
        }
        Lent::of(self).take_back(self)?;
        if from != to {
            self.read_tree(&[from, to], unwanted)?;
        }
        let branch = self.place.reference();
        self.git.set(&self.common, &branch, to)?;
        self.git.call(["symbolic-ref", "HEAD", &branch]).run()?;
        state.enter(Phase::Idle, &self.private)
    }

    /// Git overwrites each file that differs between the trees, and then writes the index.
    fn read_tree(&self, trees: &[&str], unwanted: Unwanted<'_>) -> Result<()> {
        let call = self.git.call(["read-tree", "--reset", "-u"]).args(trees);
        call.supervised(PATIENCE, unwanted).map(drop)
    }

    /// Sets aside what is not committed, and would be overwritten.
    fn clear_way(&self, state: &mut State, from: &str, to: &str) -> Result<()> {
        let diff = self.git.call(["diff-tree", "-r", "--raw", "-z", "--no-renames", from, to]);
        let diff = Difference::all_in(&diff.bytes()?);
        let tracked = BTreeSet::from_iter(diff.iter().filter(|it| !it.is_new).map(|it| &*it.path));
        for Difference { path, old, new, .. } in &diff {
            let is_submodule = [old, new].iter().any(|side| side.mode == Object::SUBMODULE);
            let occupant = status::occupant(&self.root, path).filter(|_| !is_submodule);
            let Some(occupant) = occupant else { continue };
            let name = state::name(occupant);
            let is_withheld = state.left.withheld.remove(&name).is_some_and(Reason::is_of_work);
            let is_loose = match state.made.remove(&name) {
                Some(made) => made != Stamp::of(&self.root, occupant),
                None => is_withheld || !self.is_all_tracked(occupant, &tracked),
            };
            if is_loose {
                self.set_aside(occupant)?;
            }
        }
        Ok(())
    }

    fn is_all_tracked(&self, path: &Path, tracked: &BTreeSet<&Path>) -> bool {
        let is_folder = self.root.join(path).symlink_metadata().is_ok_and(|facts| facts.is_dir());
        match fs::read_dir(self.root.join(path)) {
            Ok(entries) if is_folder => {
                entries.flatten().all(|it| self.is_all_tracked(&path.join(it.file_name()), tracked))
            }
            _ => tracked.contains(path),
        }
    }

    fn set_aside(&self, path: &Path) -> Result<()> {
        let folders = (1..).map(|number: u32| self.aside().join(number.to_string()));
        let mut free = folders.filter(|folder| status::occupant(folder, path).is_none());
        let to = free.next().unwrap_or_default().join(path);
        files::create_private(to.parent().unwrap_or(&to))?;
        Ok(fs::rename(self.root.join(path), to)?)
    }
}

/// Removes a file, a link or a folder, if it is there.
pub(super) fn remove(path: &Path) -> Result<()> {
    let is_folder = path.symlink_metadata().is_ok_and(|facts| facts.is_dir());
    let removed = if is_folder { fs::remove_dir_all(path) } else { fs::remove_file(path) };
    files::if_present(removed)
        .map(drop)
        .with_context(|| format!("cannot remove {}", path.display()))
}
