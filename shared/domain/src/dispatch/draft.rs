//! A comment before its wakes are decided.

use crate::{ActorId, Comment, CommentId, CommentKind, PartyId, Thread, ThreadId, Warning, text};

/// How much of an issue's comment is repeated above it.
const PASSED_UP_BYTES: usize = 64 * 1024;

/// A comment whose mentions have been resolved.
#[derive(Clone, Debug)]
pub struct Draft {
    pub kind: CommentKind,
    pub body: String,
    pub mentioned: Vec<PartyId>,
    pub warnings: Vec<Warning>,
    pub reply_to: Option<CommentId>,
    /// The author of the comment in `reply_to`.
    pub answers: Option<ActorId>,
    /// That comment is a question, open or not.
    pub answers_question: bool,
    pub wait_for_all: bool,
    /// Makes it a question for a human.
    pub options: Option<Vec<String>>,
    /// The questions that it has been found to answer.
    pub answered: Vec<u64>,
    pub copy_of: Option<(ThreadId, u64)>,
    pub evidence: Option<String>,
}

impl Draft {
    pub fn plain(kind: CommentKind, body: impl Into<String>) -> Self {
        Self {
            kind,
            body: body.into(),
            mentioned: Vec::new(),
            warnings: Vec::new(),
            reply_to: None,
            answers: None,
            answers_question: false,
            wait_for_all: false,
            options: None,
            answered: Vec::new(),
            copy_of: None,
            evidence: None,
        }
    }

    /// Makes it a reply to `comment`.
    pub fn in_reply_to(self, comment: Option<&Comment>) -> Self {
        Self {
            reply_to: comment.map(|it| it.id),
            answers: comment.and_then(|it| it.author),
            answers_question: comment.is_some_and(|it| it.options.is_some()),
            ..self
        }
    }

    /// The same words, to be posted outside `thread`, whose next comment they are or repeat.
    pub(super) fn passed_up(&self, thread: &Thread) -> Self {
        let (label, shown) = (thread.label(), text::head(&self.body, PASSED_UP_BYTES));
        let cut = if shown.len() < self.body.len() { ", cut short" } else { "" };
        let copy_of = self.copy_of.or(Some((thread.id, thread.seq + 1)));
        Self {
            copy_of,
            evidence: self.evidence.clone(),
            ..Self::plain(self.kind, format!("On {label}{cut}:\n\n{shown}"))
        }
    }
}
