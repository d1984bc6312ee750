//! What a notification says, in no format yet. It is read anew for each attempt and never stored,
//! so a comment that has been redacted meanwhile is not in it.

use serde::Serialize;
use squadpost_domain::endpoint::{BATCH_MESSAGES, Batch, Endpoint};
use squadpost_domain::inbox::Message;
use squadpost_domain::{Comment, CommentId, MessageId, PartyId, Thread, ThreadId, Timestamp, text};
use squadpost_engine::{Result, view};
use squadpost_store::{Record, Unit};
use squadpost_wire::Named;
use uuid::Uuid;

/// The thread has each body whole.
const BODY_BYTES: usize = 4_000;

#[derive(Debug)]
pub(crate) struct Notification {
    pub(crate) id: Uuid,
    pub(crate) human: Named,
    /// Oldest first. A test has none.
    pub(crate) entries: Vec<Entry>,
    /// How many older messages it stands for as well.
    pub(crate) older: u64,
    pub(crate) console_url: String,
}

/// A message, as a `standard` endpoint gets it.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Entry {
    pub(crate) id: MessageId,
    pub(crate) seq: u64,
    pub(crate) from: Named,
    pub(crate) body: String,
    pub(crate) truncated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) evidence: Option<String>,
    pub(crate) ask: bool,
    pub(crate) options: Vec<String>,
    pub(crate) comment_id: CommentId,
    pub(crate) thread_id: ThreadId,
    pub(crate) issue_number: Option<u64>,
    pub(crate) issue_title: Option<String>,
    pub(crate) sent_at: Timestamp,
    pub(crate) url: String,
}

impl Notification {
    pub(crate) async fn test(unit: &Unit, endpoint: &Endpoint) -> Result<Self> {
        unit.load_parties(vec![endpoint.human.into()]).await?;
        Ok(Self {
            id: unit.store().new_id(),
            human: view::named(&unit.directory()?, endpoint.human),
            entries: Vec::new(),
            older: 0,
            console_url: endpoint.console_url.clone(),
        })
    }

    /// `None` if all of the batch has been redacted.
    pub(crate) async fn of(unit: &Unit, endpoint: &Endpoint, batch: Batch) -> Result<Option<Self>> {
        let (human, watermark) = (endpoint.human, endpoint.forwarding.watermark);
        let older = (batch.through - watermark).saturating_sub(BATCH_MESSAGES);
        let places = (watermark + older + 1..=batch.through).map(|seq| (human, seq));
        let messages = unit.get_all::<Message>(places.collect()).await?;
        let sources =
            messages.iter().flat_map(|it| [Comment::at(comment_of(it)), Thread::at(it.thread)]);
        unit.load(sources.collect()).await?;

        let mut entries = Vec::new();
        for message in messages {
            entries.extend(entry(unit, &message, &endpoint.console_url).await?);
        }
        if entries.is_empty() && older == 0 {
            return Ok(None);
        }
        Ok(Some(Self { id: batch.id, entries, older, ..Self::test(unit, endpoint).await? }))
    }

    pub(crate) fn count(&self) -> u64 {
        self.entries.len() as u64 + self.older
    }

    /// The thread, if all of it is of one, and else the page that shows the inbox.
    pub(crate) fn url(&self) -> String {
        let is_of_one_thread = |first: &&Entry| {
            self.older == 0 && self.entries.iter().all(|it| it.thread_id == first.thread_id)
        };
        match self.entries.first().filter(is_of_one_thread) {
            Some(first) => first.url.clone(),
            None => format!("{}#/attention", self.console_url),
        }
    }
}

fn comment_of(message: &Message) -> (ThreadId, u64) {
    (message.thread, message.comment.seq())
}

/// From the comment itself: a redaction reaches the inbox's copy only later.
async fn entry(unit: &Unit, message: &Message, console_url: &str) -> Result<Option<Entry>> {
    let comment = unit.get::<Comment>(comment_of(message)).await?;
    let Some(comment) = comment.filter(|it| it.redacted_by.is_none()) else { return Ok(None) };
    if let Some(original) = comment.copy_of
        && unit.get::<Comment>(original).await?.is_some_and(|it| it.redacted_by.is_some())
    {
        return Ok(None);
    }
    let thread = unit.get::<Thread>(message.thread).await?;
    let issue = thread.as_ref().and_then(Thread::issue);
    let body = view::Bodies::new([comment.body.as_str()].into_iter());
    unit.load_parties(body.parties().chain(message.from.map(PartyId::from)).collect()).await?;
    let directory = unit.directory()?;
    let body = body.with_names(&directory).concat();
    let page = if message.on_issue { "issues" } else { "threads" };
    Ok(Some(Entry {
        id: message.id,
        seq: message.seq,
        from: view::author(&directory, message.from),
        truncated: body.len() > BODY_BYTES,
        body: text::head(&body, BODY_BYTES).to_owned(),
        evidence: comment.evidence.clone(),
        ask: comment.options.is_some(),
        options: comment.options.clone().unwrap_or_default(),
        comment_id: comment.id,
        thread_id: message.thread,
        issue_number: issue.map(|issue| issue.number),
        issue_title: issue.map(|issue| issue.title.clone()),
        sent_at: message.sent_at,
        url: format!("{console_url}#/{page}/{}", message.thread),
    }))
}
