//! Who owes what in one thread. Outcomes, progress and attention all follow from it.
//!
//! **A request waits only for the requests that its owner made after it.** So no circle can wait
//! for itself, and the youngest open request always has a run coming, is a question for a human,
//! or goes on in another issue. A request leaves only by being resolved.
//!
//! [`Ledger::apply`] is the only writer, and [`Ledger::check`] states what always holds.

mod apply;
mod check;
mod format_2;
mod request;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

pub use self::apply::{Ask, Effects, Event, Report, RunEnd, Source};
pub use self::check::Fault;
pub(crate) use self::format_2::{Obligations, OldWait};
pub use self::request::{Debt, Role};
use self::request::{Owner, Request, State};
use crate::{ActorId, Gate, Progress, Seqs, TaskId, ThreadId};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Ledger {
    /// In the order in which they were made.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    requests: Vec<Request>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    waits: Vec<Wait>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    failures: Vec<Failure>,
    /// How the thread's own request has last ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    own: Option<Resolution>,
    /// The agents whose last run ended by asking only agents that they may not wake.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    misdirected: Vec<ActorId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Resolution {
    Answered,
    /// It failed, or was called off.
    Unanswered,
}

/// A group of requests whose reports are held until all of them are resolved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Wait {
    pub seq: u64,
    pub waiter: ActorId,
    /// A trigger of the waiter's run, which may yet add issues. The wait outlasts that run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    during: Option<u64>,
    /// It holds a report, so its end needs no message of its own.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_report: bool,
}

/// Work that has gone wrong, and that nothing has made good since.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    pub task: TaskId,
    pub agent: ActorId,
    /// The thread's `seq` once the failure had been told.
    pub seq: u64,
    /// Those who were told. Without any, it is the business of the agent that asked.
    pub humans: Vec<ActorId>,
}

/// An open question.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Question<'a> {
    pub seq: u64,
    pub asker: ActorId,
    pub humans: &'a [ActorId],
}

impl Ledger {
    /// Whether nothing is open, and nobody has a wake to deal with.
    pub fn is_at_rest(&self) -> bool {
        self.requests.is_empty()
    }

    /// Without sub-issues and alerts. A ledger knows of no claims, so `Queued` is `Working` too.
    pub(crate) fn progress(&self) -> Progress {
        if self.questions().next().is_some() {
            Progress::NeedsYou
        } else if self.has_wakes() {
            Progress::Queued
        } else if !self.is_at_rest() {
            Progress::Waiting
        } else if !self.failures.is_empty() {
            Progress::Failed
        } else if self.own == Some(Resolution::Answered) {
            Progress::Finished
        } else {
            Progress::Idle
        }
    }

    /// How the thread's own request has last ended, if one has.
    pub fn resolution(&self) -> Option<Resolution> {
        self.own
    }

    pub fn failures(&self) -> &[Failure] {
        &self.failures
    }

    pub fn waits(&self) -> &[Wait] {
        &self.waits
    }

    pub fn questions(&self) -> impl Iterator<Item = Question<'_>> {
        self.open().filter_map(|Request { seq, asker, owner, .. }| match owner {
            Owner::Humans(humans) => Some(Question { seq: *seq, asker: *asker, humans }),
            _ => None,
        })
    }

    /// The issues in which somebody's work here goes on.
    pub fn awaited_issues(&self) -> impl Iterator<Item = ThreadId> {
        self.open().filter_map(|request| match request.owner {
            Owner::Issue(issue) => Some(issue),
            _ => None,
        })
    }

    /// The agent that owes each open request.
    pub fn debtors(&self) -> impl Iterator<Item = ActorId> {
        self.requests.iter().filter_map(Request::debtor)
    }

    /// Those that owe something, or have something to read.
    pub fn agents(&self) -> Vec<ActorId> {
        let readers = self.requests.iter().filter(|it| it.has_news()).map(|it| it.asker);
        distinct(self.debtors().chain(readers))
    }

    /// Everybody who owes, is owed or waits.
    pub fn actors(&self) -> impl Iterator<Item = ActorId> {
        let askers = self.requests.iter().map(|request| request.asker);
        let waiters = self.waits.iter().map(|wait| wait.waiter);
        self.debtors().chain(askers).chain(waiters).filter(|&id| id != ActorId::SQUADPOST)
    }

    /// Those who have something open here for which no task of theirs may stand.
    pub fn without_tasks(&self) -> BTreeSet<ActorId> {
        let begun = self.requests.iter().filter(|it| it.state == State::Begun);
        begun.filter_map(Request::debtor).chain(self.questions().map(|it| it.asker)).collect()
    }

    /// Those whom a run of `agent` on `triggers` may have to answer.
    pub fn askers(&self, agent: ActorId, triggers: &Seqs) -> impl Iterator<Item = ActorId> {
        let is_known = |it: &&Request| it.state == State::Begun || it.orders.overlaps(triggers);
        let askers = self.owed_by(agent).filter(is_known).map(|request| request.asker);
        askers.filter(move |&asker| asker != agent && asker != ActorId::SQUADPOST)
    }

    /// Whoever has written what `agent` still has to read or to answer.
    pub fn counterparts(&self, agent: ActorId) -> impl Iterator<Item = ActorId> {
        let reporters = self.made_by(agent).filter_map(|request| match request.owner {
            Owner::Agent(owner) if request.has_news() => Some(owner),
            _ => None,
        });
        self.owed_by(agent).map(|request| request.asker).chain(reporters)
    }

    /// The `seq` of the oldest request for which a run of `agent` has ended without answering.
    pub fn owed_since(&self, agent: ActorId) -> Option<u64> {
        self.requests.iter().filter(|it| it.is_begun_by(agent)).map(|it| it.seq).min()
    }

    /// The weightiest of the requests that `agent` owes and that were made after `seq`.
    pub(crate) fn role_asked_after(&self, agent: ActorId, seq: u64) -> Option<Role> {
        self.owed_by(agent).filter(|it| it.seq > seq).map(|it| it.role).max()
    }

    pub(crate) fn owes(&self, agent: ActorId, asker: ActorId) -> bool {
        let owner = Owner::Agent(agent);
        self.made_by(asker).any(|it| it.owner == owner && it.state != State::Resolved)
    }

    pub(crate) fn owes_anything(&self, agent: ActorId) -> bool {
        self.owed_by(agent).next().is_some()
    }

    /// Whether `agent` owes an answer, or has something to read.
    pub(crate) fn has_work(&self, agent: ActorId) -> bool {
        self.requests.iter().any(|it| it.is_owed_by(agent) || it.has_wakes_for(agent))
    }

    pub(crate) fn has_wakes(&self) -> bool {
        self.requests.iter().any(|it| !it.orders.is_empty() || it.has_news())
    }

    /// Whether a task of `agent` is open here, or is going to be.
    pub(crate) fn has_wakes_for(&self, agent: ActorId) -> bool {
        self.requests.iter().any(|request| request.has_wakes_for(agent))
    }

    /// Whether a request of `asker` is unresolved.
    pub fn has_open_request_of(&self, asker: ActorId) -> bool {
        self.made_by(asker).any(Request::is_open)
    }

    /// The same, but for an issue that it has taken itself.
    pub(crate) fn awaits_others(&self, asker: ActorId) -> bool {
        self.made_by(asker).any(|it| it.is_open() && !it.is_owed_by(asker))
    }

    /// Whether anything that `asker` started is open, or has a report that it has not read.
    pub(crate) fn is_awaited_by(&self, asker: ActorId) -> bool {
        self.made_by(asker).any(Request::is_awaited)
    }

    pub(crate) fn has_misdirected(&self, agent: ActorId) -> bool {
        self.misdirected.contains(&agent)
    }

    /// How the work of `asker` goes on in `issue`, if it does.
    pub(crate) fn link(&self, asker: ActorId, issue: ThreadId) -> Option<Link> {
        self.links(issue).find_map(|(other, link)| (other == asker).then_some(link))
    }

    /// All whose work goes on in `issue`.
    pub(crate) fn links(&self, issue: ThreadId) -> impl Iterator<Item = (ActorId, Link)> {
        let link = |it: &Request| if it.wait.is_some() { Link::Awaited } else { Link::Followed };
        self.open()
            .filter(move |it| it.owner == Owner::Issue(issue))
            .map(move |it| (it.asker, link(it)))
    }

    /// Whether `agent` follows its work here into `issue`, and is woken there.
    pub fn is_followed_into(&self, agent: ActorId, issue: ThreadId) -> bool {
        self.link(agent, issue) == Some(Link::Followed)
    }

    /// The gates that have come here with the requests which `agent` is a side of.
    pub fn gates_on(&self, agent: ActorId) -> impl Iterator<Item = &Gate> {
        let concerns = move |it: &&Request| it.asker == agent || it.is_owed_by(agent);
        self.requests.iter().filter(concerns).flat_map(|request| &request.gates)
    }

    /// Whether a report to `asker` would be about a request of its own.
    pub(crate) fn expects_report(&self, asker: ActorId, source: Source) -> bool {
        self.subject_of_report(asker, source).is_some()
    }

    /// The `seq` of the wait that would hold a report to `asker`.
    pub(crate) fn wait_holding(&self, asker: ActorId, source: Source) -> Option<u64> {
        self.requests[self.subject_of_report(asker, source)?].wait
    }

    /// Whether `agent` has yet to read a progress comment.
    pub fn has_updates_for(&self, agent: ActorId) -> bool {
        self.made_by(agent).any(|request| !request.updates.is_empty())
    }

    /// If all that `agent` has to read is progress on answers that it is still owed, one of those
    /// who owe them.
    pub fn still_reporting_to(&self, agent: ActorId) -> Option<ActorId> {
        let reporter =
            |it: &Request| it.debtor().filter(|&id| id != agent && it.reports.is_empty());
        let unread = self.requests.iter().filter(|request| request.has_wakes_for(agent));
        unread.map(reporter).reduce(Option::and).flatten()
    }

    fn open(&self) -> impl Iterator<Item = &Request> {
        self.requests.iter().filter(|request| request.is_open())
    }

    fn made_by(&self, asker: ActorId) -> impl Iterator<Item = &Request> {
        self.requests.iter().filter(move |request| request.asker == asker)
    }

    fn owed_by(&self, agent: ActorId) -> impl Iterator<Item = &Request> {
        self.requests.iter().filter(move |request| request.is_owed_by(agent))
    }

    /// The rule: whether the request at `place`, which `agent` owes, has to wait.
    fn must_wait(&self, place: usize, agent: ActorId) -> bool {
        self.requests[place + 1..].iter().any(|later| later.asker == agent && later.is_awaited())
    }

    /// The place of the request that has just been resolved, or else of the youngest with `source`.
    fn subject_of_report(&self, asker: ActorId, source: Source) -> Option<usize> {
        let youngest = |fits: &dyn Fn(&Request) -> bool| {
            self.requests.iter().rposition(|it| it.asker == asker && fits(it))
        };
        let owner = match source {
            Source::Actor(actor) => Some(Owner::Agent(actor)),
            Source::Issue(issue) => Some(Owner::Issue(issue)),
            Source::Squadpost => None,
        };
        youngest(&|it| it.state == State::Resolving)
            .or_else(|| youngest(&|it| it.is_open() && Some(&it.owner) == owner.as_ref()))
    }

    /// The agents that could answer a request now, and have no run coming in which to do it.
    fn stranded(&self) -> Vec<ActorId> {
        let starts_run = |it: &Request, agent| {
            let is_freed = it.wait.is_none() && (!it.is_open() || !it.reports.is_empty());
            it.has_wakes_for(agent) && (it.is_owed_by(agent) || is_freed)
        };
        let begun = self.requests.iter().enumerate().filter(|(_, it)| it.state == State::Begun);
        let free =
            begun.filter_map(|(place, it)| it.debtor().filter(|&id| !self.must_wait(place, id)));
        let mut agents = distinct(free);
        agents.retain(|&agent| !self.requests.iter().any(|it| starts_run(it, agent)));
        agents
    }
}

/// How somebody's work goes on in another issue.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Link {
    /// It is woken there, and its last words there come back here.
    Followed,
    /// It waits for all, so its reports there come back here.
    Awaited,
}

/// Each once, in the order given.
pub(crate) fn distinct(actors: impl IntoIterator<Item = ActorId>) -> Vec<ActorId> {
    let mut seen = BTreeSet::new();
    actors.into_iter().filter(|&actor| seen.insert(actor)).collect()
}
