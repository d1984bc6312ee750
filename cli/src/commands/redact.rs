//! `squadpost redact`.

use anyhow::Result;
use squadpost_domain::IssueRef;
use squadpost_render as render;

use super::refs::CommentRef;
use crate::body;
use crate::context::Context;
use crate::exit::Exit;

const STILL_KNOWN: &str = "Whoever has read it still knows it, a model too: replace any secret.";

#[derive(Debug, clap::Args)]
#[command(after_help = "A comment is for its author and for admins to redact, and a text for any \
human. Neither can be undone.

Examples:
  squadpost redact 12 c7
  squadpost redact 12 --text - < key.txt")]
pub(crate) struct Args {
    /// An issue, or the id of a channel or a conversation
    thread: IssueRef,
    /// Its number, such as c7
    #[arg(required_unless_present = "text")]
    comment: Option<CommentRef>,
    /// Remove the text on standard input from all that the issue and its sub-issues hold
    #[arg(long, value_name = "-", value_parser = ["-"], hide_possible_values = true, conflicts_with = "comment")]
    text: Option<String>,
}

impl Args {
    pub(crate) fn run(self, context: &Context) -> Result<Exit> {
        let client = context.client()?;
        if let Some(comment) = self.comment {
            let answer = client.redact(self.thread, comment.resolve(&client, self.thread)?)?;
            context.show(&answer, |comment| format!("Redacted c{}. {STILL_KNOWN}", comment.seq))?;
            return Ok(Exit::Done);
        }
        let answer = client.redact_text(self.thread, body::from_stdin()?)?;
        context.show(&answer, |redacted| match redacted.places {
            0 => "Nothing there holds that text. It must match exactly.".to_owned(),
            places => format!("Removed it from {}. {STILL_KNOWN}", render::count(places, "place")),
        })?;
        Ok(Exit::Done)
    }
}
