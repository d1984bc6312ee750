//! What has been spent, day by day.

use futures_util::future::try_join_all;
use squadpost_domain::budget::{Amount, Day, Scope, Spend};
use squadpost_domain::{ActorId, Task, Thread};
use squadpost_store::records::{SpendKey, SpendList, SpendRow};
use squadpost_store::{Unit, boxed};

use crate::Result;

pub(super) async fn add(
    unit: &Unit,
    lists: Vec<SpendList>,
    task: &Task,
    thread: &Thread,
    change: impl Fn(Spend) -> Spend,
) -> Result<()> {
    let key = SpendKey {
        day: Day::of(unit.now()),
        agent: task.agent,
        thread: thread.id,
        squad: task.working_for(thread),
    };
    let stored = unit.get_all::<SpendRow>(lists.iter().map(|&list| (list, key)).collect()).await?;
    let (before, mut hours) =
        stored.into_iter().next().map(|row| (row.spend, row.hours)).unwrap_or_default();
    let (spend, hour) = (change(before), unit.now().start_of_hour());
    if hours.last().is_none_or(|&(last, _)| last < hour) {
        hours.push((hour, before));
    }
    for list in lists {
        let (counts_towards, hours) = (thread.payers(), hours.clone());
        unit.put(&SpendRow { list, key, counts_towards, spend, hours });
    }
    Ok(())
}

/// With those of its sub-issues, and of the issues that its runs have opened.
#[boxed]
pub async fn rows_of_issue(unit: &Unit, issue: &Thread, since: Day) -> Result<Vec<SpendRow>> {
    let topmost = issue.with_ancestors().pop().unwrap_or(issue.id);
    let mut rows = unit.list_up_to(SpendList::Under(topmost).since(since), usize::MAX).await?;
    rows.retain(|row| row.counts_towards.contains(&issue.id));
    Ok(rows)
}

#[boxed]
pub async fn rows_of_agent(unit: &Unit, agent: ActorId, since: Day) -> Result<Vec<SpendRow>> {
    let mut rows = unit.list_up_to(SpendList::of_agent(agent).since(since), usize::MAX).await?;
    rows.retain(|row| row.key.agent == agent);
    Ok(rows)
}

#[boxed]
pub async fn rows_of_workspace(unit: &Unit, since: Day) -> Result<Vec<SpendRow>> {
    let read = |shard| unit.list_up_to(SpendList::Shard(shard).since(since), usize::MAX);
    Ok(try_join_all((0..SpendList::SHARDS).map(read)).await?.concat())
}

/// `None` for a chain, of which only its account knows.
pub(super) async fn spent_in(unit: &Unit, scope: Scope) -> Result<Option<Amount>> {
    let rows = match scope {
        Scope::Chain(_) => return Ok(None),
        Scope::Issue(id) => rows_of_issue(unit, &unit.require(id).await?, Day::default()).await?,
        Scope::Agent(agent, day) => rows_of_agent(unit, agent, day).await?,
        Scope::Squad(_, day) | Scope::Workspace(day) => rows_of_workspace(unit, day).await?,
    };
    let counts =
        |row: &&SpendRow| !matches!(scope, Scope::Squad(id, _) if row.key.squad != Some(id));
    Ok(Some(
        rows.iter()
            .filter(counts)
            .map(|row| row.spend.amount())
            .fold(Amount::default(), Amount::plus),
    ))
}
