//! Makes a worktree ready for a run.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use squadpost_client::Client;
use squadpost_domain::run::Code;
use squadpost_render as render;
use squadpost_wire::{Claimed, Source, Task};

use super::command::{self, Unwanted};
use super::git::{self, git};
use super::merge::{self, Merge};
use super::place::Place;
use super::remote::Fetched;
use super::repository::{Repository, Worktree};
use super::snapshot::{self, Authorship};
use super::{listed, setup, share, sources, submodules};
use crate::sandbox::Reach;

/// In the worktree's git folder: the run that last started in it.
const LATEST_RUN: &str = "squadpost-run";

#[derive(Debug)]
pub(crate) struct Checkout<'a> {
    pub(super) repository: &'a Repository,
    pub(super) client: &'a Client,
    pub(super) claimed: &'a Claimed,
    pub(super) worktree: Worktree,
    folder: PathBuf,
    briefing: String,
    _in_use: File,
}

impl Repository {
    /// The agent's worktree for the task, with the work of those who caused the task merged in.
    pub(crate) fn check_out<'a>(
        &'a self,
        client: &'a Client,
        claimed: &'a Claimed,
        unwanted: Unwanted<'_>,
    ) -> Result<Checkout<'a>> {
        let wanted = Place::new(claimed.task.thread_id, &claimed.task.agent);
        let mut fetched = Vec::new();
        if let Some(remote) = &self.remote {
            share::wait_for_pushes(self, client, claimed, unwanted)?;
            let others: Vec<_> = claimed.sources.iter().map(sources::place_of).collect();
            fetched =
                remote.fetch(&others.iter().chain([&wanted]).collect::<Vec<_>>(), unwanted)?;
        }

        let turn = self.lock()?;
        let pushed = fetched.iter().find(|branch| branch.place.is(&wanted));
        let place = self.branch_of(&wanted)?.or_else(|| pushed.map(|own| own.place.clone()));
        let start = pushed.map_or("HEAD", |own| &own.commit);
        let worktree = self.ensure_worktree(place.unwrap_or(wanted), start)?;
        let in_use = worktree.use_lock()?;
        in_use.lock_shared()?;
        fs::write(worktree.private.join(LATEST_RUN), run_name(claimed))?;
        // A runner that was killed could save nothing.
        setup::finish(&worktree)?;
        snapshot::commit_all(&worktree, &authorship(&claimed.task))?;
        drop(turn);

        let mut checkout = Checkout {
            repository: self,
            client,
            claimed,
            folder: worktree.root.join(&self.prefix),
            worktree,
            briefing: String::new(),
            _in_use: in_use,
        };
        checkout.briefing = checkout.prepare(&fetched, unwanted)?;
        Ok(checkout)
    }
}

impl Checkout<'_> {
    /// Where the command runs.
    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    /// What the agent needs to know of its branch.
    pub(crate) fn briefing(&self) -> &str {
        &self.briefing
    }

    /// Keeps the command's own calls of git to the worktree.
    pub(crate) fn confine(&self, command: &mut Command) {
        command::forget_repository(command);
        command.env("SQUADPOST_BRANCH", self.worktree.place.branch());
    }

    /// What a command needs, to work and commit here.
    pub(crate) fn reach(&self) -> Reach {
        let (Repository { root, common, .. }, worktree) = (self.repository, &self.worktree);
        let branch = PathBuf::from(worktree.place.reference()).with_file_name("");
        let shared = ["objects".into(), Path::new("logs").join(&branch), branch];
        let own = [worktree.root.clone(), worktree.private.clone()];
        Reach {
            writable: shared.iter().map(|path| common.join(path)).chain(own).collect(),
            readable: vec![common.clone()],
            hidden: vec![root.clone()],
        }
    }

    /// Returns the briefing.
    fn prepare(&self, fetched: &[Fetched], unwanted: Unwanted<'_>) -> Result<String> {
        let (repository, worktree) = (self.repository, &self.worktree);
        let fill = || submodules::update(&worktree.root, &repository.root, unwanted);
        if self.claimed.task.issue_id.is_none() && !self.has_work()? {
            self.catch_up()?;
        }
        // Before the merges, so that others' work cannot keep a run from starting.
        if let Some(setup) = &repository.setup {
            fill();
            fs::create_dir_all(&self.folder)?;
            setup.ensure(worktree, &self.folder, unwanted)?;
            let _turn = repository.lock()?;
            snapshot::commit_all(worktree, &authorship(&self.claimed.task))?;
        }
        let mut lines = vec![format!(
            "You are in a git worktree of your own, on the branch `{}`. What you leave in it is \
             committed for you, and reaches whoever you wake or answer. Stay on this branch.",
            worktree.place.branch()
        )];
        lines.extend(self.merge_all(fetched)?);
        let missing = fill();
        if !missing.is_empty() {
            lines.push(format!("These submodules could not be checked out: {}.", listed(&missing)));
        }
        // A merge may have deleted it.
        fs::create_dir_all(&self.folder)?;
        Ok(lines.join("\n"))
    }

    /// A conversation has no end, so one that has changed nothing follows the person's checkout.
    fn catch_up(&self) -> Result<()> {
        let _turn = self.repository.lock()?;
        let head = git(&self.repository.root, ["rev-parse", "HEAD"]).text()?;
        self.merge(&self.worktree.place, &head).map(drop)
    }

    /// Merges the agent's own work from other machines, and then each source's. Returns what the
    /// briefing says of it.
    fn merge_all(&self, fetched: &[Fetched]) -> Result<Vec<String>> {
        let _turn = self.repository.lock()?;
        let Claimed { task, sources, code, .. } = self.claimed;
        let own = Source {
            agent: task.agent.clone(),
            thread_id: task.thread_id,
            issue_number: task.issue_number,
            code: code.clone(),
        };
        let (mut lines, mut conflicts) = (Vec::new(), Vec::new());
        for source in [&own].into_iter().chain(sources) {
            let place = sources::place_of(source);
            let pushed = fetched.iter().filter(|branch| branch.place.is(&place));
            let local = sources::local_work(self.repository, source)?;
            let (mut merged, mut unrelated) = (false, false);
            for commit in local.iter().chain(pushed.map(|branch| &branch.commit)) {
                match self.merge(&place, commit)? {
                    Merge::NothingNew => {}
                    Merge::Unrelated => unrelated = true,
                    Merge::Merged(files) => {
                        merged = true;
                        conflicts.extend(files);
                    }
                }
            }
            let whose = whose_work(source, task);
            if unrelated || self.lacks(source.code.as_ref())? {
                lines.push(format!(
                    "Not in your worktree: the latest of {whose}, which is in another repository \
                     or was not pushed. Say so if you need it."
                ));
            } else if merged {
                lines.push(format!("Merged in: {whose}."));
            }
        }
        conflicts.extend(merge::marked(&self.worktree)?);
        conflicts.sort();
        conflicts.dedup();
        if !conflicts.is_empty() {
            lines.push(format!(
                "Merge conflicts, by their path from the repository's root: {}. Settle them first, \
                 by editing the files and removing the markers. A file with no markers is binary, \
                 or one side had deleted or moved it.",
                listed(&conflicts)
            ));
        }
        Ok(lines)
    }

    pub(super) fn merge(&self, from: &Place, commit: &str) -> Result<Merge> {
        merge::merge(&self.worktree, from, commit, &self.claimed.task.agent.name)
    }

    /// Whether a commit was reported that this repository has never seen.
    fn lacks(&self, reported: Option<&Code>) -> Result<bool> {
        let Some(Code { commit, .. }) = reported else { return Ok(false) };
        let is_id = commit.chars().all(|c| c.is_ascii_hexdigit());
        Ok(!is_id || git::commit(&self.worktree.root, commit)?.is_none())
    }

    /// Whether the branch has a commit that the person's checkout lacks.
    pub(super) fn has_work(&self) -> Result<bool> {
        self.is_work(&self.worktree.place.reference())
    }

    pub(super) fn is_work(&self, commit: &str) -> Result<bool> {
        Ok(!git::is_ancestor(&self.repository.root, commit, "HEAD")?)
    }

    /// Whether a later run has the worktree, as when this runner was suspended. That one began by
    /// committing what this one had left.
    pub(super) fn is_taken_over(&self) -> Result<bool> {
        Ok(fs::read_to_string(self.worktree.private.join(LATEST_RUN))? != run_name(self.claimed))
    }

    pub(super) fn verified(&self) -> Result<Worktree> {
        self.repository.verified(self.worktree.place.clone(), self.worktree.root.clone())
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

fn whose_work(source: &Source, task: &Task) -> String {
    let whose = if source.agent.id == task.agent.id {
        "your own work".to_owned()
    } else {
        format!("the work of {:?}", source.agent.name)
    };
    match source.issue_number.filter(|_| source.thread_id != task.thread_id) {
        Some(number) => format!("{whose} on #{number}"),
        None => whose,
    }
}
