//! All that can happen to a ledger.

use super::request::{Debt, Owner, Request, Role, State};
use super::{Failure, Ledger, Resolution, Wait, distinct};
use crate::{ActorId, Gate, Seqs, ThreadId};

/// Failures beyond these are still in the thread, and in the list of tasks.
const MOST_FAILURES: usize = 50;

#[derive(Clone, Debug)]
pub enum Event<'a> {
    Asked(Ask),
    /// `asker` has put a question to `humans`.
    Questioned {
        seq: u64,
        asker: ActorId,
        humans: Vec<ActorId>,
    },
    /// A human has answered the question at this `seq`.
    QuestionAnswered(u64),
    Reported(Report),
    /// The work of `asker` goes on in `issue`.
    Linked {
        seq: u64,
        asker: ActorId,
        issue: ThreadId,
    },
    /// The same, among all that it waits for. `during` is a trigger of its run here.
    Awaited {
        seq: u64,
        asker: ActorId,
        issue: ThreadId,
        during: Option<u64>,
    },
    /// `asker` has nothing left in `issue`.
    Unlinked {
        asker: ActorId,
        issue: ThreadId,
    },
    RunEnded {
        agent: ActorId,
        triggers: &'a Seqs,
        how: RunEnd,
    },
    /// A task has failed for good, or was cancelled.
    GivenUp {
        agent: ActorId,
        triggers: &'a Seqs,
        has_other_run: bool,
    },
    /// Those who had to know of a failure have been told.
    FailureTold(Failure),
    /// No run is going to see these wakes of `agent`.
    Dropped {
        agent: ActorId,
        wakes: &'a Seqs,
    },
    /// A human has put an end to what these two keep asking of each other.
    LoopEnded(ActorId, ActorId),
    Reassigned {
        has_assignee: bool,
    },
    /// `closer` is the agent that did it as part of its work here, with the triggers of its run.
    Closed {
        closer: Option<(ActorId, &'a Seqs)>,
    },
    Archived(ActorId),
    /// The last event of a change, once those who are to be told have been.
    Concluded,
}

/// A request to an agent.
#[derive(Clone, Debug)]
pub struct Ask {
    pub seq: u64,
    pub asker: ActorId,
    pub agent: ActorId,
    pub role: Role,
    /// It belongs to the wait for all that its comment starts.
    pub is_awaited: bool,
    /// No wake carries it, and the agent's next run answers it.
    pub is_begun: bool,
    pub gates: Vec<Gate>,
}

impl Ask {
    pub fn new(seq: u64, asker: ActorId, agent: ActorId, role: Role) -> Self {
        Self { seq, asker, agent, role, is_awaited: false, is_begun: false, gates: Vec::new() }
    }
}

/// A wake that asks for nothing.
#[derive(Clone, Copy, Debug)]
pub struct Report {
    pub seq: u64,
    pub to: ActorId,
    pub source: Source,
    /// It is a progress comment.
    pub is_update: bool,
    /// It gives a task, as a human's does not.
    pub is_for_agent: bool,
    /// The `seq` of the wait that holds it.
    pub held_by: Option<u64>,
}

/// Whom a report is from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Actor(ActorId),
    /// It was passed up from there.
    Issue(ThreadId),
    Squadpost,
}

/// What a run's last words do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunEnd {
    Answers,
    /// They answer, but the work fails its check or is undone, so they finish nothing.
    AnswersInVain,
    /// They make a request, for which all that the agent owes has to wait.
    Delegates,
    /// They ask only agents that it may not wake.
    Misdirects,
}

/// What an event leaves for the plan to do.
#[derive(Debug, Default)]
pub struct Effects {
    /// The askers are to be told: by the answer, or by a notice of why there is none.
    pub ended: Vec<Debt>,
    /// What they hold is to be let go.
    pub ended_waits: Vec<Wait>,
    /// They owe an answer, and nothing that they waited for will wake them.
    pub stranded: Vec<ActorId>,
}

impl Effects {
    pub fn askers(&self) -> Vec<ActorId> {
        distinct(self.ended.iter().map(|it| it.asker).filter(|&id| id != ActorId::SQUADPOST))
    }
}

impl Ledger {
    pub fn apply(&mut self, event: Event<'_>) -> Effects {
        let mut effects = Effects::default();
        match event {
            Event::Asked(ask) => self.ask(ask),
            Event::Questioned { seq, asker, humans } => {
                self.requests.push(Request::new(seq, asker, Owner::Humans(humans)));
            }
            Event::QuestionAnswered(seq) => {
                self.resolve(|it| it.seq == seq && matches!(it.owner, Owner::Humans(_)));
            }
            Event::Reported(report) => self.report(report),
            Event::Linked { seq, asker, issue } => {
                self.requests.push(Request::new(seq, asker, Owner::Issue(issue)));
            }
            Event::Awaited { seq, asker, issue, during } => {
                self.wait_for(seq, asker, issue, during)
            }
            Event::Unlinked { asker, issue } => {
                self.resolve(|it| it.asker == asker && it.owner == Owner::Issue(issue));
            }
            Event::RunEnded { agent, triggers, how } => {
                effects.ended = self.end_run(agent, triggers, how);
            }
            Event::GivenUp { agent, triggers, has_other_run } => {
                effects.ended = self.give_up(agent, triggers, has_other_run);
            }
            Event::FailureTold(failure) => {
                self.failures.retain(|old| old.agent != failure.agent);
                self.failures.push(failure);
                self.failures.drain(..self.failures.len().saturating_sub(MOST_FAILURES));
            }
            Event::Dropped { agent, wakes } => effects.ended = self.drop_wakes(agent, wakes),
            Event::LoopEnded(a, b) => {
                let is_from =
                    |it: &Request, asker, agent| it.asker == asker && it.is_owed_by(agent);
                let is_between = |it: &Request| is_from(it, a, b) || is_from(it, b, a);
                effects.ended = self.resolve(|it| is_between(it) && it.orders.is_empty());
            }
            Event::Reassigned { has_assignee } => effects.ended = self.reassign(has_assignee),
            Event::Closed { closer } => {
                effects.ended = self.close(closer);
                effects.ended_waits = self.end_waits(|_, _| true);
            }
            Event::Archived(agent) => {
                effects.ended = self.archive(agent);
                effects.ended_waits = self.end_waits(|_, wait| wait.waiter == agent);
            }
            Event::Concluded => {
                effects.ended_waits = self.conclude();
                effects.stranded = self.stranded();
            }
        }
        effects
    }

    /// A follow-up joins its asker's open request, unless the asker has been asked something since.
    fn ask(&mut self, Ask { seq, asker, agent, role, is_awaited, is_begun, gates }: Ask) {
        let takes_it = |it: &Request| {
            role != Role::Assignment && it.is_owed_by(agent) && !(is_awaited && it.wait.is_some())
        };
        let place = self.place_to_join(asker, takes_it).unwrap_or_else(|| {
            self.requests.push(Request::new(seq, asker, Owner::Agent(agent)));
            self.requests.len() - 1
        });
        let request = &mut self.requests[place];
        request.role = request.role.max(role);
        gates.into_iter().for_each(|gate| gate.merge_into(&mut request.gates));
        if is_begun {
            request.state = State::Begun;
        } else {
            request.orders.insert(seq);
            self.failures.retain(|failure| failure.agent != agent);
        }
        if is_awaited {
            request.wait = Some(seq);
            self.start_wait(seq, asker);
        }
    }

    /// The youngest request of `asker` that `fits`, if it has not been asked anything since.
    fn place_to_join(&self, asker: ActorId, fits: impl Fn(&Request) -> bool) -> Option<usize> {
        let since = self.requests.iter().rposition(|it| it.is_owed_by(asker));
        let place = self.requests.iter().rposition(|it| it.asker == asker && fits(it));
        place.filter(|_| place > since)
    }

    fn start_wait(&mut self, seq: u64, waiter: ActorId) -> &mut Wait {
        let place = self.waits.iter().position(|wait| wait.seq == seq).unwrap_or_else(|| {
            self.waits.push(Wait { seq, waiter, during: None, has_report: false });
            self.waits.len() - 1
        });
        &mut self.waits[place]
    }

    /// The issue joins the others that `asker` waits for, as a follow-up would.
    fn wait_for(&mut self, seq: u64, asker: ActorId, issue: ThreadId, during: Option<u64>) {
        let is_awaited = |it: &Request| it.wait.is_some() && matches!(it.owner, Owner::Issue(_));
        let joined = self.place_to_join(asker, is_awaited).and_then(|at| self.requests[at].wait);
        let wait = self.start_wait(joined.unwrap_or(seq), asker);
        wait.during = during.or(wait.during);
        let wait = Some(wait.seq);
        self.requests.push(Request { wait, ..Request::new(seq, asker, Owner::Issue(issue)) });
    }

    fn report(&mut self, Report { seq, to, source, is_update, is_for_agent, held_by }: Report) {
        for wait in self.waits.iter_mut().filter(|wait| Some(wait.seq) == held_by) {
            wait.has_report = true;
        }
        if !is_for_agent {
            return;
        }
        let place = (self.subject_of_report(to, source))
            .or_else(|| self.place_to_join(to, |it| it.owner == Owner::Nobody && it.wait.is_none()))
            .unwrap_or_else(|| {
                let state = State::Resolved;
                self.requests.push(Request { state, ..Request::new(seq, to, Owner::Nobody) });
                self.requests.len() - 1
            });
        let request = &mut self.requests[place];
        if is_update { &mut request.updates } else { &mut request.reports }.insert(seq);
    }

    /// The run answers each request that it or an earlier one was briefed on, and that need not wait.
    fn end_run(&mut self, agent: ActorId, triggers: &Seqs, how: RunEnd) -> Vec<Debt> {
        for request in &mut self.requests {
            request.read_news(agent, triggers);
            if request.read_orders(agent, triggers) {
                request.state = State::Begun;
            }
        }
        self.misdirected.retain(|&other| other != agent);
        self.misdirected.extend((how == RunEnd::Misdirects).then_some(agent));

        let resolution = match how {
            RunEnd::Answers => Resolution::Answered,
            RunEnd::AnswersInVain => Resolution::Unanswered,
            RunEnd::Delegates | RunEnd::Misdirects => return Vec::new(),
        };
        let mut ended = Vec::new();
        // The youngest first, since an older one may wait for what the agent has asked of itself.
        for place in (0..self.requests.len()).rev() {
            if self.requests[place].is_begun_by(agent) && !self.must_wait(place, agent) {
                ended.splice(..0, self.end(place, resolution));
            }
        }
        if how == RunEnd::Answers && !ended.is_empty() && self.own == Some(Resolution::Answered) {
            self.failures.retain(|failure| !failure.humans.is_empty());
        }
        ended
    }

    /// Ends the requests that the task stood for, and those that waited for the reports in it.
    fn give_up(&mut self, agent: ActorId, triggers: &Seqs, has_other_run: bool) -> Vec<Debt> {
        self.misdirected.retain(|&other| other != agent);
        let (mut ended, mut has_lost_news) = (Vec::new(), false);
        for place in (0..self.requests.len()).rev() {
            let request = &mut self.requests[place];
            // A run that is still under way can yet give the answers that earlier ones owe.
            let is_taken_over = has_other_run && request.is_begun_by(agent);
            let waited = has_lost_news && request.is_begun_by(agent);
            has_lost_news |= request.read_news(agent, triggers);
            let was_ordered = request.read_orders(agent, triggers);
            if is_taken_over {
                ended.splice(..0, request.debt().filter(|_| was_ordered));
            } else if was_ordered || waited {
                ended.splice(..0, self.end(place, Resolution::Unanswered));
            }
        }
        ended
    }

    /// A request that a run has begun is still owed its answer.
    fn drop_wakes(&mut self, agent: ActorId, wakes: &Seqs) -> Vec<Debt> {
        let mut ended = Vec::new();
        for place in 0..self.requests.len() {
            let request = &mut self.requests[place];
            request.read_news(agent, wakes);
            ended.extend(match (request.read_orders(agent, wakes), request.state) {
                (false, _) => None,
                (true, State::Begun) => request.debt(),
                (true, _) => self.end(place, Resolution::Unanswered),
            });
        }
        ended
    }

    /// A follow-up that has joined the assignment outlasts it.
    fn reassign(&mut self, has_assignee: bool) -> Vec<Debt> {
        let mut ended = Vec::new();
        for place in 0..self.requests.len() {
            let request = &mut self.requests[place];
            if request.is_open() && request.role == Role::Assignment {
                request.orders.remove(request.seq);
                ended.extend(self.end(place, Resolution::Unanswered));
            }
        }
        if has_assignee {
            self.requests.iter_mut().for_each(|request| request.role = Role::Side);
            self.own.take_if(|own| *own == Resolution::Answered);
        }
        ended
    }

    /// Calls off everything but what the closer owes, and the requests that wait for that.
    fn close(&mut self, closer: Option<(ActorId, &Seqs)>) -> Vec<Debt> {
        let (mut spared, mut ended) = (Vec::from_iter(closer.map(|(agent, _)| agent)), Vec::new());
        let none = Seqs::default();
        let kept_for = |id| closer.filter(|&(agent, _)| Some(agent) == id).map_or(&none, |it| it.1);
        for place in (0..self.requests.len()).rev() {
            let request = &mut self.requests[place];
            request.orders.keep_only(kept_for(request.debtor()));
            request.reports.keep_only(kept_for(Some(request.asker)));
            request.updates.keep_only(kept_for(Some(request.asker)));
            let is_followed = matches!(request.owner, Owner::Issue(_)) && request.wait.is_none();
            if request.debtor().is_some_and(|agent| spared.contains(&agent)) {
                spared.push(request.asker);
                if request.orders.is_empty() {
                    request.state = State::Begun;
                }
            } else if request.is_open()
                && !(is_followed && closer.is_some_and(|(agent, _)| agent == request.asker))
            {
                ended.splice(..0, self.end(place, Resolution::Unanswered));
            }
        }
        self.failures.clear();
        ended
    }

    /// What it has asked of other agents goes on, and their reports are blocked.
    fn archive(&mut self, agent: ActorId) -> Vec<Debt> {
        for request in self.requests.iter_mut().filter(|request| request.asker == agent) {
            (request.reports, request.updates) = Default::default();
        }
        self.resolve(|it| it.is_owed_by(agent) || (it.asker == agent && it.debtor().is_none()))
    }

    fn conclude(&mut self) -> Vec<Wait> {
        for request in self.requests.iter_mut().filter(|it| it.state == State::Resolving) {
            request.state = State::Resolved;
        }
        let ended = self.end_waits(|ledger, wait| !ledger.has_cause_for(wait));
        // One that a wait has held stands for that wait, to which its asker's run may yet add.
        self.requests.retain(|request| request.is_awaited() || request.wait.is_some());
        let agents = self.agents();
        self.misdirected.retain(|agent| agents.contains(agent));
        ended
    }

    /// Whether a request of the wait is open, or the run that may add to it has not ended.
    pub(super) fn has_cause_for(&self, wait: &Wait) -> bool {
        let is_running = |it: &Request, seq| {
            (it.is_owed_by(wait.waiter) && it.orders.contains(seq))
                || (it.asker == wait.waiter
                    && (it.reports.contains(seq) || it.updates.contains(seq)))
        };
        self.open().any(|request| request.wait == Some(wait.seq))
            || wait.during.is_some_and(|seq| self.requests.iter().any(|it| is_running(it, seq)))
    }

    fn end_waits(&mut self, is_over: impl Fn(&Self, &Wait) -> bool) -> Vec<Wait> {
        let (over, open): (Vec<Wait>, _) = self.waits.iter().partition(|wait| is_over(self, wait));
        self.waits = open;
        for request in &mut self.requests {
            request.wait.take_if(|seq| over.iter().any(|wait| wait.seq == *seq));
        }
        over
    }

    /// Resolves the open requests that `is_over` picks, with all their follow-ups, and no answer.
    fn resolve(&mut self, is_over: impl Fn(&Request) -> bool) -> Vec<Debt> {
        let mut ended = Vec::new();
        for place in 0..self.requests.len() {
            let request = &mut self.requests[place];
            if request.is_open() && is_over(request) {
                request.orders = Seqs::default();
                ended.extend(self.end(place, Resolution::Unanswered));
            }
        }
        ended
    }

    /// Ends what has been asked so far. The request stays open for follow-ups that no run has seen.
    fn end(&mut self, place: usize, how: Resolution) -> Option<Debt> {
        let request = &mut self.requests[place];
        let (debt, role) = (request.debt(), request.role);
        request.state = if request.orders.is_empty() { State::Resolving } else { State::Asked };
        if !request.orders.contains(request.seq) {
            request.role = role.min(Role::Own);
        }
        if role != Role::Side {
            self.own = Some(how);
            if how == Resolution::Answered {
                self.failures.retain(|failure| request.seq <= failure.seq);
            }
        }
        debt
    }
}
