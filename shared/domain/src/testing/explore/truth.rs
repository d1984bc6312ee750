//! What must hold after any steps. It is worked out from comments, tasks and held wakes.

use crate::testing::{Situation, id, name};
use crate::{
    ActorId, Comment, CommentKind, Decision, Progress, Reason, Task, Thread, ThreadId, Via,
};

/// More than any situation takes to come to rest.
const MOST_STEPS: usize = 60;

impl Situation {
    /// `before` is the situation one move ago.
    pub(super) fn check_truth(&self, before: &Self) -> Result<(), String> {
        for thread in self.threads.values() {
            thread.ledger.check().map_err(|fault| fault.to_string())?;
            for agent in ["lead", "worker", "second"].map(id) {
                if thread.ledger.has_wakes_for(agent) != self.has_run_coming(thread, agent) {
                    return Err(format!(
                        "{} is wrong about the wakes of {}",
                        thread.label(),
                        name(agent)
                    ));
                }
            }
            let mut within = self.threads.values().filter(|it| it.is_within(thread.id));
            if thread.progress() == Progress::Finished && within.any(|it| self.is_under_way(it)) {
                return Err(format!("{} is finished too soon", thread.label()));
            }
        }
        (before.comments.len()..self.comments.len()).try_for_each(|place| self.check_answer(place))
    }

    fn has_run_coming(&self, thread: &Thread, agent: ActorId) -> bool {
        let is_withdrawn = |seq| {
            let via = self.comment_at(thread.id, seq).decision_on(agent).unwrap().via;
            thread.issue().unwrap().has_withdrawn(seq, via == Via::Assignment)
        };
        self.tasks.iter().any(|it| (it.thread, it.agent) == (thread.id, agent) && it.is_open())
            || self
                .held
                .iter()
                .any(|it| (it.thread, it.target) == (thread.id, agent) && !is_withdrawn(it.seq))
    }

    fn is_under_way(&self, thread: &Thread) -> bool {
        let comments = || self.comments.iter().filter(|comment| comment.thread == thread.id);
        let is_open_question = |question: &Comment| {
            question.options.is_some()
                && question.seq() > thread.issue().unwrap().closed_seq
                && !self.directory.actor(question.author.unwrap()).unwrap().archived
                && comments().all(|it| !it.answered.contains(&question.seq()))
        };
        ["lead", "worker", "second"].into_iter().any(|agent| self.has_run_coming(thread, id(agent)))
            || comments().any(is_open_question)
    }

    /// No agent answers a human while a task is open that it has asked for since that human asked.
    fn check_answer(&self, place: usize) -> Result<(), String> {
        let answer = &self.comments[place];
        let is_human = |id| !self.directory.is_agent(id);
        let answered = answer.decisions.iter().filter(|it| it.report && is_human(it.target));
        let Some(agent) = answer.author.filter(|_| answer.kind == CommentKind::Result) else {
            return Ok(());
        };
        for human in answered.map(|decision| decision.target) {
            let asks = |it: &Comment| {
                it.thread == answer.thread
                    && it.author == Some(human)
                    && it.decision_on(agent).is_some_and(|wake| !wake.report)
            };
            let Some(asked) = self.comments[..place].iter().rposition(asks) else { continue };
            let is_for_it = |it: &&Comment| {
                it.author == Some(agent) && it.source.unwrap_or(it.thread) == answer.thread
            };
            let is_at_work = |order: &Comment, task: &Task| {
                (task.thread == order.thread
                    && task.is_open()
                    && task.triggers.contains(order.seq()))
                    && order.decision_on(task.agent).is_some_and(|wake| !wake.report)
            };
            let was_closed = self.threads[&answer.thread].issue().unwrap().closed_seq > 0;
            let mut orders = self.comments[asked..place].iter().filter(is_for_it);
            if !was_closed
                && orders.any(|order| self.tasks.iter().any(|task| is_at_work(order, task)))
            {
                return Err(format!("{} has answered {} too soon", name(agent), name(human)));
            }
        }
        Ok(())
    }

    /// Agents answer, and `owner` does what is on an attention list, until nothing is left.
    pub(super) fn check_rest(mut self) -> Result<(), String> {
        for _ in 0..MOST_STEPS {
            if let Some(task) = self.tasks.iter().find(|task| self.can_work_on(task)) {
                let (here, agent) = (task.thread, name(task.agent));
                self = Self { here, ..self }.at_work(&agent).ends_with("done");
            } else if let Some(thread) = self.threads.values().find(|it| self.waits_for_owner(it)) {
                self = Self { here: thread.id, ..self }.by("owner").attends();
            } else {
                return self.check_nothing_is_left();
            }
        }
        Err("it never comes to rest".to_owned())
    }

    fn holds(&self, thread: &Thread, reason: Reason) -> bool {
        self.held.iter().any(|it| it.thread == thread.id && it.hold.reason() == reason)
    }

    fn waits_for_owner(&self, thread: &Thread) -> bool {
        self.holds(thread, Reason::Paused)
            || thread.ledger.questions().next().is_some()
            || !thread.alerts.told_of_loop.is_empty()
            || thread.has_stuck_dependents()
    }

    fn attends(self) -> Self {
        let thread = self.thread();
        let question = thread.ledger.questions().next().map(|question| question.seq);
        if self.holds(thread, Reason::Paused) {
            self.resumes()
        } else if !thread.alerts.told_of_loop.is_empty() {
            self.releases(false)
        } else if let Some(seq) = question {
            let reply = self.reply_to(seq, "this one");
            self.posts(reply)
        } else {
            self.closes()
        }
    }

    /// Only `owner` calls work off, so `guest` must have heard of each of its requests.
    fn check_nothing_is_left(&self) -> Result<(), String> {
        if let Some(thread) =
            self.threads.values().find(|it| self.is_under_way(it) || !it.ledger.is_at_rest())
        {
            return Err(format!("{} is stuck in silence: {:#?}", thread.label(), thread.ledger));
        }
        let is_request = |wake: &Decision| !wake.report && !wake.verdict.is_blocked();
        let asked = self
            .comments
            .iter()
            .rposition(|it| it.author == Some(id("guest")) && it.decisions.iter().any(is_request));
        let mut later = asked.into_iter().flat_map(|place| &self.comments[place..]);
        if asked.is_some() && later.all(|comment| comment.decision_on(id("guest")).is_none()) {
            return Err("guest has never heard back".to_owned());
        }
        Ok(())
    }

    pub(in crate::testing) fn comment_at(&self, thread: ThreadId, seq: u64) -> &Comment {
        self.comments.iter().find(|it| (it.thread, it.seq()) == (thread, seq)).unwrap()
    }
}
