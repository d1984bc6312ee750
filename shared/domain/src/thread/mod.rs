//! A thread's head: all that deciding its next comment needs, in one item.

mod gate;
mod issue;
mod outbox;
mod stored;

use serde::{Deserialize, Serialize};

pub use self::gate::Gate;
pub use self::issue::{Assignee, Finish, Issue};
pub use self::outbox::{OutboxCommand, Release};
use crate::dispatch::LoopGuard;
use crate::ledger::{Failure, Ledger};
use crate::{ActorId, IssueStatus, Progress, SquadId, ThreadId, Timestamp};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "stored::Head")]
pub struct Thread {
    pub id: ThreadId,
    pub subject: Subject,
    /// The `seq` of the newest comment.
    pub seq: u64,
    /// The number of the newest command in the outbox.
    #[serde(rename = "orders")]
    pub commands: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_human: Option<ActorId>,
    #[serde(skip_serializing_if = "crate::is_default")]
    pub guard: LoopGuard,
    #[serde(skip_serializing_if = "crate::is_default")]
    pub ledger: Ledger,
    #[serde(skip_serializing_if = "crate::is_default")]
    pub alerts: Alerts,
    /// A wake has been held here at some time, so delivery must look for what it would overtake.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_held: bool,
    /// A human has dealt with all that the loop guard held up to this `seq`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub released_through: Option<u64>,
}

/// What humans have been told is holding a thread's wakes back.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Alerts {
    /// Open tasks that their runners cannot run.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub troubled: Vec<Failure>,
    /// The humans who were told that the loop guard holds wakes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub told_of_loop: Vec<ActorId>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub over_budget: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    Issue(Box<Issue>),
    Channel { squad: SquadId },
    Direct { parties: [ActorId; 2], squad: Option<SquadId> },
}

impl Thread {
    pub fn new(id: ThreadId, subject: Subject) -> Self {
        Self {
            id,
            subject,
            seq: 0,
            commands: 0,
            last_human: None,
            guard: LoopGuard::default(),
            ledger: Ledger::default(),
            alerts: Alerts::default(),
            has_held: false,
            released_through: None,
        }
    }

    pub fn issue(&self) -> Option<&Issue> {
        match &self.subject {
            Subject::Issue(issue) => Some(issue),
            Subject::Channel { .. } | Subject::Direct { .. } => None,
        }
    }

    pub fn issue_mut(&mut self) -> Option<&mut Issue> {
        match &mut self.subject {
            Subject::Issue(issue) => Some(issue),
            Subject::Channel { .. } | Subject::Direct { .. } => None,
        }
    }

    pub fn number(&self) -> Option<u64> {
        self.issue().map(|issue| issue.number)
    }

    /// What a command takes to name it.
    pub fn handle(&self) -> String {
        self.number().map_or_else(|| self.id.to_string(), |number| number.to_string())
    }

    /// What a sentence calls it.
    pub fn label(&self) -> String {
        self.number().map_or_else(|| "this conversation".to_owned(), |number| format!("#{number}"))
    }

    /// What a human is told when the loop guard holds wakes here.
    pub fn loop_notice(&self) -> String {
        let (label, handle) = (self.label(), self.handle());
        format!(
            "The loop guard is holding wakes in {label}: agents have gone on too long without a human. \
             `squadpost release {handle}` delivers them, and `squadpost release {handle} --discard` drops them."
        )
    }

    /// Sub-issues count too. A head does not know of claims, so `Queued` stands for `Working` too.
    pub fn progress(&self) -> Progress {
        let own = self.own_progress();
        let Some(Issue { children, assignee, .. }) = self.issue() else { return own };
        // An issue that only gathers others is finished when they are.
        let has_no_work = assignee.is_none() && self.ledger.resolution().is_none();
        let all_finished = has_no_work && children.finished > 0 && children.idle == 0;
        let open = children.unfinished.iter().map(|&(_, progress)| progress);
        open.chain(all_finished.then_some(Progress::Finished)).fold(own, Progress::min)
    }

    fn own_progress(&self) -> Progress {
        if crate::is_default(&self.alerts) { self.ledger.progress() } else { Progress::NeedsYou }
    }

    /// Brings an issue's [`Finish`] in line with its progress. Later talk does not move it.
    pub fn note_finish(&mut self, now: Timestamp) {
        let (is_finished, seq) = (self.progress() == Progress::Finished, self.seq);
        if let Some(issue) = self.issue_mut() {
            let earlier = issue.finish.or(issue.candidacy.as_ref().and_then(|it| it.finish));
            issue.finish = is_finished.then(|| earlier.unwrap_or(Finish { at: now, seq }));
        }
    }

    /// Whether the issues that come after this one may start.
    pub fn unblocks(&self) -> bool {
        self.is_closed() || self.progress() == Progress::Finished
    }

    /// Whether anything is still to be done in it. A closed issue can be given work too.
    pub fn has_work_ahead(&self) -> bool {
        self.as_child() != Progress::Finished
    }

    /// Whether other issues come after it, and only a human can bring it to its end.
    pub fn has_stuck_dependents(&self) -> bool {
        self.issue().is_some_and(|issue| !issue.dependents.is_empty())
            && !self.is_closed()
            && matches!(self.progress(), Progress::Failed | Progress::Idle)
    }

    /// The issues that hold its tasks back until they are finished: those that it comes after, and
    /// those that an open issue above it does, unless they are part of that one. `related` has its
    /// ancestors, and all that it and they come after.
    pub fn blockers<'a>(&self, related: &'a [Self]) -> Vec<&'a Self> {
        self.blockers_through(related, |above| !above.is_closed())
    }

    /// Its [`Self::blockers`] if every issue above it were open.
    pub fn possible_blockers<'a>(&self, related: &'a [Self]) -> Vec<&'a Self> {
        self.blockers_through(related, |_| true)
    }

    fn blockers_through<'a>(
        &self,
        related: &'a [Self],
        counts: fn(&Self) -> bool,
    ) -> Vec<&'a Self> {
        let above = related.iter().filter(|it| self.ancestors().contains(&it.id) && counts(it));
        let blocks = |other: &&Self| {
            let is_inherited =
                |it: &Self| it.after().contains(&other.id) && !other.is_within(it.id);
            self.after().contains(&other.id) || above.clone().any(is_inherited)
        };
        related.iter().filter(blocks).collect()
    }

    pub fn needs_attention(&self) -> bool {
        self.own_progress() == Progress::NeedsYou
            || self.ledger.failures().iter().any(|failure| !failure.humans.is_empty())
            || self.has_stuck_dependents()
            || self.has_clashed()
    }

    /// Whether `human` has been told of a loop or of work gone wrong, and has yet to deal with it.
    pub fn needs(&self, human: ActorId) -> bool {
        let mut gone_wrong = self.ledger.failures().iter().chain(&self.alerts.troubled);
        self.alerts.told_of_loop.contains(&human) || gone_wrong.any(|it| it.humans.contains(&human))
    }

    /// A channel is for information only.
    pub fn takes_tasks(&self) -> bool {
        !matches!(self.subject, Subject::Channel { .. })
    }

    pub fn is_closed(&self) -> bool {
        self.issue().is_some_and(|issue| issue.status == IssueStatus::Closed)
    }

    /// What the thread's parent counts it as. A closed issue is nothing to wait for.
    pub fn as_child(&self) -> Progress {
        match self.progress() {
            Progress::Idle | Progress::Failed if self.is_closed() => Progress::Finished,
            progress => progress,
        }
    }

    pub fn after(&self) -> &[ThreadId] {
        self.issue().map_or(&[], |issue| &issue.after)
    }

    /// The issues that it counts towards, the nearest first.
    pub fn ancestors(&self) -> &[ThreadId] {
        self.issue().map_or(&[], |issue| &issue.ancestors)
    }

    pub fn with_ancestors(&self) -> Vec<ThreadId> {
        [&[self.id][..], self.ancestors()].concat()
    }

    /// Whether it is `issue`, or lies below it.
    pub fn is_within(&self, issue: ThreadId) -> bool {
        self.id == issue || self.ancestors().contains(&issue)
    }

    /// The thread whose work goes on in this one, and to which answers come back.
    pub fn above(&self) -> Option<ThreadId> {
        self.issue().and_then(|issue| issue.origin.or(issue.parent))
    }

    /// The issue on whose code it goes on: its parent, or else the one whose run opened it.
    pub fn part_of(&self) -> Option<ThreadId> {
        let issue = self.issue()?;
        issue.parent.or(issue.origin).filter(|id| !id.is_conversation())
    }

    /// The thread, and the issues whose budgets cover it.
    pub fn payers(&self) -> Vec<ThreadId> {
        let sponsors = self.issue().into_iter().flat_map(|issue| &issue.sponsors);
        self.with_ancestors().into_iter().chain(sponsors.copied()).collect()
    }

    pub fn gate(&self) -> Option<&Gate> {
        self.issue()?.gate.as_ref()
    }

    /// The squad of a channel or of a direct conversation.
    pub fn squad(&self) -> Option<SquadId> {
        match self.subject {
            Subject::Issue(_) => None,
            Subject::Channel { squad } => Some(squad),
            Subject::Direct { squad, .. } => squad,
        }
    }
}
