//! Fills a worktree's submodules, and finds those that a run has changed.

use std::fs;
use std::path::Path;

use anyhow::Result;

use super::command::Unwanted;
use super::folder::Worktree;
use super::git::{self, Git};
use super::status::{self, Status};

#[derive(Debug)]
pub(super) struct Submodule {
    name: String,
    pub(super) path: String,
}

/// Those that the checkout's `.gitmodules` names, if it can be read.
pub(super) fn named(git: &Git, root: &Path) -> Result<Vec<Submodule>> {
    if !root.join(".gitmodules").is_file() {
        return Ok(Vec::new());
    }
    let list = git.call(["config", "-z", "--no-includes", "--file", ".gitmodules", "--list"]);
    let submodule = |entry: &str| {
        let (key, path) = entry.split_once('\n')?;
        let name = key.strip_prefix("submodule.")?.strip_suffix(".path")?;
        Some(Submodule { name: name.to_owned(), path: path.to_owned() })
    };
    Ok(list.text().unwrap_or_default().split('\0').filter_map(submodule).collect())
}

/// Those of them that its index has.
fn of(git: &Git, root: &Path) -> Result<Vec<Submodule>> {
    let mut all = named(git, root)?;
    if !all.is_empty() {
        let index = git.call(["ls-files", "-z", "--stage"]).bytes()?;
        let links: Vec<_> = git::entries(&index)
            .filter(|entry| entry.starts_with(b"160000 "))
            .filter_map(|entry| entry.splitn(2, |&byte| byte == b'\t').nth(1))
            .collect();
        all.retain(|module| links.contains(&module.path.as_bytes()));
    }
    Ok(all)
}

enum Found {
    Empty,
    /// As the runner has filled it.
    Ours(Git),
    /// Its configuration may be a run's, so git is not called in it.
    Foreign,
}

fn look_at(worktree: &Worktree, root: &Path, path: &str) -> Found {
    let (folder, file) = (root.join(path), Path::new(path).join(".git"));
    match status::occupant(root, &file) {
        None => return Found::Empty,
        Some(occupant) if occupant != file || !root.join(&file).is_file() => return Found::Foreign,
        Some(_) => {}
    }
    let line = fs::read(root.join(file)).unwrap_or_default();
    let named = line.trim_ascii_end().strip_prefix(b"gitdir: ").unwrap_or_default();
    match folder.join(git::path(named)).canonicalize() {
        Ok(own) if own.starts_with(worktree.private.join("modules")) => Found::Ours(
            worktree.git.within(&folder).with("GIT_DIR", own).with("GIT_WORK_TREE", &folder),
        ),
        _ => Found::Foreign,
    }
}

/// Checks out each submodule at its recorded commit, and returns the paths of those that failed.
///
/// One that the person has is cloned from there, which needs neither the network nor a login, and
/// has the commits that were never pushed.
pub(super) fn update(worktree: &Worktree, unwanted: Unwanted<'_>) -> Vec<String> {
    update_in(worktree, &worktree.git, [&worktree.root, &worktree.checkout], unwanted)
}

fn update_in(
    worktree: &Worktree,
    git: &Git,
    [root, origin]: [&Path; 2],
    unwanted: Unwanted<'_>,
) -> Vec<String> {
    let Ok(submodules) = of(git, root) else { return vec![".gitmodules".to_owned()] };
    let own = of(&git.within(origin), origin).unwrap_or_default();
    let mut failed = Vec::new();
    for Submodule { name, path } in submodules {
        let copy = origin.join(&path);
        // An agent can edit `.gitmodules`, so only the person's says what may be read from disk.
        let is_here = own.iter().any(|own| own.path == path) && copy.join(".git").exists();
        // Not `--init`, which would write to the configuration that the person's checkout shares.
        let update = |source: &[String]| {
            let active = format!("submodule.{name}.active=true");
            let settings = source.iter().chain([&active]).flat_map(|setting| ["-c", setting]);
            git.call(settings.chain(["--literal-pathspecs", "submodule", "update", "--quiet"]))
                .args(["--checkout", "--", &path])
                .over_network(unwanted)
                .is_ok()
        };
        let from_copy = [
            "protocol.file.allow=always".to_owned(),
            format!("submodule.{name}.url={}", copy.display()),
        ];
        // Git would take what follows a `=` in the name for the setting's value.
        let is_updated = !name.contains('=')
            && !matches!(look_at(worktree, root, &path), Found::Foreign)
            && ((is_here && update(&from_copy)) || update(&[]));
        match look_at(worktree, root, &path) {
            Found::Ours(inner) if is_updated => {
                let nested = update_in(worktree, &inner, [&root.join(&path), &copy], unwanted);
                failed.extend(nested.iter().map(|nested| format!("{path}/{nested}")));
            }
            _ => failed.push(path),
        }
    }
    failed
}

/// Those with changes or commits of their own, which no commit of the worktree can hold.
pub(super) fn changed(worktree: &Worktree) -> Result<Vec<String>> {
    changed_in(worktree, &worktree.git, &worktree.root)
}

fn changed_in(worktree: &Worktree, git: &Git, root: &Path) -> Result<Vec<String>> {
    let mut changed = Vec::new();
    for Submodule { path, .. } in of(git, root)? {
        let has_changed = match look_at(worktree, root, &path) {
            Found::Empty => false,
            Found::Foreign => true,
            Found::Ours(inner) => {
                let own = ["rev-list", "--max-count=1", "HEAD", "--branches", "--not", "--remotes"];
                !Status::of(&inner)?.changed.is_empty()
                    || !inner.call(own).args(["--tags", "--"]).text()?.is_empty()
                    || !changed_in(worktree, &inner, &root.join(&path))?.is_empty()
            }
        };
        changed.extend(has_changed.then_some(path));
    }
    Ok(changed)
}
