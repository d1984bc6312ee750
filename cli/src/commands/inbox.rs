//! `squadpost inbox`.

use std::num::NonZeroUsize;
use std::time::Duration;

use anyhow::{Context as _, Result};
use serde_json::json;
use squadpost_client::{Answer, Client};
use squadpost_domain::limits;
use squadpost_live::choice::Acting;
use squadpost_live::reader::{Mail, Reader};
use squadpost_live::session;
use squadpost_live::watch::{self, Update};
use squadpost_render as render;
use squadpost_render::{notices, skipped};
use squadpost_wire::{Message, Page, PageQuery, Poll, Polled, StartAt};

use super::refs;
use crate::context::Context;
use crate::exit::Exit;
use crate::terminal;

#[derive(Debug, clap::Args)]
#[command(
    group = clap::ArgGroup::new("instead").conflicts_with_all(["wait", "peek", "backlog"]),
    after_help = "Examples:
  squadpost inbox --wait 60
  squadpost inbox --watch
  squadpost inbox --history --after 40
  squadpost inbox --show 42"
)]
pub(crate) struct Args {
    /// Wait this long for a message
    #[arg(long, value_name = "SECONDS")]
    wait: Option<u64>,
    /// Print messages and an agent's tasks as they arrive; with --json, one on each line
    #[arg(long, conflicts_with_all = ["wait", "peek", "limit", "instead"])]
    watch: bool,
    /// Print without acknowledging
    #[arg(long)]
    peek: bool,
    /// With --watch, or at the inbox's first reading: print what is waiting and don't skip it
    #[arg(long)]
    backlog: bool,
    /// Print at most this many
    #[arg(long, value_name = "N", conflicts_with_all = ["show", "skip"])]
    limit: Option<NonZeroUsize>,
    /// Print all messages, read and skipped ones too, and acknowledge nothing
    #[arg(long, group = "instead")]
    history: bool,
    /// With --history: only messages whose number is above this
    #[arg(long, value_name = "SEQ", requires = "history", value_parser = refs::message_seq)]
    after: Option<u64>,
    /// Print one message whole, by its number, and acknowledge nothing
    #[arg(long, value_name = "SEQ", group = "instead", value_parser = refs::message_seq)]
    show: Option<u64>,
    /// Pass over everything that is waiting; it stays in the history
    #[arg(long, group = "instead")]
    skip: bool,
}

impl Args {
    pub(crate) fn run(self, context: &Context) -> Result<Exit> {
        if self.watch {
            let options = watch::Options { backlog: self.backlog, is_for_program: context.json };
            watch::run(&context.choice, options, &|update| show_update(context, update))?;
            return Ok(Exit::Done);
        }
        let acting = context.choice.acting()?;
        let client = acting.client()?;
        if let Some(seq) = self.show {
            show(context, &client, seq)?;
        } else if self.history {
            let range = PageQuery { limit: self.limit.map(NonZeroUsize::get), cursor: None };
            context.show(&client.inbox_history(self.after, range)?, listing)?;
        } else if self.skip {
            self.reader(&acting, &client)?;
            let answer = client.skip_inbox()?;
            context.show(&answer, |answer| skipped(answer.skipped))?;
        } else if context.json {
            self.read_one_page(&acting, &client)?;
        } else {
            self.read_all(&acting, &client)?;
        }
        Ok(Exit::Done)
    }

    /// A program expects one document, so it gets one page; `more` tells it to ask again.
    fn read_one_page(&self, acting: &Acting, client: &Client) -> Result<()> {
        let (mut skipped, mut reset, mut last) = (0, false, None);
        let (reader, mail) = self.first_page(acting, client, |page| {
            skipped += page.value.skipped;
            reset |= page.value.reset;
            last = Some(page.clone());
            Ok(())
        })?;
        let page = last.context("the inbox was never read")?;
        // What an earlier poll of this wait passed over must not go unreported.
        let mut json = page.raw()?;
        json["skipped"] = skipped.into();
        json["reset"] = reset.into();
        let shown = mail.iter().flat_map(|mail| &mail.page.messages);
        let shown: Vec<_> = shown.map(|message| message.seq).collect();
        if let Some(messages) = json["messages"].as_array_mut() {
            messages.retain(|it| it["seq"].as_u64().is_some_and(|seq| shown.contains(&seq)));
        }
        if let Some(briefing) = mail.as_ref().and_then(|mail| mail.briefing.as_ref()) {
            json["task"] = json!(briefing);
        }
        terminal::print_json(&json.to_string())?;
        mail.map_or(Ok(()), |mail| self.acknowledge(&reader, &mail))
    }

    fn read_all(&self, acting: &Acting, client: &Client) -> Result<()> {
        let (reader, first) =
            self.first_page(acting, client, |page| terminal::print(&notices(&page.value)))?;
        let Some(mut mail) = first else {
            terminal::eprint(&reader.over_budget()?.unwrap_or_else(|| "No new messages.".into()));
            return Ok(());
        };
        let mut left = self.limit.map_or(usize::MAX, NonZeroUsize::get);
        loop {
            terminal::print(&words(&mail))?;
            self.acknowledge(&reader, &mail)?;
            left = left.saturating_sub(mail.page.messages.len());
            if !mail.page.more {
                return Ok(());
            }
            if left == 0 || self.peek {
                terminal::eprint("More messages are waiting.");
                return Ok(());
            }
            mail = reader.next_page(&self.poll(Some(left)))?;
            terminal::print(&notices(&mail.page))?;
        }
    }

    fn first_page(
        &self,
        acting: &Acting,
        client: &Client,
        seen: impl FnMut(&Answer<Polled>) -> Result<()>,
    ) -> Result<(Reader, Option<Mail>)> {
        let timeout = Duration::from_secs(self.wait.unwrap_or(0));
        let poll = self.poll(self.limit.map(NonZeroUsize::get));
        Reader::wait(|| self.reader(acting, client), timeout, &poll, || false, seen)
    }

    fn poll(&self, limit: Option<usize>) -> Poll {
        Poll {
            limit: limit.map(|limit| limit.min(limits::PAGE_ITEMS)),
            from: self.backlog.then_some(StartAt::Start),
            ..Poll::default()
        }
    }

    fn acknowledge(&self, reader: &Reader, mail: &Mail) -> Result<()> {
        if self.peek {
            return Ok(());
        }
        reader
            .acknowledge(mail)
            .context("cannot acknowledge these messages, so they may be printed again")
    }

    /// A peek takes nothing, so it may look at the mail of a session that has the seat.
    fn reader(&self, acting: &Acting, client: &Client) -> Result<Reader> {
        if self.peek {
            Ok(Reader::apart(client))
        } else {
            Reader::open(acting, client, session::around())
        }
    }
}

fn show_update(context: &Context, update: Update<'_>) -> Result<()> {
    match update {
        Update::Started { agent } => terminal::eprint(&format!("Watching the inbox of {agent}.")),
        Update::Disconnected => {
            terminal::eprint("The service does not answer; trying again until it does.")
        }
        Update::Reconnected => terminal::eprint("Connected again."),
        Update::Mail(Mail { page, briefing, .. }) if context.json => {
            notices(page).lines().for_each(terminal::eprint);
            if let Some(briefing) = briefing {
                terminal::print_json(&json!({"task": briefing}).to_string())?;
            }
            for message in &page.messages {
                terminal::print_json(&serde_json::to_string(message)?)?;
            }
        }
        Update::Mail(mail) => {
            terminal::print(&render::join([notices(&mail.page), words(mail)], "\n"))?;
        }
    }
    Ok(())
}

fn show(context: &Context, client: &Client, seq: u64) -> Result<()> {
    let one = PageQuery { limit: Some(1), cursor: None };
    let page = client.inbox_history(seq.checked_sub(1), one)?;
    let json = page.raw()?["items"][0].to_string();
    let value =
        page.value.items.into_iter().find(|message| message.seq == seq).with_context(|| {
            format!(
                "this inbox has no message m{seq}; `squadpost inbox --history` lists those it has"
            )
        })?;
    context.show(&Answer::new(value, json), render::message)
}

fn words(mail: &Mail) -> String {
    let briefing = render::optional(mail.briefing.as_ref().map(|briefing| &briefing.text));
    render::join([briefing, messages(&mail.page.messages)], "\n\n")
}

fn messages(messages: &[Message]) -> String {
    render::join(messages.iter().map(render::message), "\n")
}

fn listing(page: &Page<Message>) -> String {
    let Some(last) = page.items.last() else { return "No messages.".into() };
    let more = page.next.as_ref().map(|_| format!("There may be more: add --after {}", last.seq));
    render::join([messages(&page.items), render::optional(more)], "\n")
}
