//! Gathers the facts that [the filter](super::filter) judges, of files and of commits.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::filter::{self, Entry, Kind, LARGEST_FILE, MOST_NEW_FILES, Reason, Withheld};
use super::folder::Worktree;
use super::git::{self, Difference, Git, Object};
use super::state::State;
use super::status::{self, Changed};
use super::submodules;

#[derive(Debug)]
pub(super) struct Screen<'a> {
    worktree: &'a Worktree,
    state: &'a State,
    git: &'a Git,
    /// The commit that the files started from.
    tip: &'a str,
    /// For each secret that has been found, whether the base holds it too.
    is_public: BTreeMap<String, bool>,
}

impl<'a> Screen<'a> {
    pub(super) fn new(
        worktree: &'a Worktree,
        state: &'a State,
        git: &'a Git,
        tip: &'a str,
    ) -> Self {
        Self { worktree, state, git, tip, is_public: BTreeMap::new() }
    }

    /// For each of the changed files, what it is and why it is withheld.
    pub(super) fn files(&mut self, changed: &[Changed]) -> Result<Vec<(Entry, Option<Withheld>)>> {
        let entry = |it: &Changed| {
            let kind = self.kind_on_disk(it)?;
            Ok(Entry { path: it.path.clone(), is_new: it.is_new && kind != Kind::Gone, kind })
        };
        let mut entries = changed.iter().map(entry).collect::<Result<Vec<_>>>()?;
        let mut verdicts = self.judge(&mut entries)?;
        for (Entry { path, kind, .. }, verdict) in entries.iter().zip(&mut verdicts) {
            if verdict.is_none() && matches!(kind, Kind::File { .. }) {
                let file = File::open(self.worktree.root.join(path))
                    .with_context(|| format!("cannot read {}", path.display()))?;
                *verdict = self.secret_in(path, file)?;
            }
        }
        Ok(entries.into_iter().zip(verdicts).collect())
    }

    fn kind_on_disk(&self, changed: &Changed) -> Result<Kind> {
        let (root, path) = (&self.worktree.root, &*changed.path);
        if changed.is_removed || status::occupant(root, path) != Some(path) {
            return Ok(Kind::Gone);
        }
        let facts = root.join(path).symlink_metadata()?;
        Ok(if facts.is_symlink() {
            self.link(path, fs::read_link(root.join(path))?)?
        } else if facts.is_file() {
            Kind::File { size: facts.len(), in_lfs: false }
        } else if root.join(path).join(".git").symlink_metadata().is_ok() {
            Kind::Repository { is_submodule: changed.is_staged && self.is_submodule(path)? }
        } else {
            Kind::Gone
        })
    }

    /// What the commits hold that is to be withheld, by its path. For a message, that is empty.
    pub(super) fn commits(&mut self, commits: &[&str]) -> Result<BTreeMap<PathBuf, Withheld>> {
        let git = self.git;
        let diffs = git.call(["diff-tree", "--stdin", "-r", "-c", "--root", "--raw", "-z"]);
        let diffs = Difference::all_in(&diffs.args(["--no-renames"]).lines(commits)?.bytes()?);
        let mut entries = self.entries_of(&diffs)?;
        let (mut withheld, mut start) = (BTreeMap::new(), 0);
        let mut unread = Vec::from_iter(commits.iter().map(|&commit| (Path::new(""), commit)));
        for commit in diffs.chunk_by(|a, b| a.commit == b.commit) {
            let entries = &mut entries[start..start + commit.len()];
            start += commit.len();
            for ((diff, verdict), entry) in commit.iter().zip(self.judge(entries)?).zip(&*entries) {
                match (verdict, &entry.kind) {
                    (Some(verdict), _) => drop(withheld.insert(diff.path.clone(), verdict)),
                    (None, Kind::File { .. }) => unread.push((&diff.path, &diff.new.id)),
                    (None, _) => {}
                }
            }
        }
        git.read_objects(&Vec::from_iter(unread.iter().map(|it| it.1)), |index, contents| {
            let path = unread[index].0;
            withheld.extend(self.secret_in(path, contents)?.map(|it| (path.to_owned(), it)));
            Ok(())
        })?;
        Ok(withheld)
    }

    fn entries_of(&self, diffs: &[Difference]) -> Result<Vec<Entry>> {
        let sizes = self.git.call(["cat-file", "--batch-check=%(objectsize)"]);
        let sizes = sizes.lines(diffs.iter().map(|diff| &diff.new.id))?.text()?;
        let links = diffs.iter().filter(|diff| diff.new.mode == Object::LINK);
        let mut targets = Vec::new();
        self.git.read_objects(&Vec::from_iter(links.map(|it| &*it.new.id)), |_, contents| {
            let mut target = Vec::new();
            contents.take(4096).read_to_end(&mut target)?;
            targets.push(git::path(&target).to_owned());
            Ok(())
        })?;
        let (mut targets, mut sizes) = (targets.into_iter(), sizes.lines());
        let entry = |Difference { path, is_new, new, .. }: &Difference| {
            let size = sizes.next().unwrap_or_default();
            let kind = match &*new.mode {
                Object::NONE => Kind::Gone,
                Object::LINK => self.link(path, targets.next().unwrap_or_default())?,
                Object::SUBMODULE => {
                    Kind::Repository { is_submodule: !is_new || self.is_submodule(path)? }
                }
                _ => {
                    let lacks = || format!("git lacks the contents of {}", path.display());
                    Kind::File { size: size.parse().with_context(lacks)?, in_lfs: false }
                }
            };
            Ok(Entry { path: path.clone(), is_new: *is_new, kind })
        };
        diffs.iter().map(entry).collect()
    }

    /// Adds the facts that are costly and seldom needed.
    fn judge(&self, entries: &mut [Entry]) -> Result<Vec<Option<Withheld>>> {
        for Entry { path, kind, .. } in &mut *entries {
            if let Kind::File { size, in_lfs } = kind
                && *size > LARGEST_FILE
            {
                *in_lfs = self.git.attribute("filter", &[path])? == ["lfs"]
                    && self.git.configuration()?.iter().any(|it| it.key == "filter.lfs.clean");
            }
        }
        let mut folders = BTreeSet::new();
        if entries.len() > MOST_NEW_FILES {
            let listing = self.git.call(["ls-tree", "-r", "-d", "-z", "--name-only", self.tip]);
            folders.extend(git::entries(&listing.bytes()?).map(|it| git::path(it).to_owned()));
        }
        Ok(filter::judge(entries, |path| self.state.is_setups(path), &folders))
    }

    fn link(&self, path: &Path, target: PathBuf) -> Result<Kind> {
        let (checkout, theirs) = (&self.worktree.checkout, self.worktree.checkout.join(path));
        let is_ignored = self.git.within(checkout).call(["check-ignore", "--quiet", "--"]);
        let hides_folder = status::occupant(checkout, path) == Some(path)
            && theirs.symlink_metadata()?.is_dir()
            && is_ignored.args([&theirs]).answer()?.0;
        Ok(Kind::Link { target, hides_folder })
    }

    fn is_submodule(&self, path: &Path) -> Result<bool> {
        let named = submodules::named(self.git, &self.worktree.root)?;
        Ok(named.iter().any(|module| Path::new(&module.path) == path))
    }

    fn secret_in(&mut self, path: &Path, contents: impl Read) -> Result<Option<Withheld>> {
        let with_name = path.as_os_str().as_bytes().chain(&b"\n"[..]).chain(contents);
        for secret in self.state.traces.found_in(with_name)? {
            if !self.is_public.contains_key(&secret) {
                let base = self.state.base.as_deref().unwrap_or(self.tip);
                let search = self.git.call(["grep", "--quiet", "-F", "-f", "-", base, "--"]);
                self.is_public.insert(secret.clone(), search.lines([&secret])?.answer()?.0);
            }
            if !self.is_public[&secret] {
                return Ok(Some(Withheld { name: path.to_owned(), reason: Reason::Secret }));
            }
        }
        Ok(None)
    }
}
