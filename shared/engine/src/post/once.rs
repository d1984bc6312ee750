//! Idempotency keys.

use squadpost_domain::{ActorId, Comment, Issue, Progress, Thread, limits};
use squadpost_store::records::KeyedPost;
use squadpost_store::{Address, Record, Unit};

use super::{Content, Posted, posted};
use crate::{Refusal, Result, secret, view};

#[derive(Debug)]
pub(super) struct Once {
    id: String,
    /// Of all that makes this request differ from another.
    fingerprint: String,
}

impl Once {
    pub(super) fn new(actor: ActorId, key: &str, content: Content<'_>) -> Self {
        let request = match content {
            Content::Comment(issue, new) => serde_json::to_string(&("comment", issue, new)),
            Content::Message(new) => serde_json::to_string(&("message", new)),
            Content::Issue(new) => serde_json::to_string(&("issue", new)),
        };
        let request = request.expect("a request was read from JSON");
        Self {
            id: secret::hash(&[&actor.to_string(), key]),
            fingerprint: secret::hash(&[&request]),
        }
    }

    pub(super) fn address(&self) -> Address {
        KeyedPost::at(self.id.clone())
    }

    /// The first answer, if the key has been used.
    pub(super) async fn replay(&self, unit: &Unit) -> Result<Option<Posted>> {
        let first = unit.get::<KeyedPost>(self.id.clone()).await?;
        let Some(first) = first.filter(|first| unit.now() < first.expires_at) else {
            return Ok(None);
        };
        if first.fingerprint != self.fingerprint {
            let detail = "This Idempotency-Key was used for another request within the last 24 hours. Use a new key for a new request.";
            return Err(Refusal::Invalid.error("idempotency_mismatch", detail));
        }
        unit.load(vec![Comment::at((first.thread, first.seq)), Thread::at(first.thread)]).await?;
        let comment: Comment = unit.require((first.thread, first.seq)).await?;
        let thread: Thread = unit.require(first.thread).await?;
        let of_issue = first.issue.as_ref().map(view::issue_parties).unwrap_or_default();
        view::load_for(unit, std::slice::from_ref(&comment), of_issue).await?;
        // Format 1 stored neither the number nor the progress.
        let opened = (first.issue.zip(thread.issue())).map(|(issue, now)| {
            (
                Issue { number: now.number, title: now.title.clone(), ..issue },
                first.progress.unwrap_or(thread.progress()),
            )
        });
        posted(unit, view::comment_as_decided(&unit.directory()?, &thread, &comment), opened)
            .await
            .map(Some)
    }

    pub(super) fn stage(&self, unit: &Unit, comment: &Comment, opened: Option<(Issue, Progress)>) {
        let (issue, progress) = opened.unzip();
        // No redaction could find this copy.
        let issue = issue.map(|issue| Issue { title: String::new(), ..issue });
        unit.put(&KeyedPost {
            id: self.id.clone(),
            fingerprint: self.fingerprint.clone(),
            thread: comment.thread,
            seq: comment.seq(),
            issue,
            progress,
            expires_at: unit.now() + limits::IDEMPOTENCY_WINDOW,
        });
    }
}
