//! What a command may read and write, whichever mechanism holds it to that.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Walls {
    pub(super) reading: Rules,
    pub(super) writing: Rules,
    /// It also connects to sockets only where it may write, and signals only its own processes.
    pub(super) is_strict: bool,
}

impl Walls {
    pub(super) fn new(is_strict: bool) -> Self {
        let everywhere = |is_allowed| Rules([("/".into(), is_allowed)].into());
        Self { reading: everywhere(true), writing: everywhere(!is_strict), is_strict }
    }

    /// What is not there yet needs no rule.
    pub(super) fn hide(&mut self, path: &Path) {
        if path.exists() {
            self.reading.set(path, false);
            self.protect(path);
        }
    }

    pub(super) fn protect(&mut self, path: &Path) {
        if path.exists() {
            self.writing.set(path, false);
        }
    }

    pub(super) fn allow_reading(&mut self, path: &Path) {
        self.reading.set(path, true);
    }

    pub(super) fn allow_writing(&mut self, path: &Path) {
        self.allow_reading(path);
        self.writing.set(path, true);
    }
}

/// Whether each path is allowed, with all below it. The deepest rule counts.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "Vec<(OsString, bool)>", into = "Vec<(OsString, bool)>")]
pub(super) struct Rules(BTreeMap<PathBuf, bool>);

impl Rules {
    fn set(&mut self, path: &Path, is_allowed: bool) {
        self.0.insert(real(path), is_allowed);
    }

    pub(super) fn allows(&self, path: &Path) -> bool {
        real(path).ancestors().find_map(|path| self.0.get(path)) == Some(&true)
    }

    /// Something below `folder` that is not allowed.
    pub(super) fn refused_in(&self, folder: &Path) -> Option<&Path> {
        self.refused_below(&real(folder)).next()
    }

    fn refused_below<'a>(&'a self, folder: &Path) -> impl Iterator<Item = &'a Path> {
        let is_below = move |path: &Path| path != folder && path.starts_with(folder);
        self.iter().filter(move |&(path, is_allowed)| !is_allowed && is_below(path)).map(|it| it.0)
    }

    /// Each folder before what is in it.
    pub(super) fn iter(&self) -> impl Iterator<Item = (&Path, bool)> {
        self.0.iter().map(|(path, &is_allowed)| (path.as_path(), is_allowed))
    }

    /// The same for a mechanism that can only allow: a folder that holds something refused gives
    /// way to the other things that it has now.
    ///
    /// What is made in that folder later is then out of reach. Writing must not be let off this: a
    /// program that finds its new settings unreadable may write empty ones over them.
    #[cfg_attr(not(target_os = "linux"), allow(dead_code))]
    pub(super) fn grants(&self) -> Vec<PathBuf> {
        let mut open = Vec::from_iter(self.iter().filter(|it| it.1).map(|it| it.0.to_owned()));
        let mut grants = Vec::new();
        while let Some(path) = open.pop() {
            // These are known even in a folder that cannot be listed.
            let towards = |it: &Path| Some(path.join(it.strip_prefix(&path).ok()?.iter().next()?));
            let mut entries: BTreeSet<_> = self.refused_below(&path).filter_map(towards).collect();
            if entries.is_empty() {
                grants.push(path);
                continue;
            }
            entries.extend(fs::read_dir(&path).into_iter().flatten().flatten().map(|it| it.path()));
            open.extend(entries.into_iter().filter(|entry| !self.0.contains_key(entry)));
        }
        grants
    }
}

/// With no link in as much of it as exists.
fn real(path: &Path) -> PathBuf {
    let by_parent = || Some(real(path.parent()?).join(path.file_name()?));
    path.canonicalize().ok().or_else(by_parent).unwrap_or_else(|| path.to_owned())
}

// JSON has no other form for a path that is not UTF-8.
impl From<Rules> for Vec<(OsString, bool)> {
    fn from(rules: Rules) -> Self {
        rules.0.into_iter().map(|(path, is_allowed)| (path.into(), is_allowed)).collect()
    }
}

impl From<Vec<(OsString, bool)>> for Rules {
    fn from(rules: Vec<(OsString, bool)>) -> Self {
        Self(rules.into_iter().map(|(path, is_allowed)| (path.into(), is_allowed)).collect())
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn the_deepest_rule_counts_and_a_link_leads_to_its_targets() {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap();
        for folder in ["a/hidden/own", "a/hidden/other", "a/hidden-not", "b/deep"] {
            fs::create_dir_all(root.join(folder)).unwrap();
        }
        symlink("a/hidden", root.join("link")).unwrap();
        let mut walls = Walls::new(true);
        walls.allow_writing(&root);
        walls.hide(&root.join("link"));
        walls.hide(&root.join("b/missing"));
        walls.allow_writing(&root.join("a/hidden/own"));

        let allows = |path| walls.reading.allows(&root.join(path));
        assert!(allows("a/hidden-not") && allows("link/own/new") && !allows("link/other/new"));
        let mut grants = walls.writing.grants();
        grants.sort();
        assert_eq!(grants, ["a/hidden/own", "a/hidden-not", "b", "link"].map(|it| root.join(it)));
    }
}
