//! The caller's inbox, and every way in which its watermark moves.

use std::time::Duration;

use squadpost_domain::inbox::{Head, Message, Watermark, sift};
use squadpost_domain::{ActorId, limits};
use squadpost_engine::{Caller, Engine, Error, Result};
use squadpost_store::records::{last_seq, messages};
use squadpost_store::{Address, Record};
use squadpost_web::inbox_cursor::Cursor;

/// A poll looks through at most so many stale messages, and leaves the rest to the next.
const MOST_SIFTED: usize = 20_000;
/// Of the messages that were not found, how many of the newest are confirmed to be gone.
const CONFIRMED: usize = 20;

#[derive(Debug)]
pub(crate) struct Reader<'a> {
    caller: &'a Caller,
    head: u64,
    stored: Option<Watermark>,
    watermark: Watermark,
    /// Where the skips of this request end. They are recorded as one.
    skip_to: u64,
    reset: bool,
    /// The reader gets its work by claiming, and has not asked to skip what waits.
    leaves_tasks: bool,
}

/// What a request did to the watermark.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Moved {
    pub(crate) watermark: u64,
    pub(crate) skipped: u64,
    pub(crate) reset: bool,
}

impl<'a> Reader<'a> {
    pub(crate) fn prefetch_keys(actor: ActorId, ack: Option<&str>) -> Vec<Address> {
        [Head::at(actor), Watermark::at(actor)]
            .into_iter()
            .chain(ack.and_then(|text| Cursor::prefetch_keys(text, actor)))
            .collect()
    }

    pub(crate) async fn open(caller: &'a Caller, leaves_tasks: bool) -> Result<Self> {
        let (unit, actor) = (&caller.unit, caller.actor.id);
        let head = last_seq(unit, actor).await?;
        let stored = unit.get::<Watermark>(actor).await?;
        let mut watermark = stored.clone().unwrap_or_else(|| Watermark::new(actor));
        let reset = watermark.seq > head;
        if reset {
            // The two were not read at one instant, so the head may only have been read too early.
            unit.check::<Head>(actor);
            watermark.reset_to(head);
        }
        Ok(Self { caller, head, stored, watermark, skip_to: 0, reset, leaves_tasks })
    }

    pub(crate) fn head(&self) -> u64 {
        self.head
    }

    pub(crate) fn is_first_poll(&self) -> bool {
        self.stored.is_none() && self.watermark.seq == 0
    }

    pub(crate) async fn acknowledge(&mut self, cursor: &str) -> Result<()> {
        if let Some(seq) = self.seq_of(cursor).await? {
            self.watermark.acknowledge(seq, self.caller.unit.now());
        }
        Ok(())
    }

    /// Keeps for the agent's next briefing what this request has acknowledged.
    pub(crate) async fn keep_news(&mut self) -> Result<()> {
        let Caller { unit, actor, .. } = self.caller;
        let (from, to) = (self.stored.as_ref().map_or(0, |it| it.seq), self.watermark.seq);
        let count = usize::try_from(to.saturating_sub(from)).unwrap_or(usize::MAX);
        let newest_first = messages(actor.id).descending().after((actor.id, to + 1));
        let mut passed = unit.list_up_to(newest_first, count.min(limits::PAGE_ITEMS)).await?;
        passed.retain(|message| message.seq > from);
        passed.reverse();
        self.watermark.news.keep(&passed);
        Ok(())
    }

    pub(crate) async fn mark_read(&mut self, cursor: &str) -> Result<()> {
        self.caller.require_human("mark one message as read")?;
        if let Some(seq) = self.seq_of(cursor).await? {
            self.watermark.mark_read(seq, self.caller.unit.now());
        }
        if self.watermark.read_ahead.len() > limits::READ_AHEAD {
            return Err(Error::too_large(format!(
                "{} messages are marked as read behind an unread one. Mark the oldest first, or all.",
                limits::READ_AHEAD
            )));
        }
        Ok(())
    }

    /// Of the cursor's message, if that is still there.
    async fn seq_of(&mut self, cursor: &str) -> Result<Option<u64>> {
        let Cursor(actor, seq, message) = Cursor::parse(cursor, self.caller.actor.id)?;
        if seq > self.head {
            self.reset = true;
        } else if let Some(id) = message {
            match self.caller.unit.get::<Message>((actor, seq)).await? {
                Some(found) if found.id == id => return Ok(Some(seq)),
                Some(_) => self.reset = true,
                // It has expired, and the next poll counts it as skipped.
                None => {}
            }
        }
        Ok(None)
    }

    pub(crate) fn skip_all(&mut self) {
        (self.skip_to, self.leaves_tasks) = (self.head, false);
    }

    /// The fresh messages above the watermark, after skipping the stale ones in front.
    pub(crate) async fn fresh(&mut self, limit: usize, max_age: Duration) -> Result<Vec<Message>> {
        let Caller { unit, actor, .. } = self.caller;
        let max_age = actor.max_age(self.caller.settings()).min(max_age);
        let (mut sifted, mut missing) = (0, Vec::new());
        let mut fresh = Vec::new();
        while fresh.is_empty() && self.position() < self.head && sifted < MOST_SIFTED {
            let from = self.position();
            let (mut rows, more) = unit
                .list(
                    messages(actor.id).after((actor.id, from)),
                    if sifted == 0 { limit } else { 1_000 },
                )
                .await?;
            let searched_to =
                rows.last().filter(|_| more).map_or(self.head, |last| last.seq.min(self.head));
            rows.retain(|row| row.seq <= searched_to);
            sifted += rows.len().max(1);
            let found: Vec<_> = rows.iter().map(|row| row.seq).collect();
            let outcome = sift(from, searched_to, rows, unit.now(), max_age);
            missing.extend(
                (from + 1..=outcome.skip_to)
                    .rev()
                    .filter(|seq| found.binary_search(seq).is_err())
                    .take(CONFIRMED),
            );
            (self.skip_to, fresh) = (outcome.skip_to, outcome.fresh);
        }
        // A query can miss a row that is being committed. The transaction that skips it cannot.
        missing.sort_unstable();
        missing
            .iter()
            .rev()
            .take(CONFIRMED)
            .for_each(|&seq| unit.check::<Message>((actor.id, seq)));
        fresh.retain(|message| !self.watermark.covers(message.seq));
        fresh.truncate(limit);
        Ok(fresh)
    }

    /// Where the watermark will stand.
    pub(crate) fn position(&self) -> u64 {
        self.watermark.seq.max(self.skip_to)
    }

    /// Writes nothing if nothing moved. `starts` says that an inbox without a watermark gets one.
    pub(crate) async fn commit(mut self, engine: &Engine, starts: bool) -> Result<Moved> {
        let unit = &self.caller.unit;
        let skip = self.watermark.skip_to(self.skip_to);
        if self.leaves_tasks {
            let first = self.stored.as_ref().map_or(0, |stored| stored.seq) + 1;
            self.watermark.leave_to_tasks(first..=self.watermark.seq);
        }
        if let Some(skip) = &skip {
            unit.overwrite(skip);
        }
        if self
            .stored
            .as_ref()
            .map_or(starts || self.watermark != Watermark::new(self.watermark.actor), |stored| {
                *stored != self.watermark
            })
        {
            unit.put(&self.watermark);
            engine.commit(unit).await?;
        }
        let moved = Moved {
            watermark: self.watermark.seq,
            skipped: skip.map_or(0, |skip| skip.count()),
            reset: self.reset,
        };
        let actor_id = self.caller.actor.id;
        if moved.reset {
            tracing::warn!(%actor_id, moved.watermark, "a watermark or a cursor is from before a restore");
        }
        if moved.skipped > 0 {
            tracing::info!(%actor_id, moved.watermark, moved.skipped, "messages skipped");
        }
        Ok(moved)
    }
}
