//! What a task's end means to those who wait for it.

use super::routing::{self, Candidate};
use super::{Context, Draft, Judge, Plan};
use crate::obligations::distinct;
use crate::{ActorId, Comment, CommentKind, Outcome, Task, TaskReason, Via, text};

/// How much of a run's last comment is quoted to those whom it did not reach.
const QUOTED_BYTES: usize = 16 * 1024;

/// How a task came to end, beyond what its own state says.
#[derive(Clone, Debug)]
pub enum Ending {
    /// With what its runner says of the code, if the words do not.
    Completed(LastWords, Option<String>),
    /// `by` is who cancelled it, and need not be told.
    GivenUp { by: Option<ActorId> },
    /// Its direct messages were read from the inbox.
    Read,
    /// Its direct messages were skipped.
    Skipped,
}

#[derive(Clone, Debug)]
pub enum LastWords {
    Result(Draft),
    /// There is no result, but the run made this comment.
    Comment(Box<Comment>),
    /// The run said nothing, and an earlier one ended with these words while it had to wait.
    Earlier(Box<Comment>),
    None,
}

impl LastWords {
    fn draft(&self) -> Draft {
        const SILENT: &str = "Ended its run without a word, so what it did is not known.";
        let (preface, comment) = match self {
            Self::Result(draft) => return draft.clone(),
            Self::None => return Draft::plain(CommentKind::Result, SILENT),
            Self::Comment(it) => (format!("Ended its run after c{}:", it.seq()), it),
            Self::Earlier(it) => (format!("{SILENT} Before, it had said in c{}:", it.seq()), it),
        };
        let lines = text::head(&comment.body, QUOTED_BYTES).split(['\n', '\r']);
        let quoted: Vec<_> = lines.map(|line| format!("> {line}")).collect();
        let body = format!("{preface}\n\n{}", quoted.join("\n"));
        let copy_of = comment.copy_of.or(Some((comment.thread, comment.seq())));
        Draft { copy_of, ..Draft::plain(CommentKind::Result, body) }
    }
}

impl Plan {
    /// `context` is that of the task's agent, with the task as it has just ended.
    pub fn end_task(&mut self, context: &Context<'_>, ending: &Ending) {
        let Some(task) = context.task else { return };
        self.thread.obligations.troubled.retain(|trouble| trouble.task != task.id);
        match (ending, task.reason) {
            (Ending::Completed(words, postscript), _) => {
                let outcome = Some(self.end_run(context, task, words, postscript.as_deref()));
                self.task = Some(Task { outcome, ..task.clone() });
            }
            (Ending::Skipped, _) => self.skip(context, task),
            // The reassignment or the closing has told whoever waited.
            (Ending::Read, _)
            | (_, Some(TaskReason::Reassigned | TaskReason::IssueClosed) | None) => {
                self.thread.obligations.take(task.agent, &task.triggers);
            }
            (&Ending::GivenUp { by }, Some(reason)) => self.give_up(context, task, reason, by),
        }
    }

    /// The first run that ends with nothing open is the answer.
    fn end_run(
        &mut self,
        context: &Context<'_>,
        task: &Task,
        words: &LastWords,
        postscript: Option<&str>,
    ) -> Outcome {
        let agent = task.agent;
        self.thread.obligations.mark_seen(agent, &task.triggers);
        let mut wakes = match words {
            LastWords::Result(draft) => routing::route(context, &self.thread, draft),
            LastWords::Comment(_) | LastWords::Earlier(_) | LastWords::None => Vec::new(),
        };
        let judge = Judge::new(context, Some(&self.thread));
        let is_agent = |wake: &Candidate| context.directory.is_agent(wake.target);
        let delegates =
            |it: &Candidate| !it.report && is_agent(it) && !judge.verdict(it).is_blocked();
        let is_waiting = self.thread.is_awaited_by(agent) || wakes.iter().any(delegates);

        let mut askers =
            distinct([task.delegators.clone(), self.thread.obligations.askers(agent)].concat());
        if is_waiting {
            // An asker that the agent itself waits for is answered now, or neither would ever be.
            let owed = &self.thread.obligations;
            askers.retain(|&asker| owed.waiting_for(asker).contains(&agent));
        }
        if is_waiting || self.continues_parent_for(agent) {
            wakes.retain(|wake| !(wake.report && is_agent(wake)));
        }
        let postscript = postscript.filter(|_| !is_waiting);
        let is_news = matches!(words, LastWords::Result(_)) || postscript.is_some();
        let mut draft = words.draft();
        draft.body.extend(postscript.map(|postscript| format!("\n\n{postscript}")));
        let has_heard =
            |id: &ActorId| task.run.as_ref().is_some_and(|run| run.reported_to.contains(id));
        let unaware: Vec<_> =
            askers.iter().copied().filter(|id| is_news || !has_heard(id)).collect();
        let mut for_above = draft.clone();
        for_above.copy_of.get_or_insert((self.thread.id, self.thread.seq + 1));
        if is_news || !unaware.is_empty() {
            self.answer(context, draft, wakes, &unaware);
        }

        if is_waiting {
            self.thread
                .obligations
                .discharge(agent, |to| to.is_some_and(|to| askers.contains(&to)));
            return Outcome::Waiting;
        }
        self.thread.obligations.answer_all(agent);
        match (self.answer_above(context, agent, &for_above), words) {
            (false, _) => Outcome::Waiting,
            (true, LastWords::Earlier(_) | LastWords::None) => Outcome::Silent,
            (true, _) => Outcome::Answered,
        }
    }

    /// Posts `words` to `askers` too. One whom the agent may not wake is told where to read them.
    fn answer(
        &mut self,
        context: &Context<'_>,
        words: Draft,
        mut wakes: Vec<Candidate>,
        askers: &[ActorId],
    ) {
        let via = if self.thread.issue().is_some() { Via::Reply } else { Via::Direct };
        wakes.extend(
            askers.iter().map(|&id| Candidate::report(context, &self.thread, id.into(), via)),
        );
        let seq = self.thread.seq + 1;
        let woken = self.post(context, words, &wakes);
        let is_active = |id| context.directory.actor(id).is_some_and(|actor| !actor.archived);
        let missed: Vec<_> =
            askers.iter().copied().filter(|&id| !woken.contains(&id) && is_active(id)).collect();
        if let Some(agent) = context.author.id().filter(|_| !missed.is_empty()) {
            let body =
                format!("{} has answered in c{seq}, but may not wake you.", context.link(agent));
            self.notify(context, body, &missed);
        }
    }

    pub(super) fn continues_parent_for(&self, agent: ActorId) -> bool {
        let link = (agent, self.thread.id);
        self.parent.as_ref().is_some_and(|it| it.thread.obligations.sub_issues.contains(&link))
    }

    /// If the agent's work here was part of its work on the parent, its last words go there, and
    /// may be its answer. Returns whether it owes nothing above any more.
    fn answer_above(&mut self, context: &Context<'_>, agent: ActorId, words: &Draft) -> bool {
        if !self.continues_parent_for(agent) || self.thread.obligations.has_work(agent) {
            return !self.continues_parent_for(agent);
        }
        let (link, copy) = ((agent, self.thread.id), words.passed_up(&self.thread));
        let Some(parent) = &mut self.parent else { return true };
        parent.thread.obligations.sub_issues.retain(|&other| other != link);
        if parent.thread.obligations.unseen(agent).next().is_some() {
            // A run that is under way there knows nothing of this, so it cannot be the last.
            let wake = Candidate::report(context, &parent.thread, agent.into(), Via::System);
            parent.post(context, copy, &[wake]);
            return false;
        }
        if parent.thread.is_awaited_by(agent) {
            parent.post(context, copy, &[]);
            return false;
        }
        parent.answer(context, copy, Vec::new(), &parent.thread.obligations.askers(agent));
        parent.thread.obligations.answer_all(agent);
        parent.answer_above(context, agent, words)
    }
}
