//! `squadpost issue`.

mod import;
mod view;

use std::path::PathBuf;

use anyhow::Result;
use squadpost_domain::budget::Budget;
use squadpost_domain::run::Usd;
use squadpost_domain::{IssueRef, IssueStatus, Priority, Progress};
use squadpost_render as render;
use squadpost_wire::{Issue, IssuePatch, IssueQuery, NewIssue};

use self::import::Import;
use super::{Range, budget, code};
use crate::body::{self, Body};
use crate::context::Context;
use crate::exit::{self, Exit};

const PROGRESS: &[&str] =
    &["needs_you", "working", "queued", "waiting", "failed", "finished", "idle"];

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  squadpost issue create 'Fix the login page' --assignee web
  squadpost issue list --status open")]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// Open an issue; assigning it wakes the agent, or the squad's leader
    #[command(after_help = "Examples:
  squadpost issue create 'Fix the login page' 'It hangs on Safari.' --assignee web
  squadpost issue create 'Write the tests' --parent 12 --assignee tester --wait-for-all --body -
  squadpost issue create 'Deploy' --after 12 --after 13 --budget-usd 5 --file plan.md")]
    Create(Create),
    /// Open an issue for each item of a Markdown list, unless one with that title is open
    #[command(
        after_help = "What is indented under an item is its body, and ticked items are left out. \
`(P0)` to `(P3)` sets its priority, `(after 2)` puts it after the file's second item, and `(after #12)` after an issue.

Examples:
  squadpost issue import backlog.md --dry-run
  squadpost issue import backlog.md --assignee team"
    )]
    Import(Import),
    /// Change an issue's title, body or priority
    #[command(
        after_help = "Examples:\n  squadpost issue edit 12 --priority 0\n  squadpost issue edit 12 --title 'Fix the form' --file plan.md"
    )]
    Edit(Edit),
    /// List issues
    #[command(after_help = "Examples:
  squadpost issue list --assignee web --status open login
  squadpost issue list --parent 12 --progress failed")]
    List {
        /// Words that must all be in the title
        words: Vec<String>,
        #[arg(long, value_name = "REF")]
        assignee: Option<String>,
        #[arg(long, value_parser = code::<IssueStatus>(&["open", "closed"]))]
        status: Option<IssueStatus>,
        #[arg(long, value_parser = code::<Progress>(PROGRESS))]
        progress: Option<Progress>,
        /// Only the sub-issues of this one
        #[arg(long, value_name = "ISSUE")]
        parent: Option<IssueRef>,
        #[command(flatten)]
        range: Range,
    },
    /// Show an issue, what it waits for, its sub-issues and its thread; with --json, the issue alone
    #[command(after_help = "Example:\n  squadpost issue show 12")]
    Show(Which),
    /// Hand an issue to an actor or a squad
    #[command(after_help = "Example:\n  squadpost issue assign 12 web")]
    Assign {
        #[command(flatten)]
        which: Which,
        assignee: String,
    },
    /// Leave an issue with nobody
    #[command(after_help = "Example:\n  squadpost issue unassign 12")]
    Unassign(Which),
    /// Change an issue's title
    #[command(after_help = "Example:\n  squadpost issue rename 12 'Fix the sign-up page'")]
    Rename {
        #[command(flatten)]
        which: Which,
        title: String,
    },
    /// Replace the issues that must be finished or closed before this one's tasks run
    #[command(
        override_usage = "squadpost issue after ISSUE EARLIER...\n       squadpost issue after ISSUE --none",
        after_help = "Examples:\n  squadpost issue after 14 12 13\n  squadpost issue after 14 --none"
    )]
    After {
        #[command(flatten)]
        which: Which,
        #[arg(required_unless_present = "none", value_delimiter = ',')]
        earlier: Vec<IssueRef>,
        /// Let it wait for no issue
        #[arg(long, conflicts_with = "earlier")]
        none: bool,
    },
    /// Close issues, and cancel their open tasks
    #[command(after_help = "Example:\n  squadpost issue close 12 13")]
    Close {
        #[arg(required = true, value_name = "ISSUE", value_delimiter = ',')]
        issues: Vec<IssueRef>,
    },
    /// Open a closed issue again
    #[command(after_help = "Example:\n  squadpost issue reopen 12")]
    Reopen(Which),
}

#[derive(Debug, clap::Args)]
struct Which {
    issue: IssueRef,
}

#[derive(Debug, clap::Args)]
struct Create {
    title: String,
    #[command(flatten)]
    body: Body,
    /// BODY, as an option; `-` reads it from standard input
    #[arg(long = "body", value_name = "TEXT", allow_hyphen_values = true, conflicts_with_all = ["words", "file"])]
    text: Option<String>,
    /// An actor or a squad
    #[arg(long, value_name = "REF")]
    assignee: Option<String>,
    /// From 0, whose tasks go first, to 3 [default: 2, or the parent's]
    #[arg(long, value_name = "N")]
    priority: Option<Priority>,
    /// Make it a sub-issue of this one
    #[arg(long, value_name = "ISSUE")]
    parent: Option<IssueRef>,
    /// Be woken once, on the parent, when all such sub-issues are answered
    #[arg(long, requires = "parent")]
    wait_for_all: bool,
    /// Hold its tasks back until this issue is finished or closed; may be repeated
    #[arg(long, value_name = "ISSUE", value_delimiter = ',')]
    after: Vec<IssueRef>,
    /// The most runs for it and its sub-issues
    #[arg(long, value_name = "N")]
    budget_runs: Option<u64>,
    /// The most tokens for it and its sub-issues
    #[arg(long, value_name = "N")]
    budget_tokens: Option<u64>,
    /// The most dollars for it and its sub-issues
    #[arg(long, value_name = "DOLLARS", value_parser = budget::dollars)]
    budget_usd: Option<Usd>,
}

impl Create {
    fn read(self) -> Result<NewIssue> {
        let budget =
            Budget { runs: self.budget_runs, tokens: self.budget_tokens, usd: self.budget_usd };
        let budget = Some(budget).filter(|budget| *budget != Budget::default());
        let Self { title, mut body, text, assignee, priority, parent, wait_for_all, after, .. } =
            self;
        body.words = body.words.or(text);
        body::warn_of_tokens([&title]);
        Ok(NewIssue {
            title,
            body: body.optional()?,
            assignee,
            priority,
            parent,
            after,
            wait_for_all,
            budget,
        })
    }
}

#[derive(Debug, clap::Args)]
#[command(group = clap::ArgGroup::new("change").args(["title", "body", "file", "priority"]).required(true).multiple(true))]
struct Edit {
    issue: IssueRef,
    #[arg(long)]
    title: Option<String>,
    /// It wakes nobody; `-` reads it from standard input
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    body: Option<String>,
    /// Read the body from a file
    #[arg(long, value_name = "PATH", conflicts_with = "body")]
    file: Option<PathBuf>,
    /// From 0, whose tasks go first, to 3
    #[arg(long, value_name = "N")]
    priority: Option<Priority>,
}

impl Edit {
    fn read(self) -> Result<IssuePatch> {
        let Self { title, body, file, priority, .. } = self;
        body::warn_of_tokens(&title);
        let body = Body { words: body, file, ..Body::default() }.optional()?;
        Ok(IssuePatch { title, body, priority, ..IssuePatch::default() })
    }
}

/// One that cannot be closed keeps none of the others open.
fn close(context: &Context, issues: &[IssueRef]) -> Result<Exit> {
    let (client, mut exit) = (context.client()?, Exit::Done);
    let patch = IssuePatch { status: Some(IssueStatus::Closed), ..IssuePatch::default() };
    let words = |issue: &Issue| match issues {
        [_] => view::details(issue),
        _ => format!("Closed {}: {}", render::issue(issue.number), issue.title),
    };
    for &issue in issues {
        match client.update_issue(issue, &patch) {
            Ok(answer) => context.show(&answer, words)?,
            Err(error) if error.is_final() && issues.len() > 1 => {
                exit = exit::report(&error.into())
            }
            Err(error) => return Err(error.into()),
        }
    }
    Ok(exit)
}

const WOKE_NOBODY: &str = "This woke nobody, so no run starts. To have an agent work on it, assign or mention that agent.";

impl Args {
    pub(crate) fn run(self, context: &Context) -> Result<Exit> {
        let keep = IssuePatch::default();
        let patch = |which: Which, patch| -> Result<_> {
            Ok(context.client()?.update_issue(which.issue, &patch)?)
        };
        let is_reopened = matches!(self.action, Action::Reopen(_));
        let assigns = matches!(self.action, Action::Create(_) | Action::Assign { .. });
        let answer = match self.action {
            Action::Create(create) => {
                let new = create.read()?;
                Ok(context.poster()?.create_issue(&new)?)
            }
            Action::Assign { which, assignee } => {
                patch(which, IssuePatch { assignee: Some(Some(assignee)), ..keep })
            }
            Action::Unassign(which) => patch(which, IssuePatch { assignee: Some(None), ..keep }),
            Action::Rename { which, title } => {
                body::warn_of_tokens([&title]);
                patch(which, IssuePatch { title: Some(title), ..keep })
            }
            Action::After { which, earlier, none: _ } => {
                patch(which, IssuePatch { after: Some(earlier), ..keep })
            }
            Action::Edit(edit) => patch(Which { issue: edit.issue }, edit.read()?),
            Action::Close { issues } => return close(context, &issues),
            Action::Import(import) => return import.run(context),
            Action::Reopen(which) => {
                patch(which, IssuePatch { status: Some(IssueStatus::Open), ..keep })
            }
            Action::Show(which) => return view::show(context, which.issue).map(|()| Exit::Done),
            Action::List { words, assignee, status, progress, parent, range } => {
                let q = (!words.is_empty()).then(|| words.join(" "));
                let query = IssueQuery {
                    assignee,
                    status,
                    progress,
                    parent,
                    q,
                    usage: true,
                    ..IssueQuery::default()
                };
                context.show(&context.reader()?.issues(&query, range.into())?, view::listing)?;
                return Ok(Exit::Done);
            }
        }?;
        context.show(&answer, |issue: &Issue| {
            let restart = render::optional(is_reopened.then(|| view::how_to_restart(issue)));
            let is_idle = assigns && issue.assignee.is_some() && issue.receipts.is_empty();
            let idle = render::optional(is_idle.then(|| WOKE_NOBODY.to_owned()));
            render::join(
                [
                    view::details(issue),
                    render::receipts(&issue.receipts, &issue.warnings),
                    restart,
                    idle,
                ],
                "\n\n",
            )
        })?;
        Ok(Exit::after(&answer.value.receipts))
    }
}
