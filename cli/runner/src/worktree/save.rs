//! Puts a run's work on its branch and on its issue's, and says what came of it.

use std::thread;
use std::time::Duration;

use anyhow::Result;
use squadpost_domain::run::Code;
use squadpost_domain::text;
use squadpost_render as render;
use squadpost_wire::Change;

use super::checkout::{Checkout, authorship};
use super::git::References;
use super::join::Joined;
use super::merge::{self, Merge};
use super::place::Place;
use super::sources::{self, Branches};
use super::words::{self, Aftermath};

/// Another runner may push first, and git may fail for a moment.
const TRIES: u32 = 3;

/// Where a run's work has been put.
#[derive(Debug, Default)]
pub(crate) struct Saved {
    /// `None` if the branch has no work on it, so that nobody is sent to merge it.
    pub(crate) code: Option<Code>,
    pub(crate) change: Change,
    /// To follow the run's answer. It may be empty.
    pub(crate) note: String,
    /// Why the work could not be committed or pushed.
    pub(crate) trouble: Option<String>,
}

impl Checkout<'_> {
    /// Commits what the run left, and pushes it. What fails loses nothing, and is no reason to make
    /// the run again: the note says where the work is.
    pub(crate) fn save(&self) -> Saved {
        let mut after = Aftermath::default();
        for tries in 1..=TRIES {
            after.error = self.try_to_save(&mut after).err().map(|error| format!("{error:#}"));
            if after.error.is_none() || tries == TRIES {
                break;
            }
            thread::sleep(Duration::from_millis(100) * tries);
        }
        after.aside = Some(self.worktree.aside()).filter(|folder| folder.exists());
        let mask = |text: &str| self.secrets().mask(text);
        let names = |paths: &[String]| {
            let shown = paths.iter().take(Change::MOST_ITEMS);
            shown.map(|path| render::clip(&mask(path), words::NAME_WIDTH)).collect()
        };
        let note = mask(&words::note(&self.worktree.root, &self.preface, &after));
        let mut change = Change { conflicts: names(&after.marked), ..Change::default() };
        change.is_author = after.is_author;
        change.unsaved = after.error.is_some() && !after.is_unpushed;
        match after.joined {
            Joined::Nothing => {}
            Joined::Code { code, includes, .. } => {
                (change.code, change.includes) = (Some(code), includes)
            }
            Joined::Clashes(files) => change.clashes = names(&files),
        }
        let note = text::head(&note, Change::NOTE_CHARS).to_owned();
        Saved { code: after.code, change, note, trouble: after.error.as_deref().map(mask) }
    }

    /// Each step can be repeated.
    fn try_to_save(&self, after: &mut Aftermath) -> Result<()> {
        let (repository, worktree) = (self.repository, &self.worktree);
        let _turn = worktree.turn()?;
        let mut state = worktree.state()?;
        let (branch, reference) = (worktree.place.branch(), worktree.place.reference());
        if self.is_taken_over(&state) {
            let tip = repository.git.commit(&reference)?;
            after.code = tip.map(|commit| Code { branch, commit, remote: None });
            return Ok(());
        }
        let kept = worktree.commit_all(&mut state)?;
        after.is_committed = true;
        after.is_squashed |= kept.is_squashed;
        after.branches.extend(kept.branches);
        (after.left, after.stash) = (state.left.clone(), state.stash.clone());
        let mut tip = kept.commit;
        if !self.is_work(&tip)? {
            return Ok(());
        }
        after.code = Some(Code { branch: branch.clone(), commit: tip.clone(), remote: None });

        if repository.check.is_some() {
            let mut older = self.preface.start.ground.clone();
            for code in self.claimed.lineage.iter().flat_map(|lineage| &lineage.code) {
                older.extend(repository.git.commit(&code.commit)?);
            }
            after.is_author |= tip != self.preface.start.commit
                || sources::has_written(&repository.git, &tip, &older, &state.by)?;
        }

        let (names, thread) = (self.issue_references(), worktree.place.thread);
        let is_needed = |name: &str| {
            names.iter().any(|own| own == name)
                || Place::of_reference(name).is_some_and(|place| place.thread == thread)
        };
        // With the remote out of reach, the issue's branch still moves here.
        let (base, branches, looked) = match repository.look(self.claimed, is_needed, &|| false) {
            Ok((bases, branches)) => (bases.issue, branches, Ok(())),
            Err(error) => (self.base.clone(), Branches::default(), Err(error)),
        };
        if let Some(pushed) = branches.pushed.get(&reference) {
            let by = authorship(&self.claimed.task).saying("Merge what was pushed".to_owned());
            if let Merge::Merged { commit, .. } = merge::merge(&repository.git, &tip, pushed, &by)?
            {
                worktree.move_files(&mut state, &tip, &commit, &|| false)?;
                tip = commit;
                after.code = Some(Code { branch, commit: tip.clone(), remote: None });
            }
        }
        after.marked = merge::marked(&worktree.git, &base.commit, &tip)?;
        if after.marked.is_empty() {
            after.joined = self.join(&tip, &base, branches)?;
        }
        let Some(remote) = &repository.remote else { return Ok(()) };
        after.is_unpushed = true;
        looked?;
        let mut pushing = References::from([(reference, tip)]);
        if let Joined::Code { code, .. } = &after.joined {
            pushing.insert(format!("refs/heads/{}", code.branch), code.commit.clone());
        }
        remote.push(&pushing, &|| false)?;
        after.is_unpushed = false;
        after.code.iter_mut().for_each(|code| code.remote = Some(remote.name.clone()));
        if let Joined::Code { code, .. } = &mut after.joined {
            code.remote = Some(remote.name.clone());
        }
        Ok(())
    }
}
