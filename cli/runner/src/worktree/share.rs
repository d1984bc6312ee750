//! Gets the code of a run that is still going to another machine: one runner pushes soon after
//! its agent has asked for something, and the other waits that long before it fetches.

use std::sync::mpsc::{self, RecvTimeoutError, TryRecvError};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;
use squadpost_client::Client;
use squadpost_domain::{TaskState, Timestamp};
use squadpost_wire::{Claimed, PageQuery, Source, Task, TaskQuery};

use super::checkout::Checkout;
use super::command::Unwanted;
use super::folder::Worktree;
use super::git::References;
use super::remote::Remote;
use super::repository::Repository;
use super::snapshot::Snapshot;
use super::sources::place_of;
use super::state::Phase;

/// How often a runner looks whether its agent has asked for anything.
const INTERVAL: Duration = Duration::from_secs(3);
/// How soon after a comment its author's runner is expected to have pushed.
const SHARED_WITHIN: Duration = Duration::from_secs(12);

impl Checkout<'_> {
    /// With a remote, pushes a snapshot at the start and whenever the run may have woken somebody,
    /// whose runner cannot see this worktree. What fails is tried again, and at last by `save`.
    pub(crate) fn share_during<T>(&self, run: impl FnOnce() -> T) -> T {
        let Some(remote) = &self.repository.remote else { return run() };
        thread::scope(|scope| {
            let (_running, ended) = mpsc::channel::<()>();
            scope.spawn(move || {
                let is_over = || ended.try_recv() == Err(TryRecvError::Disconnected);
                let (mut activity, mut shared, mut pushed) = (Activity::default(), None, None);
                loop {
                    let _ = activity.refresh(self.client, &self.claimed.task);
                    let mark = Some(activity.mark());
                    if mark != shared && self.share(remote, &mut pushed, &is_over).is_ok() {
                        shared = mark;
                    }
                    if ended.recv_timeout(INTERVAL) != Err(RecvTimeoutError::Timeout) {
                        return;
                    }
                }
            });
            run()
        })
    }

    fn share(
        &self,
        remote: &Remote,
        pushed: &mut Option<String>,
        unwanted: Unwanted<'_>,
    ) -> Result<()> {
        let Some(commit) = snapshot(&self.worktree)? else { return Ok(()) };
        if pushed.as_ref() != Some(&commit) && self.is_work(&commit)? {
            let branch = References::from([(self.worktree.place.reference(), commit.clone())]);
            remote.push(&branch, unwanted)?;
            *pushed = Some(commit);
        }
        Ok(())
    }
}

/// A commit of the work in a worktree that its branch does not have yet, if there may be any.
pub(super) fn snapshot(worktree: &Worktree) -> Result<Option<String>> {
    // Before its turn, which is held for as long as `setup` takes.
    match worktree.state()?.phase {
        Phase::Lent => {}
        Phase::Moving { to, .. } => return Ok(Some(to)),
        Phase::Making | Phase::Idle | Phase::SettingUp { .. } => return Ok(None),
    }
    let _turn = worktree.turn()?;
    let mut state = worktree.state()?;
    if state.phase != Phase::Lent {
        return worktree.git.commit(&worktree.place.reference());
    }
    // A file may go while it is being read.
    let take = || Snapshot::take(worktree, &state);
    let snapshot = take().or_else(|_| take()).or_else(|_| take())?;
    snapshot.import(worktree, &[])?;
    state.snapshot = Some(snapshot.commit.clone());
    state.write(&worktree.private)?;
    Ok(state.snapshot)
}

/// How much an agent has done on its thread that can wake somebody.
#[derive(Debug, Default)]
struct Activity {
    read_to: Option<u64>,
    last_own_comment: u64,
    sub_issues: usize,
}

impl Activity {
    fn refresh(&mut self, client: &Client, task: &Task) -> Result<()> {
        let new = client.thread_comments(task.thread_id, self.read_to, PageQuery::default())?;
        for comment in new.value.items {
            self.read_to = Some(comment.seq);
            if comment.author.id == task.agent.id {
                self.last_own_comment = comment.seq;
            }
        }
        if let Some(issue) = task.issue_id {
            self.sub_issues = client.issue(issue)?.value.children.len();
        }
        Ok(())
    }

    fn mark(&self) -> (u64, usize) {
        (self.last_own_comment, self.sub_issues)
    }
}

/// Gives the sources that are still running on other machines the time to push.
pub(super) fn wait_for_pushes(
    repository: &Repository,
    client: &Client,
    claimed: &Claimed,
    unwanted: Unwanted<'_>,
) -> Result<()> {
    let now = Timestamp::default() + SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    let Some(asked) = claimed.comments.iter().map(|comment| comment.created_at).max() else {
        return Ok(());
    };
    let deadline = Instant::now() + SHARED_WITHIN.saturating_sub(now.since(asked));
    for source in &claimed.sources {
        if is_running_here(repository, source)? {
            continue;
        }
        while Instant::now() < deadline && !unwanted() && may_be_running(client, source) {
            thread::sleep(Duration::from_secs(1));
        }
    }
    Ok(())
}

fn is_running_here(repository: &Repository, source: &Source) -> Result<bool> {
    let found = repository.worktrees()?.into_iter().find(|it| it.place.is(&place_of(source)));
    found.map_or(Ok(false), |worktree| worktree.is_in_use())
}

fn may_be_running(client: &Client, source: &Source) -> bool {
    let (agent, state) = (Some(source.agent.id.to_string()), Some(TaskState::Running));
    let query = TaskQuery { agent, state, messages: true, ..TaskQuery::default() };
    client.tasks(&query, PageQuery::default()).map_or(true, |running| {
        running.value.items.iter().any(|task| task.thread_id == source.thread_id)
    })
}
