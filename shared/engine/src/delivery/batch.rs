//! Putting one wake into its inbox, and into its task.

use std::collections::BTreeMap;
use std::time::Duration;

use squadpost_domain::inbox::{Head, Message};
use squadpost_domain::task::Trigger;
use squadpost_domain::{
    Actor, ActorId, Chain, Comment, Party, Task, TaskId, TaskState, Thread, ThreadId, Timestamp,
    Via,
};
use squadpost_store::records::{DeliveryRecord, Queued, WakeState, last_seq};
use squadpost_store::table::TableError;
use squadpost_store::{Address, Record, Unit};

use crate::{Result, metrics, tasks};

/// A body up to this size is copied into each inbox, which saves its readers a round trip.
const COPIED_BODY_BYTES: usize = 2048;
/// How long a task waits for the rest of its reports if their delivery stalls.
const GATHERING: Duration = Duration::from_secs(60);

/// The most that one wake or one cancelled task writes, with index entries and budgets.
const MOST_ITEMS_PER_STEP: usize = 25;

/// How a wake that was held lands differently.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Terms {
    pub(super) released: bool,
    /// A human's release starts a new chain.
    pub(super) chain: Option<Chain>,
    /// More wakes for the same task follow, and a claim should get them all.
    pub(super) more_follow: bool,
}

/// What landing each of `wakes`, a comment's `seq` and a target, reads first.
pub(super) fn prefetch_keys(
    thread: ThreadId,
    wakes: &[(u64, ActorId)],
) -> impl Iterator<Item = Address> {
    wakes.iter().flat_map(move |&(seq, target)| {
        [
            Comment::at((thread, seq)),
            DeliveryRecord::at((thread, seq)),
            Party::at(target.into()),
            Head::at(target),
            Queued::at((target, thread)),
        ]
    })
}

/// The work of one transaction on one thread.
pub(super) struct Batch<'a> {
    pub(super) unit: &'a Unit,
    pub(super) thread: Thread,
    pub(super) now: Timestamp,
    room: usize,
    landed: Vec<Message>,
}

impl<'a> Batch<'a> {
    pub(super) fn new(unit: &'a Unit, thread: Thread, room: usize) -> Self {
        Self { unit, thread, now: unit.now(), room, landed: Vec::new() }
    }

    /// How many more wakes or tasks it can take at best. It has room for the next unless this is 0.
    pub(super) fn room(&self) -> usize {
        if self.unit.room() < MOST_ITEMS_PER_STEP { 0 } else { self.room }
    }

    pub(super) fn use_room(&mut self) {
        self.room -= 1;
    }

    /// Reads all that landing `wakes` needs, in two round trips at most.
    pub(super) async fn prepare(&self, wakes: &[(u64, ActorId)]) -> Result<()> {
        self.unit.load(prefetch_keys(self.thread.id, wakes).collect()).await?;
        let places = wakes.iter().map(|&(_, target)| (target, self.thread.id)).collect();
        let queued = self.unit.get_all::<Queued>(places).await?;
        Ok(self.unit.load(queued.iter().map(|queued| Task::at(queued.task)).collect()).await?)
    }

    pub(super) async fn deliver(&mut self, seq: u64, target: ActorId, terms: Terms) -> Result<()> {
        let (unit, thread) = (self.unit, self.thread.id);
        let comment: Comment = unit.require((thread, seq)).await?;
        let undecided =
            || TableError::Failed(format!("comment {} has no decision on {target}", comment.id));
        let trigger = Trigger {
            comment: &comment,
            decision: comment.decision_on(target).ok_or_else(undecided)?,
            chain: terms.chain.unwrap_or(comment.chain),
            sent_at: if terms.released { self.now } else { comment.created_at },
        };
        let recipient = tasks::actor(unit, target).await?;
        let inbox_seq = last_seq(unit, target).await? + 1;
        let message = Message {
            id: unit.store().new_id(),
            recipient: target,
            seq: inbox_seq,
            from: comment.author,
            via: trigger.decision.via,
            thread,
            on_issue: self.thread.issue().is_some(),
            issue_number: self.thread.number(),
            squad: self.thread.squad(),
            comment: comment.id,
            task: self.give_task(&recipient, inbox_seq, trigger, terms).await?,
            options: comment.options.clone(),
            for_human: !recipient.is_agent(),
            sent_at: trigger.sent_at,
            landed_at: self.now,
            body: self.text_for_inbox(&comment),
        };
        unit.put(&Head {
            actor: target,
            seq: message.seq,
            chain: trigger.chain,
            landed_at: self.now,
        });
        unit.overwrite(&message);
        self.record(seq, target, WakeState::Delivered { seq: message.seq, task: message.task })
            .await?;
        self.landed.push(message);
        Ok(())
    }

    pub(super) async fn record(
        &mut self,
        seq: u64,
        target: ActorId,
        state: WakeState,
    ) -> Result<()> {
        let thread = self.thread.id;
        let mut record = self.unit.get((thread, seq)).await?.unwrap_or(DeliveryRecord {
            thread,
            seq,
            wakes: BTreeMap::new(),
        });
        record.wakes.insert(target, state);
        self.unit.put(&record);
        self.use_room();
        Ok(())
    }

    /// An issue that was opened without a body is announced by its title.
    fn text_for_inbox(&self, comment: &Comment) -> Option<String> {
        match self.thread.issue() {
            Some(issue) if comment.body.is_empty() => Some(issue.title.clone()),
            _ => (comment.body.len() <= COPIED_BODY_BYTES).then(|| comment.body.clone()),
        }
    }

    /// A wake joins the agent's queued task in the thread, or becomes it.
    async fn give_task(
        &self,
        recipient: &Actor,
        inbox_seq: u64,
        trigger: Trigger<'_>,
        terms: Terms,
    ) -> Result<Option<TaskId>> {
        let (unit, agent, seq) = (self.unit, recipient.id, trigger.comment.seq());
        let is_assignment = trigger.decision.via == Via::Assignment;
        let is_withdrawn =
            self.thread.issue().is_some_and(|it| it.has_withdrawn(seq, is_assignment));
        if !recipient.is_agent() || !self.thread.takes_tasks() || is_withdrawn {
            return Ok(None);
        }
        let mut queued = match unit.get::<Queued>((agent, self.thread.id)).await? {
            Some(queued) => unit.get::<Task>(queued.task).await?,
            None => None,
        };
        // Its holder may yet go on, and would never see what joined it.
        if let Some(mut napping) = queued.take_if(|task| task.is_napping()) {
            napping.set_aside();
            tasks::stage_task(unit, &mut napping, None).await?;
        }
        let mut task =
            if let Some(mut task) = queued.filter(|task| task.state() == TaskState::Queued) {
                task.join(trigger);
                task
            } else {
                let id = TaskId::new(self.thread.id, seq, unit.store().random());
                let task = Task::new(id, trigger);
                unit.put(&Queued::new(&task, self.thread.place_in_queues()));
                task
            };
        task.inbox_seq = inbox_seq;
        if recipient.archived {
            task.review_at(self.now);
        }
        if terms.released {
            task.hold_until(terms.more_follow.then(|| self.now + GATHERING));
        }
        unit.put(&task);
        Ok(Some(task.id))
    }

    /// For after the commit.
    pub(super) fn log(&self) {
        for message in &self.landed {
            let task_id = message.task.map(tracing::field::display);
            tracing::info!(comment_id = %message.comment, thread_id = %message.thread, target_id = %message.recipient, message.seq, task_id, "wake delivered");
            metrics::delivery_lag(self.now.since(message.sent_at));
        }
    }
}
