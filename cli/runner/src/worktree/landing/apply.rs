//! Puts an issue's own change on another commit. No file is touched.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use squadpost_domain::code::{IssueCode, Mending};
use squadpost_render as render;

use super::{Shift, Work};
use crate::ease::{self, Eased, Hunk};
use crate::worktree::git::{self, Authorship, Git};

/// Starts the line by which an issue's commit is known, wherever it has been put.
pub(super) const TRAILER: &str = "Squadpost-Issue: ";

#[derive(Clone, Debug)]
pub(super) struct Applied {
    /// With the markers of its conflicts.
    pub(super) tree: String,
    pub(super) conflicts: Vec<String>,
}

/// A conflicted file's mode and id: before, in the ground and in the issue's code.
type Sides = [Option<(String, String)>; 3];

impl Work {
    pub(super) fn trailer(&self) -> String {
        format!("{TRAILER}{} {}", self.id(), self.code.commit)
    }

    /// That of its commit on the ready branch.
    pub(super) fn authorship(&self) -> Authorship {
        let (title, answer) = (&self.candidate.issue.title, self.candidate.answer.as_deref());
        let subject = format!("{} ({})", render::one_line(title), self.label());
        let words =
            render::join([subject, render::safe(answer.unwrap_or_default().trim())], "\n\n");
        // Nobody's words can pass another issue off as merged.
        let words = words.replace(TRAILER, "Squadpost issue: ");
        let agent = self.candidate.author.as_ref().map_or("Agent", |author| &author.name);
        Authorship { agent: agent.to_owned(), message: format!("{words}\n\n{}\n", self.trailer()) }
    }
}

impl Shift<'_> {
    pub(super) fn apply(&self, work: &Work, onto: &str, base: &str) -> Result<Applied> {
        let (git, IssueCode { start, commit, .. }) = (self.git, &work.code);
        if start == onto {
            return Ok(Applied { tree: git.tree(commit)?, conflicts: Vec::new() });
        }
        // With `start` for its parent, all that the two have in common is left out of the change.
        let ground = git.commit_tree(&tree_of(onto), std::slice::from_ref(start), &own("Try\n"))?;
        let (tree, conflicts) = merge(git, "merge", &ground, commit)?;
        if conflicts.is_empty() || git.is_ancestor(start, base)? {
            return Ok(Applied { tree, conflicts: conflicts.keys().map(|it| name(it)).collect() });
        }
        let (tree, conflicts) = merge(git, "diff3", &ground, commit)?;
        let scratch = tempfile::tempdir()?;
        let indexed = git.clone().with("GIT_INDEX_FILE", scratch.path().join("index"));
        indexed.call(["read-tree", "--no-sparse-checkout", &tree]).run()?;
        let (mut entries, mut left) = (Vec::new(), Vec::new());
        for (path, sides) in &conflicts {
            let eased = eased(&indexed, path, sides, &ground)?;
            left.extend((!eased.as_ref().is_some_and(|it| it.is_settled)).then(|| name(path)));
            if let Some((Eased { contents, .. }, (mode, _))) = eased.zip(sides[2].as_ref()) {
                let id = git.call(["hash-object", "-w", "--stdin"]).input(&contents)?.text()?;
                entries.extend([format!("{mode} {id}\t").as_bytes(), path, b"\0"].concat());
            }
        }
        indexed.call(["update-index", "-z", "--index-info"]).input(&entries)?.run()?;
        Ok(Applied { tree: indexed.call(["write-tree"]).text()?, conflicts: left })
    }

    /// The issue's code with `onto` merged in, which gave `tree`. Its new start has the files of
    /// `onto` and all that the issue built on for its parents. So a merge of it also takes away what
    /// has left the ready branch, and none of it becomes the issue's own.
    pub(super) fn mending(
        &self,
        work: &Work,
        all: &[Work],
        onto: &str,
        tree: &str,
    ) -> Result<Mending> {
        let needed = all.iter().filter(|other| work.candidate.needs.contains(&other.id()));
        let mut parents = vec![onto.to_owned(), work.code.start.clone()];
        parents.extend(needed.map(|other| other.code.commit.clone()));
        parents.extend(self.last_start(work)?);
        let start =
            self.git.commit_tree(&tree_of(onto), &parents, &own("Gather the ready branch\n"))?;
        let parents = [work.code.commit.clone(), start.clone()];
        let commit = self.git.commit_tree(tree, &parents, &own("Merge the ready branch\n"))?;
        Ok(Mending { commit, start })
    }

    /// That of the issue's last mending, if it has had one and this repository has that.
    pub(super) fn last_start(&self, work: &Work) -> Result<Option<String>> {
        let last = work.candidate.mending.as_ref().filter(|it| git::is_id(&it.start));
        last.map_or(Ok(None), |it| self.git.commit(&it.start))
    }
}

fn tree_of(commit: &str) -> String {
    format!("{commit}^{{tree}}")
}

fn own(message: &str) -> Authorship {
    Authorship { agent: "Ready branch".to_owned(), message: message.to_owned() }
}

fn name(path: &[u8]) -> String {
    String::from_utf8_lossy(path).into_owned()
}

fn merge(
    git: &Git,
    style: &str,
    ours: &str,
    theirs: &str,
) -> Result<(String, BTreeMap<Vec<u8>, Sides>)> {
    let style = format!("merge.conflictStyle={style}");
    let merging = git.call(["-c", &style, "merge-tree", "--write-tree", "-z", "--no-messages"]);
    let (is_clean, printed) = merging.args([ours, theirs]).answer()?;
    let mut entries = git::entries(&printed);
    let (tree, mut conflicts) = (name(entries.next().unwrap_or_default()), BTreeMap::new());
    ensure!(git::is_id(&tree), "git merge-tree could not merge {theirs}");
    for entry in entries {
        let tab = entry.iter().position(|&byte| byte == b'\t').unwrap_or_default();
        let sides: &mut Sides = conflicts.entry(entry[tab + 1..].to_vec()).or_default();
        if let [mode, id, stage] = name(&entry[..tab]).split(' ').collect::<Vec<_>>()[..]
            && let Some(side) = ["1", "2", "3"].iter().position(|&it| it == stage)
        {
            sides[side] = Some((mode.to_owned(), id.to_owned()));
        }
    }
    // A folder that was split in two conflicts in no file.
    if !is_clean && conflicts.is_empty() {
        conflicts.insert(b".".to_vec(), Sides::default());
    }
    Ok((tree, conflicts))
}

/// `git` has the merged tree for its index.
fn eased(git: &Git, path: &[u8], sides: &Sides, label: &str) -> Result<Option<Eased>> {
    let read = |name: &str| git.call(["cat-file", "blob", name]).bytes();
    if !sides.iter().flatten().all(|(mode, _)| mode.starts_with("100")) {
        return Ok(None);
    }
    Ok(match sides {
        [Some(_), Some(_), Some(_)] => {
            let entry = git.call(["--literal-pathspecs", "ls-files", "--stage", "--"]);
            let entry = entry.args([git::path(path)]).text()?;
            entry.split(' ').nth(1).map(read).transpose()?.and_then(|it| ease::ease(&it, label))
        }
        // The file has gone with the issue that made it.
        [Some((_, before)), None, Some((_, work))] => {
            let (before, work) = (read(before)?, read(work)?);
            let hunk =
                Hunk { before: ease::lines(&before), work: ease::lines(&work), ..Hunk::default() };
            hunk.settled().map(|contents| Eased { contents, is_settled: true })
        }
        _ => None,
    })
}
