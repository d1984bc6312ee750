//! Inboxes, and what the watermark may pass.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::dispatch::QUIET;
use crate::{
    ActorId, Chain, CommentId, MessageId, SquadId, TaskId, ThreadId, Timestamp, Via, limits,
};

/// The newest message of an inbox.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Head {
    pub actor: ActorId,
    pub seq: u64,
    pub chain: Chain,
    pub landed_at: Timestamp,
}

impl Head {
    /// The wake that an agent with no running task is taken to be acting on.
    pub fn recent_chain(&self, now: Timestamp) -> Option<Chain> {
        (now.since(self.landed_at) <= QUIET).then_some(self.chain)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Message {
    pub id: MessageId,
    pub recipient: ActorId,
    pub seq: u64,
    pub from: Option<ActorId>,
    pub via: Via,
    pub thread: ThreadId,
    pub on_issue: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub issue_number: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub squad: Option<SquadId>,
    pub comment: CommentId,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task: Option<TaskId>,
    /// Those of a question.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub options: Option<Vec<String>>,
    /// A human's mail is kept however long they stay away.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub for_human: bool,
    pub sent_at: Timestamp,
    pub landed_at: Timestamp,
    /// A large body is not copied, and has to be read from the comment.
    #[serde(skip)]
    pub body: Option<String>,
}

impl Message {
    pub fn expires_at(&self) -> Option<Timestamp> {
        (!self.for_human).then(|| self.landed_at + limits::INBOX_RETENTION)
    }

    pub fn has_expired(&self, now: Timestamp) -> bool {
        self.expires_at().is_some_and(|at| at <= now)
    }

    fn is_stale(&self, now: Timestamp, max_age: Duration) -> bool {
        now.since(self.sent_at) > max_age || self.has_expired(now)
    }
}

/// Every message up to `seq` has been acknowledged, or lies in a [`Skip`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Watermark {
    pub actor: ActorId,
    pub seq: u64,
    /// How many messages have ever been skipped.
    pub skipped: u64,
    /// The end of the newest skip. What lies between it and `seq` was read.
    pub last_skipped: u64,
    pub read_at: Option<Timestamp>,
    /// The newest stretches that a reader passed who gets its work by claiming.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left_to_tasks: Vec<RangeInclusive<u64>>,
    /// Messages above `seq` that a human has marked as read. It passes them when it gets there.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub read_ahead: BTreeSet<u64>,
    #[serde(default, skip_serializing_if = "News::is_empty")]
    pub news: News,
}

/// Messages with no task that a runner has acknowledged, and that no briefing has passed on yet.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct News {
    /// The newest, oldest first.
    pub items: Vec<NewsItem>,
    /// How many have been pushed out by later ones.
    pub omitted: usize,
}

/// It names all that a briefing has to read, so that one batch gets it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NewsItem {
    pub seq: u64,
    pub from: Option<ActorId>,
    pub squad: Option<SquadId>,
    pub comment: (ThreadId, u64),
}

impl News {
    const MOST_ITEMS: usize = 10;

    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    /// Keeps those of `messages` that no task brings.
    pub fn keep(&mut self, messages: &[Message]) {
        let item = |&Message { seq, from, squad, thread, comment, .. }: &Message| NewsItem {
            seq,
            from,
            squad,
            comment: (thread, comment.seq()),
        };
        self.items.extend(messages.iter().filter(|it| it.task.is_none()).map(item));
        let surplus = self.items.len().saturating_sub(Self::MOST_ITEMS);
        self.omitted += self.items.drain(..surplus).len();
    }
}

/// A stretch of messages that the watermark passed unread.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Skip {
    pub actor: ActorId,
    pub first: u64,
    pub last: u64,
}

impl Skip {
    pub fn count(&self) -> u64 {
        self.last - self.first + 1
    }
}

impl Watermark {
    pub fn new(actor: ActorId) -> Self {
        Self {
            actor,
            seq: 0,
            skipped: 0,
            last_skipped: 0,
            read_at: None,
            left_to_tasks: Vec::new(),
            read_ahead: BTreeSet::new(),
            news: News::default(),
        }
    }

    /// Notes that passing `stretch` has dealt with none of its direct messages.
    pub fn leave_to_tasks(&mut self, stretch: RangeInclusive<u64>) {
        const MOST_STRETCHES: usize = 16;
        match self.left_to_tasks.last_mut() {
            _ if stretch.is_empty() => {}
            Some(last) if last.end() + 1 == *stretch.start() => {
                *last = *last.start()..=*stretch.end()
            }
            _ => self.left_to_tasks.push(stretch),
        }
        self.left_to_tasks.drain(..self.left_to_tasks.len().saturating_sub(MOST_STRETCHES));
    }

    /// Whether the direct message at `seq` was read or skipped, and so is not to be run as well.
    pub fn has_dealt_with(&self, seq: u64) -> bool {
        (1..=self.seq).contains(&seq) && !self.left_to_tasks.iter().any(|it| it.contains(&seq))
    }

    pub fn acknowledge(&mut self, seq: u64, now: Timestamp) {
        if seq > self.seq {
            (self.seq, self.read_at) = (seq, Some(now));
            self.pass_what_is_read();
        }
    }

    /// Acknowledges one message, and none before it.
    pub fn mark_read(&mut self, seq: u64, now: Timestamp) {
        if !self.covers(seq) {
            self.read_ahead.insert(seq);
            self.read_at = Some(now);
            self.pass_what_is_read();
        }
    }

    /// Whether the message at `seq` has been read or skipped.
    pub fn covers(&self, seq: u64) -> bool {
        seq <= self.seq || self.read_ahead.contains(&seq)
    }

    /// A restore can leave the watermark above the head, until the next poll resets it.
    pub fn unread(&self, head: u64) -> u64 {
        head.saturating_sub(self.seq + self.read_ahead.len() as u64)
    }

    fn pass_what_is_read(&mut self) {
        while self.read_ahead.contains(&(self.seq + 1)) {
            self.seq += 1;
        }
        self.read_ahead.retain(|&seq| seq > self.seq);
    }

    /// The only other way forward, so that nothing is passed without a record.
    #[must_use]
    pub fn skip_to(&mut self, last: u64) -> Option<Skip> {
        let skip =
            (last > self.seq).then_some(Skip { actor: self.actor, first: self.seq + 1, last })?;
        self.skipped += skip.count();
        (self.seq, self.last_skipped) = (last, last);
        self.pass_what_is_read();
        Some(skip)
    }

    /// The safety valve, for a watermark that a restore has left above the head.
    pub fn reset_to(&mut self, head: u64) {
        self.seq = head;
        self.read_ahead.clear();
        self.last_skipped = self.last_skipped.min(head);
    }
}

/// What a poll does with the rows above the watermark.
#[derive(Debug, PartialEq, Eq)]
pub struct Sifted {
    /// Everything up to here is stale or gone.
    pub skip_to: u64,
    /// The unbroken run of fresh messages that follows.
    pub fresh: Vec<Message>,
}

/// `rows` are all that were found above `watermark` and up to `searched_to`, ascending.
///
/// A page ends before a stale or missing message, so acknowledging it never passes one uncounted.
pub fn sift(
    watermark: u64,
    searched_to: u64,
    rows: Vec<Message>,
    now: Timestamp,
    max_age: Duration,
) -> Sifted {
    let mut rows = rows.into_iter().filter(|row| !row.is_stale(now, max_age)).peekable();
    let skip_to = rows.peek().map_or(searched_to, |first| first.seq - 1).max(watermark);
    let fresh = (skip_to + 1..).zip(rows).map_while(|(seq, row)| (row.seq == seq).then_some(row));
    Sifted { skip_to, fresh: fresh.collect() }
}

#[cfg(test)]
mod tests {
    use uuid::Uuid;

    use super::*;

    /// One character for each message above a watermark of 10: fresh, stale, or gone.
    #[track_caller]
    fn check(inbox: &str, skip_to: u64, fresh: &[u64]) {
        let now = Timestamp::from_millis(100_000);
        let row = |(seq, kind)| {
            let sent_at = if kind == 'f' { now } else { Timestamp::default() };
            let id = Uuid::nil();
            (kind != '-').then_some(Message {
                id: id.into(),
                recipient: id.into(),
                seq,
                from: None,
                via: Via::Mention,
                thread: id.into(),
                on_issue: true,
                issue_number: None,
                options: None,
                for_human: false,
                squad: None,
                comment: id.into(),
                task: None,
                sent_at,
                landed_at: now,
                body: None,
            })
        };
        let rows = (11..).zip(inbox.chars()).filter_map(row).collect();
        let sifted = sift(10, 10 + inbox.len() as u64, rows, now, Duration::from_secs(60));
        assert_eq!(
            (sifted.skip_to, sifted.fresh.iter().map(|row| row.seq).collect()),
            (skip_to, fresh.to_vec())
        );
    }

    #[test]
    fn stale_and_missing_messages_in_front_are_skipped() {
        check("ff", 10, &[11, 12]);
        check("s-ff", 12, &[13, 14]);
        check("s--", 13, &[]);
    }

    #[test]
    fn a_page_ends_before_one_in_the_middle() {
        check("fsf", 10, &[11]);
        check("f-f", 10, &[11]);
    }
}
