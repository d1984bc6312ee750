//! Who owes what in one thread: the wakes that agents have yet to deal with, the answers that they
//! owe, and what waits for a human.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::{ActorId, Progress, TaskId, ThreadId};

/// Failures beyond these are still in the thread, and in the list of tasks.
const MOST_FAILURES: usize = 50;
/// Wakes that are alike may lie with a running task, a queued one and a hold, of which any can end
/// first. But an agent that never claims must not grow its thread's head without end.
const MOST_ALIKE: usize = 6;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Obligations {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub wakes: Vec<OpenWake>,
    /// Agents whose work here goes on in a sub-issue.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sub_issues: Vec<(ActorId, ThreadId)>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub questions: Vec<Question>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub failures: Vec<Failure>,
    /// Open tasks that their runners cannot run.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub troubled: Vec<Failure>,
    /// The humans who were told that the loop guard holds wakes here.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub told_of_loop: Vec<ActorId>,
    /// A run has ended with nothing open.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub answered: bool,
    /// A request was dropped without an answer, and no request has been answered since.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub called_off: bool,
    /// A human has been told here that a budget holds work.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub over_budget: bool,
}

/// A wake for an agent, from the moment that it is accepted until it has been dealt with. Of
/// many that are alike but for their `seq`, the oldest and the newest few are kept, and of those
/// that have been seen only the newest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OpenWake {
    pub agent: ActorId,
    pub seq: u64,
    pub from: Option<ActorId>,
    pub kind: WakeKind,
    /// A run has ended that was briefed on it, and the answer is still owed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub seen: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WakeKind {
    Request,
    Assignment,
    /// An answer, or a notice of why there is none.
    Report,
    /// A report from a run that is still going.
    Progress,
}

impl OpenWake {
    /// Whether an answer is owed for it.
    pub fn asks(&self) -> bool {
        matches!(self.kind, WakeKind::Request | WakeKind::Assignment)
    }

    pub fn asker(&self) -> Option<ActorId> {
        self.from.filter(|_| self.asks())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Question {
    pub seq: u64,
    pub asker: ActorId,
    pub humans: Vec<ActorId>,
}

/// Work that has gone wrong, and that nobody has been asked to do since.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    pub task: TaskId,
    pub agent: ActorId,
    /// The thread's `seq` once the failure had been told.
    pub seq: u64,
    pub humans: Vec<ActorId>,
}

impl Obligations {
    pub fn is_clear(&self) -> bool {
        *self == Self::default()
    }

    pub fn of(&self, agent: ActorId) -> impl Iterator<Item = &OpenWake> {
        self.wakes.iter().filter(move |wake| wake.agent == agent)
    }

    /// The wakes for which the agent has a task that has not ended, or is going to get one.
    pub fn unseen(&self, agent: ActorId) -> impl Iterator<Item = &OpenWake> {
        self.of(agent).filter(|wake| !wake.seen)
    }

    /// Those to whom the agent's runs so far owe an answer.
    pub fn askers(&self, agent: ActorId) -> Vec<ActorId> {
        distinct(self.of(agent).filter(|wake| wake.seen).filter_map(OpenWake::asker))
    }

    /// The agents that owe an answer for a run that has ended.
    pub fn waiting_agents(&self) -> Vec<ActorId> {
        distinct(self.wakes.iter().filter(|wake| wake.seen).map(|wake| wake.agent))
    }

    pub fn owes(&self, agent: ActorId, asker: ActorId) -> bool {
        self.of(agent).any(|wake| wake.asker() == Some(asker))
    }

    pub fn has_work(&self, agent: ActorId) -> bool {
        self.of(agent).next().is_some()
    }

    /// Whether any agent owes `actor` an answer.
    pub(crate) fn is_asked_by(&self, actor: ActorId) -> bool {
        self.wakes.iter().any(|wake| wake.asker() == Some(actor))
    }

    pub(crate) fn is_awaited_by(&self, actor: ActorId) -> bool {
        self.unseen(actor).any(|wake| !wake.asks())
            || self.is_asked_by(actor)
            || self.questions.iter().any(|question| question.asker == actor)
            || self.sub_issues.iter().any(|&(agent, _)| agent == actor)
    }

    /// Everybody who waits for `agent`, directly or through others. That includes the agent itself
    /// if requests have gone round in a circle.
    pub(crate) fn waiting_for(&self, agent: ActorId) -> Vec<ActorId> {
        let (mut found, mut next) = (Vec::new(), vec![agent]);
        while let Some(awaited) = next.pop() {
            for asker in self.of(awaited).filter_map(OpenWake::asker) {
                if !found.contains(&asker) {
                    found.push(asker);
                    next.push(asker);
                }
            }
        }
        found
    }

    /// Whether requests have come round to `agent` again, and nothing under way will wake it.
    pub(crate) fn is_in_idle_circle(&self, agent: ActorId) -> bool {
        let unseen = self.wakes.iter().filter(|wake| !wake.seen).map(|wake| wake.agent);
        let asking = self.questions.iter().map(|question| question.asker);
        let below = self.sub_issues.iter().map(|&(agent, _)| agent);
        let is_awaited = |other| self.waiting_for(other).contains(&agent);
        is_awaited(agent)
            && !unseen.chain(asking).chain(below).any(|busy| busy == agent || is_awaited(busy))
    }

    pub(crate) fn progress_for(&self, agent: ActorId) -> impl Iterator<Item = &OpenWake> {
        self.unseen(agent).filter(|wake| wake.kind == WakeKind::Progress)
    }

    /// If all that `agent` has to read is progress on answers that it is still owed, one of those
    /// who owe them.
    pub fn still_reporting_to(&self, agent: ActorId) -> Option<ActorId> {
        let reporter = |wake: &OpenWake| {
            wake.from.filter(|&from| wake.kind == WakeKind::Progress && self.owes(from, agent))
        };
        self.unseen(agent).map(reporter).reduce(Option::and).flatten()
    }

    pub fn add(&mut self, wake: OpenWake) {
        let is_alike = |old: &OpenWake| OpenWake { seq: wake.seq, ..*old } == wake;
        let alike = self.wakes.extract_if(.., |old| is_alike(old)).map(|old| old.seq);
        let mut seqs = Vec::from_iter(alike.chain([wake.seq]).collect::<BTreeSet<_>>());
        if wake.seen {
            seqs.drain(..seqs.len() - 1);
        } else if seqs.len() > MOST_ALIKE {
            seqs.remove(1);
        }
        self.wakes.extend(seqs.into_iter().map(|seq| OpenWake { seq, ..wake }));
        if wake.asks() && !wake.seen {
            self.failures.retain(|failure| failure.agent != wake.agent);
        }
    }

    /// Removes the wakes of a task that has ended.
    pub(crate) fn take(&mut self, agent: ActorId, triggers: &[u64]) -> Vec<OpenWake> {
        // The oldest triggers of a task that grew too long are forgotten, and may still be here.
        let is_among = |seq| {
            triggers.contains(&seq)
                || (triggers.len() >= crate::task::MOST_TRIGGERS && seq < triggers[0])
        };
        let is_taken =
            |wake: &mut OpenWake| wake.agent == agent && !wake.seen && is_among(wake.seq);
        self.wakes.extract_if(.., is_taken).collect()
    }

    /// A run on `triggers` has ended. Its reports are dealt with, and its requests owed an answer.
    pub(crate) fn mark_seen(&mut self, agent: ActorId, triggers: &[u64]) {
        for wake in self.take(agent, triggers).into_iter().filter(OpenWake::asks) {
            self.add(OpenWake { seen: true, ..wake });
        }
    }

    /// Ends what the agent's runs so far owe to those whom `to` picks. Returns those requests.
    pub(crate) fn discharge(
        &mut self,
        agent: ActorId,
        to: impl Fn(Option<ActorId>) -> bool,
    ) -> Vec<OpenWake> {
        self.wakes.extract_if(.., |it| it.agent == agent && it.seen && to(it.from)).collect()
    }

    /// An answer to a request that was made after a failure makes that failure good.
    pub(crate) fn answer_all(&mut self, agent: ActorId) {
        let newest = self.discharge(agent, |_| true).iter().map(|wake| wake.seq).max();
        self.failures.retain(|failure| newest.is_none_or(|seq| seq <= failure.seq));
        self.answered = true;
        self.called_off &= newest.is_none();
    }

    pub(crate) fn fail(&mut self, failure: Failure) {
        self.failures.retain(|old| old.agent != failure.agent);
        self.failures.push(failure);
        self.failures.drain(..self.failures.len().saturating_sub(MOST_FAILURES));
    }

    /// Whether `human` has been told of a loop or of work gone wrong, and has yet to deal with it.
    pub fn needs(&self, human: ActorId) -> bool {
        self.told_of_loop.contains(&human)
            || self.failures.iter().chain(&self.troubled).any(|it| it.humans.contains(&human))
    }

    pub(crate) fn needs_attention(&self) -> bool {
        self.progress() == Progress::NeedsYou
            || self.failures.iter().any(|failure| !failure.humans.is_empty())
    }

    pub(crate) fn progress(&self) -> Progress {
        if !self.questions.is_empty()
            || !self.told_of_loop.is_empty()
            || !self.troubled.is_empty()
            || self.over_budget
        {
            Progress::NeedsYou
        } else if self.wakes.iter().any(|wake| !wake.seen) {
            Progress::Queued
        } else if !self.wakes.is_empty() || !self.sub_issues.is_empty() {
            Progress::Waiting
        } else if !self.failures.is_empty() {
            Progress::Failed
        } else if self.answered && !self.called_off {
            Progress::Finished
        } else {
            Progress::Idle
        }
    }

    /// Everybody who owes, is owed or has asked.
    pub fn actors(&self) -> impl Iterator<Item = ActorId> {
        let in_wakes = self.wakes.iter().flat_map(|wake| wake.from.into_iter().chain([wake.agent]));
        in_wakes.chain(self.questions.iter().map(|question| question.asker))
    }
}

/// Each once, in the order given.
pub(crate) fn distinct(actors: impl IntoIterator<Item = ActorId>) -> Vec<ActorId> {
    let mut seen = BTreeSet::new();
    actors.into_iter().filter(|&actor| seen.insert(actor)).collect()
}
