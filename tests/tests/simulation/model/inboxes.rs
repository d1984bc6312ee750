//! Inboxes, what their watermarks pass, and who has their seats.

use std::collections::BTreeSet;
use std::time::Duration;

use squadpost_domain::inbox::{Message, Skip, Watermark};
use squadpost_domain::seat::Seat;
use squadpost_domain::{ActorId, Comment, Status, Timestamp};
use squadpost_wire as wire;

use super::{Commit, Model, owner_of};
use crate::cause::Cause;

#[derive(Debug, Default)]
pub(crate) struct Inbox {
    pub(crate) messages: Vec<Message>,
    pub(crate) watermark: u64,
    /// The highest `seq` whose cursor a client has sent.
    pub(crate) acknowledged: u64,
    /// What a poll has shown to a client.
    shown: BTreeSet<u64>,
    pub(super) skipped: BTreeSet<u64>,
    seat: Option<Seat>,
}

impl Inbox {
    fn message(&self, seq: u64) -> &Message {
        let index = usize::try_from(seq - 1).expect("a run is short");
        self.messages.get(index).unwrap_or_else(|| panic!("watermark: {seq} is past the head"))
    }

    /// One that it has is written again only for a redaction.
    pub(super) fn has(&self, message: &Message) -> bool {
        self.messages.iter().any(|known| (known.seq, known.id) == (message.seq, message.id))
    }

    pub(crate) fn has_expired(&self, seq: u64, now: Timestamp) -> bool {
        seq > 0 && self.message(seq).has_expired(now)
    }
}

fn is_stale(message: &Message, now: Timestamp, max_age: Duration) -> bool {
    (!message.for_human && now.since(message.sent_at) > max_age) || message.has_expired(now)
}

impl Model {
    pub(crate) fn inbox(&mut self, actor: ActorId) -> &mut Inbox {
        self.inboxes.get_mut(&actor).expect("every actor is enrolled")
    }

    /// A message that a briefing has brought was not skipped.
    pub(crate) fn status(&self, actor: ActorId, seq: u64) -> Status {
        let inbox = &self.inboxes[&actor];
        let was_run =
            inbox.message(seq).task.is_some_and(|id| self.tasks[&id].started_at.is_some());
        match seq {
            _ if seq > inbox.watermark => Status::Delivered,
            _ if inbox.skipped.contains(&seq) && !was_run => Status::Skipped,
            _ => Status::Read,
        }
    }

    pub(super) fn on_message(&mut self, message: Message) {
        let messages = &mut self.inbox(message.recipient).messages;
        assert_eq!(message.seq, messages.len() as u64 + 1, "order: the `seq` of {message:?}");
        messages.push(message);
    }

    /// A seat that is held goes to another session only by force, and only its holder frees it.
    pub(super) fn follow_seats(&mut self, commit: &Commit<'_>) {
        let (world, Cause { route, body, .. }) = (self.world.clone(), commit.cause);
        for seat in commit.records::<Seat>("inbox", "seat") {
            let old = self.inbox(seat.agent).seat.replace(seat.clone());
            if let Some(old) = old.filter(|old| old.holder != seat.holder) {
                world.count("seat changed hands");
                let may = body["force"] == true || old.expires_at <= world.latest();
                assert!(may, "seat: {seat:?} took the place of {old:?}");
            }
        }
        for key in commit.deleted("inbox", "seat") {
            let old = self.inbox(owner_of(key).parse().expect("an actor's id")).seat.take();
            let is_own = old.is_some_and(|old| route.ends_with(&old.holder.session));
            assert!(is_own, "seat: {route} freed another's");
        }
    }

    pub(super) fn on_watermark(
        &mut self,
        watermark: &Watermark,
        skip: Option<&Skip>,
        cause: &Cause,
    ) {
        let (actor, world) = (watermark.actor, self.world.clone());
        let rules = self.rules[&actor];
        let inbox = self.inbox(actor);
        assert!(watermark.seq >= inbox.watermark, "watermark: {actor}'s moved back");
        if let Some((session, seat)) =
            cause.body["seat"]["session"].as_str().zip(inbox.seat.as_ref())
        {
            let may = session == seat.holder.session || seat.expires_at <= world.latest();
            assert!(may, "seat: {session} moved the watermark under {seat:?}");
        }
        for seq in inbox.watermark + 1..=watermark.seq {
            if skip.is_some_and(|skip| (skip.first..=skip.last).contains(&seq)) {
                let may =
                    rules.skips || is_stale(inbox.message(seq), world.latest(), rules.max_age);
                assert!(may, "watermark: {actor} skipped its fresh message {seq} unasked");
                inbox.skipped.insert(seq);
                world.count("message skipped");
            } else {
                let was_read = seq <= inbox.acknowledged && inbox.shown.contains(&seq);
                assert!(was_read, "watermark: {actor} passed {seq}, neither read nor skipped");
                world.count("message acknowledged");
            }
        }
        inbox.watermark = watermark.seq;
        assert_eq!(watermark.skipped, inbox.skipped.len() as u64, "watermark: {actor}'s count");
    }

    /// `before` is where the watermark stood when the poll was sent, at `sent_at`.
    pub(crate) fn check_page(
        &mut self,
        actor: ActorId,
        page: &wire::Polled,
        before: u64,
        sent_at: Timestamp,
    ) {
        assert!(!page.reset, "watermark: {actor}'s was reset, but nothing was restored");
        let max_age = self.rules[&actor].max_age;
        let Some(first) = page.messages.first().map(|message| message.seq) else { return };
        let watermark = self.inbox(actor).watermark;
        assert!(
            (before + 1..=watermark + 1).contains(&first),
            "watermark: {actor} was shown {first} first, as its watermark went {before}..{watermark}"
        );
        for (seq, shown) in (first..).zip(&page.messages) {
            let message = self.inboxes[&actor].message(seq);
            assert_eq!((shown.seq, shown.id), (seq, message.id), "order: {actor}'s page has a gap");
            assert!(!is_stale(message, sent_at, max_age), "watermark: {seq} was shown stale");
            let mut comments = self.threads[&message.thread].comments.iter();
            let comment = comments.rfind(|comment| comment.id == shown.comment_id);
            let is_whole = |it: &Comment| it.body == shown.body || it.redacted_by.is_some();
            assert!(comment.is_some_and(is_whole), "lost: the body of {shown:?}");
            self.inbox(actor).shown.insert(seq);
        }
    }
}
