//! Finding the task that a claim gets.

use futures_util::future::try_join;
use squadpost_domain::budget::Shortage;
use squadpost_domain::readiness::{Obstacle, Park};
use squadpost_domain::{Party, Task, TaskId, Thread, ThreadId, Timestamp};
use squadpost_engine::tasks::Assessor;
use squadpost_engine::{Caller, Error, Result, budgets};
use squadpost_store::Record;
use squadpost_store::records::{BudgetHold, Lane, QueuePlace, Queued, RunningTasks};
use squadpost_wire as wire;

use super::lanes;
use crate::access;
use crate::briefing::{self, Recent};

/// Once the oldest task has turned out not to be ready, so many are read at a time.
const TASKS_AT_ONCE: usize = 40;

pub(super) enum Found {
    Task(Box<Task>),
    /// Tasks are to change lanes first.
    Staged,
    Nothing,
}

pub(super) struct Search<'a> {
    pub(super) caller: &'a Caller,
    pub(super) assessor: &'a Assessor<'a>,
    /// When the first of the tasks that were passed over becomes ready by itself.
    pub(super) soonest: Option<Timestamp>,
    /// What keeps the agent from a task: the first that was met, or a budget, which needs a human.
    pub(super) obstacle: Option<Obstacle>,
    /// The tasks that were passed over for a budget, and that its hold does not list yet.
    pub(super) over_budget: Vec<TaskId>,
    /// In the thread of the oldest task.
    pub(super) recent: Option<Recent>,
    /// The tasks that were passed over because they wait for other issues.
    blocked: Vec<Task>,
}

impl<'a> Search<'a> {
    pub(super) fn new(caller: &'a Caller, assessor: &'a Assessor<'a>) -> Self {
        let (over_budget, blocked) = (Vec::new(), Vec::new());
        Self { caller, assessor, soonest: None, obstacle: None, over_budget, recent: None, blocked }
    }

    /// Unfinished work comes first.
    pub(super) async fn next_task(&mut self, request: &wire::Claim) -> Result<Found> {
        let (unit, agent) = (&self.caller.unit, self.caller.actor.id);
        if let Some(id) = request.task_id {
            if access::readable_task(self.caller, id).await?.agent != agent {
                return Err(Error::forbidden(
                    "That task is another agent's. Leave `task_id` out to claim your own next one.",
                ));
            }
            return self.first_ready(vec![id]).await;
        }
        if lanes::reopen(unit, self.assessor, agent).await? {
            return Ok(Found::Staged);
        }
        let is_wanted = |thread: ThreadId| request.messages || !thread.is_conversation();
        let running = RunningTasks::of(unit, agent).await?;
        let unfinished = running.tasks.iter().filter(|it| is_wanted(it.thread)).map(|it| it.task);
        if let found @ Found::Task(_) = self.first_ready(unfinished.collect()).await? {
            return Ok(found);
        }
        self.blocked.clear();
        let found =
            self.in_queue(&|thread| is_wanted(thread) && running.on(thread).is_none()).await?;
        if matches!(found, Found::Nothing) && self.obstacle.is_none() {
            self.obstacle = lanes::obstacle(unit, self.assessor, agent).await?;
        }
        Ok(found)
    }

    async fn in_queue(&mut self, is_wanted: &(dyn Fn(ThreadId) -> bool + Sync)) -> Result<Found> {
        let (unit, agent) = (&self.caller.unit, self.caller.actor.id);
        let mut after = None;
        loop {
            let lane = QueuePlace::in_lane(agent, Lane::Open).after(after);
            let (places, more) = unit.list(lane, TASKS_AT_ONCE).await?;
            after = places.last().map(QueuePlace::id).filter(|_| more);
            let mut queue: Vec<_> = places.into_iter().map(|place| place.0).collect();
            queue.retain(|queued| is_wanted(queued.thread));

            let (oldest, rest) = queue.split_at(queue.len().min(self.recent.is_none().into()));
            for part in [oldest, rest].into_iter().filter(|part| !part.is_empty()) {
                self.prefetch(part).await?;
                let park = unit.get::<Park>(self.caller.actor.account_key()).await?;
                if let Some(park) = park.filter(|park| unit.now() < park.until) {
                    (self.soonest, self.obstacle) =
                        (Some(park.until), Some(Obstacle::Parked(park)));
                    return Ok(Found::Nothing);
                }
                let found = self.first_ready(part.iter().map(|it| it.task).collect()).await?;
                match found {
                    Found::Task(_) if self.blocked.is_empty() => return Ok(found),
                    Found::Task(_) => break,
                    Found::Staged | Found::Nothing => {}
                }
            }
            if !self.blocked.is_empty() {
                lanes::block(unit, agent, &self.blocked).await?;
                return Ok(Found::Staged);
            }
            if after.is_none() {
                return Ok(Found::Nothing);
            }
        }
    }

    /// The oldest task is likely to be the one, so its briefing is read along.
    async fn prefetch(&mut self, part: &[Queued]) -> Result<()> {
        let Caller { unit, actor, .. } = self.caller;
        let keys = part.iter().flat_map(|it| [Task::at(it.task), Thread::at(it.thread)]);
        let mut keys = Vec::from_iter(keys.chain(self.assessor.prefetch_keys(actor.id)));
        let ids = part.iter().map(|queued| queued.task).collect();
        let Some(oldest) = part.first().filter(|_| self.recent.is_none()) else {
            unit.load(keys).await?;
            return self.assessor.prefetch(&unit.get_all(ids).await?).await;
        };
        keys.extend(oldest.squad.map(|squad| Party::at(squad.into())));
        keys.push(Queued::at((actor.id, oldest.thread)));
        let load = async { Ok::<_, Error>(unit.load(keys).await?) };
        let ((), recent) = try_join(load, Recent::read(unit, oldest.thread)).await?;
        let (task, thread) = (unit.require(oldest.task).await?, unit.require(oldest.thread).await?);
        let mut keys = briefing::prefetch_keys(self.caller, &task, &thread, Some(&recent)).await?;
        keys.extend(budgets::account_keys(unit, self.caller.settings(), actor, &task));
        keys.extend(Assessor::keys_of(&task, &thread));
        self.recent = Some(recent);
        Ok(unit.load(keys).await?)
    }

    async fn first_ready(&mut self, ids: Vec<TaskId>) -> Result<Found> {
        let unit = &self.caller.unit;
        for task in unit.get_all::<Task>(ids).await?.into_iter().filter(Task::is_open) {
            let until = match task.live_run(unit.now()) {
                Some(run) => Some(run.expires_at),
                None => {
                    let assessment = self.assessor.assess(&task).await?;
                    let obstacle =
                        assessment.obstacle.as_ref().filter(|_| !assessment.is_discarded());
                    let Some(obstacle) = obstacle else { return Ok(Found::Task(task.into())) };
                    if let Obstacle::Budget(account, Shortage::UsedUp) = obstacle {
                        let hold = unit.get::<BudgetHold>(account.scope.to_string()).await?;
                        let is_news = hold.is_none_or(|hold| !hold.knows(account, task.id));
                        self.over_budget.extend(is_news.then_some(task.id));
                    }
                    if matches!(obstacle, Obstacle::After(_)) {
                        self.blocked.push(task.clone());
                    }
                    if self.obstacle.is_none() || matches!(obstacle, Obstacle::Budget(..)) {
                        self.obstacle = Some(obstacle.clone());
                    }
                    obstacle.until()
                }
            };
            self.soonest = self.soonest.into_iter().chain(until).min();
        }
        Ok(Found::Nothing)
    }
}
