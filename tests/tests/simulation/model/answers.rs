//! Who is owed an answer, worked out from comments and tasks alone.
//!
//! The service's own record of that, a head's ledger, is never read here.

use std::collections::BTreeSet;

use squadpost_domain::ledger::Fault;
use squadpost_domain::{
    ActorId, Comment, CommentKind, OutboxCommand, Outcome, Reason, Release, Subject, Task, TaskId,
    TaskReason, TaskState, Thread, ThreadId, Via,
};
use squadpost_store::records::OutboxRow;

use super::{Model, Wake};

#[derive(Debug, Default)]
pub(crate) struct Answers {
    pub(crate) requests: Vec<Request>,
    pub(crate) questions: Vec<Question>,
    /// Whom the comments of each run have reached, by its task and number.
    heard: BTreeSet<(TaskId, u32, ActorId)>,
}

/// One that has had neither an answer nor a notice.
#[derive(Debug)]
pub(crate) struct Request {
    thread: ThreadId,
    seq: u64,
    asker: ActorId,
    agent: ActorId,
    is_assignment: bool,
    /// The issue above, if the asker made it for its work there.
    made_for: Option<ThreadId>,
    /// No task stands for it any more: the agent's next run inherits it.
    is_inherited: bool,
}

/// One that no human has answered.
#[derive(Debug)]
pub(crate) struct Question {
    thread: ThreadId,
    seq: u64,
    asker: ActorId,
}

impl Model {
    /// The arguments are what one commit holds.
    pub(super) fn follow_answers(
        &mut self,
        comments: &[Comment],
        ended: &[&Task],
        closed: &[&Thread],
        rows: &[OutboxRow],
    ) {
        comments.iter().for_each(|comment| self.note_requests(comment));
        for comment in comments.iter().filter(|comment| comment.kind == CommentKind::Assigned) {
            self.on_reassignment(comment, comments);
        }
        closed.iter().for_each(|head| self.on_closing(head.id, comments));
        rows.iter().for_each(|row| self.on_discard(row, comments));
        self.on_archiving(comments);
        for task in ended {
            match (task.state(), task.reason()) {
                (TaskState::Done, _) => self.on_done(task, comments),
                (_, Some(TaskReason::Reassigned | TaskReason::IssueClosed)) => {}
                _ => self.on_given_up(task, comments),
            }
        }
    }

    /// An issue is not finished while a request or a question is open in it, or below it.
    pub(super) fn check_finish(&self, head: &Thread) {
        // Archiving goes thread by thread.
        let is_leaving =
            |fault: &Fault| matches!(*fault, Fault::Stranded(it) if self.is_archived(it));
        assert_eq!(head.ledger.check().err().filter(|it| !is_leaving(it)), None, "owed: {head:?}");
        if head.issue().is_some_and(|issue| issue.finish.is_some()) {
            self.world.count("issue finished");
            let is_within = |thread| self.line_of(thread).any(|above| above == head.id);
            let request = self.answers.requests.iter().find(|it| is_within(it.thread));
            let question = self.answers.questions.iter().find(|it| is_within(it.thread));
            assert!(
                request.is_none() && question.is_none(),
                "early: {} is finished, with {request:?} and {question:?} open",
                head.id
            );
            let is_withdrawn = |task: &Task| {
                let mut task = task.clone();
                self.threads[&task.thread]
                    .issue()
                    .into_iter()
                    .for_each(|it| task.withdraw(it, task.created_at));
                !task.is_open()
            };
            let task = self.tasks.values().find(|it| {
                it.is_open()
                    && is_within(it.thread)
                    && !is_withdrawn(it)
                    && !self.is_archived(it.agent)
            });
            assert_eq!(task, None, "early: {} is finished", head.id);
        }
    }

    fn note_requests(&mut self, comment: &Comment) {
        let (thread, seq, log) = (comment.thread, comment.seq(), &self.threads[&comment.thread]);
        // An issue that may come after the run which opened it is not waited for.
        let may_follow = log.issue().is_some_and(|issue| {
            let is_ordered = |id| self.threads[&id].head.iter().any(|it| !it.after().is_empty());
            issue.origin.is_some()
                && (!issue.children.is_empty() || self.line_of(thread).any(is_ordered))
        });
        let Answers { requests, questions, heard } = &mut self.answers;
        let is_answered =
            |it: &mut Question| it.thread == thread && comment.answered.contains(&it.seq);
        questions.extract_if(.., is_answered).for_each(|_| self.world.count("question answered"));
        let is_channel =
            log.head.as_ref().is_some_and(|it| matches!(it.subject, Subject::Channel { .. }));
        let Some(asker) = comment.author.filter(|_| !is_channel) else { return };
        if comment.options.is_some() {
            return questions.push(Question { thread, seq, asker });
        }
        let made_for = comment
            .source
            .filter(|&it| log.head.as_ref().and_then(Thread::above) == Some(it) && !may_follow);
        let run = comment.task.and_then(|task| Some((task, self.tasks[&task].run()?.number)));
        for wake in comment.decisions.iter().filter(|wake| !wake.verdict.is_blocked()) {
            heard.extend(run.map(|(task, number)| (task, number, wake.target)));
            if !wake.report && self.rules[&wake.target].is_agent {
                let (agent, is_assignment) = (wake.target, wake.via == Via::Assignment);
                let is_inherited = false;
                requests.push(Request {
                    thread,
                    seq,
                    asker,
                    agent,
                    is_assignment,
                    made_for,
                    is_inherited,
                });
            }
        }
    }

    /// Drops the requests that `is_over`.
    fn settle(&mut self, mut is_over: impl FnMut(&Self, &mut Request) -> bool) {
        let mut requests = std::mem::take(&mut self.answers.requests);
        requests.retain_mut(|request| !is_over(self, request));
        self.answers.requests = requests;
    }

    /// Whether one of `comments` wakes the asker, where it asked or above. An agent knows what
    /// becomes of an issue that it has taken itself.
    fn tells(&self, comments: &[Comment], request: &Request) -> bool {
        request.asker == request.agent
            || self.is_archived(request.asker)
            || comments.iter().any(|comment| {
                comment.decision_on(request.asker).is_some_and(|wake| !wake.verdict.is_blocked())
                    && self.way_up(request.thread).any(|thread| thread == comment.thread)
            })
    }

    fn on_done(&mut self, task: &Task, comments: &[Comment]) {
        let is_waiting = task.outcome() == Some(Outcome::Waiting);
        let run = task.run().expect("it has run").number;
        self.settle(|model, request| {
            let is_here = request.thread == task.thread;
            let is_own = is_here && task.triggers.contains(request.seq);
            if request.agent != task.agent || !(is_own || request.is_inherited) {
                return false;
            }
            let has_heard = is_here && model.answers.heard.contains(&(task.id, run, request.asker));
            let is_told = has_heard || model.tells(comments, request);
            assert!(is_told || is_waiting || !is_here, "owed: {} left out {request:?}", task.id);
            if is_told {
                model.world.count(match (is_here, is_own) {
                    (true, true) => "request answered",
                    (true, false) => "request answered after a wait",
                    (false, _) => "request answered from a sub-issue",
                });
            }
            request.is_inherited = true;
            is_told
        });
        let is_there = |it: &&Request| [Some(it.thread), it.made_for].contains(&Some(task.thread));
        let request =
            self.answers.requests.iter().filter(is_there).find(|it| it.asker == task.agent);
        let mut questions = self.answers.questions.iter();
        let question = questions.find(|it| (it.thread, it.asker) == (task.thread, task.agent));
        assert!(
            is_waiting || (request.is_none() && question.is_none()),
            "early: {} has answered, with its {request:?} and {question:?} open",
            task.id
        );
    }

    fn on_given_up(&mut self, task: &Task, comments: &[Comment]) {
        let is_cancelled = task.reason() == Some(TaskReason::Cancelled);
        let inbox = &self.inboxes[&task.agent];
        // Whoever takes a direct message from the inbox deals with it outside any task.
        let is_taken = is_cancelled
            && task.thread.is_conversation()
            && task.started_at.is_none()
            && task.inbox_seq <= inbox.watermark;
        let is_skipped = inbox.skipped.contains(&task.inbox_seq);
        self.settle(|model, request| {
            if (request.thread, request.agent) != (task.thread, task.agent) {
                return false;
            }
            let (asker, is_own) =
                (model.rules[&request.asker], task.triggers.contains(request.seq));
            let is_told = model.tells(comments, request);
            let is_over = is_told
                || (is_cancelled && asker.calls_off)
                || (is_own && is_taken && (asker.is_agent || !is_skipped));
            // A closing has passed it on to a later run, which must still answer it.
            let is_kept = !is_own || request.is_inherited;
            assert!(is_over || is_kept, "owed: {} ended without a notice for {request:?}", task.id);
            if is_own && is_told {
                model.world.count("request ended in a notice");
            }
            is_over && (is_own || request.is_inherited)
        });
    }

    /// An archived agent's questions are dropped, and so is what it owes once the asker is told.
    fn on_archiving(&mut self, comments: &[Comment]) {
        let mut questions = std::mem::take(&mut self.answers.questions);
        questions.retain(|question| !self.is_archived(question.asker));
        self.answers.questions = questions;
        self.settle(|model, request| {
            let is_over = model.is_archived(request.agent) && model.tells(comments, request);
            if is_over {
                model.world.count("request ended by archiving");
            }
            is_over
        });
    }

    fn on_reassignment(&mut self, record: &Comment, comments: &[Comment]) {
        let is_ended =
            |it: &Request| it.thread == record.thread && it.is_assignment && it.seq < record.seq();
        let ended = self.answers.requests.iter().filter(|it| is_ended(it));
        let ended: Vec<_> = ended.map(|it| (it.thread, it.asker, it.agent)).collect();
        self.settle(|model, request| {
            // The assignment that it has joined is not listed if a run has written to its asker.
            let has_joined = ended.contains(&(request.thread, request.asker, request.agent))
                || (request.thread == record.thread && model.tells(comments, request));
            let is_over = is_ended(request) || (has_joined && request.is_inherited);
            let knows = record.author == Some(request.asker) || model.tells(comments, request);
            assert!(knows || !is_over, "owed: a reassignment ended {request:?} in silence");
            is_over
        });
    }

    /// An agent's own work ends with the issue. A human who is not told must still get an answer.
    fn on_closing(&mut self, issue: ThreadId, comments: &[Comment]) {
        self.answers.questions.retain(|question| question.thread != issue);
        self.settle(|model, request| {
            request.made_for.take_if(|parent| *parent == issue);
            let asker = model.rules[&request.asker];
            request.is_inherited |= request.thread == issue;
            request.thread == issue
                && (asker.is_agent || asker.calls_off || model.tells(comments, request))
        });
    }

    fn on_discard(&mut self, row: &OutboxRow, comments: &[Comment]) {
        self.settle(|model, request| {
            let (seq, agent, asker) = (request.seq, request.agent, model.rules[&request.asker]);
            let is_over = request.thread == row.thread
                && match &row.command {
                    OutboxCommand::Discard { wakes, .. } => {
                        wakes.contains(&(seq, agent)) && !request.is_inherited
                    }
                    OutboxCommand::Release {
                        what: Release::LoopGuard { discard: true, .. },
                        through,
                    } => {
                        let log = &model.threads[&row.thread];
                        let mut dropped = log.wakes.iter().filter(|&(&(_, seq), wake)| {
                            seq <= *through && matches!(wake, Wake::Held(it) if it.reason() == Reason::LoopGuard)
                        });
                        // What the two have begun for each other ends with their loop.
                        dropped.any(|(&(to, at), _)| {
                            let from = log.comments.iter().find(|it| it.seq() == at).and_then(|it| it.author);
                            let pairs = [(Some(request.asker), agent), (Some(agent), request.asker)];
                            (to, at) == (agent, seq) || (request.is_inherited && pairs.contains(&(from, to)))
                        })
                    }
                    _ => false,
                };
            let knows = asker.is_agent || asker.calls_off || model.tells(comments, request);
            assert!(knows || !is_over, "owed: {request:?} was discarded in silence");
            is_over
        });
    }
}
