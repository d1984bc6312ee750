//! `squadpost comment`.

use anyhow::Result;
use squadpost_client::{Answer, Client};
use squadpost_domain::IssueRef;
use squadpost_render as render;
use squadpost_wire::{Comment, NewComment};

use super::refs::CommentRef;
use crate::body::Body;
use crate::context::Context;
use crate::exit::Exit;

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  squadpost comment 12 '@web-dev please fix the form'
  squadpost comment 12 --reply-to c7 'Use SQLite.'
  squadpost comment 12 --wait-for-all --file plan.md
  git diff --stat | squadpost comment 12 --note -")]
pub(crate) struct Args {
    issue: IssueRef,
    #[command(flatten)]
    body: Body,
    /// The comment or question that this answers, such as c7
    #[arg(long, value_name = "COMMENT")]
    reply_to: Option<CommentRef>,
    /// Wake nobody
    #[arg(long)]
    note: bool,
    /// Be woken once, when every task that this starts has ended
    #[arg(long, conflicts_with = "note")]
    wait_for_all: bool,
    /// Stop the runs under way on the issue and below it, which go on with this comment
    #[arg(long, conflicts_with = "note")]
    now: bool,
    /// Print the receipts, but post nothing
    #[arg(long)]
    dry_run: bool,
}

impl Args {
    pub(crate) fn run(self, context: &Context) -> Result<Exit> {
        let Self { issue, body, reply_to, note, wait_for_all, now: interrupt, dry_run } = self;
        let (body, client) = (body.required()?, context.poster()?);
        let reply_to = reply_to.map(|comment| comment.resolve(&client, issue)).transpose()?;
        let new =
            NewComment { body, reply_to, note, wait_for_all, interrupt, ..NewComment::default() };
        post(context, &client, issue, &new, dry_run)
    }
}

pub(super) fn post(
    context: &Context,
    client: &Client,
    issue: IssueRef,
    new: &NewComment,
    dry_run: bool,
) -> Result<Exit> {
    let answer =
        if dry_run { client.preview_comment(issue, new) } else { client.comment(issue, new) };
    show_receipts(context, &answer?, dry_run)
}

/// Prints what became, or would become, of a comment or a message.
pub(super) fn show_receipts(
    context: &Context,
    answer: &Answer<Comment>,
    dry_run: bool,
) -> Result<Exit> {
    context.show(answer, |comment| render::posted(comment, dry_run))?;
    Ok(Exit::after(&answer.value.receipts))
}
