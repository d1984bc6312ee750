//! Telling a human of a budget that is running out.

use crate::commit::{stage_commands, stage_plan};
use squadpost_domain::budget::{Account, Scope, Shortage};
use squadpost_domain::dispatch::{Author, Context, Plan};
use squadpost_domain::{ActorId, Task, TaskId, Thread, WorkspaceId};
use squadpost_store::records::BudgetHold;
use squadpost_store::{Unit, boxed};

use super::{account, accounts_ahead, terms};
use crate::view::budgets as words;
use crate::{Engine, Identity, LoadedContext, Result, workspace};

/// The account of a hold, unless the budget has been changed or its day has ended since, or none of
/// the tasks that it held is open.
#[boxed]
pub async fn holding_account(unit: &Unit, hold: &BudgetHold) -> Result<Option<Account>> {
    let terms = terms(unit, &workspace::load(unit).await?.settings, hold.scope).await?;
    let is_over = hold.scope.ends_at().is_some_and(|end| end <= unit.now());
    let Some(terms) = terms.filter(|terms| terms.set_at == hold.set_at && !is_over) else {
        return Ok(None);
    };
    let account = account(unit, hold.scope, terms).await?;
    let holds_work = unit.get_all::<Task>(hold.tasks.clone()).await?.iter().any(Task::is_open);
    Ok((holds_work && account.shortage() == Some(Shortage::UsedUp)).then_some(account))
}

/// For the claim of a task in a thread whose work a budget has held.
#[boxed]
pub async fn stage_end_of_hold(unit: &Unit, thread: &Thread) -> Result<()> {
    let workspace = workspace::load(unit).await?;
    let mut loaded = LoadedContext::of(
        Identity::of(unit, &workspace, Author::Squadpost),
        Some(thread),
        Vec::new(),
    )
    .await?;
    let plan = loaded.plan(thread, end_hold).await?;
    stage_plan(unit, &plan);
    plan.parts().for_each(|part| stage_commands(unit, part));
    Ok(())
}

pub(super) fn end_hold(plan: &mut Plan, _: &Context<'_>) {
    plan.thread.alerts.over_budget = false;
}

impl Engine {
    /// Tells the responsible human, once, that a budget holds the task, or else that one of its
    /// budgets is four fifths used. If this fails, the next claim, report or review does it.
    #[boxed]
    pub async fn tell_of_budgets(&self, workspace: WorkspaceId, task: TaskId) {
        if let Err(error) = self.retry(|| self.tell_once(workspace, task)).await {
            tracing::warn!(%error, task_id = %task, "news of a budget is left for later");
        }
    }

    async fn tell_once(&self, workspace: WorkspaceId, id: TaskId) -> Result<()> {
        let unit = self.unit(workspace);
        let task: Task = unit.require(id).await?;
        let accounts = accounts_ahead(&unit, &task).await?;
        let holding = accounts
            .iter()
            .find(|it| task.awaits_claim() && it.shortage() == Some(Shortage::UsedUp));
        let Some(account) = holding.or_else(|| accounts.iter().find(|it| it.needs_warning()))
        else {
            return Ok(());
        };
        if let Some(mut hold) = unit.get::<BudgetHold>(account.scope.to_string()).await?
            && holding.is_some()
            && holding_account(&unit, &hold).await?.is_some()
        {
            if !hold.tasks.contains(&id) && hold.tasks.len() < BudgetHold::MOST_TASKS {
                hold.tasks.push(id);
                unit.put(&hold);
            }
            return self.commit(&unit).await;
        }

        let (record, thread) =
            (workspace::load(&unit).await?, unit.require::<Thread>(task.thread).await?);
        let mut loaded = LoadedContext::of(
            Identity::of(&unit, &record, Author::Squadpost),
            Some(&thread),
            Vec::new(),
        )
        .await?;
        loaded.act_in(task);
        let news = match holding {
            Some(account) => words::used_up(&unit, account).await?,
            None => words::warning(&unit, account).await?,
        };
        let tell = |plan: &mut Plan, context: &Context<'_>| {
            plan.notify(context, news.clone(), &responsible(plan, context, account.scope));
            plan.thread.alerts.over_budget |= holding.is_some();
        };
        let plan = loaded.plan(&thread, tell).await?;
        if holding.is_some() {
            let (scope, set_at) = (account.scope, account.terms.set_at);
            let humans = responsible(&plan, &loaded.context(), scope);
            unit.put(&BudgetHold { scope, set_at, thread: thread.id, humans, tasks: vec![id] });
            tracing::warn!(task_id = %id, budget = %scope, "a budget holds work");
        }
        let mut account = account.clone();
        account.warned = true;
        unit.put(&account);
        self.commit_plan(&unit, &plan).await
    }
}

/// A daily budget is the admins', who alone can change it.
fn responsible(plan: &Plan, context: &Context<'_>, scope: Scope) -> Vec<ActorId> {
    if scope.ends_at().is_some() {
        context.admins.to_vec()
    } else {
        plan.responsible_humans(context)
    }
}
