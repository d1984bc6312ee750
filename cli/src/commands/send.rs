//! `squadpost send`.

use anyhow::Result;
use squadpost_domain::CommentId;
use squadpost_wire::NewMessage;

use super::comment;
use crate::body::{self, Body};
use crate::context::Context;
use crate::exit::Exit;

#[derive(Debug, clap::Args)]
#[command(
    override_usage = "squadpost send [OPTIONS] TO BODY\n       squadpost send [OPTIONS] --channel SQUAD BODY",
    after_help = "Examples:
  squadpost send web-dev 'The tests are red.'
  squadpost send --channel web 'Deploying in five minutes.'
  squadpost send lead --file report.md
  squadpost send owner 'May I deploy?' --ask --option yes --option no"
)]
pub(crate) struct Args {
    /// An agent or a human
    #[arg(required_unless_present = "channel", allow_hyphen_values = true)]
    to: Option<String>,
    #[command(flatten)]
    body: Body,
    /// Write to everyone on this squad's roster
    #[arg(long, value_name = "SQUAD")]
    channel: Option<String>,
    /// Which of the squads that you share the conversation belongs to
    #[arg(long, conflicts_with = "channel")]
    squad: Option<String>,
    /// The id of the question that this answers, as `attention` shows it
    #[arg(long, value_name = "ID")]
    reply_to: Option<CommentId>,
    /// Make it a question, which waits on the human's attention list until it is answered
    #[arg(long, conflicts_with = "channel")]
    ask: bool,
    /// With --ask: an answer to offer; may be repeated
    #[arg(long = "option", value_name = "TEXT", requires = "ask", allow_hyphen_values = true)]
    options: Vec<String>,
    /// Print the receipts, but send nothing
    #[arg(long)]
    dry_run: bool,
}

impl Args {
    pub(crate) fn run(self, context: &Context) -> Result<Exit> {
        let Self { mut to, mut body, channel, squad, reply_to, ask, options, dry_run } = self;
        if channel.is_some() {
            // With no recipient to name, each argument is one place early.
            body.surplus.splice(0..0, body.words.take());
            body.words = to.take();
        }
        to.as_deref().map(body::refuse_flag).transpose()?;
        body::warn_of_tokens(&options);
        let new = NewMessage { to, squad, channel, body: body.required()?, reply_to, ask, options };
        let client = context.poster()?;
        let answer = if dry_run { client.preview_message(&new) } else { client.send_message(&new) };
        comment::show_receipts(context, &answer?, dry_run)
    }
}
