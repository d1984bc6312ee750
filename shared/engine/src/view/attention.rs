//! What waits for a human.

use squadpost_domain::budget::Scope;
use squadpost_domain::ledger::Resolution;
use squadpost_domain::{
    ActorId, Assignee, AttentionKind, Comment, Limit, Party, Progress, Task, Thread, ThreadId, text,
};
use squadpost_store::records::{BudgetHold, Outage, parks};
use squadpost_store::{Record, boxed};
use squadpost_wire as wire;

use super::command;
use crate::{Caller, Result, budgets, tasks, view};

/// A thread's 50 questions must fit a page. The thread has each whole.
const QUESTION_BYTES: usize = 4_000;

/// What waits for the caller in a thread that is on the list of those needing attention.
#[boxed]
pub async fn in_thread(caller: &Caller, thread: &Thread) -> Result<Vec<wire::Attention>> {
    let mut items = questions(caller, thread).await?;
    if is_for(caller, &thread.alerts.told_of_loop).await? {
        items.extend(loop_hold(caller, thread).await?);
    }
    items.extend(failures(caller, thread).await?);
    items.extend(troubles(caller, thread).await?);
    items.extend(stuck(caller, thread).await?);
    items.extend(clash(caller, thread).await?);
    Ok(items)
}

/// All that the caller can deal with in one thread. Any human may release a loop, told of it or not.
#[boxed]
pub async fn about_thread(caller: &Caller, thread: &Thread) -> Result<Vec<wire::Attention>> {
    if caller.actor.is_agent() {
        return Ok(Vec::new());
    }
    let mut items = in_thread(caller, thread).await?;
    if items.iter().all(|item| item.kind != AttentionKind::Loop.as_str()) {
        items.extend(loop_hold(caller, thread).await?);
    }
    if thread.alerts.over_budget {
        items.extend(budget_holds(caller, Some(thread.id)).await?);
    }
    Ok(items)
}

/// What waits for the caller, and is not kept in a thread's head.
#[boxed]
pub async fn in_workspace(caller: &Caller) -> Result<Vec<wire::Attention>> {
    Ok([outages(caller).await?, expired_logins(caller).await?, budget_holds(caller, None).await?]
        .concat())
}

/// What was meant for humans who have all been archived since falls to the admins.
async fn is_for(caller: &Caller, humans: &[ActorId]) -> Result<bool> {
    if humans.is_empty() || humans.contains(&caller.actor.id) || !caller.is_admin() {
        return Ok(humans.contains(&caller.actor.id));
    }
    let found = caller.unit.get_all::<Party>(humans.iter().map(|&id| id.into()).collect()).await?;
    Ok(found.iter().filter_map(Party::as_actor).all(|human| human.archived))
}

async fn item(
    caller: &Caller,
    kind: AttentionKind,
    thread: &Thread,
    detail: String,
) -> Result<wire::Attention> {
    Ok(wire::Attention {
        thread_id: Some(thread.id),
        issue_id: thread.issue().map(|_| thread.id),
        issue_number: thread.number(),
        issue_title: thread.issue().map(|issue| issue.title.clone()),
        conversation: view::threads::participants(&caller.unit, thread).await?,
        ..bare_item(kind, detail)
    })
}

fn bare_item(kind: AttentionKind, detail: String) -> wire::Attention {
    wire::Attention {
        kind: kind.to_string(),
        thread_id: None,
        issue_id: None,
        issue_number: None,
        issue_title: None,
        detail,
        command: None,
        from: None,
        comment_id: None,
        seq: None,
        truncated: false,
        options: Vec::new(),
        task_id: None,
        budget: None,
        since: None,
        conversation: None,
        error: None,
        held_loop: None,
        used_budget: None,
    }
}

async fn named(caller: &Caller, actor: ActorId) -> Result<wire::Named> {
    caller.unit.load_parties(vec![actor.into()]).await?;
    Ok(view::named(&caller.unit.directory()?, actor))
}

async fn questions(caller: &Caller, thread: &Thread) -> Result<Vec<wire::Attention>> {
    let (unit, open) = (&caller.unit, Vec::from_iter(thread.ledger.questions()));
    unit.load(open.iter().map(|question| Comment::at((thread.id, question.seq))).collect()).await?;
    let mut items = Vec::new();
    for question in open {
        if is_for(caller, question.humans).await? {
            let comment: Comment = unit.require((thread.id, question.seq)).await?;
            let body = view::Bodies::new([comment.body.as_str()].into_iter());
            unit.load_parties(body.parties().collect()).await?;
            let body = body.with_names(&unit.directory()?).concat();
            let asker = named(caller, question.asker).await?;
            let answer = match thread.issue() {
                Some(_) => command([
                    "comment",
                    &thread.handle(),
                    "--reply-to",
                    &format!("c{}", question.seq),
                    "ANSWER",
                ]),
                None => {
                    let (to, id) = (format!("@{}", asker.name), comment.id.to_string());
                    command(["send", &to, "--reply-to", &id, "ANSWER"])
                }
            };
            let detail = text::abridged(&body, QUESTION_BYTES);
            items.push(wire::Attention {
                command: Some(answer),
                from: Some(asker),
                comment_id: Some(comment.id),
                seq: Some(question.seq),
                truncated: body.len() > QUESTION_BYTES,
                options: comment.options.unwrap_or_default(),
                ..item(caller, AttentionKind::Question, thread, detail).await?
            });
        }
    }
    Ok(items)
}

async fn loop_hold(caller: &Caller, thread: &Thread) -> Result<Option<wire::Attention>> {
    let held_loop = view::threads::held_loop(&caller.unit, thread).await?;
    if held_loop.is_none() && thread.alerts.told_of_loop.is_empty() {
        return Ok(None);
    }
    Ok(Some(wire::Attention {
        command: Some(command(["release", &thread.handle()])),
        held_loop,
        ..item(caller, AttentionKind::Loop, thread, thread.loop_notice()).await?
    }))
}

async fn failures(caller: &Caller, thread: &Thread) -> Result<Vec<wire::Attention>> {
    let mut items = Vec::new();
    for failure in thread.ledger.failures() {
        if is_for(caller, &failure.humans).await? {
            let (task, agent) = (
                caller.unit.require::<Task>(failure.task).await?,
                named(caller, failure.agent).await?,
            );
            let retry = task_command("retry", thread, &task, &agent);
            let reason = task.reason().map(|reason| format!(" ({reason})")).unwrap_or_default();
            let error = task.error.as_ref().map(|error| format!("\n{error}")).unwrap_or_default();
            let detail = format!(
                "The task of {} ended without an answer{reason}. `{retry}` gives it new attempts.{error}",
                agent.name
            );
            items.push(wire::Attention {
                command: Some(retry),
                from: Some(agent),
                task_id: Some(task.id),
                error: task.error,
                ..item(caller, AttentionKind::Failed, thread, detail).await?
            });
        }
    }
    Ok(items)
}

async fn troubles(caller: &Caller, thread: &Thread) -> Result<Vec<wire::Attention>> {
    let mut items = Vec::new();
    for trouble in &thread.alerts.troubled {
        if is_for(caller, &trouble.humans).await? {
            let task: Task = caller.unit.require(trouble.task).await?;
            let agent = named(caller, trouble.agent).await?;
            let command = Some(task_command("show", thread, &task, &agent));
            let detail = format!(
                "The runner of {} could not run its task, and goes on trying. Mend this where it runs:\n{}",
                agent.name,
                task.error.unwrap_or_default()
            );
            let stuck = item(caller, AttentionKind::Stuck, thread, detail).await?;
            items.push(wire::Attention {
                command,
                from: Some(agent),
                task_id: Some(task.id),
                ..stuck
            });
        }
    }
    Ok(items)
}

async fn clash(caller: &Caller, thread: &Thread) -> Result<Option<wire::Attention>> {
    let humans = thread.last_human.map_or_else(|| caller.workspace.admins.clone(), |it| vec![it]);
    if !thread.has_clashed() || !is_for(caller, &humans).await? {
        return Ok(None);
    }
    let command = Some(command(["issue", "show", &thread.handle()]));
    let clash = item(caller, AttentionKind::Clash, thread, thread.clash_notice()).await?;
    Ok(Some(wire::Attention { command, ..clash }))
}

fn task_command(action: &str, thread: &Thread, task: &Task, agent: &wire::Named) -> String {
    let name = thread.number().map_or(task.id.to_string(), |it| format!("{it}:{}", agent.name));
    command(["task", action, &name])
}

/// The issues whose tasks wait for `blocker`, if that will not finish by itself.
async fn stuck(caller: &Caller, blocker: &Thread) -> Result<Vec<wire::Attention>> {
    let Some(issue) = blocker.issue().filter(|_| blocker.has_stuck_dependents()) else {
        return Ok(Vec::new());
    };
    let assignee = match issue.assignee {
        Some(Assignee::Actor(id)) => Some(tasks::actor(&caller.unit, id).await?),
        _ => None,
    };
    let human = assignee.filter(|actor| !actor.is_agent() && !actor.archived);
    let has_gone_wrong = blocker.progress() == Progress::Failed
        || blocker.ledger.resolution() == Some(Resolution::Unanswered);
    let label = blocker.label();
    let cause = match &human {
        Some(human) => format!("which {} has. Close {label} when it is done,", human.name),
        None if has_gone_wrong => {
            format!(
                "whose work has failed or was called off. Restart the work there, close {label},"
            )
        }
        None => format!("which nobody has been asked to do. Assign it, close {label},"),
    };
    let mut items = Vec::new();
    for thread in caller.unit.get_all::<Thread>(issue.dependents.clone()).await? {
        let responsible = human.as_ref().map(|human| human.id).or(thread.last_human);
        let humans = responsible.map_or_else(|| caller.workspace.admins.clone(), |it| vec![it]);
        if thread.has_work_ahead() && is_for(caller, &humans).await? {
            let command = Some(command(["issue", "show", &blocker.handle()]));
            let detail = format!(
                "{} comes after {label}, {cause} or take it out of `after`.",
                thread.label()
            );
            let stuck = item(caller, AttentionKind::Stuck, &thread, detail).await?;
            items.push(wire::Attention { command, ..stuck });
        }
    }
    Ok(items)
}

async fn outages(caller: &Caller) -> Result<Vec<wire::Attention>> {
    let mut items = Vec::new();
    for outage in caller.unit.list_up_to(Outage::all(), usize::MAX).await? {
        let humans =
            if outage.humans.is_empty() { &caller.workspace.admins } else { &outage.humans };
        if is_for(caller, humans).await? {
            let stuck = bare_item(AttentionKind::Stuck, outage.detail);
            items.push(wire::Attention { since: Some(outage.since), ..stuck });
        }
    }
    Ok(items)
}

async fn expired_logins(caller: &Caller) -> Result<Vec<wire::Attention>> {
    let unit = &caller.unit;
    let mut items = Vec::new();
    for park in unit.list_up_to(parks(), usize::MAX).await? {
        if park.limit == Limit::Login
            && is_for(caller, &park.told).await?
            && let Party::Actor(agent) = unit.require(park.agent.into()).await?
            && !agent.archived
        {
            let thread = unit.require(park.thread).await?;
            let detail = view::detail::parked(&agent, &park);
            let stuck = item(caller, AttentionKind::Stuck, &thread, detail).await?;
            let from = named(caller, agent.id).await?;
            let command = Some(command(["resume", &format!("@{}", from.name)]));
            items.push(wire::Attention { command, from: Some(from), ..stuck });
        }
    }
    Ok(items)
}

async fn budget_holds(caller: &Caller, only_in: Option<ThreadId>) -> Result<Vec<wire::Attention>> {
    let unit = &caller.unit;
    let mut items = Vec::new();
    for hold in unit.list_up_to(BudgetHold::all(), usize::MAX).await? {
        // Whoever was told of a chain's budget, only admins can raise it.
        let may_raise = caller.is_admin() && matches!(hold.scope, Scope::Chain(_));
        if only_in.is_none_or(|thread| thread == hold.thread)
            && (may_raise || is_for(caller, &hold.humans).await?)
            && let Some(account) = budgets::holding_account(unit, &hold).await?
        {
            let detail = view::budgets::used_up(unit, &account).await?;
            let thread = unit.require(hold.thread).await?;
            let held = item(caller, AttentionKind::Budget, &thread, detail).await?;
            let used_budget = Some(view::budgets::used(unit, &account).await?);
            let name = view::budgets::name(unit, hold.scope).await?;
            let command = Some(view::budgets::release_command(&name));
            items.push(wire::Attention { command, budget: Some(name), used_budget, ..held });
        }
    }
    Ok(items)
}
