//! What a human can do about a budget that holds work.

use std::collections::BTreeSet;

use squadpost_domain::budget::{Account, Budget, Scope, SetBudget, Shortage};
use squadpost_domain::{Party, Task, Thread};
use squadpost_store::records::{BudgetHold, Workspace};
use squadpost_store::{Signal, Unit, boxed};
use squadpost_wire as wire;

use super::account;
use super::holds::{end_hold, holding_account};
use crate::view::budgets as words;
use crate::{Caller, Engine, Error, Identity, LoadedContext, Refusal, Result, tasks};

#[boxed]
pub async fn hold_named(unit: &Unit, name: &str) -> Result<(BudgetHold, Account)> {
    for hold in unit.list_up_to(BudgetHold::all(), usize::MAX).await? {
        if words::name(unit, hold.scope).await? == name
            && let Some(account) = holding_account(unit, &hold).await?
        {
            return Ok((hold, account));
        }
    }
    let detail = "That budget holds nothing now: somebody was quicker, or it has been changed. `squadpost attention` shows those that do.";
    Err(Refusal::Conflict.error("already_released", detail))
}

impl Engine {
    /// Lets as much again be spent, raises the budget, or has the work that it holds cancelled.
    #[boxed]
    pub async fn release_budget(
        &self,
        caller: &Caller,
        request: &wire::BudgetRelease,
    ) -> Result<()> {
        caller.require_human("release what a budget holds")?;
        let saw = request.saw.clone().unwrap_or_default();
        let attempt = || async {
            let unit = caller.unit.afresh();
            let (hold, mut account) = hold_named(&unit, &request.budget).await?;
            if !hold.humans.contains(&caller.actor.id) && !caller.is_admin() {
                return Err(Error::forbidden(
                    "Only those who were told of this budget, and admins, may release it.",
                ));
            }
            let limits = account.terms.budget;
            if saw.limits.is_some_and(|seen| seen != limits) {
                let detail =
                    format!("That budget has been set to {limits} meanwhile. Nothing was done.");
                return Err(Refusal::Conflict.error("changed", detail));
            }
            unit.delete::<BudgetHold>(hold.scope.to_string());
            unit.signal(Signal::Everybody);
            if let Some(budget) = request.raise_to {
                return self.raise(caller, &unit, hold.scope, budget).await.map(|()| hold);
            }
            if request.discard {
                let seen = unit.get_all::<Task>(saw.tasks.clone()).await?;
                let until = seen
                    .iter()
                    .filter_map(|it| it.chain.id)
                    .map(squadpost_domain::ChainId::started_at)
                    .max();
                account.discard(caller.actor.id, until.unwrap_or(unit.now()));
            } else {
                account.release();
            }
            unit.put(&account);
            self.commit(&unit).await.map(|()| hold)
        };
        let hold = self.retry(attempt).await?;
        // The release is stored, and claims and reviews do whatever this leaves undone.
        let workspace = caller.unit.workspace();
        let _ = self.change_thread(workspace, hold.thread, &end_hold).await;
        if request.discard {
            for task in BTreeSet::from_iter(hold.tasks.into_iter().chain(saw.tasks)) {
                let _ = self.review_task_now(workspace, task).await;
            }
        }
        Ok(())
    }

    /// Commits `unit`.
    async fn raise(
        &self,
        caller: &Caller,
        unit: &Unit,
        scope: Scope,
        budget: Budget,
    ) -> Result<()> {
        if !caller.is_admin() && !matches!(scope, Scope::Issue(_)) {
            return Err(Error::forbidden("Only an admin may raise this budget. Ask one."));
        }
        if budget == Budget::default() {
            return Err(Error::invalid("raise_to", "give `runs`, `tokens` or `usd`"));
        }
        let terms = SetBudget { budget, set_at: unit.now() };
        // A new budget counts all that was spent, also before an earlier release.
        let raised = account(unit, scope, terms).await?;
        if raised.shortage() == Some(Shortage::UsedUp) {
            let used = raised.used_of_budget();
            let detail = format!(
                "Its work has used {used} in all, so a budget of {budget} would still hold it. Give more."
            );
            return Err(Refusal::Conflict.error("still_used_up", detail));
        }
        let mut workspace: Workspace = unit.require(()).await?;
        match scope {
            Scope::Issue(id) => {
                let (identity, thread) =
                    (Identity { unit, ..caller.identity() }, unit.require::<Thread>(id).await?);
                let mut loaded = LoadedContext::of(identity, Some(&thread), Vec::new()).await?;
                let plan = loaded
                    .plan(&thread, |plan, context| plan.set_budget(context, Some(budget)))
                    .await?;
                return self.commit_plan(unit, &plan).await;
            }
            Scope::Agent(id, _) => {
                let mut agent = tasks::actor(unit, id).await?;
                agent.daily_budget = Some(terms);
                unit.put(&Party::Actor(agent));
                return self.commit(unit).await;
            }
            Scope::Squad(id, _) => workspace.settings.squad_budgets.extend([(id, terms)]),
            Scope::Chain(_) => workspace.settings.chain_budget = Some(terms),
            Scope::Workspace(_) => workspace.settings.daily_budget = Some(terms),
        }
        unit.put(&workspace);
        self.commit(unit).await
    }
}
