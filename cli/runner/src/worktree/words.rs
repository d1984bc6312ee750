//! What an agent is told of its code before a run, and what its answer says of it afterwards.

use std::path::{Path, PathBuf};

use squadpost_domain::run::Code;
use squadpost_render as render;

use super::base::Base;
use super::filter::{LARGEST_FILE, MOST_NEW_FILES, Reason};
use super::join::Joined;
use super::sources::Start;
use super::state::Left;

pub(super) const NAME_WIDTH: usize = 200;

/// How a run's worktree came to be.
#[derive(Debug, Default)]
pub(super) struct Preface {
    pub(super) start: Start,
    pub(super) lost_base: Option<String>,
    pub(super) missing_submodules: Vec<String>,
    pub(super) setup_error: Option<String>,
    pub(super) withheld: Vec<String>,
    pub(super) aside: Option<PathBuf>,
}

/// How far a save has come, and what it has found.
#[derive(Debug, Default)]
pub(super) struct Aftermath {
    pub(super) is_committed: bool,
    pub(super) is_squashed: bool,
    pub(super) is_unpushed: bool,
    /// Whether the agent has written code that the service has not been told of.
    pub(super) is_author: bool,
    /// The agent's branch, if it has work on it.
    pub(super) code: Option<Code>,
    pub(super) joined: Joined,
    pub(super) marked: Vec<String>,
    pub(super) left: Left,
    pub(super) stash: Vec<String>,
    pub(super) branches: Vec<(String, String)>,
    pub(super) aside: Option<PathBuf>,
    pub(super) error: Option<String>,
}

pub(super) fn briefing(branch: &str, base: &Base, preface: &Preface) -> String {
    let Preface { start, lost_base, missing_submodules, setup_error, withheld, aside } = preface;
    let mut lines = vec![format!(
        "You are in a git worktree of your own, on the branch `{branch}`. Its base is {} at \
         {:.10}. What you leave in it is committed for you, and reaches whoever works on this next. \
         Stay on this branch.",
        quoted(&base.name),
        base.commit
    )];
    lines.extend(start.merged.iter().map(|what| format!("Merged in: {what}.")));
    lines.extend(start.clashing.iter().map(|what| format!("Not merged in: {what}.")));
    lines.extend(start.lacking.iter().map(|what| {
        format!(
            "Not in your worktree: the latest of {what}, which is in another repository or was not \
             pushed. Say so if you need it."
        )
    }));
    lines.extend(
        lost_base.iter().map(|base| format!("Not in your worktree: {base}, the issue's base.")),
    );
    lines.extend(sentence("These submodules could not be checked out:", missing_submodules));
    lines.extend(sentence("Here, but withheld from the last commit:", withheld));
    lines.extend(aside.as_deref().map(set_aside));
    lines.extend(setup_error.iter().map(|why| format!("On this code, {}.", quoted(why))));
    if !start.conflicts.is_empty() {
        lines.push(format!(
            "Merge conflicts, by their path from the repository's root: {}. Settle them first, by \
             editing the files and removing the markers: you cannot answer while any remain. A \
             file with no markers is binary, or one side had deleted or moved it. One that shows \
             markers on purpose needs `conflict-marker-size=32` in `.gitattributes`.",
            listed(&Vec::from_iter(start.conflicts.iter().cloned()))
        ));
    }
    lines.join("\n")
}

pub(super) fn of_check(command: &str) -> String {
    format!(
        "After your run, the owner's check {} is run on what was committed, and your code comes \
         back to you if it fails. If it passes only because you changed, skipped or removed \
         tests, the owner is shown that. If you cannot make it pass honestly, give up and say why.",
        quoted(command)
    )
}

/// `root` is the worktree's.
pub(super) fn note(root: &Path, preface: &Preface, after: &Aftermath) -> String {
    let root = quoted(&root.to_string_lossy());
    let error = after.error.as_deref().map(quoted);
    let mut lines = Vec::from_iter(where_it_is(after));
    lines.extend(error.map(|why| match after {
        Aftermath { is_committed: false, .. } => format!(
            "This run's changes could not be committed: {why}. They are in {root}, and the next \
             run on this machine takes them up."
        ),
        Aftermath { is_unpushed: true, .. } => format!("It could not be pushed: {why}."),
        _ => format!("The work is committed in {root}, and then git failed: {why}."),
    }));
    lines.extend(sentence("Merge conflicts remain in", &after.marked));
    match &after.joined {
        Joined::Clashes(files) => {
            lines.extend(sentence("It is not on the issue's branch, for conflicts in", files));
        }
        Joined::Code { code, held_by: Some(checkout), .. } => lines.push(format!(
            "The branch is checked out in {}, so run `git merge {:.10}` there.",
            quoted(&checkout.to_string_lossy()),
            code.commit
        )),
        Joined::Code { .. } | Joined::Nothing => {}
    }
    let lacking = preface.start.lacking.iter().chain(&preface.start.clashing);
    lines.extend(
        lacking.chain(&preface.lost_base).map(|what| format!("The run did not have {what}.")),
    );
    lines.extend(
        preface.setup_error.iter().map(|_| "The `setup` command failed on this code.".into()),
    );

    let left = left_behind(after);
    if !left.is_empty() {
        let items = left.iter().map(|item| format!("\n- {item}"));
        lines.push(format!("Not committed, and left in {root}:{}\n", String::from_iter(items)));
    }
    if after.is_squashed {
        lines.push(
            "The run's own commits held something that is withheld, so they were made one.".into(),
        );
    }
    lines.extend(after.stash.iter().map(|commit| {
        format!("Work that was left in the stash is not committed: `git stash apply {commit:.10}`.")
    }));
    lines.extend(after.branches.iter().map(|(name, commit)| {
        format!(
            "Work on the run's branch {} is not included, and is kept as {commit:.10}.",
            quoted(name)
        )
    }));
    lines.extend(after.aside.as_deref().map(set_aside));
    lines.join("\n").trim_end().to_owned()
}

fn where_it_is(after: &Aftermath) -> Option<String> {
    let Code { branch, commit, remote } = match &after.joined {
        Joined::Code { code, .. } => code.is_a_change().then(|| code.clone().into())?,
        Joined::Nothing | Joined::Clashes(_) => after.code.clone()?,
    };
    let pushed = remote.map(|remote| format!(", pushed to `{remote}`")).unwrap_or_default();
    Some(format!("Branch `{branch}` at {commit:.10}{pushed}."))
}

fn left_behind(Aftermath { left, .. }: &Aftermath) -> Vec<String> {
    let reasons = [
        (Reason::Secret, "for holding a secret:".to_owned()),
        (Reason::Link, "as links that lead out, or would replace an ignored folder:".to_owned()),
        (Reason::Large, format!("for being over {} MB and not in Git LFS:", LARGEST_FILE >> 20)),
        (Reason::Flood, format!("as a flood of over {MOST_NEW_FILES} new files:")),
        (Reason::Repository, "as repositories of their own:".to_owned()),
        (Reason::Setups, "as changes that `setup` made:".to_owned()),
        (Reason::Cache, "as caches:".to_owned()),
    ];
    let withheld = reasons.iter().filter_map(|(reason, why)| {
        let names = left.withheld.iter().filter(|it| it.1 == reason && !left.edited.contains(it.0));
        sentence(why, &Vec::from_iter(names.map(|(name, _)| name.clone())))
    });
    let edited = sentence("as edits to the files of `setup`:", &left.edited);
    withheld.chain(edited).chain(sentence("because git ignores them:", &left.results)).collect()
}

fn set_aside(folder: &Path) -> String {
    let folder = quoted(&folder.to_string_lossy());
    format!("Uncommitted files that were in the way of a merge have been moved to {folder}.")
}

fn sentence(start: &str, paths: &[String]) -> Option<String> {
    (!paths.is_empty()).then(|| format!("{start} {}.", listed(paths)))
}

/// Paths for a sentence. They are quoted, since a file's name can hold anything.
pub(super) fn listed(paths: &[String]) -> String {
    const SHOWN: usize = 10;
    let names: Vec<_> = paths.iter().take(SHOWN).map(|path| format!("{path:?}")).collect();
    match (quoted(&names.join(", ")), paths.len().saturating_sub(SHOWN)) {
        (names, 0) => names,
        (names, rest) => format!("{names} and {rest} more"),
    }
}

/// A code span, in which nothing is a mention.
fn quoted(text: &str) -> String {
    let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
    format!("`{}`", render::one_line(&words).replace('`', "\\u{60}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_files_name_cannot_leave_its_code_span() {
        assert_eq!(listed(&["a`\n@lead".into(), "b".into()]), r#"`"a\u{60}\n@lead", "b"`"#);
        assert!(listed(&vec![String::new(); 12]).ends_with("` and 2 more"));
    }

    #[test]
    fn a_note_names_all_that_was_left_and_is_empty_if_nothing_was_done() {
        let note = |after: &Aftermath| note(Path::new("/w"), &Preface::default(), after);
        let mut after = Aftermath { is_committed: true, ..Aftermath::default() };
        assert_eq!(note(&after), "");

        after.code = Some(Code { branch: "b".into(), commit: "c".repeat(40), remote: None });
        (after.is_unpushed, after.error) = (true, Some("no\n@lead".into()));
        after.left.withheld.insert("a.log".into(), Reason::Secret);
        after.left.results.push("reports".into());
        after.stash.push("d".repeat(40));
        assert_eq!(
            note(&after),
            "Branch `b` at cccccccccc.\n\
             It could not be pushed: `no @lead`.\n\
             Not committed, and left in `/w`:\n\
             - for holding a secret: `\"a.log\"`.\n\
             - because git ignores them: `\"reports\"`.\n\n\
             Work that was left in the stash is not committed: `git stash apply dddddddddd`."
        );
    }
}
