//! Decides what may be committed. It judges a run's files and each of its own commits alike.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

/// Of a file that is not in Git LFS. GitHub warns above this, and refuses twice as much.
pub(super) const LARGEST_FILE: u64 = 50 * 1024 * 1024;
pub(super) const MOST_NEW_FILES: usize = 1000;

/// Caches, dependencies and build output, by the names of their files or folders.
const REMADE: [&str; 29] = [
    ".DS_Store",
    ".coverage",
    ".dart_tool",
    ".eggs",
    ".gradle",
    ".hypothesis",
    ".next",
    ".nox",
    ".nuxt",
    ".nyc_output",
    ".pnpm-store",
    ".svelte-kit",
    ".terraform",
    ".tox",
    ".turbo",
    ".venv",
    ".yarn",
    "Pods",
    "__pycache__",
    "_build",
    "build",
    "coverage",
    "dist",
    "htmlcov",
    "node_modules",
    "obj",
    "target",
    "vendor",
    "venv",
];
const REMADE_ENDINGS: [&str; 6] = [".class", ".egg-info", ".o", ".pyc", ".tsbuildinfo", "cache"];
/// Those of them that tests leave behind, and that are never anybody's work.
const LITTER: [&str; 4] = [".DS_Store", ".coverage", ".nyc_output", "__pycache__"];

/// A path that differs from what was committed before.
#[derive(Debug)]
pub(super) struct Entry {
    pub(super) path: PathBuf,
    pub(super) is_new: bool,
    pub(super) kind: Kind,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Gone,
    File {
        size: u64,
        in_lfs: bool,
    },
    Link {
        target: PathBuf,
        /// Whether the person's checkout has an ignored folder there, which a merge would delete.
        hides_folder: bool,
    },
    /// Git would record only the name of its commit, which nobody else may have.
    Repository {
        is_submodule: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Reason {
    /// This alone is found later, since it takes reading what has passed the rest.
    Secret,
    Link,
    Large,
    Flood,
    Repository,
    Setups,
    Cache,
}

impl Reason {
    /// Whether what is withheld for it may be an agent's work.
    pub(super) fn is_of_work(self) -> bool {
        !matches!(self, Self::Setups | Self::Cache)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Withheld {
    /// The path, or the folder that is withheld whole.
    pub(super) name: PathBuf,
    pub(super) reason: Reason,
}

/// For each entry, why it is withheld. `folders` are those that were there before, and are looked
/// at only if there are more than [`MOST_NEW_FILES`] entries.
pub(super) fn judge(
    entries: &[Entry],
    is_setups: impl Fn(&Path) -> bool,
    folders: &BTreeSet<PathBuf>,
) -> Vec<Option<Withheld>> {
    let tags = entries.iter().filter(|it| it.is_new && it.path.ends_with("CACHEDIR.TAG"));
    let tagged = Vec::from_iter(tags.filter_map(|it| it.path.parent()).filter(|it| is_remade(it)));
    let is_cache = |path: &Path| {
        path.iter().any(|name| LITTER.iter().any(|litter| name == *litter))
            || tagged.iter().any(|folder| path.starts_with(folder))
    };
    let alone = |Entry { path, kind, is_new }: &Entry| {
        let reason = match kind {
            _ if is_setups(path) => Reason::Setups,
            _ if *is_new && is_cache(path) => Reason::Cache,
            Kind::File { size, in_lfs: false } if *size > LARGEST_FILE => Reason::Large,
            Kind::Link { target, hides_folder } if *hides_folder || leads_out(path, target) => {
                Reason::Link
            }
            Kind::Repository { is_submodule: false } => Reason::Repository,
            _ => return None,
        };
        Some(Withheld { name: path.clone(), reason })
    };
    let mut verdicts: Vec<_> = entries.iter().map(alone).collect();

    // A file that has the name of a deleted one was most likely moved.
    let mut gone = BTreeMap::<_, usize>::new();
    for entry in entries.iter().filter(|entry| entry.kind == Kind::Gone) {
        *gone.entry(entry.path.file_name()).or_default() += 1;
    }
    let mut groups = BTreeMap::<_, Vec<usize>>::new();
    for (index, Entry { path, is_new, .. }) in entries.iter().enumerate() {
        match gone.get_mut(&path.file_name()) {
            _ if !is_new || verdicts[index].is_some() => {}
            Some(count @ 1..) => *count -= 1,
            _ => groups.entry(group_of(path, folders)).or_default().push(index),
        }
    }
    let mut groups = Vec::from_iter(groups);
    groups.sort_by_key(|(_, members)| members.len());
    let mut count: usize = groups.iter().map(|(_, members)| members.len()).sum();
    while let Some((folder, members)) = groups.pop().filter(|_| count > MOST_NEW_FILES) {
        count -= members.len();
        let is_whole = folder != Path::new("") && !folders.contains(folder);
        for index in members {
            let name = if is_whole { folder.join("") } else { entries[index].path.clone() };
            verdicts[index] = Some(Withheld { name, reason: Reason::Flood });
        }
    }
    verdicts
}

/// The folder with which a new file stands or falls: a cache, or else the topmost that is new.
fn group_of<'a>(file: &'a Path, known: &BTreeSet<PathBuf>) -> &'a Path {
    let parent = file.parent().unwrap_or(file);
    let new = || parent.ancestors().filter(|it| *it != Path::new("") && !known.contains(*it));
    new().filter(|folder| is_remade(folder)).last().or(new().last()).unwrap_or(parent)
}

/// A `..` after a name counts as leading out, since that name may be another link.
fn leads_out(link: &Path, target: &Path) -> bool {
    let depth = link.components().count() - 1;
    let mut steps = target.components().filter(|step| *step != Component::CurDir).peekable();
    let up = std::iter::from_fn(|| steps.next_if_eq(&Component::ParentDir)).count();
    up > depth || steps.any(|step| !matches!(step, Component::Normal(name) if name != ".git"))
}

/// Whether it is, or lies in, something that a tool can make again.
pub(super) fn is_remade(path: &Path) -> bool {
    path.iter().filter_map(|name| name.to_str()).any(|name| {
        REMADE.contains(&name) || REMADE_ENDINGS.iter().any(|ending| name.ends_with(ending))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn new(path: &str, kind: Kind) -> Entry {
        Entry { path: path.into(), is_new: kind != Kind::Gone, kind }
    }

    fn file(path: &str) -> Entry {
        new(path, Kind::File { size: 1, in_lfs: false })
    }

    fn many(folder: &str, count: usize, make: impl Fn(&str) -> Entry) -> Vec<Entry> {
        (0..count).map(|number| make(&format!("{folder}/{number}"))).collect()
    }

    /// `.env` is setup's, and `src` was there before.
    #[track_caller]
    fn check(entries: impl IntoIterator<Item = Entry>, expected: &[(&str, Reason)]) {
        let (entries, folders) = (Vec::from_iter(entries), BTreeSet::from(["src".into()]));
        let verdicts = judge(&entries, |path| path == Path::new(".env"), &folders);
        let verdicts = verdicts.iter().flatten().map(|it| (it.name.to_str().unwrap(), it.reason));
        let mut verdicts = Vec::from_iter(verdicts);
        verdicts.dedup();
        assert_eq!(verdicts, expected);
    }

    #[test]
    fn what_setup_made_changed_or_deleted_is_withheld() {
        check([file(".env"), file("app.py")], &[(".env", Reason::Setups)]);
        check([new(".env", Kind::Gone), new("a", Kind::Gone)], &[(".env", Reason::Setups)]);
    }

    #[test]
    fn a_large_file_is_withheld_unless_it_is_in_lfs() {
        let sized = |path, size, in_lfs| new(path, Kind::File { size, in_lfs });
        let over = LARGEST_FILE + 1;
        check(
            [sized("a", LARGEST_FILE, false), sized("b", over, false), sized("c", over, true)],
            &[("b", Reason::Large)],
        );
    }

    #[test]
    fn a_link_must_stay_in_the_worktree() {
        let link = |target: &str, hides_folder| {
            new("src/link", Kind::Link { target: target.into(), hides_folder })
        };
        for inside in ["file", "./a/b", "../README.md", ".."] {
            check([link(inside, false)], &[]);
        }
        for outside in ["/etc", "../../data", "other/..", "../.git/config"] {
            check([link(outside, false)], &[("src/link", Reason::Link)]);
        }
        check([link("file", true)], &[("src/link", Reason::Link)]);
    }

    #[test]
    fn a_flood_is_withheld_and_the_work_beside_it_is_not() {
        let work = || [file("src/new.js"), file("web/index.js"), file("NOTES.md")];
        let with = |folder, count| many(folder, count, file).into_iter().chain(work());
        check(with("web/node_modules/a", 1000), &[("web/node_modules/", Reason::Flood)]);
        check(with("src/dumps/day", 1000), &[("src/dumps/", Reason::Flood)]);
        check(with("src/dumps/day", 997), &[]);
    }

    #[test]
    fn a_folder_that_was_moved_is_no_flood() {
        let gone = many("src", 3000, |path| new(path, Kind::Gone));
        check(gone.into_iter().chain(many("lib", 3000, file)), &[]);
    }

    #[test]
    fn a_repository_is_withheld_unless_it_is_a_submodule() {
        let nested = |path, is_submodule| new(path, Kind::Repository { is_submodule });
        check([nested("lib", true), nested("clone", false)], &[("clone", Reason::Repository)]);
    }

    #[test]
    fn results_are_not_taken_for_caches() {
        let is_remade = |path: &str| is_remade(Path::new(path));
        assert!(
            ["web/node_modules", "a/b.pyc", ".mypy_cache", "target/x"].into_iter().all(is_remade)
        );
        assert!(!["reports", "out", "data/build.csv", "run.log"].into_iter().any(is_remade));
    }
}
