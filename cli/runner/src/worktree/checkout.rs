//! Makes a worktree ready for a run.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use squadpost_client::Client;
use squadpost_render as render;
use squadpost_wire::{Claimed, Task};

use super::base::{self, Base, Bases};
use super::command::{self, Unwanted};
use super::folder::Worktree;
use super::git::{Authorship, References};
use super::lent::Lent;
use super::parked::Parked;
use super::place::{self, Place};
use super::remote::Listing;
use super::repository::Repository;
use super::sources::{self, Branches, Start};
use super::state::{Phase, State};
use super::words::{self, Preface};
use super::{merge, setup, share, submodules};
use crate::sandbox::Reach;
use crate::secrets::Secrets;

#[derive(Debug)]
pub(crate) struct Checkout<'a> {
    pub(super) repository: &'a Repository,
    pub(super) client: &'a Client,
    pub(super) claimed: &'a Claimed,
    pub(super) worktree: Worktree,
    pub(super) base: Base,
    pub(super) own_base: Base,
    pub(super) preface: Preface,
    folder: PathBuf,
    secrets: Secrets,
    _in_use: File,
}

impl Repository {
    /// The agent's worktree for the task, with all that the run builds on merged in.
    pub(crate) fn check_out<'a>(
        &'a self,
        client: &'a Client,
        claimed: &'a Claimed,
        secrets: &Secrets,
        unwanted: Unwanted<'_>,
    ) -> Result<Checkout<'a>> {
        if self.remote.is_some() {
            share::wait_for_pushes(self, client, claimed, unwanted)?;
        }
        let (bases, mut branches) =
            self.look(claimed, |name| sources::is_needed(claimed, name), unwanted)?;
        let wanted = Place::new(claimed.task.thread_id, &claimed.task.agent);
        let known =
            |all: &References| wanted.among(all.keys().filter_map(|it| Place::of_reference(it)));
        let place = known(&branches.local).or(known(&branches.pushed)).unwrap_or(wanted);
        // Before this worktree's turn, so that no two runs wait for each other's.
        branches.local.extend(self.unsaved_work(claimed, &place)?);

        let (worktree, in_use) = self.open(&place, &bases.own.commit)?;
        let mut checkout = Checkout {
            repository: self,
            client,
            claimed,
            base: bases.issue.clone(),
            own_base: bases.own.clone(),
            preface: Preface::default(),
            folder: worktree.root.join(&self.prefix),
            secrets: secrets.clone(),
            worktree,
            _in_use: in_use,
        };
        checkout.prepare(bases, branches, unwanted)?;
        Ok(checkout)
    }

    /// The bases and Squadpost's branches as they are now. Of the remote's, it has those that
    /// `is_needed`, and fetches them.
    pub(super) fn look(
        &self,
        claimed: &Claimed,
        is_needed: impl Fn(&str) -> bool,
        unwanted: Unwanted<'_>,
    ) -> Result<(Bases, Branches)> {
        let (lineage, mut pushed) = (claimed.lineage.as_ref(), References::new());
        let mut listing = Listing::default();
        if let Some(remote) = &self.remote {
            let pull = lineage.and_then(|it| it.pull.as_ref()).map(base::pull_reference);
            listing = remote.list(pull.as_deref(), unwanted)?;
            pushed.extend(listing.references.clone().into_iter().filter(|it| is_needed(&it.0)));
            remote.fetch(&pushed, unwanted)?;
        }
        let bases = self.bases(lineage, &listing, unwanted)?;
        Ok((bases, Branches { local: self.branches()?, pushed }))
    }

    pub(super) fn branches(&self) -> Result<References> {
        self.git.references(&[place::BRANCHES, place::HELD_BACK])
    }

    /// Snapshots, under the names of their branches: of the runs that caused this one and are still
    /// going, and of related ones whose runner could not save them.
    fn unsaved_work(&self, claimed: &Claimed, own: &Place) -> Result<References> {
        let (threads, mut found) = (sources::threads(claimed), References::new());
        for worktree in self.worktrees()? {
            let Worktree { place, root, .. } = &worktree;
            if place == own || !threads.contains(&place.thread) || !root.is_dir() {
                continue;
            }
            let is_source = claimed.sources.iter().any(|it| sources::place_of(it).is(place));
            if is_source || !worktree.is_in_use()? {
                found.extend(share::snapshot(&worktree)?.map(|it| (place.reference(), it)));
            }
        }
        Ok(found)
    }
}

impl Checkout<'_> {
    /// Where the command runs.
    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    /// What the agent needs to know of its branch.
    pub(crate) fn briefing(&self) -> String {
        let place = words::briefing(&self.worktree.place.branch(), &self.base, &self.preface);
        let check = self.repository.check.as_ref().filter(|_| self.claimed.lineage.is_some());
        let check = render::optional(check.map(|check| words::of_check(&check.command)));
        self.secrets.mask(&render::join([place, check], "\n"))
    }

    /// The agent's, and those in the `.env` files that `setup` made.
    pub(crate) fn secrets(&self) -> &Secrets {
        &self.secrets
    }

    /// Keeps the command's own calls of git to the worktree.
    pub(crate) fn set_variables(&self, command: &mut Command) {
        command::forget_repository(command);
        command.env("SQUADPOST_BRANCH", self.worktree.place.branch());
    }

    pub(crate) fn reach(&self) -> Reach {
        self.worktree.reach()
    }

    fn prepare(
        &mut self,
        bases: Bases,
        mut branches: Branches,
        unwanted: Unwanted<'_>,
    ) -> Result<()> {
        let (Repository { git, .. }, worktree) = (self.repository, &self.worktree);
        let _turn = worktree.turn()?;
        let mut state = worktree.state()?;
        (state.run, state.by) = (run_name(self.claimed), authorship(&self.claimed.task));
        state.base = Some(self.base.commit.clone());
        state.traces.add(self.secrets.values());
        state.traces.add(std::slice::from_ref(&self.claimed.token));

        let (branch, is_new) = (worktree.place.reference(), state.phase == Phase::Making);
        let mut files = None;
        if !is_new {
            // A runner that was killed could save nothing, and a person may have changed a file.
            let commit = worktree.commit_all(&mut state)?.commit;
            branches.local.insert(branch.clone(), commit.clone());
            files = Some(commit);
        }
        let plan = sources::plan(self.claimed, &branches, &self.base);
        let own = branches.local.get(&branch).map(String::as_str);
        let start = sources::merge_all(git, own, &self.base, plan, &state.by)?;
        let files = match files {
            Some(commit) => commit,
            None => self.make(&mut state, &bases.own, &start, unwanted)?,
        };
        if is_new || files != start.commit {
            worktree.move_files(&mut state, &files, &start.commit, unwanted)?;
        }
        let mut preface = Preface {
            lost_base: bases.lost,
            missing_submodules: submodules::update(worktree, unwanted),
            ..Preface::default()
        };
        preface.setup_error = self.set_up_again(&mut state, &bases.own, &start, unwanted)?;
        preface.start = start;
        let marked = merge::marked(&worktree.git, &self.base.commit, &preface.start.commit)?;
        preface.start.conflicts.extend(marked);
        preface.aside = Some(worktree.aside()).filter(|folder| folder.exists());
        preface.withheld = Vec::from_iter(state.left.withheld.keys().cloned());

        // A merge may have deleted it.
        fs::create_dir_all(&self.folder)?;
        let pushed = self.repository.remote.iter().map(|remote| {
            (format!("refs/remotes/{}/{}", remote.name, bases.own.name), bases.own.commit.clone())
        });
        Lent::of(worktree).lend(worktree, &state, pushed.collect())?;
        state.enter(Phase::Lent, &worktree.private)?;
        self.secrets = setup::secrets(worktree, &state, self.secrets.clone());
        self.preface = preface;
        Ok(())
    }

    /// Gives a new worktree its files, and returns their commit. `setup` runs on the runner's own
    /// base, so that nobody's work can keep a run from starting.
    fn make(
        &self,
        state: &mut State,
        own: &Base,
        start: &Start,
        unwanted: Unwanted<'_>,
    ) -> Result<String> {
        let worktree = &self.worktree;
        let (parked, setup) = (Parked::of(worktree)?, &self.repository.setup);
        let commit = match (&parked, setup) {
            (Some(parked), _) => parked.commit.clone(),
            (None, Some(_)) => own.commit.clone(),
            (None, None) => start.commit.clone(),
        };
        worktree.fill(&commit, unwanted)?;
        match (parked, setup) {
            (Some(parked), _) => parked.restore(worktree, state)?,
            (None, Some(setup)) => {
                submodules::update(worktree, unwanted);
                setup.run_in(worktree, state, (&self.folder, &commit), unwanted)??;
            }
            (None, None) => {}
        }
        Ok(commit)
    }

    /// Runs `setup` if it or the dependencies have changed. If it fails on an agent's work, that may
    /// be for this run to mend, so it returns why.
    fn set_up_again(
        &self,
        state: &mut State,
        own: &Base,
        Start { commit, .. }: &Start,
        unwanted: Unwanted<'_>,
    ) -> Result<Option<String>> {
        let Some(setup) = &self.repository.setup else { return Ok(None) };
        if setup.is_good_for(&self.worktree.git, state.setup.as_ref(), commit)? {
            return Ok(None);
        }
        match setup.run_in(&self.worktree, state, (&self.folder, commit), unwanted)? {
            Err(error) if *commit == own.commit || unwanted() => Err(error),
            outcome => Ok(outcome.err().map(|error| format!("{error:#}"))),
        }
    }

    /// Whether a later run has the worktree, as when this runner was suspended. That one began by
    /// committing what this one had left.
    pub(super) fn is_taken_over(&self, state: &State) -> bool {
        state.run != run_name(self.claimed)
    }

    /// Whether the base lacks it.
    pub(super) fn is_work(&self, commit: &str) -> Result<bool> {
        Ok(!self.repository.git.is_ancestor(commit, &self.base.commit)?)
    }
}

fn run_name(claimed: &Claimed) -> String {
    format!("{} {}", claimed.task.id, claimed.run)
}

/// A conversation is private, so its commits say nothing of it.
pub(super) fn authorship(task: &Task) -> Authorship {
    let subject = task.issue_title.as_deref().unwrap_or("Work on a direct message");
    let message = format!("{}\n\nSquadpost-Task: {}\n", render::one_line(subject), task.id);
    Authorship { agent: task.agent.name.clone(), message }
}
