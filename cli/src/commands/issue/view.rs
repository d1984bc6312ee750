//! Issues in words.

use anyhow::Result;
use squadpost_client::Client;
use squadpost_domain::{IssueRef, Priority, TaskState};
use squadpost_render as render;
use squadpost_wire::{Issue, IssueQuery, Page, PageQuery, TaskQuery};

use crate::commands::usage::now;
use crate::commands::{task, thread};
use crate::context::Context;
use crate::terminal;

const NEWEST_COMMENTS: u64 = 20;

pub(super) fn show(context: &Context, issue: IssueRef) -> Result<()> {
    let client = context.reader()?;
    let answer = client.issue(issue)?;
    if context.json {
        return terminal::print_json(&answer.json);
    }
    let issue = &answer.value;
    let earlier = issue.after.iter().map(|&id| Ok(client.issue(id)?.value));
    let query = IssueQuery { parent: Some(issue.id.into()), ..IssueQuery::default() };
    let mut children = client.issues(&query, PageQuery::default())?.value.items;
    children.sort_by_key(|child| child.number);
    let parts = [
        details(issue),
        render::quoted("It comes after:", &table(&earlier.collect::<Result<Vec<_>>>()?)),
        render::quoted("Sub-issues:", &table(&children)),
        render::quoted("Open or failed tasks:", &unfinished_tasks(&client, issue)?),
        newest_comments(&client, issue)?,
    ];
    terminal::print(&render::join(parts, "\n\n"))
}

/// With the opening, which says what the issue is about.
fn newest_comments(client: &Client, issue: &Issue) -> Result<String> {
    let newest = client.newest_comments(issue.id, NEWEST_COMMENTS)?.value.items;
    let before = newest.first().map_or(0, |first| first.seq - 1);
    let opening = if before > 0 { client.comment_at(issue.id, 1)? } else { None };
    let left_out = (before > 1).then(|| {
        let earlier = render::count(before - 1, "earlier comment");
        format!("Not shown: {earlier}. `squadpost thread {}` prints them all.", issue.number)
    });
    let opening = opening.iter().map(render::comment);
    Ok(render::join(opening.chain(left_out).chain([thread::comments(&newest)]), "\n\n"))
}

fn unfinished_tasks(client: &Client, issue: &Issue) -> Result<String> {
    let mut tasks = Vec::new();
    for state in [TaskState::Running, TaskState::Queued].map(Some) {
        let query = TaskQuery { issue: Some(issue.id.into()), state, ..TaskQuery::default() };
        tasks.extend(client.tasks(&query, PageQuery::default())?.value.items);
    }
    for &id in &issue.failed_tasks {
        tasks.push(client.task(id)?.value);
    }
    Ok(task::view::table(&tasks, ""))
}

fn assignee(issue: &Issue) -> String {
    render::optional(issue.assignee.as_ref().map(|party| &party.name))
}

/// Nothing for the usual one.
fn priority(issue: &Issue) -> String {
    render::optional(Some(issue.priority).filter(|&it| it != Priority::default()))
}

fn evidence(issue: &Issue) -> Option<String> {
    Some(issue.check.as_ref()?.evidence(issue.code.as_ref()?))
}

pub(super) fn details(issue: &Issue) -> String {
    render::fields([
        ("issue", render::issue(issue.number)),
        ("title", issue.title.clone()),
        ("status", issue.status.to_string()),
        ("priority", priority(issue)),
        ("progress", issue.progress.clone()),
        ("assignee", assignee(issue)),
        ("parent", render::optional(issue.parent_number.map(render::issue))),
        ("after", render::join(issue.after_numbers.iter().copied().map(render::issue), ", ")),
        ("branch", render::optional(issue.code.as_ref().map(|code| &code.branch))),
        ("check", render::optional(evidence(issue))),
        ("landing", render::optional(issue.landing.as_ref())),
        ("budget", render::optional(issue.budget)),
        ("gate", render::optional(issue.gate.as_ref().map(|squad| &squad.name))),
        ("guests", render::join(issue.guests.iter().map(|squad| squad.name.clone()), ", ")),
        ("opened", format!("{} by {}", render::time(issue.created_at), issue.creator.name)),
    ])
}

pub(super) fn how_to_restart(Issue { number, assignee, .. }: &Issue) -> String {
    let command = match assignee {
        Some(_) => format!("squadpost comment {number} 'Please go on.'"),
        None => format!("squadpost issue assign {number} NAME"),
    };
    format!("No work restarts by itself. To restart it: {command}")
}

/// Of the issues that another names.
fn table(issues: &[Issue]) -> String {
    let rows = issues.iter().map(|issue| {
        [
            render::issue(issue.number),
            issue.status.to_string(),
            issue.progress.clone(),
            assignee(issue),
            issue.title.clone(),
        ]
    });
    render::table(["ISSUE", "STATUS", "PROGRESS", "ASSIGNEE", "TITLE"], rows, "")
}

pub(super) fn listing(page: &Page<Issue>) -> String {
    let now = now();
    let rows = page.items.iter().map(|issue| {
        [
            render::issue(issue.number),
            issue.status.to_string(),
            issue.progress.clone(),
            assignee(issue),
            render::ago(issue.updated_at, now),
            render::cost(issue.usage.as_ref()),
            render::join([priority(issue), issue.title.clone()], " "),
        ]
    });
    let header = ["ISSUE", "STATUS", "PROGRESS", "ASSIGNEE", "CHANGED", "COST", "TITLE"];
    render::join(
        [render::table(header, rows, "No issues."), render::more(page.next.as_deref())],
        "\n",
    )
}
