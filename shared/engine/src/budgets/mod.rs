//! Reserving against budgets, and charging them.
//!
//! A budget has an account only while it is set, so that no claim writes to an item that it need
//! not. The history of what was spent is always kept, and a new account starts from it.

mod history;
mod holds;
mod release;

use squadpost_domain::budget::{Account, Amount, Budget, Day, Scope, SetBudget, Spend};
use squadpost_domain::{Actor, Settings, Task, Thread};
use squadpost_store::records::{SpendKey, SpendList, SpendRow};
use squadpost_store::{Address, Record, Signal, Unit, boxed};

pub use self::history::{rows_of_agent, rows_of_issue, rows_of_workspace};
pub use self::holds::{holding_account, stage_end_of_hold};
pub use self::release::hold_named;
use crate::{Result, tasks, workspace};

/// What finding the accounts of a task in `thread` reads first.
pub(crate) fn prefetch_keys(task: &Task, thread: &Thread) -> impl Iterator<Item = Address> {
    let chain = task.chain.id.map(|id| Account::at(Scope::Chain(id)));
    thread.payers().into_iter().map(Thread::at).chain(chain)
}

/// The accounts that are known to cover `task`, which is that of `agent`, before its thread is read.
pub fn account_keys(unit: &Unit, settings: &Settings, agent: &Actor, task: &Task) -> Vec<Address> {
    let today = Day::of(unit.now());
    let squad =
        task.leads.or(task.squad).filter(|squad| settings.squad_budgets.contains_key(squad));
    let scopes = [
        settings.chain_budget.and(task.chain.id).map(Scope::Chain),
        agent.daily_budget.map(|_| Scope::Agent(agent.id, today)),
        squad.map(|squad| Scope::Squad(squad, today)),
        settings.daily_budget.map(|_| Scope::Workspace(today)),
    ];
    scopes.into_iter().flatten().map(Account::at).collect()
}

/// The history to which a run of `task` is added, if its issue has no parent.
pub(crate) fn history_keys(unit: &Unit, task: &Task) -> [Address; 2] {
    let (day, squad) = (Day::of(unit.now()), task.leads.or(task.squad));
    let key = SpendKey { day, agent: task.agent, thread: task.thread, squad };
    [SpendList::Under(task.thread), SpendList::of_agent(task.agent)]
        .map(|list| SpendRow::at((list, key)))
}

/// The accounts of the budgets that cover a task.
pub(crate) async fn accounts(unit: &Unit, task: &Task) -> Result<Vec<Account>> {
    let settings = workspace::load(unit).await?.settings;
    let thread: Thread = unit.require(task.thread).await?;
    unit.load(prefetch_keys(task, &thread).collect()).await?;
    let today = Day::of(unit.now());
    let mut scopes = Vec::from_iter(task.chain.id.map(Scope::Chain));
    scopes.extend(thread.payers().into_iter().map(Scope::Issue));
    scopes.extend([Scope::Agent(task.agent, today), Scope::Workspace(today)]);
    scopes.extend(task.working_for(&thread).map(|squad| Scope::Squad(squad, today)));

    let mut set = Vec::new();
    for scope in scopes {
        set.extend(terms(unit, &settings, scope).await?.map(|terms| (scope, terms)));
    }
    unit.load(set.iter().map(|&(scope, _)| Account::at(scope)).collect()).await?;
    let mut accounts = Vec::new();
    for (scope, terms) in set {
        accounts.push(account(unit, scope, terms).await?);
    }
    Ok(accounts)
}

/// Like [`accounts`], but for a task that awaits a claim, those of the run that the claim would start.
pub(crate) async fn accounts_ahead(unit: &Unit, task: &Task) -> Result<Vec<Account>> {
    if !task.awaits_claim() || workspace::load(unit).await?.settings.squad_budgets.is_empty() {
        return accounts(unit, task).await;
    }
    let mut claimed = task.clone();
    tasks::learn_role(unit, &mut claimed, &unit.require(task.thread).await?).await?;
    accounts(unit, &claimed).await
}

/// Whether the task's next run would count towards `scope`.
#[boxed]
pub async fn covers(unit: &Unit, scope: Scope, task: &Task) -> Result<bool> {
    Ok(accounts_ahead(unit, task).await?.iter().any(|account| account.scope == scope))
}

async fn terms(unit: &Unit, settings: &Settings, scope: Scope) -> Result<Option<SetBudget>> {
    Ok(match scope {
        Scope::Chain(_) => settings.chain_budget,
        Scope::Issue(id) => {
            unit.require::<Thread>(id).await?.issue().and_then(|issue| issue.budget)
        }
        Scope::Agent(id, _) => tasks::actor(unit, id).await?.daily_budget,
        Scope::Squad(id, _) => settings.squad_budgets.get(&id).copied(),
        Scope::Workspace(_) => settings.daily_budget,
    })
}

async fn account(unit: &Unit, scope: Scope, terms: SetBudget) -> Result<Account> {
    let stored = unit.get::<Account>(scope).await?;
    if let Some(account) = stored.as_ref().filter(|account| account.terms == terms) {
        return Ok(account.clone());
    }
    let stored = stored.unwrap_or_else(|| Account::new(scope, terms, Amount::default()));
    let spent = history::spent_in(unit, scope).await?.unwrap_or(stored.spent);
    let tasks = unit.get_all::<Task>(stored.running_tasks().collect()).await?;
    Ok(stored.under(terms, spent, |id| reported_by(tasks.iter().find(|task| task.id == id)?)))
}

/// What the task's open run has spent, and has not been charged yet.
fn reported_by(task: &Task) -> Option<Amount> {
    let run = task.open_run()?;
    Some(Spend::of_run(None, run.facts.usage).amount().minus(run.charged.amount()))
}

/// What a report or a claim has come to.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reserved {
    pub allowance: Budget,
    /// After the commit, [`Engine::tell_of_budgets`](crate::Engine::tell_of_budgets) has news.
    pub has_news: bool,
}

/// Stages what the task's open run has reported, and its next allowance, in every account.
///
/// It ties the task to the squad that it works for, so that a reassignment cannot strand a
/// reservation in that squad's account. The caller stages the task afterwards.
#[boxed]
pub async fn reserve(unit: &Unit, task: &mut Task) -> Result<Reserved> {
    let Some(reported) = reported_by(task) else { return Ok(Reserved::default()) };
    task.squad = task.working_for(&unit.require(task.thread).await?);
    let mut accounts = accounts(unit, task).await?;
    // A heartbeat changes nothing for a budget that counts only runs.
    let knows_all = |it: &Account| {
        !it.terms.budget.limits_spending() && it.running_tasks().any(|id| id == task.id)
    };
    accounts.retain(|account| !knows_all(account));
    let left = accounts.iter().map(|account| account.still_allows(task.id, reported));
    if let Some(left) = left.collect::<Option<Vec<_>>>()
        && unit.get_all::<Account>(accounts.iter().map(|it| it.scope).collect()).await? == accounts
    {
        let allowance = left.into_iter().fold(Budget::default(), Budget::min);
        return Ok(Reserved { allowance, has_news: false });
    }
    let shares = accounts.iter_mut().map(|account| account.report(task.id, reported));
    let allowance = shares.fold(Budget::default(), Budget::min);
    for account in &mut accounts {
        account.reserve(task.id, allowance);
        if unit.get(account.scope).await?.as_ref() != Some(&*account) {
            unit.put(&*account);
        }
    }
    Ok(Reserved { allowance, has_news: accounts.iter().any(Account::needs_warning) })
}

/// Stages that a run of `task` which has ended spent `total`, of which `charged` is known already.
/// The task's reservation is freed, unless that is a later run's.
#[boxed]
pub async fn charge(unit: &Unit, task: &Task, charged: Spend, total: Spend) -> Result<()> {
    // First, since a new account starts from the history.
    for mut account in accounts(unit, task).await? {
        let was_short = account.shortage().is_some();
        account.spent = account.spent.plus(total.amount()).minus(charged.amount());
        if task.open_run().is_none() {
            account.free(task.id);
        }
        if was_short && account.shortage().is_none() {
            unit.signal(Signal::Everybody);
        }
        unit.put(&account);
    }
    if total == charged {
        return Ok(());
    }
    let thread: Thread = unit.require(task.thread).await?;
    let payers = unit.get_all::<Thread>(thread.payers()).await?;
    let topmost = payers.iter().filter(|it| it.issue().is_some_and(|issue| issue.parent.is_none()));
    let lists = topmost.map(|it| SpendList::Under(it.id)).chain([SpendList::of_agent(task.agent)]);
    history::add(unit, lists.collect(), task, &thread, |spend| spend.plus(total).minus(charged))
        .await
}

/// For after a charge has been committed, which has read all that this needs.
#[boxed]
pub async fn need_warning(unit: &Unit, task: &Task) -> bool {
    accounts(unit, task).await.is_ok_and(|accounts| accounts.iter().any(Account::needs_warning))
}
