//! The person's repository, to which worktrees are added. Their own checkout is only read.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use squadpost_local::files;

use super::check::Check;
use super::folder::{self, Worktree};
use super::git::{self, Git};
use super::place::{self, BLOCKER, Place};
use super::recipe::Recipe;
use super::remote::Remote;
use super::setup::Setup;
use super::state::{Phase, State};
use super::{Worktrees, base};
use crate::sandbox::Sandbox;

#[derive(Debug)]
pub(crate) struct Repository {
    /// The root of the person's checkout.
    pub(super) root: PathBuf,
    /// The way from a checkout's root down to the agent's folder.
    pub(super) prefix: PathBuf,
    /// The git folder that all worktrees share.
    pub(super) common: PathBuf,
    pub(super) git: Git,
    /// `None` for the remote's default branch.
    pub(super) base: Option<String>,
    pub(super) remote: Option<Remote>,
    pub(super) setup: Option<Setup>,
    pub(super) check: Option<Check>,
    pub(super) recipe: Recipe,
}

impl Repository {
    pub(crate) fn around(folder: &Path, how: Worktrees, sandbox: &Sandbox) -> Result<Self> {
        let there = Git::at(folder);
        there.call(["rev-parse", "--verify", "HEAD"]).run().with_context(|| {
            format!("a worktree needs a git repository with a commit in {}", folder.display())
        })?;
        there.call(["rev-parse", "--verify", "HEAD:./"]).run().with_context(|| {
            format!("no worktree would have {}; commit a file in it", folder.display())
        })?;
        let path_of = |option| there.call(["rev-parse", option]).path();
        let root = folder.join(path_of("--show-toplevel")?).canonicalize()?;
        let git = Git::of_checkout(&root)?;
        let probe = git.call(["merge-tree", "--write-tree", "HEAD", "HEAD"]);
        probe.run().context("worktrees need git 2.38 or later")?;

        let remote = how.remote.clone().map(|name| Remote::named(&git, name)).transpose()?;
        ensure!(
            git.commit(BLOCKER)?.is_none(),
            "the repository has a branch called `squadpost`, so git allows none under \
             `squadpost/`; rename it with `git branch -m squadpost NAME`"
        );
        if let Some(remote) = &remote {
            let pushed = git.commit(&format!("refs/remotes/{}/squadpost", remote.name))?;
            ensure!(pushed.is_none(), "{}", remote.is_blocked());
        }
        let base = base::choose(&git, remote.as_ref(), how.base.clone())?;
        let how = Worktrees { base: base.clone(), ..how };
        let recipe =
            Recipe { folder: folder.to_owned(), how: how.clone(), keys: sandbox.keys().clone() };
        Ok(Self {
            prefix: path_of("--show-prefix")?,
            common: folder.join(path_of("--git-common-dir")?).canonicalize()?,
            base,
            recipe,
            check: how.check.filter(|command| !command.trim().is_empty()).map(|command| Check {
                command,
                tests: how.tests,
                env: how.env.clone(),
                patience: how.patience,
                sandbox: sandbox.clone(),
            }),
            setup: how.setup.map(|command| Setup::new(command, folder, how.env, sandbox.clone())),
            remote,
            git,
            root,
        })
    }

    /// For adding and removing worktrees, and for moving an issue's branch. Nothing slow is done
    /// under it.
    pub(super) fn turn(&self) -> Result<File> {
        take_turn(&self.common.join("squadpost.lock"))
    }

    /// Squadpost's, in any home, as the person's git folder has them.
    pub(super) fn worktrees(&self) -> Result<Vec<Worktree>> {
        let mut all = Vec::new();
        let entries = files::if_present(fs::read_dir(self.common.join("worktrees")))?;
        for entry in entries.into_iter().flatten() {
            let private = entry?.path();
            let Ok(file) = fs::read(private.join("gitdir")) else { continue };
            let mut root = private.join(git::path(file.trim_ascii_end()));
            root.pop();
            if let Some(place) = Place::of_folder(&root) {
                all.push(Worktree::new(self, place, root.canonicalize().unwrap_or(root), private));
            }
        }
        Ok(all)
    }

    /// Where the person has a branch checked out.
    pub(super) fn checkout_of(&self, branch: &str) -> Result<Option<PathBuf>> {
        let root = self.git.call(["for-each-ref", "--format=%(worktreepath)", branch]).path()?;
        Ok(Some(root).filter(|root| root.is_dir() && Place::of_folder(root).is_none()))
    }

    /// The place's worktree, with a lock that keeps it there. A new one has no files yet.
    pub(super) fn open(&self, place: &Place, commit: &str) -> Result<(Worktree, File)> {
        if let Some(root) = self.checkout_of(&place.reference())? {
            anyhow::bail!(
                "{} is checked out in {}, which a run would change; run `git switch --detach` there",
                place.branch(),
                root.display()
            );
        }
        let _turn = self.turn()?;
        let find = || self.worktrees().map(|all| all.into_iter().find(|it| it.place == *place));
        let worktree = match find()? {
            Some(found) if found.root.is_dir() && found.state()?.phase != Phase::Making => found,
            unfit => {
                if let Some(unfit) = unfit {
                    ensure!(
                        !unfit.is_in_use()?,
                        "another runner is making {}",
                        unfit.root.display()
                    );
                    discard(&unfit)?;
                }
                self.register(place, commit)?;
                let new = find()?.context("git has not added the worktree")?;
                State::default().enter(Phase::Making, &new.private)?;
                new
            }
        };
        let in_use = worktree.use_lock()?;
        in_use.lock_shared()?;
        Ok((worktree, in_use))
    }

    fn register(&self, place: &Place, commit: &str) -> Result<()> {
        let root = place.folder()?;
        let mut entries = files::if_present(fs::read_dir(&root))?.into_iter().flatten().flatten();
        ensure!(
            entries.all(|entry| entry.file_name() == ".git" && entry.path().is_file()),
            "{} has lost its git folder; move it away to start afresh",
            root.display()
        );
        folder::remove(&root)?;
        let add = self.git.call(["worktree", "add", "--quiet", "--no-checkout", "--detach"]);
        add.args([root.as_os_str(), commit.as_ref()]).run()
    }
}

/// Removes a worktree at once. Its files go to the trash, which [the tidier](super::tidy) empties.
pub(super) fn discard(worktree: &Worktree) -> Result<()> {
    let trash = place::trash()?;
    files::create_private(&trash)?;
    let bag = tempfile::tempdir_in(trash)?.keep();
    for folder in [worktree.root.with_extension("git"), worktree.root.clone()] {
        // One of another home may lie on another disk.
        fs::rename(&folder, bag.join(folder.file_name().unwrap_or_default()))
            .or_else(|_| folder::remove(&folder))?;
    }
    folder::remove(&worktree.private)?;
    // The folder goes with its last worktree.
    let _ = worktree.root.parent().map(fs::remove_dir);
    Ok(())
}

/// Git fails, and does not wait, when two calls change the same thing. So runners take turns.
pub(super) fn take_turn(lock: &Path) -> Result<File> {
    files::lock(lock, Instant::now() + Duration::from_mins(5))?.with_context(|| {
        format!("another runner has held {} for 5 minutes; is it suspended?", lock.display())
    })
}
