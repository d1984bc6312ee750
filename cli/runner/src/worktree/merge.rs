//! Merges commits. No file is touched, so a merge that fails leaves nothing behind.
//!
//! A conflict is committed with its markers. The next merge can then follow, and the agent settles
//! it by editing files.

use std::path::Path;

use anyhow::{Result, ensure};

use super::git::{self, Authorship, Git};

const MARKER_LENGTH: usize = 7;

#[derive(Debug)]
pub(super) enum Merge {
    NothingNew,
    Merged {
        commit: String,
        conflicts: Vec<String>,
    },
    /// The two have no commit in common.
    Unrelated,
}

/// `git` is that of the person's checkout, so that their merge drivers run, and no agent's.
pub(super) fn merge(git: &Git, ours: &str, theirs: &str, by: &Authorship) -> Result<Merge> {
    match git.fork_point(ours, theirs)? {
        None => return Ok(Merge::Unrelated),
        Some(fork) if fork == theirs => return Ok(Merge::NothingNew),
        Some(fork) if fork == ours => {
            return Ok(Merge::Merged { commit: theirs.to_owned(), conflicts: Vec::new() });
        }
        Some(_) => {}
    }
    let merging = git.call(["merge-tree", "--write-tree", "-z", "--name-only", "--no-messages"]);
    let (_, printed) = merging.args([ours, theirs]).answer()?;
    let mut printed = git::entries(&printed).map(|it| String::from_utf8_lossy(it).into_owned());
    let (tree, conflicts) = (printed.next().unwrap_or_default(), Vec::from_iter(printed));
    ensure!(git::is_id(&tree), "git merge-tree could not merge {theirs}");
    let ending = if conflicts.is_empty() { "" } else { ", with conflicts" };
    let by = by.saying(format!("{}{ending}\n", by.message));
    let commit = git.commit_tree(&tree, &[ours.to_owned(), theirs.to_owned()], &by)?;
    Ok(Merge::Merged { commit, conflicts })
}

/// The files that have more conflict markers in `commit` than in `base`, whoever merged.
pub(super) fn marked(git: &Git, base: &str, commit: &str) -> Result<Vec<String>> {
    let Some(base) = git.fork_point(base, commit)?.filter(|fork| fork != commit) else {
        return Ok(Vec::new());
    };
    let search = git.call(["diff-tree", "-r", "-z", "-M", "--raw", "--diff-filter=AMR"]);
    let found = search.args(["-G^(<{7,}|>{7,}) ", &base, commit]).bytes()?;
    let (mut entries, mut marked) = (git::entries(&found), Vec::new());
    while let Some(entry) = entries.next().map(String::from_utf8_lossy) {
        let [_, _, old, new, status] = entry.split(' ').collect::<Vec<_>>()[..] else { break };
        let path = git::path(entries.nth(usize::from(status.starts_with('R'))).unwrap_or_default());
        let (length, mut counts) = (marker_length(git, path)?, [0; 2]);
        git.read_objects(&[new, old][..if status == "A" { 1 } else { 2 }], |index, contents| {
            let mut bytes = Vec::new();
            contents.read_to_end(&mut bytes)?;
            counts[index] = markers_in(&bytes, length);
            Ok(())
        })?;
        marked.extend((counts[0] > counts[1]).then(|| path.to_string_lossy().into_owned()));
    }
    Ok(marked)
}

/// This attribute is git's way for files that show markers on purpose.
fn marker_length(git: &Git, path: &Path) -> Result<usize> {
    let set = git.attribute("conflict-marker-size", &[path])?;
    Ok(set.concat().parse().unwrap_or(MARKER_LENGTH))
}

fn markers_in(contents: &[u8], length: usize) -> usize {
    let is_marker = |line: &&[u8]| {
        let run = |sign| line.iter().take_while(|&&byte| byte == sign).count();
        line.get(length) == Some(&b' ') && run(b'<').max(run(b'>')) == length
    };
    contents.split(|&byte| byte == b'\n').filter(is_marker).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn half_a_conflict_counts_and_an_underline_does_not() {
        let lines = ["Heading", "=======", ">>>>>>> theirs", ">>> 1 + 1", "<<<<<<<<< longer"];
        assert_eq!([7, 9, 32].map(|it| markers_in(lines.join("\n").as_bytes(), it)), [1, 1, 0]);
    }
}
