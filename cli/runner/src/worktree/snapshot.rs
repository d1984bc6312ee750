//! Turns a worktree's files, and the commits that a run made, into a commit that may be pushed.
//!
//! A snapshot changes nothing that a run can see, so it can be taken of one that is still going.
//! Each has the one before among its ancestors, even if the agent has amended or reset since.
//! Whoever merged the earlier one thus gets no conflict from the later, and no push needs force.
//!
//! It is made in a scratch folder, so nothing that is withheld reaches the person's repository.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use squadpost_local::files;

use super::filter::{self, Kind, Reason, Withheld};
use super::folder::Worktree;
use super::git::{Difference, Git};
use super::lent::{self, Heads, Lent};
use super::merge::{self, Merge};
use super::screen::Screen;
use super::state::{self, Left, Phase, Stamp, State};
use super::status::Status;
use super::submodules;

#[derive(Debug)]
pub(super) struct Snapshot {
    pub(super) commit: String,
    /// The commit or the tree that the files stand for, and that [`index`](Self::index) has.
    pub(super) files: String,
    pub(super) left: Left,
    /// Whether the run's own commits held something that is withheld, and so are not in `commit`.
    pub(super) is_squashed: bool,
    pub(super) heads: Heads,
    /// Commits that the person's repository has.
    known: Vec<String>,
    scratch: Scratch,
}

/// An index and objects of its own, for whoever has the worktree's turn.
#[derive(Debug)]
struct Scratch {
    folder: PathBuf,
    git: Git,
}

impl Scratch {
    fn new(worktree: &Worktree, lent: Option<&Lent>) -> Result<Self> {
        let folder = worktree.private.join("squadpost-scratch");
        files::if_present(fs::remove_dir_all(&folder))?;
        fs::create_dir_all(folder.join("objects/info"))?;
        // The person's come first, so that no object of a run can pass for one of theirs.
        let stores = [worktree.common.join("objects")].into_iter().chain(lent.map(Lent::objects));
        lent::borrow_objects(&folder, stores)?;
        let index = lent.and_then(Lent::index).unwrap_or_else(|| worktree.private.join("index"));
        lent::copy_index(&index, &folder.join("index"))?;
        let git = (worktree.git.clone())
            .with("GIT_INDEX_FILE", folder.join("index"))
            .with("GIT_OBJECT_DIRECTORY", folder.join("objects"))
            .with("GIT_OPTIONAL_LOCKS", "1");
        Ok(Self { folder, git })
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.folder);
    }
}

impl Snapshot {
    /// The caller has the worktree's turn.
    pub(super) fn take(worktree: &Worktree, state: &State) -> Result<Self> {
        let lent =
            Some(Lent::of(worktree)).filter(|it| state.phase == Phase::Lent && it.is_there());
        let branch = worktree.place.reference();
        let remembered = [&state.snapshot, &state.base].map(|it| it.as_deref().unwrap_or(&branch));
        let [tip, snapshot, base] =
            worktree.git.commits([&branch, remembered[0], remembered[1]])?;
        let tip = tip.with_context(|| format!("{branch} is gone; remove its worktree too"))?;
        let heads = Heads::read(lent.as_ref().map_or(&worktree.git, |it| &it.git), &branch)?;
        let scratch = Scratch::new(worktree, lent.as_ref())?;

        let git = &scratch.git;
        let earlier = git.newest([&tip].into_iter().chain(&snapshot))?;
        let known = Vec::from_iter(earlier.iter().cloned().chain(base));
        let mut screen = Screen::new(worktree, state, git, &tip);
        let status = Status::of(git)?;
        let mut withheld = stage(git, &mut screen, &status, &tip)?;
        let tree = git.call(["write-tree"]).text()?;
        let maker = Maker { worktree, state, scratch: &scratch, tip: &tip, earlier, known: &known };
        let (commit, is_of_files) = maker.commit(&tree, &heads)?;
        let squashed = maker.squashed(&commit, &mut screen, &mut withheld)?;

        Ok(Self {
            files: if is_of_files && squashed.is_none() { commit.clone() } else { tree },
            is_squashed: squashed.is_some(),
            commit: squashed.unwrap_or(commit),
            left: left(worktree, state, &status, withheld)?,
            heads,
            known,
            scratch,
        })
    }

    pub(super) fn index(&self) -> PathBuf {
        self.scratch.folder.join("index")
    }

    /// Sees the commits of the run too.
    pub(super) fn git(&self) -> &Git {
        &self.scratch.git
    }

    /// Copies its commit and `more` to the person's repository. Git hashes each object anew.
    pub(super) fn import(&self, worktree: &Worktree, more: &[String]) -> Result<()> {
        let new = [&self.commit].into_iter().chain(more).filter(|it| !self.known.contains(it));
        let mut range = Vec::from_iter(new.cloned());
        if range.is_empty() {
            return Ok(());
        }
        range.extend(self.known.iter().map(|commit| format!("^{commit}")));
        let pack = self.scratch.folder.join("pack");
        let packing = self.git().call(["pack-objects", "--revs", "--stdout", "-q", "--window=0"]);
        packing.lines(&range)?.writing(File::create(&pack)?).run()?;
        worktree.git.call(["unpack-objects", "-q"]).reading(File::open(&pack)?).run()?;
        worktree.git.call(["rev-list", "--objects", "--quiet", "--stdin"]).lines(&range)?.run()?;
        Lent::of(worktree).hand_over_large_files(&worktree.common)
    }
}

/// Puts in the index the files that pass, and returns the rest.
fn stage(git: &Git, screen: &mut Screen<'_>, status: &Status, tip: &str) -> Result<Verdicts> {
    let (mut gone, mut there, mut unstage) = (Vec::new(), Vec::new(), BTreeSet::new());
    let mut withheld = Verdicts::new();
    for (changed, (entry, verdict)) in status.changed.iter().zip(screen.files(&status.changed)?) {
        match (verdict, entry.kind) {
            (Some(verdict), _) => {
                unstage.extend(changed.is_staged.then_some(&*changed.path));
                // Caches and the other files of `setup` need no mention.
                if verdict.reason.is_of_work() || !changed.is_new {
                    withheld.insert(entry.path, verdict);
                }
            }
            _ if !changed.is_unstaged => {}
            (None, Kind::Repository { .. }) => {}
            (None, Kind::Gone) => gone.push(entry.path),
            (None, Kind::File { .. } | Kind::Link { .. }) => there.push(entry.path),
        }
    }
    for (how, paths) in [("--force-remove", gone), ("--add", there)] {
        if !paths.is_empty() {
            git.call(["update-index", how, "--replace", "-z", "--stdin"]).entries(paths)?.run()?;
        }
    }
    restore(git, tip, &unstage)?;
    Ok(withheld)
}

type Verdicts = BTreeMap<PathBuf, Withheld>;

/// Gives paths in the index the versions that `commit` has, or none.
pub(super) fn restore(git: &Git, commit: &str, paths: &BTreeSet<&Path>) -> Result<()> {
    if paths.is_empty() {
        return Ok(());
    }
    let staged = git.call(["diff-index", "--cached", "--raw", "-z", "--no-renames", commit, "--"]);
    let staged = Difference::all_in(&staged.bytes()?);
    let lines = staged.iter().filter(|it| paths.contains(&*it.path)).map(|it| {
        let mut line = OsString::from(format!("{} {}\t", it.old.mode, it.old.id));
        line.push(&it.path);
        line
    });
    git.call(["update-index", "-z", "--index-info"]).entries(lines)?.run()
}

struct Maker<'a> {
    worktree: &'a Worktree,
    state: &'a State,
    scratch: &'a Scratch,
    tip: &'a String,
    /// What the new commit must contain.
    earlier: Vec<String>,
    known: &'a [String],
}

impl Maker<'_> {
    /// The commit of the files' `tree` with the run's history, and whether it has that tree.
    fn commit(&self, tree: &str, heads: &Heads) -> Result<(String, bool)> {
        let git = &self.scratch.git;
        let branch = heads.branch.as_ref().unwrap_or(self.tip);
        let own = heads.head.iter().chain(&heads.merging);
        let fork = heads.head.as_ref().map(|head| git.fork_point(head, branch)).transpose()?;
        let on_branch = self.earlier.iter().chain([branch]);
        if fork.flatten().is_none_or(|fork| fork == *branch) {
            return Ok((self.on(tree, on_branch.chain(own))?, true));
        }
        // The agent has left its branch for a commit that lacks some of it. Those files cannot
        // stand for the branch, since they would undo the rest.
        let (branch, astray) = (self.on(&git.tree(branch)?, on_branch)?, self.on(tree, own)?);
        let by = self.state.by.saying("Merge work from another branch".to_owned());
        let in_checkout = (git.within(&self.worktree.checkout))
            .with("GIT_OBJECT_DIRECTORY", self.scratch.folder.join("objects"));
        match merge::merge(&in_checkout, &branch, &astray, &by)? {
            Merge::Merged { commit, .. } => Ok((commit, false)),
            Merge::NothingNew | Merge::Unrelated => Ok((branch, false)),
        }
    }

    /// A commit with `tree` that contains `parents`, which is one of them if possible.
    fn on<'a>(&self, tree: &str, parents: impl Iterator<Item = &'a String>) -> Result<String> {
        let git = &self.scratch.git;
        match &git.newest(parents)?[..] {
            [only] if git.tree(only)? == tree => Ok(only.clone()),
            parents => git.commit_tree(tree, parents, &self.state.by),
        }
    }

    /// If the history of `commit` does not pass the filter, one commit in its place that does.
    fn squashed(
        &self,
        commit: &String,
        screen: &mut Screen<'_>,
        withheld: &mut Verdicts,
    ) -> Result<Option<String>> {
        if self.known.contains(commit) {
            return Ok(None);
        }
        let git = &self.scratch.git;
        let history = git.call(["rev-list", "--boundary", commit, "--not"]).args(self.known);
        let history = history.text()?;
        let (edge, new): (Vec<_>, Vec<_>) = history.lines().partition(|it| it.starts_with('-'));
        if screen.commits(&new)?.is_empty() {
            return Ok(None);
        }
        let edge = Vec::from_iter(edge.iter().map(|commit| commit[1..].to_owned()));
        let parents = git.newest(self.earlier.iter().chain(&edge))?;
        let commit = self.on(&git.tree(commit)?, parents.iter())?;
        let mut offences =
            if parents.contains(&commit) { Verdicts::new() } else { screen.commits(&[&commit])? };
        // The runner's own message is the title.
        offences.remove(Path::new(""));
        if offences.is_empty() {
            return Ok(Some(commit));
        }
        // The index had something else than the files, or they have changed in the meantime.
        let other = git.clone().with("GIT_INDEX_FILE", self.scratch.folder.join("other-index"));
        other.call(["read-tree", "--no-sparse-checkout", &commit]).run()?;
        restore(&other, self.tip, &offences.keys().map(PathBuf::as_path).collect())?;
        withheld.extend(offences);
        let tree = other.call(["write-tree"]).text()?;
        self.on(&tree, parents.iter()).map(Some)
    }
}

fn left(worktree: &Worktree, state: &State, status: &Status, withheld: Verdicts) -> Result<Left> {
    let named =
        withheld.into_values().map(|it| (it.name.to_string_lossy().into_owned(), it.reason));
    let mut left = Left { withheld: named.collect(), ..Left::default() };
    let changed = submodules::changed(worktree)?;
    left.withheld.extend(changed.into_iter().map(|path| (path, Reason::Repository)));
    for (name, made) in state.made.iter().filter(|(name, _)| !filter::is_remade(name.as_ref())) {
        let now = Stamp::of(&worktree.root, name.as_ref());
        if made.is_some() && now.is_some() && now != *made {
            left.edited.push(name.clone());
        }
    }
    for path in status.ignored.iter().filter(|path| !state.is_setups(path)) {
        let is_tagged = worktree.root.join(path).join("CACHEDIR.TAG").exists();
        if is_tagged || filter::is_remade(path) {
            left.caches.push(state::name(path));
        } else if Stamp::of(&worktree.root, path) != Some(Stamp::default()) {
            left.results.push(state::name(path));
        }
    }
    Ok(left)
}
