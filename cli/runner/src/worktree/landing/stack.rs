//! Stacks as many issues as merge and pass together, with as few checks as it can.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use squadpost_domain::ThreadId;
use squadpost_domain::code::Fit;
use squadpost_render as render;
use squadpost_wire::Change;

use super::survey::Survey;
use super::{Shift, Work};
use crate::worktree::check::Checker;
use crate::worktree::words;

/// The ready branch as it was last built, also while the person has that checked out.
pub(super) const BUILT: &str = "refs/squadpost/stacked";

#[derive(Debug)]
pub(super) struct Stack<'w> {
    pub(super) base: String,
    /// In order. The last has passed.
    pub(super) commits: Vec<(&'w Work, String)>,
    /// Those that are in neither need one that is not stacked.
    pub(super) misfits: BTreeMap<ThreadId, Misfit>,
}

#[derive(Clone, Debug)]
pub(super) struct Misfit {
    pub(super) fit: Fit,
    /// The commit that it was put on, and the tree which that gave.
    pub(super) onto: String,
    pub(super) tree: String,
}

impl Misfit {
    /// Follows the issue's number.
    pub(super) fn phrase(&self) -> String {
        match &self.fit {
            Fit::Conflicts(files) => format!("conflicts in {}", words::listed(files)),
            Fit::BaseFails => "fails the check, and so does the base".to_owned(),
            _ => "fails the check on top of what lands before it".to_owned(),
        }
    }
}

impl Stack<'_> {
    pub(super) fn tip(&self) -> &str {
        self.commits.last().map_or(&self.base, |(_, commit)| commit)
    }

    pub(super) fn has(&self, issue: ThreadId) -> bool {
        self.commits.iter().any(|(work, _)| work.id() == issue)
    }
}

/// Commits that need not be made again, by their parents and messages.
type Made = BTreeMap<(String, String), String>;

impl Shift<'_> {
    /// `works` are in order.
    pub(super) fn stack<'w>(
        &self,
        survey: &Survey,
        base: &str,
        works: &[&'w Work],
    ) -> Result<Stack<'w>> {
        let repositories = self.dock.repositories.iter();
        let mut checkers = Vec::from_iter(
            repositories.filter_map(|it| it.checker(&survey.base.commit, self.unwanted)),
        );
        let (mut made, mut failing) = (self.made(base)?, BTreeMap::new());
        loop {
            let stack = self.pile_up(base, works, &failing, &mut made)?;
            let mut failure = |count: usize| self.failure(&mut checkers, &stack, count);
            let Some((count, output)) = first_failure(stack.commits.len(), &mut failure)? else {
                return Ok(stack);
            };
            let is_the_bases = count == 1 && failure(0)?.is_some();
            let (work, commit) = &stack.commits[count - 1];
            let onto = stack.commits[..count - 1].last().map_or(base, |(_, it)| it).to_owned();
            let fit = if is_the_bases { Fit::BaseFails } else { Fit::Fails(output) };
            failing.insert(work.id(), Misfit { fit, onto, tree: self.git.tree(commit)? });
        }
    }

    fn made(&self, base: &str) -> Result<Made> {
        let Some(tip) = self.git.commit(BUILT)? else { return Ok(Made::new()) };
        let log = self.git.call(["rev-list", "--no-commit-header", "--format=%H %P %B%x00"]);
        let log = log.args([&tip, "--not", base, "--"]).text()?;
        let entry = |entry: &str| {
            let [commit, parent, message] = entry.trim().splitn(3, ' ').collect::<Vec<_>>()[..]
            else {
                return None;
            };
            Some(((parent.to_owned(), format!("{message}\n")), commit.to_owned()))
        };
        Ok(log.split('\0').filter_map(entry).collect())
    }

    /// Without any check.
    fn pile_up<'w>(
        &self,
        base: &str,
        works: &[&'w Work],
        failing: &BTreeMap<ThreadId, Misfit>,
        made: &mut Made,
    ) -> Result<Stack<'w>> {
        let mut stack =
            Stack { base: base.to_owned(), commits: Vec::new(), misfits: failing.clone() };
        let mut left_out = BTreeSet::from_iter(failing.keys().copied());
        for &work in works {
            let is_offered = |need: &ThreadId| works.iter().any(|it| it.id() == *need);
            let has_needs =
                work.candidate.needs.iter().all(|it| is_offered(it) && !left_out.contains(it));
            if left_out.contains(&work.id()) || !has_needs {
                left_out.insert(work.id());
                continue;
            }
            let (onto, by) = (stack.tip().to_owned(), work.authorship());
            let key = (onto.clone(), by.message.clone());
            if !made.contains_key(&key) {
                let applied = self.apply(work, &onto, base)?;
                if !applied.conflicts.is_empty() {
                    let files = applied.conflicts.iter().take(Change::MOST_ITEMS);
                    let fit = Fit::Conflicts(
                        files.map(|it| render::clip(it, words::NAME_WIDTH)).collect(),
                    );
                    stack.misfits.insert(work.id(), Misfit { fit, onto, tree: applied.tree });
                    left_out.insert(work.id());
                    continue;
                }
                made.insert(key.clone(), self.git.commit_tree(&applied.tree, &[onto], &by)?);
            }
            stack.commits.push((work, made[&key].clone()));
        }
        Ok(stack)
    }

    /// The output of a check that fails on the base with the first `count` issues.
    fn failure(
        &self,
        checkers: &mut [Checker<'_>],
        stack: &Stack<'_>,
        count: usize,
    ) -> Result<Option<String>> {
        let (commit, what) = match &stack.commits[..count] {
            [] => (&stack.base, "the base".to_owned()),
            [(only, commit)] => (commit, format!("{} on the base", only.label())),
            [rest @ .., (last, commit)] => (
                commit,
                format!(
                    "{} together with {}",
                    last.label(),
                    render::count(rest.len(), "other issue")
                ),
            ),
        };
        for checker in checkers {
            if checker.has_passed(commit)? {
                continue;
            }
            let tree = self.git.tree(commit)?;
            if let Some(output) = self.dock.failures.borrow().get(&tree) {
                return Ok(Some(output.clone()));
            }
            (self.say)("checking", &format!("Checking {what}."));
            if let Some(output) = checker.failure(commit)? {
                self.dock.failures.borrow_mut().insert(tree, output.clone());
                return Ok(Some(output));
            }
        }
        Ok(None)
    }
}

/// How many of `all` issues it takes to fail the check, with its output, unless all pass together.
/// With one less it passes, or there is only the base.
fn first_failure(
    all: usize,
    failure: &mut impl FnMut(usize) -> Result<Option<String>>,
) -> Result<Option<(usize, String)>> {
    let Some(mut output) = (all > 0).then(|| failure(all)).transpose()?.flatten() else {
        return Ok(None);
    };
    // The newest is the likeliest, and all before it have most likely passed already.
    let (mut good, mut bad, mut next) = (0, all, all - 1);
    while bad - good > 1 {
        match failure(next)? {
            Some(earlier) => (bad, output) = (next, earlier),
            None => good = next,
        }
        next = good.midpoint(bad);
    }
    Ok(Some((bad, output)))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The culprit that is found, and the checks that it takes.
    fn search(all: usize, culprit: usize) -> (Option<usize>, usize) {
        let mut checks = 0;
        let mut failure = |count| {
            checks += 1;
            Ok((count >= culprit).then(String::new))
        };
        (first_failure(all, &mut failure).unwrap().map(|(count, _)| count), checks)
    }

    #[test]
    fn a_stack_that_passes_takes_one_check_and_a_new_culprit_one_more() {
        assert_eq!(
            [search(0, 0), search(100, 101), search(100, 100)],
            [(None, 0), (None, 1), (Some(100), 2)]
        );
    }

    #[test]
    fn any_culprit_among_a_hundred_takes_at_most_nine() {
        for culprit in 1..=100 {
            let (found, checks) = search(100, culprit);
            assert!(found == Some(culprit) && checks <= 9, "{culprit}: {found:?} in {checks}");
        }
    }
}
