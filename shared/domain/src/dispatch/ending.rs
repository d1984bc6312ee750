//! What a task's end means to those who wait for it.

use super::routing::{self, Candidate};
use super::{Context, Draft, Judge, Plan};
use crate::ledger::{Event, Link, Role, RunEnd};
use crate::{
    ActorId, Block, Comment, CommentKind, Outcome, Seqs, Task, TaskReason, Verdict, Via, text,
};

/// How much of a run's last comment is quoted to those whom it did not reach.
const QUOTED_BYTES: usize = 16 * 1024;

/// How a task came to end, beyond what its own state says.
#[derive(Clone, Debug)]
pub enum Ending {
    Completed(LastWords, Postscript),
    /// `by` is who cancelled it, and need not be told.
    GivenUp {
        by: Option<ActorId>,
    },
    /// Its direct messages were read from the inbox.
    Read,
    /// Its direct messages were skipped.
    Skipped,
}

/// What is said of the code, if the run's end is an answer.
#[derive(Clone, Debug, Default)]
pub struct Postscript {
    /// By its runner, for last words that do not say it.
    pub note: Option<String>,
    pub evidence: Option<String>,
    pub is_in_vain: bool,
}

#[derive(Clone, Debug)]
pub enum LastWords {
    Result(Box<Draft>),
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
            Self::Result(draft) => return (**draft).clone(),
            Self::None => return Draft::plain(CommentKind::Result, SILENT),
            Self::Comment(it) => (format!("Ended its run after c{}:", it.seq()), it),
            Self::Earlier(it) => (format!("{SILENT} Before, it had said in c{}:", it.seq()), it),
        };
        let words = text::abridged(&comment.body, QUOTED_BYTES);
        let quoted: Vec<_> = words.split(['\n', '\r']).map(|line| format!("> {line}")).collect();
        let body = format!("{preface}\n\n{}", quoted.join("\n"));
        let copy_of = comment.copy_of.or(Some((comment.thread, comment.seq())));
        Draft { copy_of, ..Draft::plain(CommentKind::Result, body) }
    }
}

impl Plan {
    /// `context` is that of the task's agent, with the task as it has just ended.
    pub fn end_task(&mut self, context: &Context<'_>, ending: &Ending) {
        let Some(task) = context.task else { return };
        self.thread.alerts.troubled.retain(|trouble| trouble.task != task.id);
        match (ending, task.reason()) {
            (Ending::Completed(words, postscript), _) => {
                self.end_run(context, task.clone(), words, postscript);
            }
            (Ending::Skipped, _) => self.skip(context, task),
            // The reassignment or the closing has told whoever waited.
            (Ending::Read, _)
            | (_, Some(TaskReason::Reassigned | TaskReason::IssueClosed) | None) => {
                self.apply(Event::Dropped { agent: task.agent, wakes: &task.triggers });
            }
            (&Ending::GivenUp { by }, Some(reason)) => self.give_up(context, task, reason, by),
        }
    }

    fn end_run(
        &mut self,
        context: &Context<'_>,
        mut task: Task,
        words: &LastWords,
        postscript: &Postscript,
    ) {
        let agent = task.agent;
        let mut wakes = match words {
            LastWords::Result(draft) => routing::route(context, &self.thread, draft),
            LastWords::Comment(_) | LastWords::Earlier(_) | LastWords::None => Vec::new(),
        };
        let asked = self.requests_in(context, words, &wakes);
        let refused: Vec<_> =
            asked.iter().filter_map(|(id, it)| Some((*id, it.as_ref()?))).collect();
        let is_misdirected = !asked.is_empty() && refused.len() == asked.len();
        let has_result = matches!(words, LastWords::Result(_));
        let how = if is_misdirected && !self.thread.ledger.awaits_others(agent) {
            RunEnd::Misdirects
        } else if has_result && !asked.is_empty() {
            RunEnd::Delegates
        } else if postscript.is_in_vain {
            RunEnd::AnswersInVain
        } else {
            RunEnd::Answers
        };
        let is_repeated = how == RunEnd::Misdirects && self.thread.ledger.has_misdirected(agent);
        let askers =
            if is_repeated { Vec::new() } else { self.end_in_ledger(agent, &task.triggers, how) };
        let is_waiting = matches!(how, RunEnd::Delegates | RunEnd::Misdirects)
            || self.thread.ledger.is_awaited_by(agent);
        if is_waiting || self.link_of(agent) == Some(Link::Followed) {
            wakes.retain(|wake| !(wake.report && context.directory.is_agent(wake.target)));
        }

        let note = postscript.note.as_ref().filter(|_| !is_waiting && !has_result);
        let is_news = has_result || note.is_some();
        let mut draft = words.draft();
        draft.body.extend(note.map(|note| format!("\n\n{note}")));
        draft.evidence = postscript.evidence.clone().filter(|_| !is_waiting);
        let has_heard = |id: &ActorId| task.run().is_some_and(|run| run.reported_to.contains(id));
        let unaware: Vec<_> = askers.into_iter().filter(|id| is_news || !has_heard(id)).collect();
        let mut for_above = draft.clone();
        for_above.copy_of.get_or_insert((self.thread.id, self.thread.seq + 1));
        if is_news || !unaware.is_empty() {
            self.answer(context, draft, wakes, &unaware);
        }

        if is_repeated {
            let cause =
                format!("Twice in a row, {}", misdirection(&refused, |id| context.name(id)));
            task.refuse_answer(&cause, context.now);
            self.give_up(context, &task, TaskReason::Failed, None);
        } else if how == RunEnd::Misdirects {
            let body = format!(
                "That is no answer: {} Ask somebody on your roster, or answer without a mention. If it happens again, your task fails.",
                misdirection(&refused, |id| context.link(id))
            );
            self.notify(context, body, &[agent]);
        }
        let is_over = !is_waiting && self.answer_above(context, agent, (&for_above, how));
        task.note_outcome(match words {
            _ if !is_over => Outcome::Waiting,
            LastWords::Earlier(_) | LastWords::None => Outcome::Silent,
            LastWords::Result(_) | LastWords::Comment(_) => Outcome::Answered,
        });
        self.task = Some(task);
    }

    /// The other agents that a run's last words ask for work, each with what blocks that.
    fn requests_in(
        &self,
        context: &Context<'_>,
        words: &LastWords,
        wakes: &[Candidate],
    ) -> Vec<(ActorId, Option<Block>)> {
        let judge = Judge::new(context, Some(&self.thread));
        let verdicts: Vec<_> = if let LastWords::Comment(comment) = words {
            let requests = comment.decisions.iter().filter(|decision| !decision.report);
            requests.map(|decision| (decision.target, decision.verdict.clone())).collect()
        } else {
            let requests = routing::merge(wakes).into_iter().filter(|wake| !wake.report);
            requests.map(|wake| (wake.target, judge.verdict(&wake))).collect()
        };
        let with_block = |(target, verdict)| match verdict {
            _ if !context.directory.is_agent(target) => None,
            Verdict::Block(Block::Oneself) => None,
            Verdict::Block(block) => Some((target, Some(block))),
            Verdict::Pass | Verdict::Unverified | Verdict::Hold(_) => Some((target, None)),
        };
        verdicts.into_iter().filter_map(with_block).collect()
    }

    /// Returns those whom the run has answered.
    pub(super) fn end_in_ledger(
        &mut self,
        agent: ActorId,
        triggers: &Seqs,
        how: RunEnd,
    ) -> Vec<ActorId> {
        let effects = self.apply(Event::RunEnded { agent, triggers, how });
        self.has_answered |=
            how == RunEnd::Answers && effects.ended.iter().any(|debt| debt.role != Role::Side);
        self.to_tell(agent, &effects)
    }

    /// Posts `words` to `askers` too. One whom the agent may not wake is told where to read them.
    pub(super) fn answer(
        &mut self,
        context: &Context<'_>,
        words: Draft,
        mut wakes: Vec<Candidate>,
        askers: &[ActorId],
    ) {
        let report = |&id: &ActorId| {
            let via = match self.thread.issue() {
                _ if context.author.is(id) => Via::System,
                Some(_) => Via::Reply,
                None => Via::Direct,
            };
            Candidate::report(context, &self.thread, id.into(), via)
        };
        wakes.extend(askers.iter().map(report));
        let seq = self.thread.seq + 1;
        let woken = self.post(context, words, &wakes);
        let is_active = |id| context.directory.actor(id).is_some_and(|actor| !actor.archived);
        let missed: Vec<_> =
            askers.iter().copied().filter(|&id| !woken.contains(&id) && is_active(id)).collect();
        if !missed.is_empty() {
            let body =
                format!("{} has answered in c{seq}, but may not wake you.", context.author_link());
            self.notify(context, body, &missed);
        }
    }
}

fn misdirection(refused: &[(ActorId, &Block)], name: impl Fn(ActorId) -> String) -> String {
    let clause = |&(target, block): &(ActorId, &Block)| {
        let why = match block {
            Block::Archived => "is archived",
            Block::NotAllowed(_) => "is denied by an allow-list",
            _ => "is outside the squad",
        };
        format!("{} {why}", name(target))
    };
    let clauses: Vec<_> = refused.iter().map(clause).collect();
    format!("the run ended by asking only agents that it may not wake: {}.", clauses.join(", "))
}
