//! An issue as the API shows it.

use std::collections::BTreeMap;

use futures_util::{StreamExt, TryStreamExt, stream};
use squadpost_domain::budget::{Day, Spend};
use squadpost_domain::{
    Assignee, Comment, Directory, Gate, Issue, Party, PartyId, PartyKind, Progress, Thread,
    ThreadId,
};
use squadpost_store::records::{CodeRecord, RunningTasks, ThreadList};
use squadpost_store::{Record, Unit, boxed};
use squadpost_wire as wire;

use crate::{Result, budgets, view};

const MOST_CHILDREN: usize = 100;
const PARALLEL_QUERIES: usize = 16;

/// Issues as they stand now, without their bodies and sub-issues.
#[boxed]
pub async fn issues(unit: &Unit, threads: &[Thread]) -> Result<Vec<wire::Issue>> {
    let found = || threads.iter().filter_map(|thread| Some((thread, thread.issue()?)));
    let ids = || threads.iter().map(|thread| thread.id);
    let parties = found().flat_map(|(_, issue)| issue_parties(issue)).map(Party::at);
    unit.load(parties.chain(ids().map(CodeRecord::at)).collect()).await?;
    let records = unit.get_all::<CodeRecord>(ids().collect()).await?;
    let codes: BTreeMap<_, _> = records.into_iter().map(|record| (record.issue, record)).collect();
    let related =
        unit.get_all(found().flat_map(|(_, issue)| related_issues(issue)).collect()).await?;
    let (working, directory) = (with_running_tasks(unit, threads).await?, unit.directory()?);
    let show = |(thread, found): (&Thread, &Issue)| {
        let progress =
            if working.contains(&thread.id) { Progress::Working } else { thread.progress() };
        let failed_tasks = thread.ledger.failures().iter().map(|failure| failure.task).collect();
        let (code, check) = codes.get(&thread.id).and_then(CodeRecord::judged).unzip();
        let commit = codes.get(&thread.id).map_or("", CodeRecord::commit);
        wire::Issue {
            failed_tasks,
            landing: thread.landing(commit).map(|landing| landing.to_string()),
            code: code.cloned(),
            check,
            ..issue(&directory, thread.id, found, progress, &related)
        }
    };
    Ok(found().map(show).collect())
}

/// Gives each issue what it and its sub-issues have spent.
#[boxed]
pub async fn add_usage(unit: &Unit, issues: &mut [wire::Issue]) -> Result<()> {
    let threads = unit.get_all::<Thread>(issues.iter().map(|issue| issue.id).collect()).await?;
    let reads = threads.iter().map(|it| budgets::rows_of_issue(unit, it, Day::default()));
    let rows: Vec<_> =
        stream::iter(Vec::from_iter(reads)).buffered(PARALLEL_QUERIES).try_collect().await?;
    for (issue, rows) in issues.iter_mut().zip(rows) {
        issue.usage = Some(rows.iter().map(|row| row.spend).sum::<Spend>().into());
    }
    Ok(())
}

/// `thread` is an issue's.
#[boxed]
pub async fn issue_in_full(unit: &Unit, thread: &Thread) -> Result<wire::Issue> {
    let opening: Comment = unit.require((thread.id, 1)).await?;
    let bodies = view::Bodies::new([opening.body.as_str()].into_iter());
    unit.load_parties(bodies.parties().collect()).await?;
    let mut threads = vec![thread.clone()];
    if thread.issue().is_some_and(|issue| !issue.children.is_empty()) {
        let entries =
            unit.list_up_to(ThreadList::SubIssuesOf(thread.id).entries(), MOST_CHILDREN).await?;
        threads
            .extend(unit.get_all::<Thread>(entries.iter().map(|entry| entry.id).collect()).await?);
    }
    let mut shown = issues(unit, &threads).await?.into_iter();
    let own = shown.next().expect("the thread is an issue");
    let brief = |wire::Issue { id, number, title, status, progress, .. }| wire::SubIssue {
        id,
        number,
        title,
        status,
        progress,
    };
    let body = bodies.relabel(&unit.directory()?).pop();
    Ok(wire::Issue { body, children: shown.map(brief).collect(), ..own })
}

/// Those of `threads` whose heads say `queued`, and in or below which a task is running.
async fn with_running_tasks(unit: &Unit, threads: &[Thread]) -> Result<Vec<ThreadId>> {
    let queued: Vec<_> = threads.iter().filter(|it| it.progress() == Progress::Queued).collect();
    let mut active: BTreeMap<_, _> = queued.iter().map(|&it| (it.id, it.clone())).collect();
    let mut level: Vec<Thread> = active.values().cloned().collect();
    while !level.is_empty() {
        let children =
            level.iter().filter_map(Thread::issue).flat_map(|it| &it.children.unfinished);
        let children =
            children.filter(|(id, it)| *it == Progress::Queued && !active.contains_key(id));
        level = unit.get_all(children.map(|&(id, _)| id).collect()).await?;
        active.extend(level.iter().map(|thread| (thread.id, thread.clone())));
    }
    let mut agents: Vec<_> = active.values().flat_map(|it| it.ledger.agents()).collect();
    agents.sort();
    agents.dedup();
    let running = unit.get_all::<RunningTasks>(agents).await?;
    let busy = running.iter().flat_map(|it| &it.tasks).filter_map(|task| active.get(&task.thread));
    let mut working: Vec<_> = busy.flat_map(Thread::with_ancestors).collect();
    working.retain(|&id| queued.iter().any(|thread| thread.id == id));
    Ok(working)
}

/// Those whom showing the issue names.
pub fn issue_parties(issue: &Issue) -> Vec<PartyId> {
    let gate = issue.gate.iter().flat_map(Gate::squads).map(PartyId::from);
    gate.chain(issue.assignee.map(PartyId::from)).chain([issue.creator.into()]).collect()
}

/// Those whose numbers showing the issue names.
pub fn related_issues(issue: &Issue) -> Vec<ThreadId> {
    issue.after.iter().copied().chain(issue.parent).collect()
}

pub fn issue(
    directory: &Directory,
    id: ThreadId,
    issue: &Issue,
    progress: Progress,
    related: &[Thread],
) -> wire::Issue {
    let number_of = |id| related.iter().find(|thread| thread.id == id)?.number();
    wire::Issue {
        id,
        number: issue.number,
        title: issue.title.clone(),
        body: None,
        status: issue.status,
        priority: issue.priority,
        assignee: issue.assignee.and_then(|it| assignee(directory, it)),
        progress: progress.to_string(),
        parent: issue.parent,
        parent_number: issue.parent.and_then(number_of),
        after: issue.after.clone(),
        after_numbers: issue.after.iter().copied().filter_map(number_of).collect(),
        children: Vec::new(),
        failed_tasks: Vec::new(),
        code: None,
        check: None,
        landing: None,
        budget: issue.budget.map(|it| it.budget),
        gate: issue.gate.as_ref().map(|gate| view::named(directory, gate.host)),
        guests: issue
            .gate
            .iter()
            .flat_map(|gate| &gate.guests)
            .map(|&guest| view::named(directory, guest))
            .collect(),
        creator: view::named(directory, issue.creator),
        created_at: issue.created_at,
        updated_at: issue.updated_at,
        finished_at: issue.finish.map(|finish| finish.at),
        usage: None,
        receipts: Vec::new(),
        warnings: Vec::new(),
    }
}

/// A squad that has been removed goes by its id, and has no link to be mentioned by.
fn assignee(directory: &Directory, assignee: Assignee) -> Option<wire::Party> {
    match (directory.party(assignee), assignee) {
        (Some(party), _) => Some(view::party(party)),
        (None, Assignee::Squad(id)) => Some(wire::Party {
            id: id.into(),
            name: id.to_string(),
            kind: PartyKind::Squad,
            mention: String::new(),
        }),
        (None, Assignee::Actor(_)) => None,
    }
}
