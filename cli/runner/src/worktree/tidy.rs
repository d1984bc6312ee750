//! Removes the worktrees of issues that have come to rest. Their branches stay.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use anyhow::Result;
use squadpost_domain::{IssueStatus, Progress};
use squadpost_local::files;

use super::folder::Worktree;
use super::parked::{self, Parked};
use super::place;
use super::repository::{self, Repository};
use super::snapshot::Snapshot;
use super::state::Phase;
use crate::agents::Agent;
use crate::shutdown::Shutdown;

const INTERVAL: Duration = Duration::from_mins(5);

/// Has one agent for each repository, in whose name it asks and logs.
#[derive(Debug)]
pub(crate) struct Tidier(Vec<Arc<Agent>>);

impl Tidier {
    pub(crate) fn new(agents: &[Arc<Agent>]) -> Self {
        let mut seen = BTreeSet::new();
        let is_first = |agent: &&Arc<Agent>| {
            let repository = agent.program.repository.as_ref();
            repository.is_some_and(|repository| seen.insert(repository.common.clone()))
        };
        Self(agents.iter().filter(is_first).cloned().collect())
    }

    pub(crate) fn tidy(&self) {
        for agent in &self.0 {
            if let Some(repository) = &agent.program.repository
                && let Err(error) = tidy_repository(repository, agent)
            {
                agent.log("trouble", format_args!("cannot look for finished worktrees: {error:#}"));
            }
        }
    }

    /// Tidies now and then, in the background.
    pub(crate) fn repeat_until(self, shutdown: Arc<Shutdown>) {
        thread::spawn(move || {
            while !self.0.is_empty() && !shutdown.is_requested() {
                self.tidy();
                shutdown.sleep(INTERVAL);
            }
        });
    }
}

fn tidy_repository(repository: &Repository, agent: &Agent) -> Result<()> {
    let Some(ours) = files::if_present(place::all_folders()?.canonicalize())? else {
        return Ok(());
    };
    let mut at_rest = BTreeMap::new();
    for worktree in repository.worktrees()? {
        let Worktree { place, root, .. } = &worktree;
        // A conversation is no issue, and neither is what another service made in this home.
        let is_at_rest = || {
            agent.client.issue(place.thread).map(|issue| issue.value).is_ok_and(|issue| {
                issue.status == IssueStatus::Closed
                    || [Progress::Finished, Progress::Failed, Progress::Idle]
                        .iter()
                        .any(|progress| issue.progress == progress.as_str())
            })
        };
        if root.starts_with(&ours) && *at_rest.entry(place.thread).or_insert_with(is_at_rest) {
            match remove_if_clean(repository, &worktree) {
                Ok(false) => {}
                Ok(true) => agent.log("removed", format_args!("the worktree {}", root.display())),
                Err(error) => {
                    let root = root.display();
                    agent.log("trouble", format_args!("cannot remove {root}: {error:#}"));
                }
            }
        }
    }
    parked::clear_out()
}

/// Removes it if all that it holds is on its branch or can be made again, and nobody has used
/// `git worktree lock` on it.
pub(super) fn remove_if_clean(repository: &Repository, worktree: &Worktree) -> Result<bool> {
    let Worktree { place, root, private, git, .. } = worktree;
    if !private.is_dir() || private.join("locked").exists() || worktree.is_in_use()? {
        return Ok(false);
    }
    let turn = worktree.turn()?;
    let (mut state, mut tip) = (worktree.state()?, None);
    if state.phase != Phase::Making && root.is_dir() {
        if worktree.is_in_use()? {
            return Ok(false);
        } else if state.phase != Phase::Idle {
            worktree.commit_all(&mut state)?;
        }
        let snapshot = Snapshot::take(worktree, &state)?;
        tip = git.commit(&place.reference())?;
        if snapshot.left.has_work() || tip.as_ref() != Some(&snapshot.files) {
            return Ok(false);
        }
        state.left = snapshot.left.clone();
    }
    // No run can begin under this, and one that has begun since is waiting for its turn.
    let _whole = repository.turn()?;
    if worktree.is_in_use()? {
        return Ok(false);
    }
    state.enter(Phase::Making, private)?;
    if let Some(tip) = tip {
        Parked::park(worktree, tip, state)?;
    }
    repository::discard(worktree)?;
    drop(turn);
    Ok(true)
}
