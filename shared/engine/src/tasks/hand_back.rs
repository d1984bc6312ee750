//! Handing a task back for a cause that a human should know of.

use squadpost_domain::dispatch::{Context, Plan};
use squadpost_domain::readiness::Park;
use squadpost_domain::{Limit, Task, Thread, Timestamp};
use squadpost_store::boxed;

use super::{TaskChange, actor, stage_task};
use crate::{Engine, Identity, LoadedContext, Result};

impl Engine {
    /// Commits a task that has been handed back because its agent's provider refuses it, and keeps
    /// all work from that account for now. A human is told once, until a run completes again.
    #[boxed]
    pub async fn park(
        &self,
        identity: Identity<'_>,
        task: &mut Task,
        (limit, until): (Limit, Option<Timestamp>),
        last_words: Option<&str>,
    ) -> Result<()> {
        let unit = identity.unit;
        let agent = actor(unit, task.agent).await?;
        let key = agent.account_key();
        let known = unit.get::<Park>(key.clone()).await?;
        let is_news = known.as_ref().is_none_or(|park| park.limit != limit);
        let (agent_id, thread) = (agent.id, task.thread);
        let fresh = Park {
            key,
            limit,
            until: Timestamp::default(),
            in_a_row: 0,
            agent: agent_id,
            thread,
            told: Vec::new(),
        };
        let mut park = known.filter(|_| !is_news).unwrap_or(fresh);
        park.extend(until, unit.now());
        if !is_news {
            unit.put(&park);
            return self
                .commit_task(unit, task, TaskChange { last_words, ..TaskChange::default() })
                .await;
        }

        let thread: Thread = unit.require(thread).await?;
        let mut loaded = LoadedContext::of(identity, Some(&thread), Vec::new()).await?;
        loaded.act_in(task.clone());
        let news = crate::view::detail::parked(&agent, &park);
        let tell = |plan: &mut Plan, context: &Context<'_>| {
            plan.notify(context, news.clone(), &plan.responsible_humans(context));
        };
        let plan = loaded.plan(&thread, tell).await?;
        park.told = plan.responsible_humans(&loaded.context());
        unit.put(&park);
        stage_task(unit, task, last_words).await?;
        self.commit_plan(unit, &plan).await
    }

    /// Commits a task that its runner has handed back once too often, and tells a human.
    #[boxed]
    pub async fn tell_of_trouble(
        &self,
        identity: Identity<'_>,
        task: &mut Task,
        last_words: Option<&str>,
    ) -> Result<()> {
        let unit = identity.unit;
        let thread: Thread = unit.require(task.thread).await?;
        let mut loaded = LoadedContext::of(identity, Some(&thread), Vec::new()).await?;
        loaded.act_in(task.clone());
        let plan =
            loaded.plan(&thread, |plan, context| plan.tell_of_trouble(context, task)).await?;
        stage_task(unit, task, last_words).await?;
        self.commit_plan(unit, &plan).await
    }
}
