//! The answer with which an issue came to its end.

use squadpost_domain::{Comment, CommentKind, Thread};
use squadpost_engine::Result;
use squadpost_store::Unit;
use squadpost_store::records::comments;

/// Notices, such as a budget's, may lie between an answer and the finish.
const COMMENTS_SEARCHED: usize = 4;

/// The last words of a run before the issue finished, or else before now.
pub(crate) async fn of(unit: &Unit, thread: &Thread) -> Result<Option<Comment>> {
    let finish = thread.issue().and_then(|issue| issue.finish);
    let last = finish.map_or(thread.seq, |finish| finish.seq);
    let before = comments(thread.id).descending().after((thread.id, last + 1));
    let is_from_run = |it: &Comment| match it.kind {
        CommentKind::Comment => it.task.is_some(),
        kind => kind == CommentKind::Result,
    };
    let recent = unit.list_up_to(before, COMMENTS_SEARCHED).await?;
    let Some(comment) = recent.into_iter().find(is_from_run) else { return Ok(None) };
    // A run without a result ends with a quotation of its last comment.
    Ok(Some(match comment.copy_of.filter(|&(id, _)| id == thread.id) {
        Some(original) => Comment { evidence: comment.evidence, ..unit.require(original).await? },
        None => comment,
    }))
}
