//! Tasks in words.

use squadpost_domain::budget::Spend;
use squadpost_render as render;
use squadpost_wire::{Cause, Page, Run, Task};

use crate::commands::usage::now;

/// With what came of it, or why it is not running.
pub(crate) fn state(task: &Task) -> String {
    let notes = [
        task.outcome.clone(),
        task.cause.as_ref().map(|cause| cause.code.clone()),
        task.reason.map(|reason| reason.to_string()),
    ];
    match render::join(notes.into_iter().flatten(), ", ").as_str() {
        "" => task.state.to_string(),
        notes => format!("{} ({notes})", task.state),
    }
}

fn cause(Cause { code, detail, until }: &Cause) -> String {
    let until = until.map(|at| format!(" until {}", render::time(at)));
    format!("{code}{}: {detail}", render::optional(until))
}

fn place(task: &Task) -> String {
    task.issue_title.clone().unwrap_or_else(|| "(a direct conversation)".to_owned())
}

pub(super) fn fields(task: &Task) -> [(&'static str, String); 15] {
    let reason = task.reason.map(|reason| format!(" ({reason})"));
    [
        ("task", render::task(task)),
        ("on", format!("{} {}", render::thread(task.issue_number, task.thread_id), place(task))),
        ("agent", format!("{} ({})", task.agent.name, task.role)),
        ("state", task.state.to_string() + &render::optional(reason)),
        ("outcome", render::optional(task.outcome.as_ref())),
        ("cause", render::optional(task.cause.as_ref().map(cause))),
        ("attempt", task.attempt.to_string()),
        ("for", render::join(task.delegators.iter().map(|actor| actor.name.clone()), ", ")),
        ("created", render::time(task.created_at)),
        ("started", render::optional(task.started_at.map(render::time))),
        ("ended", render::optional(task.ended_at.map(render::time))),
        ("expires", render::optional(task.lease_expires_at.map(render::time))),
        (
            "spent",
            render::optional(task.usage.as_ref().filter(|it| it.runs > 0).map(render::spent)),
        ),
        ("allowance", render::optional(task.allowance.filter(|it| it.limits_spending()))),
        ("error", render::optional(task.error.as_ref())),
    ]
}

pub(crate) fn table(tasks: &[Task], none: &str) -> String {
    let now = now();
    let rows = tasks.iter().map(|task| {
        let took =
            task.started_at.map(|start| render::span(task.ended_at.unwrap_or(now).since(start)));
        [
            render::task(task),
            task.agent.name.clone(),
            task.attempt.to_string(),
            state(task),
            render::ago(task.created_at, now),
            render::optional(took.filter(|_| task.ended_at.or(task.lease_expires_at).is_some())),
            render::cost(task.usage.as_ref()),
            place(task),
        ]
    });
    render::table(
        ["TASK", "AGENT", "ATTEMPT", "STATE", "CREATED", "TOOK", "COST", "TITLE"],
        rows,
        none,
    )
}

pub(super) fn runs(page: &Page<Run>) -> String {
    match &page.items[..] {
        [] => "The task has not run.".to_owned(),
        runs => render::join(runs.iter().map(run), "\n\n"),
    }
}

fn run(run: &Run) -> String {
    let took = render::span(run.ended_at.unwrap_or_else(now).since(run.started_at));
    let usage = run.usage;
    let counts = [
        (usage.input_tokens, "input"),
        (usage.cached_tokens, "cached"),
        (usage.output_tokens, "output"),
    ];
    let tokens = counts.into_iter().filter_map(|(count, kind)| Some(format!("{} {kind}", count?)));
    let fields = render::fields([
        (
            "run",
            format!("{}, attempt {}: {}", run.number, run.attempt, run.ending.replace('_', " ")),
        ),
        ("started", format!("{}, for {took}", render::time(run.started_at))),
        ("tokens", render::join(tokens, ", ")),
        ("dollars", render::dollars(&Spend::of_run(None, usage).into())),
        (
            "code",
            render::optional(run.code.as_ref().map(|it| format!("{} at {}", it.branch, it.commit))),
        ),
        ("runtime", render::optional(run.runtime.as_ref())),
        ("session", render::optional(run.session_id.as_ref())),
    ]);
    let quoted = |heading, text: &Option<String>| {
        render::quoted(heading, text.as_deref().unwrap_or_default())
    };
    render::join(
        [fields, quoted("Error:", &run.error), quoted("Last words:", &run.last_words)],
        "\n",
    )
}

pub(super) fn listing(page: &Page<Task>) -> String {
    render::join([table(&page.items, "No tasks."), render::more(page.next.as_deref())], "\n")
}
