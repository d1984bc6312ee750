//! From format 1 to format 2.

use squadpost_domain::inbox::{Message, Watermark};
use squadpost_domain::ledger::{Ask, Event, Failure, Ledger, Report, Role, RunEnd, Source};
use squadpost_domain::{
    ActorId, Comment, CommentKind, Decision, Issue, OutboxCommand, PartyKind, Reason, Seqs, Task,
    TaskState, Thread, ThreadId, Via, WorkspaceId, limits,
};
use squadpost_store::records::{
    HeldWakes, NameEntry, OutboxRow, Queued, TASK_SHARDS, ThreadList, Workspace, messages,
    tasks_in_shard, tasks_on,
};
use squadpost_store::{Record, Unit};

use super::index_all;
use crate::commit::stage_head;
use crate::{Engine, Result, threads};

/// Gives each issue its number, in the order of creation, and its head all that format 1 left to
/// its tasks, its outbox and its held wakes to say.
pub(super) async fn number_issues(engine: &Engine, workspace: WorkspaceId) -> Result<()> {
    let unit = engine.unit(workspace);
    for entry in unit.list_up_to(ThreadList::Issues.entries(), usize::MAX).await? {
        while !engine.retry(|| number_topmost(engine, workspace, entry.id)).await? {}
    }
    // Conversations had no tasks, but the loop guard may hold wakes in them.
    let held = unit.list_up_to(HeldWakes::all(), usize::MAX).await?;
    for row in held.iter().filter(|row| row.thread.is_conversation()) {
        let attempt = || async {
            let unit = engine.unit(workspace);
            let before: Thread = unit.require(row.thread).await?;
            // Another process has done it, and the conversation may have gone on since.
            if before.has_held {
                return Ok(());
            }
            let mut thread = Thread { has_held: true, ..before.clone() };
            note_open_work(&unit, &mut thread, &[]).await?;
            stage_head(&unit, Some(&before), &thread);
            engine.commit(&unit).await
        };
        engine.retry(attempt).await?;
    }
    Ok(())
}

/// Numbers the issue, or first an issue above it: clocks can give a parent the later id. Returns
/// whether the issue itself has its number now.
async fn number_topmost(engine: &Engine, workspace: WorkspaceId, id: ThreadId) -> Result<bool> {
    let unit = engine.unit(workspace);
    let mut line: Vec<Thread> = vec![unit.require(id).await?];
    while let Some(parent) = line.last().and_then(Thread::issue).and_then(|issue| issue.parent) {
        line.push(unit.require(parent).await?);
    }
    let Some(place) = line.iter().rposition(|it| it.number() == Some(0)) else { return Ok(true) };
    let above = &line[(place + 1).max(line.len().saturating_sub(limits::ANCESTORS))..];
    let mut thread = line[place].clone();

    let tasks = unit.list_up_to(tasks_on(thread.id), usize::MAX).await?;
    // Written again, so that the sweeper learns of those that nobody claims.
    for task in tasks.iter().filter(|task| task.state() == TaskState::Queued) {
        let rewrite = || async {
            let unit = unit.afresh();
            unit.put(&unit.require::<Task>(task.id).await?);
            engine.commit(&unit).await
        };
        engine.retry(rewrite).await?;
    }
    note_open_work(&unit, &mut thread, &tasks).await?;
    thread.has_held = !unit.list(HeldWakes::on(thread.id), 1).await?.0.is_empty();
    let number = threads::take_number(&unit, thread.id).await?;
    if let Some(issue) = thread.issue_mut() {
        (issue.number, issue.ancestors) = (number, above.iter().map(|it| it.id).collect());
    }
    let last_change = thread.issue().map(|issue| issue.updated_at).unwrap_or_default();
    thread.note_finish(last_change);
    stage_head(&unit, None, &thread);
    unit.index(&thread);

    let mut change = (thread.id, None, thread.as_child());
    for before in above {
        let mut parent = before.clone();
        parent
            .issue_mut()
            .into_iter()
            .for_each(|it| it.children.update(change.0, change.1, change.2));
        parent.note_finish(last_change);
        stage_head(&unit, Some(before), &parent);
        change = (parent.id, Some(before.as_child()), parent.as_child());
    }
    engine.commit(&unit).await?;
    Ok(place == 0)
}

async fn note_open_work(unit: &Unit, thread: &mut Thread, tasks: &[Task]) -> Result<()> {
    let held = unit.list_up_to(HeldWakes::on(thread.id), usize::MAX).await?;
    let mut wakes: Vec<(u64, ActorId)> = Vec::new();
    for task in tasks.iter().filter(|task| task.is_open()) {
        wakes.extend(task.triggers.iter().map(|seq| (seq, task.agent)));
    }
    for row in &held {
        wakes.extend(row.wakes.iter().map(|&(target, _)| (row.seq, target)));
    }
    for row in unit.list_up_to(OutboxRow::of(thread.id), usize::MAX).await? {
        if let OutboxCommand::Deliver { seq, targets } = row.command {
            wakes.extend(targets.into_iter().map(|target| (seq, target)));
        }
    }
    unit.load(wakes.iter().map(|&(seq, _)| Comment::at((thread.id, seq))).collect()).await?;
    unit.load_parties(wakes.iter().map(|&(_, target)| target.into()).collect()).await?;
    let directory = unit.directory()?;

    let humans = match thread.last_human {
        Some(human) => vec![human],
        None => unit.require::<Workspace>(()).await?.admins,
    };
    let is_looping = held.iter().any(|row| row.targets(Reason::LoopGuard).next().is_some());
    if is_looping && !thread.is_closed() {
        thread.alerts.told_of_loop.clone_from(&humans);
    }
    let last = tasks.iter().filter(|task| !task.is_open()).max_by_key(|task| task.ended_at());
    if last.is_some_and(|last| last.state() == TaskState::Done) {
        note_answer(&mut thread.ledger);
    }
    wakes.sort();
    for (seq, agent) in wakes.into_iter().filter(|&(_, target)| directory.is_agent(target)) {
        let Some(comment) = unit.get::<Comment>((thread.id, seq)).await? else { continue };
        let Some(decision) = comment.decision_on(agent) else { continue };
        let is_withdrawn =
            |issue: &Issue| issue.has_withdrawn(seq, decision.via == Via::Assignment);
        if thread.takes_tasks() && !thread.issue().is_some_and(is_withdrawn) {
            note_wake(&mut thread.ledger, &comment, decision);
        }
    }
    if let Some(last) = last.filter(|it| it.state() == TaskState::Failed && !thread.is_closed()) {
        let (task, agent, seq) = (last.id, last.agent, thread.seq);
        thread.ledger.apply(Event::FailureTold(Failure { task, agent, seq, humans }));
    }
    Ok(())
}

/// Format 1 did not say who had asked for the work that is done.
fn note_answer(ledger: &mut Ledger) {
    let nobody = ActorId::SQUADPOST;
    ledger.apply(Event::Asked(Ask { is_begun: true, ..Ask::new(0, nobody, nobody, Role::Own) }));
    ledger.apply(Event::RunEnded {
        agent: nobody,
        triggers: &Seqs::default(),
        how: RunEnd::Answers,
    });
    ledger.apply(Event::Concluded);
}

fn note_wake(ledger: &mut Ledger, comment: &Comment, decision: &Decision) {
    let (seq, to, asker) =
        (comment.seq(), decision.target, comment.author.unwrap_or(ActorId::SQUADPOST));
    let role = match decision.via {
        Via::Assignment => Role::Assignment,
        _ if ledger.debtors().any(|agent| agent == asker) => Role::Side,
        _ => Role::Own,
    };
    ledger.apply(if decision.report && role != Role::Assignment {
        let is_from_a_run = comment.kind == CommentKind::Comment && comment.task.is_some();
        let (source, is_update) =
            (Source::Actor(asker), is_from_a_run && decision.via == Via::Reply);
        Event::Reported(Report { seq, to, source, is_update, is_for_agent: true, held_by: None })
    } else {
        Event::Asked(Ask::new(seq, asker, to, role))
    });
}

/// Takes the expiry off the mail that humans have not read.
pub(super) async fn keep_humans_mail(engine: &Engine, workspace: WorkspaceId) -> Result<()> {
    const AT_ONCE: usize = 50;
    let unit = engine.unit(workspace);
    let names = unit.list_up_to(NameEntry::all(), usize::MAX).await?;
    for entry in names.iter().filter(|entry| entry.kind == PartyKind::Human) {
        let human = ActorId(entry.party.0);
        let mut after = Some(unit.get::<Watermark>(human).await?.map_or(0, |it| it.seq));
        while let Some(seq) = after {
            let keep_page = || async {
                let unit = unit.afresh();
                let (page, more) = unit.list(messages(human).after((human, seq)), AT_ONCE).await?;
                let next = page.last().map(|last| last.seq).filter(|_| more);
                page.into_iter().for_each(|it| unit.put(&Message { for_human: true, ..it }));
                engine.commit(&unit).await.map(|()| next)
            };
            after = engine.retry(keep_page).await?;
        }
    }
    Ok(())
}

/// Writes the index entries of names, tasks and held wakes. Issues get theirs with their numbers.
pub(super) async fn build_indexes(engine: &Engine, workspace: WorkspaceId) -> Result<()> {
    index_all(engine, workspace, NameEntry::all).await?;
    index_all(engine, workspace, HeldWakes::all).await?;
    for shard in 0..TASK_SHARDS {
        index_all(engine, workspace, || tasks_in_shard(shard)).await?;
    }
    let names = engine.unit(workspace).list_up_to(NameEntry::all(), usize::MAX).await?;
    for agent in names.iter().filter(|entry| entry.kind == PartyKind::Agent) {
        index_all(engine, workspace, || Queued::of(ActorId(agent.party.0))).await?;
    }
    Ok(())
}
