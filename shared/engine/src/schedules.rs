//! A schedule's tick. One transaction opens the issue and moves the schedule on, so no crash,
//! and no second sweeper, makes a tick fire twice or not at all.

use squadpost_domain::dispatch::Plan;
use squadpost_domain::schedule::{Schedule, Tick};
use squadpost_domain::{Party, Progress, ScheduleId, Thread, ThreadId, TickOutcome, WorkspaceId};
use squadpost_store::{Unit, boxed};
use squadpost_wire as wire;

use crate::post::Post;
use crate::{Engine, Error, Refusal, Result, outages, tasks};

pub fn outage_key(id: ScheduleId) -> String {
    format!("schedule/{id}")
}

impl Engine {
    /// Fires the schedule if it is due.
    #[boxed]
    pub async fn review_schedule(&self, workspace: WorkspaceId, id: ScheduleId) -> Result<()> {
        self.fire(workspace, id, |schedule, unit| {
            // A time zone can leave the database. The schedule then ends, and says why.
            schedule.take_due(unit.now()).unwrap_or_else(|error| {
                Some(Tick::by_hand(unit.now()).failed(format!("Its `cron` or `zone`: {error}.")))
            })
        })
        .await
        .map(drop)
    }

    /// An extra tick, now. `None` if there is no such schedule.
    #[boxed]
    pub async fn run_schedule(
        &self,
        workspace: WorkspaceId,
        id: ScheduleId,
    ) -> Result<Option<Tick>> {
        self.fire(workspace, id, |_, unit| Some(Tick::by_hand(unit.now()))).await
    }

    async fn fire(
        &self,
        workspace: WorkspaceId,
        id: ScheduleId,
        take_tick: impl Fn(&mut Schedule, &Unit) -> Option<Tick>,
    ) -> Result<Option<Tick>> {
        let _lock = self.lock(workspace.0).await;
        let attempt = async |refusal: Option<String>| {
            let unit = self.unit(workspace);
            let Some(mut schedule) = unit.get::<Schedule>(id).await? else { return Ok(None) };
            let Some(tick) = take_tick(&mut schedule, &unit) else { return Ok(None) };
            let tick = match refusal {
                Some(refusal) => tick.failed(refusal),
                None => tick,
            };
            self.commit_tick(&unit, schedule, tick).await.map(Some)
        };
        let tick = match self.retry(|| attempt(None)).await {
            // What was staged for the issue must not be committed, so this takes a new unit.
            Err(Error::Refused { kind, detail, .. }) if kind != Refusal::Unavailable => {
                self.retry(|| attempt(Some(detail.clone()))).await?
            }
            outcome => outcome?,
        };
        if let Some(Tick { outcome, missed, .. }) = &tick {
            tracing::info!(schedule_id = %id, %outcome, missed, "schedule ticked");
        }
        Ok(tick)
    }

    async fn commit_tick(
        &self,
        unit: &Unit,
        mut schedule: Schedule,
        mut tick: Tick,
    ) -> Result<Tick> {
        let (key, slug) = (outage_key(schedule.id), schedule.slug());
        let last = unit.get_all::<Thread>(Vec::from_iter(schedule.last_issue)).await?.pop();
        // A failure is on its creator's list, and must not cost the ticks after it too.
        let last = last.filter(|last| !last.unblocks() && last.progress() != Progress::Failed);
        let trouble = if let Some(error) = &tick.error {
            Some(format!("The schedule {slug} could not open its issue. {error}"))
        } else if let Some(last) = last {
            (tick.outcome, tick.issue) = (TickOutcome::Skipped, id_and_number(&last));
            // Work that is under way needs nobody, and one item for an issue is enough.
            (last.progress() == Progress::Idle && !last.needs_attention()).then(|| {
                let label = last.label();
                format!(
                    "The schedule {slug} skips its ticks: {label} is open, and no agent is at work on it. Close {label}, and the next tick opens a new issue."
                )
            })
        } else {
            outages::clear(unit, &key).await?;
            return self.open_scheduled(unit, schedule, tick).await;
        };
        match trouble {
            Some(detail) => outages::report(unit, &key, &[schedule.creator], &detail).await?,
            None => outages::clear(unit, &key).await?,
        }
        schedule.record(tick.clone());
        unit.put(&schedule);
        self.commit(unit).await?;
        Ok(tick)
    }

    /// As its creator would, so that each tick is a chain and the answer is owed to them.
    async fn open_scheduled(
        &self,
        unit: &Unit,
        mut schedule: Schedule,
        mut tick: Tick,
    ) -> Result<Tick> {
        let creator = tasks::actor(unit, schedule.creator).await?;
        if creator.archived {
            return Err(Error::forbidden(format!(
                "Its creator, {}, is archived. Restore them, or add the schedule anew.",
                creator.name
            )));
        }
        if unit.get::<Party>(schedule.assignee).await?.is_none() {
            return Err(Error::not_found("Its squad has been deleted. Add the schedule anew."));
        }
        let new = wire::NewIssue {
            title: schedule.title.clone(),
            body: Some(schedule.body.clone()),
            assignee: Some(schedule.assignee.to_string()),
            ..wire::NewIssue::default()
        };
        let record = |plan: &Plan| {
            tick.issue = id_and_number(&plan.thread);
            schedule.record(tick.clone());
            unit.put(&schedule);
        };
        self.post_within(unit, &creator, Post::issue(&new), record).await?;
        Ok(tick)
    }
}

fn id_and_number(issue: &Thread) -> Option<(ThreadId, u64)> {
    Some((issue.id, issue.number()?))
}
