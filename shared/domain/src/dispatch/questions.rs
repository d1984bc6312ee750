//! Questions for a human, and which comment answers them.

use super::routing::Candidate;
use super::{Context, Draft, Plan};
use crate::ledger::{Event, Link, Question, distinct};
use crate::{CommentId, CommentKind, Via};

impl Plan {
    /// Closes the questions that a human's comment answers, and has it wake their askers.
    ///
    /// A reply to a question answers that, and no other. Any other comment answers only questions
    /// to its author: those of the agents that it wakes or, if it is for nobody in particular, of the
    /// only one who is asking.
    pub(super) fn answer_questions(
        &mut self,
        context: &Context<'_>,
        draft: &mut Draft,
        wakes: &mut Vec<Candidate>,
    ) {
        let is_plain = draft.kind == CommentKind::Comment && draft.options.is_none();
        let Some(human) = context.author.human().filter(|_| is_plain) else { return };
        let ledger = &self.thread.ledger;
        let replied_to = draft.reply_to.filter(|_| draft.answers_question).map(CommentId::seq);
        let asks_author = |question: &Question<'_>| question.humans.contains(&human);
        let asking = distinct(ledger.questions().filter(asks_author).map(|it| it.asker));
        let is_unaddressed = draft.mentioned.is_empty() && draft.reply_to.is_none();
        let is_answered = |question: &Question<'_>| match replied_to {
            Some(seq) => question.seq == seq,
            None if is_unaddressed && asking.len() == 1 => asks_author(question),
            None => asks_author(question) && wakes.iter().any(|wake| wake.target == question.asker),
        };
        let answered: Vec<_> =
            ledger.questions().filter(is_answered).map(|it| (it.seq, it.asker)).collect();
        if answered.is_empty() {
            return;
        }
        if draft.mentioned.is_empty() && self.thread.issue().is_some() {
            wakes.clear();
        }
        for asker in answered.iter().map(|&(_, asker)| asker).filter(|&id| id != human) {
            if wakes.iter().all(|wake| wake.target != asker) {
                wakes.push(Candidate::to(context, Some(&self.thread), asker.into(), Via::Reply));
            }
            // An asker that is at work goes on with that, and owes the human nothing new.
            let report =
                self.thread.ledger.has_work(asker) || self.link_of(asker) == Some(Link::Followed);
            wakes.iter_mut().filter(|it| it.target == asker).for_each(|it| it.report = report);
        }
        for (seq, _) in answered {
            self.apply(Event::QuestionAnswered(seq));
            draft.answered.push(seq);
        }
    }
}
