//! Keeping the tasks that wait for other issues out of every claim's way.
//!
//! A claim moves such a task to the agent's blocked lane, and notes the [`IssueOrder`] under which
//! it did. That lane is read again only when the order has changed.

use squadpost_domain::readiness::Obstacle;
use squadpost_domain::{ActorId, Task};
use squadpost_engine::Result;
use squadpost_engine::tasks::Assessor;
use squadpost_store::records::{IssueOrder, Lane, LastLook, QueuePlace, Queued};
use squadpost_store::{Record, Unit};

/// Each takes three items of a transaction.
const MOVES_AT_ONCE: usize = 30;
const TASKS_AT_ONCE: usize = 100;

/// Stages the tasks' move to the blocked lane. They have been assessed after [`reopen`].
pub(super) async fn block(unit: &Unit, agent: ActorId, tasks: &[Task]) -> Result<()> {
    let mut look: LastLook = unit.require(agent).await?;
    // Only an order that was read first is known to be no newer than what was assessed.
    let is_known = look.blocked_under.is_some();
    look.blocked_under = Some(order(unit).await?);
    unit.put(&look);
    unit.check::<IssueOrder>(());
    let places = tasks.iter().filter(|_| is_known).take(MOVES_AT_ONCE).map(|it| (agent, it.thread));
    for queued in unit.get_all::<Queued>(places.collect()).await? {
        unit.put(&Queued { lane: Lane::Blocked, ..queued });
    }
    Ok(())
}

/// If the order has changed, stages the return of the tasks that are no longer blocked. Returns
/// whether it has staged anything.
pub(super) async fn reopen(unit: &Unit, assessor: &Assessor<'_>, agent: ActorId) -> Result<bool> {
    let mut look: LastLook = unit.require(agent).await?;
    let Some(seen) = look.blocked_under else { return Ok(false) };
    let order = order(unit).await?;
    if seen == order {
        return Ok(false);
    }
    let (mut after, mut moves) = (None, 0);
    loop {
        let (places, more) = unit
            .list(QueuePlace::in_lane(agent, Lane::Blocked).after(after), TASKS_AT_ONCE)
            .await?;
        let tasks = unit.get_all::<Task>(places.iter().map(|place| place.0.task).collect()).await?;
        assessor.prefetch(&tasks).await?;
        for task in tasks {
            if !assessor.is_blocked(&task).await?
                && let Some(queued) = unit.get::<Queued>((agent, task.thread)).await?
            {
                unit.put(&Queued { lane: Lane::Open, ..queued });
                moves += 1;
            }
            if moves == MOVES_AT_ONCE {
                return Ok(true);
            }
        }
        if !more {
            look.blocked_under = Some(order);
            unit.put(&look);
            return Ok(true);
        }
        after = places.last().map(QueuePlace::id);
    }
}

/// What holds back the oldest task in the blocked lane. If there is none, stages the lane's end.
pub(super) async fn obstacle(
    unit: &Unit,
    assessor: &Assessor<'_>,
    agent: ActorId,
) -> Result<Option<Obstacle>> {
    let look: LastLook = unit.require(agent).await?;
    if look.blocked_under.is_none() {
        return Ok(None);
    }
    let Some(oldest) = unit.list(QueuePlace::in_lane(agent, Lane::Blocked), 1).await?.0.pop()
    else {
        unit.put(&LastLook { blocked_under: None, ..look });
        return Ok(None);
    };
    Ok(assessor.assess(&unit.require(oldest.0.task).await?).await?.obstacle)
}

async fn order(unit: &Unit) -> Result<IssueOrder> {
    Ok(unit.get(()).await?.unwrap_or_default())
}
