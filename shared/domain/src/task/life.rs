//! How a task goes from one state to the next.

use std::time::Duration;

use super::stage::{End, Stage, Waiting};
use super::{Lease, Task};
use crate::run::{Closed, Run};
use crate::{ActorId, Chain, Issue, Outcome, Seqs, TaskReason, Timestamp, limits, text};

/// A runner's trouble often passes, so a human is told only when it has come this often.
const TROUBLES_TO_TELL: u32 = 3;
const ERROR_BYTES: usize = 4_000;
/// Times the number of the attempt that failed.
const RETRY_STEP: Duration = Duration::from_secs(2);

impl Task {
    /// `thread_seq` is the newest comment that the run's briefing can know of.
    pub fn claim(&mut self, lease: Lease, thread_seq: u64, now: Timestamp) {
        let number = self.run().map_or(1, |last| last.number + 1);
        self.attempt += 1;
        self.started_at.get_or_insert(now);
        self.stage = Stage::Running {
            run: Run::new(number, lease, thread_seq, now),
            setback: self.reason(),
            review_at: None,
        };
    }

    /// Extends the lease, also one that ran out while [nobody took the task](Self::is_napping).
    pub fn heartbeat(&mut self, now: Timestamp) {
        if let Some(run) = self.run().filter(|_| self.is_napping()) {
            let run = Run { closed: None, recorded: false, ..run.clone() };
            self.stage = Stage::Running { run, setback: None, review_at: None };
        }
        if let Stage::Running { run, review_at, .. } = &mut self.stage {
            let lease = Duration::from_secs(run.lease_seconds);
            // To move a task in the sweeper's index costs twice as much as to write it.
            *review_at =
                Some(review_at.unwrap_or(run.expires_at)).filter(|&at| now + lease / 2 <= at);
            run.expires_at = run.expires_at.max(now + lease);
        }
    }

    /// Its run has made a comment, which has woken these.
    pub(crate) fn note_comment(&mut self, woken: &[ActorId]) {
        if let Some(run) = self.stage.run_mut() {
            let is_told = |id: &ActorId| woken.contains(id) || run.reported_to.contains(id);
            run.reported_to = self.delegators.iter().copied().filter(is_told).collect();
            run.commented = true;
        }
    }

    pub fn complete(&mut self, now: Timestamp) {
        self.error = None;
        self.end(Closed::Completed, End::Done(None), now);
    }

    pub(crate) fn note_outcome(&mut self, outcome: Outcome) {
        if let Stage::Ended { end: End::Done(noted), .. } = &mut self.stage {
            *noted = Some(outcome);
        }
    }

    /// Fails a task whose run has completed with words that can never be an answer.
    pub(crate) fn refuse_answer(&mut self, why: &str, now: Timestamp) {
        self.note_error(Some(why));
        self.end(Closed::Completed, End::Failed(TaskReason::Failed), now);
    }

    pub fn fail(&mut self, error: Option<&str>, now: Timestamp) {
        self.error = None;
        self.note_error(error);
        self.use_attempt(Closed::Failed, TaskReason::Failed, now);
        self.hold_until(Some(now + RETRY_STEP * self.attempt));
    }

    /// Fails it with no further attempt.
    pub fn give_up(&mut self, why: &str, now: Timestamp) {
        self.note_error(Some(&format!("The agent gave up: {why}")));
        self.end(Closed::Failed, End::Failed(TaskReason::Failed), now);
    }

    pub fn expire(&mut self, now: Timestamp) {
        self.error = None;
        self.use_attempt(Closed::Lost, TaskReason::LeaseExpired, now);
    }

    /// Gives the task up without using an attempt.
    pub fn hand_back(&mut self, why: Option<&str>, now: Timestamp) {
        self.note_error(why);
        self.attempt = self.attempt.saturating_sub(1);
        self.queue(Closed::HandedBack, self.reason(), now);
    }

    /// Counts a runner's trouble, and says whether it is now time to tell a human.
    pub fn count_trouble(&mut self) -> bool {
        self.troubles = self.troubles.saturating_add(1);
        self.troubles == TROUBLES_TO_TELL
    }

    /// Takes the task from its holder, at no cost in attempts.
    pub fn stop(&mut self, why: &str, now: Timestamp) {
        self.note_error(Some(why));
        self.attempt = self.attempt.saturating_sub(1);
        self.queue(Closed::Lost, None, now);
    }

    /// Takes on the work of the task that is queued behind it, which ends.
    pub fn take_over(&mut self, behind: &mut Self, now: Timestamp) {
        self.absorb(behind);
        (self.chain, self.inbox_seq) = (behind.chain, behind.inbox_seq);
        self.assignment = behind.assignment.or(self.assignment);
        behind.error = Some("The task that was interrupted has taken it over.".to_owned());
        behind.cancel(TaskReason::Cancelled, now);
    }

    /// Makes room for a newer task in the thread, if it is queued.
    pub fn set_aside(&mut self) {
        if let Stage::Queued(waiting) = &mut self.stage {
            self.stage = Stage::SetAside(std::mem::take(waiting));
        }
    }

    /// Keeps a task that awaits a claim from being handed out earlier.
    pub fn hold_until(&mut self, time: Option<Timestamp>) {
        self.stage.waiting_mut().into_iter().for_each(|waiting| waiting.not_before = time);
    }

    /// Has the sweeper look at a task that awaits a claim then, and at a running one as its lease ends.
    pub fn review_at(&mut self, time: Timestamp) {
        if let Stage::Running { review_at, .. } = &mut self.stage {
            *review_at = None;
        }
        self.stage.waiting_mut().into_iter().for_each(|waiting| waiting.review_at = Some(time));
    }

    pub fn cancel(&mut self, reason: TaskReason, now: Timestamp) {
        self.end(Closed::Lost, End::Cancelled(reason), now);
    }

    /// Gives a task that has failed or was cancelled new attempts, as of the comment at `seq`.
    pub(crate) fn renew(&mut self, seq: u64, chain: Chain, now: Timestamp) {
        // The record of an earlier retry asks for nothing that this one does not.
        self.triggers.remove(self.renewed_seq);
        self.triggers.insert(seq);
        self.queue(Closed::Lost, None, now);
        (self.renewed_seq, self.chain, self.waiting_since) = (seq, chain, now);
        (self.attempt, self.inbox_seq, self.troubles) = (0, 0, 0);
    }

    /// Nothing up to the comment at `seq` is to withdraw it.
    pub(crate) fn spared_through(self, seq: u64) -> Self {
        Self { spared_seq: seq, ..self }
    }

    /// Drops the triggers that `issue` has withdrawn, and cancels the task if they were all it had.
    pub fn withdraw(&mut self, issue: &Issue, now: Timestamp) {
        let is_only_assignment = self.is_only_assignment();
        let stands = |&seq: &u64| {
            let is_assignment = is_only_assignment || self.assignment == Some(seq);
            !issue.has_withdrawn(seq.max(self.renewed_seq).max(self.spared_seq), is_assignment)
        };
        let standing: Seqs = self.triggers.iter().filter(stands).collect();
        if standing.is_empty() {
            let closed = self.triggers.last() <= Some(issue.closed_seq);
            self.cancel(if closed { TaskReason::IssueClosed } else { TaskReason::Reassigned }, now);
        } else {
            self.assignment = self.assignment.filter(|&seq| standing.contains(seq));
            self.triggers = standing;
        }
    }

    fn use_attempt(&mut self, how: Closed, reason: TaskReason, now: Timestamp) {
        if self.attempt < limits::ATTEMPTS {
            self.queue(how, Some(reason), now);
        } else {
            self.end(how, End::Failed(reason), now);
        }
    }

    fn queue(&mut self, how: Closed, setback: Option<TaskReason>, now: Timestamp) {
        let last_run = self.close_run(how, now);
        self.stage = Stage::Queued(Waiting { last_run, setback, ..Waiting::default() });
    }

    fn end(&mut self, how: Closed, end: End, now: Timestamp) {
        let last_run = self.close_run(how, now);
        self.stage = Stage::Ended { end, at: now, last_run };
    }

    /// Takes the newest run out of the stage that is being left.
    fn close_run(&mut self, how: Closed, now: Timestamp) -> Option<Run> {
        if let Stage::Running { run, .. } = &mut self.stage {
            run.closed = Some(how);
            self.waiting_since = now;
        }
        std::mem::take(&mut self.stage).into_run()
    }

    /// Without an `error`, the task keeps that of its last attempt for the next briefing.
    fn note_error(&mut self, error: Option<&str>) {
        let error = error.map(|error| text::tail(error, ERROR_BYTES).to_owned());
        self.stage.run_mut().into_iter().for_each(|run| run.error.clone_from(&error));
        self.error = error.or(self.error.take());
    }
}
