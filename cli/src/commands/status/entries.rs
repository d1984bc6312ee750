//! What the status says of each issue and task.

use squadpost_domain::{AttentionKind, Timestamp};
use squadpost_render as render;
use squadpost_wire::{Attention, Candidate, FinalAnswer, Finished, Task};

use super::Entry;

pub(super) fn attention(item: &Attention) -> Entry {
    let from = render::optional(item.from.as_ref().map(|actor| &actor.name));
    let options = (!item.options.is_empty()).then(|| format!("[{}]", item.options.join(" | ")));
    let words = if item.kind == AttentionKind::Question.as_str() {
        render::join([format!("{from}: {}", item.detail), render::optional(options)], " ")
    } else {
        item.detail.clone()
    };
    let nameless = if item.thread_id.is_some() { "(a conversation)" } else { "(the workspace)" };
    Entry {
        number: item.issue_number,
        title: item.issue_title.as_deref().unwrap_or(nameless).to_owned(),
        facts: item.kind.clone(),
        command: item.command.as_deref().unwrap_or("squadpost attention").to_owned(),
        words,
        code: None,
        evidence: None,
    }
}

pub(super) fn finished(Finished { issue, sub_issues, answer, code, .. }: &Finished) -> Entry {
    let below = (*sub_issues > 0).then(|| format!("(+{})", render::count(sub_issues, "sub-issue")));
    // A runner ends a result by naming its branch.
    let trailer = code.as_ref().map(|code| format!("\n\nBranch `{}`", code.branch));
    let words = answer.as_ref().map(|FinalAnswer { from, text, .. }| {
        let end = trailer.and_then(|trailer| text.rfind(&trailer)).unwrap_or(text.len());
        format!("{}: {}", from.name, &text[..end])
    });
    Entry {
        number: Some(issue.number),
        title: render::join([issue.title.clone(), render::optional(below)], " "),
        facts: render::join(
            [render::cost(issue.usage.as_ref()), render::optional(issue.landing.as_ref())],
            ", ",
        ),
        command: format!("squadpost issue show {}", issue.number),
        words: render::optional(words),
        code: code.clone().filter(|_| issue.landing.is_none()),
        evidence: answer
            .as_ref()
            .and_then(|it| it.evidence.clone())
            .filter(|_| issue.landing.is_none()),
    }
}

/// One that is ready has its answer, and any other what keeps it from being so.
pub(super) fn candidate(candidate: &Candidate) -> Entry {
    let Candidate { issue, detail, command, answer, .. } = candidate;
    let is_ready = candidate.is_ready();
    Entry {
        number: Some(issue.number),
        title: issue.title.clone(),
        facts: render::cost(issue.usage.as_ref()),
        command: if is_ready {
            format!("squadpost diff {}", issue.number)
        } else {
            command.clone()
        },
        words: if is_ready { render::optional(answer.as_ref()) } else { detail.clone() },
        code: issue.code.clone().map(Into::into),
        evidence: issue.check.as_ref().zip(issue.code.as_ref()).map(|(it, code)| it.evidence(code)),
    }
}

/// A command says last why it failed, and Squadpost first.
pub(super) fn failed(task: &Task) -> Entry {
    let lines = task.error.iter().flat_map(|it| it.lines());
    let mut lines = lines.filter(|line| !line.trim_matches([' ', '\t', '`']).is_empty());
    let error = lines.next().map(|first| match lines.next_back() {
        Some(last) => format!("{first} … {last}"),
        None => first.to_owned(),
    });
    let reason = render::optional(task.reason);
    let words = format!("{}: {}", task.agent.name, error.as_ref().unwrap_or(&reason));
    let facts = render::join([reason, render::cost(task.usage.as_ref())], ", ");
    Entry { words, ..of_task(task, "retry", facts) }
}

pub(super) fn running(task: &Task, now: Timestamp) -> Entry {
    let span = render::optional(task.started_at.map(|at| render::span(now.since(at))));
    let usage =
        task.usage.as_ref().filter(|it| it.runs_without_tokens < it.runs || it.usd.is_some());
    of_task(task, "log -f", render::join([span, render::cost(usage)], ", "))
}

pub(super) fn waiting(task: &Task) -> Entry {
    let cause = task.cause.as_ref();
    let facts = cause.map_or("queued", |cause| &cause.code).replace('_', " ");
    Entry { words: render::optional(cause.map(|it| &it.detail)), ..of_task(task, "show", facts) }
}

fn of_task(task: &Task, action: &str, facts: String) -> Entry {
    let name = match task.issue_number {
        Some(issue) => format!("{issue}:{}", task.agent.name),
        None => task.id.to_string(),
    };
    let conversation = || format!("(a conversation with {})", task.agent.name);
    Entry {
        number: task.issue_number,
        title: task.issue_title.clone().unwrap_or_else(conversation),
        facts,
        command: format!("squadpost task {action} {}", shlex::try_quote(&name).unwrap_or_default()),
        words: String::new(),
        code: None,
        evidence: None,
    }
}
