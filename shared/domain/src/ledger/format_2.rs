//! Reading who owed what from a head of format 1 or 2.

use serde::Deserialize;

use super::request::{Owner, Request, Role, State};
use super::{Failure, Ledger, Resolution, Wait};
use crate::{ActorId, Alerts, Assignee, Issue, ThreadId};

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Obligations {
    wakes: Vec<Wake>,
    sub_issues: Vec<(ActorId, ThreadId)>,
    questions: Vec<Question>,
    failures: Vec<Failure>,
    troubled: Vec<Failure>,
    told_of_loop: Vec<ActorId>,
    answered: bool,
    called_off: bool,
    over_budget: bool,
}

#[derive(Deserialize)]
struct Wake {
    agent: ActorId,
    seq: u64,
    from: Option<ActorId>,
    kind: Kind,
    #[serde(default)]
    seen: bool,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Request,
    Assignment,
    Report,
    Progress,
}

#[derive(Deserialize)]
struct Question {
    seq: u64,
    asker: ActorId,
    humans: Vec<ActorId>,
}

#[derive(Deserialize)]
pub(crate) struct OldWait {
    #[serde(flatten)]
    wait: Wait,
    pending: Vec<ActorId>,
    #[serde(default)]
    sub_issues: Vec<ThreadId>,
}

impl Obligations {
    /// `seq` is the thread's. Its progress stays what it was.
    pub(crate) fn convert(
        self,
        waits: &[OldWait],
        issue: Option<&Issue>,
        seq: u64,
    ) -> (Ledger, Alerts) {
        let mut requests = Vec::new();
        let (asks, reports): (Vec<_>, Vec<_>) =
            self.wakes.iter().partition(|it| matches!(it.kind, Kind::Request | Kind::Assignment));
        for wake in &asks {
            let is_delegated = asks.iter().any(|other| Some(other.agent) == wake.from);
            let assignee = issue.and_then(|issue| issue.assignee);
            let is_aside = matches!(assignee, Some(Assignee::Actor(id)) if id != wake.agent);
            add_order(&mut requests, wake, !is_delegated && !is_aside);
        }
        for Question { seq, asker, humans } in self.questions {
            requests.push(Request::new(seq, asker, Owner::Humans(humans)));
        }
        for (asker, issue) in self.sub_issues {
            requests.push(Request::new(seq, asker, Owner::Issue(issue)));
        }
        waits.iter().for_each(|wait| add_wait(&mut requests, wait));
        reports.into_iter().for_each(|wake| add_report(&mut requests, wake, waits));

        let is_finished = issue.is_some_and(|issue| issue.finish.is_some());
        let own = if is_finished || (self.answered && !self.called_off) {
            Some(Resolution::Answered)
        } else {
            self.called_off.then_some(Resolution::Unanswered)
        };
        let ledger = Ledger {
            requests: in_order(requests),
            waits: waits.iter().map(|old| old.wait).collect(),
            failures: self.failures,
            own,
            misdirected: Vec::new(),
        };
        let Self { troubled, told_of_loop, over_budget, .. } = self;
        (ledger, Alerts { troubled, told_of_loop, over_budget })
    }
}

/// The one request between the two, which is made if there is none.
fn between(requests: &mut Vec<Request>, new: Request) -> &mut Request {
    let is_same = |it: &Request| it.asker == new.asker && it.owner == new.owner;
    let place = requests.iter().position(is_same).unwrap_or_else(|| {
        requests.push(new);
        requests.len() - 1
    });
    &mut requests[place]
}

fn add_order(requests: &mut Vec<Request>, wake: &Wake, is_own: bool) {
    let asker = wake.from.unwrap_or(ActorId::SQUADPOST);
    let request = between(requests, Request::new(wake.seq, asker, Owner::Agent(wake.agent)));
    if wake.kind == Kind::Assignment {
        (request.role, request.seq) = (Role::Assignment, wake.seq);
    } else if is_own {
        request.role = request.role.max(Role::Own);
    }
    if wake.seen {
        request.state = State::Begun;
    } else {
        request.orders.insert(wake.seq);
    }
}

fn add_wait(requests: &mut Vec<Request>, OldWait { wait, pending, sub_issues }: &OldWait) {
    for &agent in pending {
        // Such a wait held requests too, and would now wait for one that it holds.
        let has_asked_back =
            requests.iter().any(|it| it.asker == agent && it.is_owed_by(wait.waiter));
        // Format 1 kept no wakes in a head.
        let begun = Request::new(wait.seq, wait.waiter, Owner::Agent(agent));
        let request = between(requests, Request { state: State::Begun, ..begun });
        request.wait = request.wait.or((!has_asked_back).then_some(wait.seq));
    }
    for &issue in sub_issues {
        let request = Request::new(wait.seq, wait.waiter, Owner::Issue(issue));
        requests.push(Request { wait: Some(wait.seq), ..request });
    }
}

fn add_report(requests: &mut Vec<Request>, wake: &Wake, waits: &[OldWait]) {
    let is_subject = |it: &Request| {
        it.asker == wake.agent && it.debtor().is_some_and(|id| Some(id) == wake.from)
    };
    let request = if let Some(place) = requests.iter().position(is_subject) {
        &mut requests[place]
    } else {
        let mut waits = waits.iter().map(|old| old.wait);
        let wait = waits.find(|it| it.waiter == wake.agent && it.has_report).map(|it| it.seq);
        let new = Request::new(wait.unwrap_or(wake.seq), wake.agent, Owner::Nobody);
        between(requests, Request { state: State::Resolved, wait, ..new })
    };
    if wake.kind == Kind::Progress { &mut request.updates } else { &mut request.reports }
        .insert(wake.seq);
}

/// An answer used to wait for all that its agent had open, so each request goes after those that
/// its asker owes. Of a circle, the oldest goes first.
fn in_order(mut left: Vec<Request>) -> Vec<Request> {
    left.sort_by_key(|request| request.seq);
    let mut ordered = Vec::with_capacity(left.len());
    while !left.is_empty() {
        let is_next = |it: &Request| !left.iter().any(|other| other.is_owed_by(it.asker));
        ordered.push(left.remove(left.iter().position(is_next).unwrap_or(0)));
    }
    ordered
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use crate::ledger::{Event, RunEnd};
    use crate::testing::id;
    use crate::{ActorId, Progress, Seqs, Thread};

    fn wake(agent: &str, seq: u64, from: &str, kind: &str, seen: bool) -> Value {
        let [agent, from] = [agent, from].map(id::<ActorId>);
        json!({"agent": agent, "seq": seq, "from": from, "kind": kind, "seen": seen})
    }

    fn answered_by(thread: &mut Thread, agent: &str, triggers: &[u64]) -> Vec<ActorId> {
        let (agent, triggers) = (id(agent), &Seqs::from_iter(triggers.iter().copied()));
        let askers = thread.ledger.apply(Event::RunEnded { agent, triggers, how: RunEnd::Answers });
        askers.askers()
    }

    #[test]
    fn an_answer_still_waits_for_work_that_is_older_than_its_last_follow_up() {
        let [lead, worker] = ["lead", "worker"].map(id::<ActorId>);
        let mut thread: Thread = serde_json::from_value(json!({
            "id": lead, "subject": {"direct": {"parties": [lead, worker], "squad": null}}, "seq": 9, "orders": 4,
            "waits": [{"seq": 2, "waiter": lead, "pending": [worker], "has_report": true}],
            "obligations": {"wakes": [
                wake("worker", 2, "lead", "request", false),
                wake("lead", 3, "second", "report", false),
                wake("lead", 8, "owner", "request", true),
            ]},
        }))
        .unwrap();
        assert_eq!((thread.ledger.check(), thread.progress()), (Ok(()), Progress::Queued));
        let stored = serde_json::to_string(&thread).unwrap();
        assert_eq!(serde_json::from_str::<Thread>(&stored).unwrap(), thread);

        assert_eq!(answered_by(&mut thread, "lead", &[]), []);
        assert_eq!(answered_by(&mut thread, "worker", &[2]), [lead]);
        assert_eq!(thread.ledger.apply(Event::Concluded).ended_waits.len(), 1);
        assert_eq!(answered_by(&mut thread, "lead", &[3]), [id("owner")]);
    }
}
