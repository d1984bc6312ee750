//! Planning what a run's end adds to its thread.

use squadpost_domain::dispatch::{Author, Ending, LastWords, Plan, Postscript};
use squadpost_domain::{
    CommentKind, Outcome, Party, PartyId, Task, TaskState, Thread, limits, text,
};
use squadpost_store::records::{Queued, RunningTasks, Workspace, comments, skips};
use squadpost_store::{Address, Record, Unit};

use super::{TaskChange, actor};
use crate::compose::Composer;
use crate::{Error, Identity, LoadedContext, Refusal, Result, budgets, workspace};

/// How far back a run's last comment is looked for.
const RECENT_COMMENTS: usize = 100;

/// What ending `task` is known to need before its thread has been read.
pub fn ending_keys(
    unit: &Unit,
    workspace: &Workspace,
    task: &Task,
    result: Option<&str>,
) -> Vec<Address> {
    let humans = workspace.admins.iter().copied().chain(task.chain.origin).map(PartyId::from);
    let parties = humans.map(Party::at);
    let mut keys = Vec::from_iter(parties.chain(LoadedContext::prefetch_keys(task.agent)));
    keys.push(Queued::at((task.agent, task.thread)));
    keys.extend(Composer::new(result.unwrap_or_default()).prefetch_keys());
    keys.extend(budgets::history_keys(unit, task));
    keys
}

/// Also gives `task` its outcome.
pub(super) async fn plan(unit: &Unit, task: &mut Task, change: TaskChange<'_>) -> Result<Plan> {
    let result = change.last_words.filter(|_| task.state() == TaskState::Done);
    let planned = plan_with(unit, task, change, result).await;
    // One that is too long as it was sent is refused, since no quotation could keep all of it.
    match (planned, result.filter(|result| result.len() <= limits::BODY_BYTES)) {
        (Err(Error::Refused { kind: Refusal::TooLarge, .. }), Some(result)) => {
            plan_with(unit, task, change, Some(&text::quotation(result))).await
        }
        (planned, _) => planned,
    }
}

async fn plan_with(
    unit: &Unit,
    task: &mut Task,
    change: TaskChange<'_>,
    result: Option<&str>,
) -> Result<Plan> {
    let composer = Composer::new(result.unwrap_or_default());
    let known = [
        Workspace::at(()),
        Thread::at(task.thread),
        Party::at(task.agent.into()),
        Queued::at((task.agent, task.thread)),
    ];
    unit.load(known.into_iter().chain(LoadedContext::prefetch_keys(task.agent)).collect()).await?;
    let (workspace, agent) = (workspace::load(unit).await?, actor(unit, task.agent).await?);
    let thread: Thread = unit.require(task.thread).await?;
    let found = composer.find(unit).await?;
    let identity = Identity::of(unit, &workspace, Author::Actor(&agent));
    let mut loaded = LoadedContext::of(identity, Some(&thread), found.parties()).await?;
    // What earlier runs owe stays with a run that is under way.
    if RunningTasks::of(unit, task.agent).await?.on(task.thread).is_none_or(|it| it.task == task.id)
    {
        task.inherit(&thread);
    }
    loaded.act_in(task.clone());
    loaded.add_everybody_involved(&thread).await?;
    if result.is_some() && found.parties().is_empty() {
        loaded.add_listeners(&thread).await?;
    }

    let [note, evidence] = [change.postscript, change.evidence].map(|it| it.map(str::to_owned));
    let postscript = Postscript { note, evidence, is_in_vain: change.is_in_vain };
    let ending = match (task.state(), result) {
        (TaskState::Done, Some(_)) => {
            let draft =
                Composer::draft(unit, &found, loaded.directory(), CommentKind::Result).await?;
            Ending::Completed(LastWords::Result(draft.into()), postscript)
        }
        (TaskState::Done, None) => {
            let words = last_comment(unit, task, &thread).await?;
            Ending::Completed(words, postscript)
        }
        _ if change.is_not_needed && was_skipped(unit, task).await? => Ending::Skipped,
        _ if change.is_not_needed => Ending::Read,
        _ => Ending::GivenUp { by: change.cancelled_by },
    };
    let mut plan = loaded
        .plan(&thread, |plan, context| {
            plan.end_task(context, &ending);
            change.commit.inspect(|commit| plan.note_code(context, commit));
        })
        .await?;
    if let Some(ended) = plan.task.take() {
        *task = ended;
    }
    Ok(plan)
}

/// Whether to complete `task` with `result` would answer those who asked. It stages nothing.
pub async fn would_answer(unit: &Unit, task: &Task, result: Option<&str>) -> Result<bool> {
    let mut ended = task.clone();
    ended.complete(unit.now());
    let change = TaskChange { last_words: result, ..TaskChange::default() };
    plan(&unit.afresh(), &mut ended, change).await?;
    Ok(ended.outcome().is_some_and(|outcome| outcome != Outcome::Waiting))
}

/// For a run that ended with no result.
async fn last_comment(unit: &Unit, task: &Task, thread: &Thread) -> Result<LastWords> {
    let has_commented = task.run().is_some_and(|run| run.commented);
    let owed_since = thread.ledger.owed_since(task.agent);
    if !has_commented && owed_since.is_none() {
        return Ok(LastWords::None);
    }
    let recent = unit.list_up_to(comments(task.thread).descending(), RECENT_COMMENTS).await?;
    let mut own = recent.into_iter().filter(|it| it.author == Some(task.agent));
    let words = if has_commented {
        let last = own.find(|it| it.task == Some(task.id) && it.kind == CommentKind::Comment);
        last.map(|comment| LastWords::Comment(comment.into()))
    } else {
        let last = own.find(|it| it.kind == CommentKind::Result && Some(it.seq()) > owed_since);
        last.map(|comment| LastWords::Earlier(comment.into()))
    };
    Ok(words.unwrap_or(LastWords::None))
}

async fn was_skipped(unit: &Unit, task: &Task) -> Result<bool> {
    let from_there = skips(task.agent).after((task.agent, task.inbox_seq.saturating_sub(1)));
    let (next, _) = unit.list(from_there, 1).await?;
    Ok(next.first().is_some_and(|skip| skip.first <= task.inbox_seq))
}
