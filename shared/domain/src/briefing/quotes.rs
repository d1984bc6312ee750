//! Comments, as a briefing quotes them.

use crate::text::{fence, head};
use crate::{ActorId, Comment, Directory};

/// Of a stretch of comments: the bytes for the reader's own, among which a leader's plan is.
const OWN_BYTES: usize = 12_000;
/// Of a stretch of comments: the bytes for other people's, and for any one of them.
const OTHERS_BYTES: usize = 8_000;
const OTHER_COMMENT_BYTES: usize = 1_500;

pub(super) struct Quotes<'a> {
    pub(super) reader: ActorId,
    pub(super) directory: &'a Directory,
}

impl Quotes<'_> {
    /// The newest that fit. The reader's own have their bytes apart, so that chatter cannot push
    /// out its plan.
    pub(super) fn stretch<'c>(
        &self,
        heading: &str,
        comments: impl DoubleEndedIterator<Item = &'c Comment>,
    ) -> Option<String> {
        let (mut own, mut others) = (OWN_BYTES, OTHERS_BYTES);
        let mut chosen = Vec::new();
        for comment in comments.rev() {
            let (left, most) = if comment.author == Some(self.reader) {
                (&mut own, OWN_BYTES * 2 / 3)
            } else {
                (&mut others, OTHER_COMMENT_BYTES)
            };
            let quoted = self.one(comment, most);
            if let Some(rest) = left.checked_sub(quoted.len()) {
                *left = rest;
                chosen.push(quoted);
            }
        }
        chosen.reverse();
        (!chosen.is_empty()).then(|| format!("## {heading}\n{}", chosen.join("\n")))
    }

    pub(super) fn one(&self, comment: &Comment, most: usize) -> String {
        let author = match comment.author {
            Some(id) if id == self.reader => "you".to_owned(),
            author => author
                .and_then(|id| self.directory.actor(id))
                .map_or_else(|| "Squadpost".to_owned(), |it| format!("{:?}", it.name.as_str())),
        };
        let (seq, shown) = (comment.seq(), head(&comment.body, most));
        if shown.is_empty() {
            return format!("c{seq}: {author} opened the issue.");
        }
        let answered: String =
            comment.answered.iter().map(|seq| format!(", answering c{seq}")).collect();
        let asking = if comment.options.is_some() { ", asking" } else { "" };
        let cut = if shown.len() < comment.body.len() { ", cut short" } else { "" };
        let options = comment.options.iter().flatten().zip(1..);
        let options: String =
            options.map(|(option, number)| format!("\n{number}. {option}")).collect();
        let evidence = comment.evidence.iter().map(|line| format!("\nSquadpost: {line}"));
        let evidence = String::from_iter(evidence);
        format!(
            "c{seq} from {author}{asking}{answered}{cut}{}:\n{}{evidence}",
            self.not_woken(comment),
            fence(&format!("{shown}{options}"))
        )
    }

    /// Without this, the reader would take it that whoever is asked there is at work.
    fn not_woken(&self, comment: &Comment) -> String {
        let blocked = comment.decisions.iter().filter(|it| it.verdict.is_blocked());
        let others = blocked.filter(|it| Some(it.target) != comment.author);
        let actors = others.filter_map(|it| self.directory.actor(it.target));
        actors.map(|it| format!(", not allowed to wake {:?}", it.name.as_str())).collect()
    }
}
