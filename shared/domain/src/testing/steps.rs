//! What somebody can do in a [`Situation`].

use super::{Situation, blocked, id, issue_id, name};
use crate::dispatch::{Draft, Ending, LastWords, LoopWake, inherited_gate};
use crate::task::Lease;
use crate::{
    ActorId, CommentKind, Issue, IssueStatus, Party, PartyId, Reason, Subject, Task, TaskReason,
    TaskState, Timestamp, limits,
};

pub(crate) fn lease() -> Lease {
    Lease { hash: String::new(), token_hash: String::new(), seconds: 60 }
}

fn draft(kind: CommentKind, body: &str) -> Draft {
    let names = body.split([' ', ',']).filter_map(|word| word.strip_prefix('@'));
    Draft { mentioned: names.map(id).collect(), ..Draft::plain(kind, body) }
}

impl Situation {
    pub(crate) fn says(self, body: &str) -> Self {
        self.posts(draft(CommentKind::Comment, body))
    }

    pub(crate) fn notes(self, body: &str) -> Self {
        self.posts(draft(CommentKind::Note, body))
    }

    pub(crate) fn waits_for(self, body: &str) -> Self {
        self.posts(Draft { wait_for_all: true, ..draft(CommentKind::Comment, body) })
    }

    pub(crate) fn asks(self, body: &str) -> Self {
        self.posts(Draft { options: Some(Vec::new()), ..draft(CommentKind::Comment, body) })
    }

    /// Replies to the comment in the thread that said `to`.
    pub(crate) fn replies(self, to: &str, body: &str) -> Self {
        let comment =
            self.comments.iter().find(|it| it.thread == self.here && it.body == to).unwrap();
        let reply = self.reply_to(comment.seq(), body);
        self.posts(reply)
    }

    pub(super) fn reply_to(&self, seq: u64, body: &str) -> Draft {
        draft(CommentKind::Comment, body).in_reply_to(Some(self.comment_at(self.here, seq)))
    }

    pub(super) fn posts(self, draft: Draft) -> Self {
        self.step(|plan, context| plan.comment(context, draft))
    }

    /// Opens the next issue, and goes there.
    pub(crate) fn opens(self, assignee: &str) -> Self {
        self.open(assignee, false, false)
    }

    /// Opens the next issue as a sub-issue, and stays on its parent.
    pub(crate) fn splits_off(self, assignee: &str) -> Self {
        let here = self.here;
        Self { here, ..self.open(assignee, true, false) }
    }

    pub(crate) fn splits_off_and_waits(self, assignee: &str) -> Self {
        let here = self.here;
        Self { here, ..self.open(assignee, true, true) }
    }

    fn open(self, assignee: &str, is_sub_issue: bool, wait_for_all: bool) -> Self {
        let parent = is_sub_issue.then(|| self.thread());
        let creator = self.author.unwrap_or(ActorId::SQUADPOST);
        let runs = self.tasks.iter().filter(|it| it.agent == creator && it.open_run().is_some());
        let working_on =
            runs.map(|task| &self.threads[&task.thread]).max_by_key(|it| it.id == self.here);
        let mut issue = Issue {
            number: self.threads.len() as u64 + 1,
            gate: inherited_gate(parent, working_on.into_iter()),
            ..Issue::new(String::new(), creator, Timestamp::default())
        };
        issue.place(parent, working_on);
        let assignee = self.party(assignee);
        self.enter(Subject::Issue(issue.into())).step(|plan, context| {
            plan.open(context, draft(CommentKind::Opened, ""), Some(&assignee)).unwrap();
            if wait_for_all {
                plan.wait_above(context);
            }
        })
    }

    /// An assignment that is blocked changes nothing.
    pub(crate) fn assigns(self, assignee: &str) -> Self {
        let (assignee, mut refusal) = (self.party(assignee), None);
        let after = self
            .clone()
            .step(|plan, context| refusal = plan.reassign(context, Some(&assignee)).err());
        refusal.map_or(after, |it| Self {
            wakes: vec![blocked(&name(it.target), it.block.reason())],
            ..self
        })
    }

    pub(crate) fn closes(self) -> Self {
        self.step(|plan, context| plan.set_status(context, IssueStatus::Closed))
    }

    pub(crate) fn reopens(self) -> Self {
        self.step(|plan, context| plan.set_status(context, IssueStatus::Open))
    }

    pub(crate) fn releases(self, discard: bool) -> Self {
        let here = self
            .held
            .iter()
            .filter(|it| it.thread == self.here && it.hold.reason() == Reason::LoopGuard);
        let held = Vec::from_iter(here.map(|it| LoopWake {
            seq: it.seq,
            author: it.author,
            target: it.target,
        }));
        let seen = self.thread().seq;
        self.step(|plan, context| plan.release(context, discard, &held, seen))
    }

    /// Says `body` while `agent` is paused, which it is no longer afterwards.
    pub(crate) fn says_to_paused(self, agent: &str, body: &str) -> Self {
        let said = self.with_actor(agent, |it| it.paused = true).says(body);
        said.with_actor(agent, |it| it.paused = false)
    }

    pub(crate) fn resumes(self) -> Self {
        self.step(|plan, _| plan.resume())
    }

    /// Drops what a pause holds in the thread.
    pub(crate) fn discards(self) -> Self {
        let here = self
            .held
            .iter()
            .filter(|it| it.thread == self.here && it.hold.reason() == Reason::Paused);
        let wakes = Vec::from_iter(here.map(|wake| (wake.seq, wake.target)));
        self.step(|plan, context| plan.discard(context, &wakes))
    }

    /// Puts the issue after that with `number`.
    pub(crate) fn comes_after(mut self, number: u64) -> Self {
        let blocker = self.threads.get_mut(&issue_id(number)).unwrap();
        blocker.issue_mut().unwrap().dependents.push(self.here);
        let blockers = [blocker.clone()];
        self.step(|plan, context| plan.reorder(context, &blockers))
    }

    /// The agent claims its queued task in the thread, and takes the next steps.
    #[track_caller]
    pub(crate) fn run_of(self, agent: &str) -> Self {
        let mut this = self.by(agent);
        let mut task = this.own_task(TaskState::Queued).expect("a task is queued").clone();
        task.inherit(this.thread());
        task.claim(lease(), this.thread().seq, Timestamp::default());
        this.store(&task);
        this
    }

    pub(crate) fn ends_with(self, result: &str) -> Self {
        self.complete(LastWords::Result(draft(CommentKind::Result, result).into()))
    }

    /// Completes the run with no result.
    pub(crate) fn ends_silently(self) -> Self {
        let task = self.own_task(TaskState::Running).map(|task| task.id);
        let last =
            self.comments.iter().rfind(|it| it.task == task && it.kind == CommentKind::Comment);
        let words =
            last.map_or(LastWords::None, |comment| LastWords::Comment(comment.clone().into()));
        self.complete(words)
    }

    pub(crate) fn fails_for_good(self) -> Self {
        let mut task = self.own_task(TaskState::Running).unwrap().clone();
        task.attempt = limits::ATTEMPTS;
        task.fail(Some("the disk is full"), Timestamp::default());
        self.end(task, &Ending::GivenUp { by: None })
    }

    /// Cancels the agent's newest task. If Squadpost does, it is because nobody claimed it.
    pub(crate) fn cancels(self, agent: &str) -> Self {
        let (mut task, by) = (self.task_of(agent).clone(), self.author);
        task.cancel(by.map_or(TaskReason::Stale, |_| TaskReason::Cancelled), Timestamp::default());
        self.by(agent).end(task, &Ending::GivenUp { by })
    }

    pub(crate) fn retries(self, agent: &str) -> Self {
        let own = || self.tasks.iter().filter(|it| (it.agent, it.thread) == (id(agent), self.here));
        let task =
            own().rfind(|it| !it.is_open() && it.state() != TaskState::Done).unwrap().clone();
        let queued = own().find(|it| it.state() == TaskState::Queued).cloned();
        self.step(|plan, context| plan.retry(context, task, queued))
    }

    pub(crate) fn archives(self, agent: &str) -> Self {
        let (here, mut this) = (self.here, self.with_actor(agent, |agent| agent.archived = true));
        for task in this.tasks.iter_mut().filter(|it| it.agent == id(agent) && it.is_open()) {
            task.cancel(TaskReason::Stale, Timestamp::default());
        }
        this.held.retain(|wake| wake.target != id(agent));
        let others = Vec::from_iter(this.threads.keys().copied().filter(|&it| it != here));
        others.into_iter().chain([here]).fold(this.by_squadpost(), |this, here| {
            Self { here, ..this }.step(|plan, context| plan.abandon(context, id(agent)))
        })
    }

    fn complete(self, words: LastWords) -> Self {
        let mut task = self.own_task(TaskState::Running).unwrap().clone();
        task.complete(Timestamp::default());
        self.end(task, &Ending::Completed(words, crate::dispatch::Postscript::default()))
    }

    fn end(mut self, mut task: Task, ending: &Ending) -> Self {
        task.inherit(self.thread());
        self.store(&task);
        self.step_in(Some(&task), |plan, context| plan.end_task(context, ending))
    }

    fn party(&self, name: &str) -> Party {
        self.directory.party(id::<PartyId>(name)).unwrap().clone()
    }
}
