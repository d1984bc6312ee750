//! Reading what a task's readiness depends on, and ending the tasks that nobody is going to run.

use std::time::Duration;

use squadpost_domain::budget::Shortage;
use squadpost_domain::inbox::Watermark;
use squadpost_domain::readiness::{Obstacle, Park, Readiness};
use squadpost_domain::{
    ActorId, Directory, Limit, Settings, Task, TaskId, TaskReason, Thread, Timestamp, WorkspaceId,
};
use squadpost_store::records::{OutboxRow, RunningTasks};
use squadpost_store::{Address, Record, Unit, boxed};
use squadpost_wire as wire;

use super::{TaskChange, actor};
use crate::pause::load_pauses;
use crate::{Engine, Result, after, budgets, view};

/// `max_age_seconds` may have been lowered meanwhile.
const LONGEST_UNREVIEWED: Duration = Duration::from_hours(1);

/// Where an open task stands.
#[derive(Debug)]
pub struct Assessment {
    pub obstacle: Option<Obstacle>,
    waiting_since: Timestamp,
    stale_at: Timestamp,
    /// Its direct messages were read from the inbox, or skipped.
    is_not_needed: bool,
    /// Who has had the work cancelled that a budget holds.
    discarded_by: Option<ActorId>,
}

impl Assessment {
    /// Whether a budget holds the task that a human may not know of yet.
    pub fn is_over_budget(&self) -> bool {
        matches!(self.obstacle, Some(Obstacle::Budget(_, Shortage::UsedUp)))
            && self.discarded_by.is_none()
    }

    pub fn is_discarded(&self) -> bool {
        self.discarded_by.is_some()
    }

    /// Cancels a task that is never to be handed out, and says how to commit it.
    pub fn cancel_if_void(&self, task: &mut Task, now: Timestamp) -> Option<TaskChange<'static>> {
        let reason = match self.obstacle {
            Some(Obstacle::Archived) if !self.is_not_needed => TaskReason::Stale,
            _ if task.open_run().is_some() => return None,
            _ if self.is_not_needed || self.discarded_by.is_some() => TaskReason::Cancelled,
            None if self.stale_at < now => TaskReason::Stale,
            _ => return None,
        };
        task.cancel(reason, now);
        let is_not_needed = reason == TaskReason::Cancelled && self.is_not_needed;
        if is_not_needed {
            task.error = Some("Its messages were read from the inbox, or skipped.".to_owned());
        }
        let cancelled_by = self.discarded_by.filter(|_| reason == TaskReason::Cancelled);
        Some(TaskChange { is_not_needed, cancelled_by, ..TaskChange::default() })
    }
}

/// Assesses the tasks of some agents.
#[derive(Debug)]
pub struct Assessor<'a> {
    unit: &'a Unit,
    settings: Settings,
    directory: Directory,
}

impl<'a> Assessor<'a> {
    #[boxed]
    pub async fn new(unit: &'a Unit, agents: &[ActorId]) -> Result<Self> {
        let (settings, directory) = load_pauses(unit, agents).await?;
        Ok(Self { unit, settings, directory })
    }

    pub fn is_paused(&self, agent: ActorId) -> bool {
        self.directory
            .actor(agent)
            .is_some_and(|it| self.directory.pause_on(it, &self.settings).is_some())
    }

    /// What keeps all work from the agent.
    #[boxed]
    pub async fn holds_back(&self, agent: ActorId) -> Result<Option<wire::Cause>> {
        let Some(agent) = self.directory.actor(agent) else { return Ok(None) };
        let pause = self.directory.pause_on(agent, &self.settings).map(Obstacle::Paused);
        let park = self.unit.get::<Park>(agent.account_key()).await?;
        // A login stays lapsed between the tries, until a run completes.
        let park = park.filter(|it| self.unit.now() < it.until || it.limit == Limit::Login);
        let Some(obstacle) = pause.or(park.map(Obstacle::Parked)) else { return Ok(None) };
        Ok(Some(view::detail::cause(self.unit, &self.directory, agent, &obstacle).await?))
    }

    /// What assessing any task of the agent reads.
    pub fn prefetch_keys(&self, agent: ActorId) -> Vec<Address> {
        let park = self.directory.actor(agent).map(|agent| Park::at(agent.account_key()));
        [RunningTasks::at(agent), Watermark::at(agent)].into_iter().chain(park).collect()
    }

    /// Reads what assessing all of `tasks` needs in two round trips.
    #[boxed]
    pub async fn prefetch(&self, tasks: &[Task]) -> Result<()> {
        let keys =
            |task: &Task| [self.prefetch_keys(task.agent), vec![Thread::at(task.thread)]].concat();
        self.unit.load(tasks.iter().flat_map(keys).collect()).await?;
        let threads =
            self.unit.get_all::<Thread>(tasks.iter().map(|task| task.thread).collect()).await?;
        let keys =
            tasks.iter().zip(&threads).flat_map(|(task, thread)| Self::keys_of(task, thread));
        Ok(self.unit.load(keys.collect()).await?)
    }

    /// What assessing a task reads once its thread is known.
    pub fn keys_of(task: &Task, thread: &Thread) -> impl Iterator<Item = Address> {
        thread.after().iter().copied().map(Thread::at).chain(budgets::prefetch_keys(task, thread))
    }

    /// Whether the task waits for another issue, whatever else holds it back.
    #[boxed]
    pub async fn is_blocked(&self, task: &Task) -> Result<bool> {
        let blockers = after::blockers(self.unit, &self.unit.require(task.thread).await?).await?;
        Ok(!blockers.iter().all(Thread::unblocks))
    }

    #[boxed]
    pub async fn assess(&self, task: &Task) -> Result<Assessment> {
        let unit = self.unit;
        self.prefetch(std::slice::from_ref(task)).await?;
        let (agent, thread) =
            (actor(unit, task.agent).await?, unit.require::<Thread>(task.thread).await?);
        let blockers = after::blockers(unit, &thread).await?;
        let is_delivering = thread.ledger.has_updates_for(agent.id)
            && unit.get::<OutboxRow>((thread.id, thread.commands)).await?.is_some();
        let park = unit.get::<Park>(agent.account_key()).await?;
        let accounts = budgets::accounts_ahead(unit, task).await?;
        let readiness = Readiness {
            now: unit.now(),
            settings: &self.settings,
            agent: &agent,
            pause: self.directory.pause_on(&agent, &self.settings),
            park: park.as_ref(),
            running: &RunningTasks::of(unit, agent.id).await?.tasks,
            thread: &thread,
            blockers: &Vec::from_iter(&blockers),
            is_delivering,
            accounts: &accounts,
        };
        let (obstacle, stale_at) = (readiness.obstacle(task), readiness.stale_at(task));
        let is_not_needed = thread.issue().is_none()
            && task.started_at.is_none()
            && unit
                .get::<Watermark>(agent.id)
                .await?
                .is_some_and(|it| it.has_dealt_with(task.inbox_seq));
        let discarded_by = accounts.iter().find_map(|account| account.discarder_of(task.chain));
        Ok(Assessment {
            obstacle,
            waiting_since: readiness.waiting_since(task),
            stale_at,
            is_not_needed,
            discarded_by,
        })
    }
}

impl Engine {
    /// Ends a lease that has run out, and cancels a task that nobody is going to run.
    #[boxed]
    pub async fn review_task(&self, workspace: WorkspaceId, id: TaskId) -> Result<()> {
        self.review(workspace, id, |task, now| task.due_at().is_some_and(|due| due <= now)).await
    }

    pub(crate) async fn review_task_now(&self, workspace: WorkspaceId, id: TaskId) -> Result<()> {
        self.review(workspace, id, |task, _| task.is_open()).await
    }

    async fn review(
        &self,
        workspace: WorkspaceId,
        id: TaskId,
        is_due: fn(&Task, Timestamp) -> bool,
    ) -> Result<()> {
        self.retry(|| async {
            let unit = self.unit(workspace);
            let now = unit.now();
            let task = unit.get::<Task>(id).await?.filter(|task| is_due(task, now));
            let Some(mut task) = task else { return Ok(()) };
            let assessment = Assessor::new(&unit, &[task.agent]).await?.assess(&task).await?;
            let change = assessment.cancel_if_void(&mut task, now);
            if task.has_expired(now) {
                task.expire(now);
            } else if assessment.obstacle.is_some() {
                // Looked at again before the age that it starts with now could run out.
                let max_age = assessment.stale_at.since(assessment.waiting_since);
                task.waiting_since = now;
                task.review_at(
                    now + (max_age / 2).clamp(Duration::from_secs(30), LONGEST_UNREVIEWED),
                );
            } else {
                // What held it back may be forgotten before it is claimed.
                task.waiting_since = assessment.waiting_since;
                task.review_at(
                    assessment.stale_at.min(now + LONGEST_UNREVIEWED) + Duration::from_secs(1),
                );
            }
            self.commit_task(&unit, &mut task, change.unwrap_or_default()).await?;
            if assessment.is_over_budget() {
                self.tell_of_budgets(workspace, id).await;
            }
            Ok(())
        })
        .await
    }
}
