//! Issues, comments, messages and held wakes.

use squadpost_domain::{CommentId, IssueRef};
use squadpost_wire::{
    Attention, Comment, CommentQuery, Discard, Discarded, DryRun, Empty, Hold, HoldQuery, Issue,
    IssuePatch, IssueQuery, NewComment, NewIssue, NewMessage, Page, PageQuery, Redacted, Redaction,
    Release, Released,
};

use super::Answered;
use crate::call::Call;
use crate::{Client, Error};

impl Client {
    /// The limit and the cursor are those of `range`; `query` must have none.
    pub fn issues(&self, query: &IssueQuery, range: PageQuery) -> Answered<Page<Issue>> {
        self.list(&Call::get("/issues").query(query), range)
    }

    pub fn issue(&self, issue: impl Into<IssueRef>) -> Answered<Issue> {
        self.send(Call::get(format!("/issues/{}", issue.into())))
    }

    pub fn create_issue(&self, new: &NewIssue) -> Answered<Issue> {
        self.send(Call::post("/issues", new).keyed())
    }

    /// Stores nothing.
    pub fn preview_issue(&self, new: &NewIssue) -> Answered<Issue> {
        self.send(dry_run(Call::post("/issues", new)))
    }

    pub fn update_issue(&self, issue: impl Into<IssueRef>, patch: &IssuePatch) -> Answered<Issue> {
        self.send(Call::patch(format!("/issues/{}", issue.into()), patch))
    }

    pub fn issue_comments(
        &self,
        issue: impl Into<IssueRef>,
        range: PageQuery,
    ) -> Answered<Page<Comment>> {
        self.list(&Call::get(format!("/issues/{}/comments", issue.into())), range)
    }

    /// From the comment whose number is above `after`.
    pub fn thread_comments(
        &self,
        thread: impl Into<IssueRef>,
        after: Option<u64>,
        range: PageQuery,
    ) -> Answered<Page<Comment>> {
        let query = CommentQuery { after, ..CommentQuery::default() };
        self.list(&Call::get(format!("/threads/{}/comments", thread.into())).query(&query), range)
    }

    /// The `last` newest, oldest first.
    pub fn newest_comments(
        &self,
        thread: impl Into<IssueRef>,
        last: u64,
    ) -> Answered<Page<Comment>> {
        let query = CommentQuery { last: Some(last), ..CommentQuery::default() };
        self.list(
            &Call::get(format!("/threads/{}/comments", thread.into())).query(&query),
            PageQuery::default(),
        )
    }

    /// The comment with this number, if the thread has it.
    pub fn comment_at(
        &self,
        thread: impl Into<IssueRef>,
        seq: u64,
    ) -> Result<Option<Comment>, Error> {
        let one = PageQuery { limit: Some(1), cursor: None };
        let page = self.thread_comments(thread, seq.checked_sub(1), one)?.value;
        Ok(page.items.into_iter().find(|comment| comment.seq == seq))
    }

    pub fn comment(&self, issue: impl Into<IssueRef>, new: &NewComment) -> Answered<Comment> {
        self.send(comment(issue.into(), new).keyed())
    }

    /// The receipts that the comment would get. Nothing is posted.
    pub fn preview_comment(
        &self,
        issue: impl Into<IssueRef>,
        new: &NewComment,
    ) -> Answered<Comment> {
        self.send(dry_run(comment(issue.into(), new)))
    }

    pub fn redact(&self, thread: impl Into<IssueRef>, comment: CommentId) -> Answered<Comment> {
        let path = format!("/threads/{}/comments/{comment}/redact", thread.into());
        self.send(Call::post(path, &Empty {}).repeatable())
    }

    pub fn redact_text(&self, thread: IssueRef, text: String) -> Answered<Redacted> {
        self.send(Call::post(format!("/threads/{thread}/redact"), &Redaction { text }).repeatable())
    }

    pub fn send_message(&self, new: &NewMessage) -> Answered<Comment> {
        self.send(message(new).keyed())
    }

    /// Under the caller's own idempotency key, so that a later process cannot send it again.
    pub fn send_message_once(&self, key: &str, new: &NewMessage) -> Answered<Comment> {
        self.send(message(new).keyed_by(key))
    }

    /// The receipts that the message would get. Nothing is sent.
    pub fn preview_message(&self, new: &NewMessage) -> Answered<Comment> {
        self.send(dry_run(message(new)))
    }

    /// What waits for the caller, a human. A limit counts threads, and not items.
    pub fn attention(&self, range: PageQuery) -> Answered<Page<Attention>> {
        self.list(&Call::get("/attention"), range)
    }

    /// The limit and the cursor are those of `range`; `query` must have none.
    pub fn holds(&self, query: &HoldQuery, range: PageQuery) -> Answered<Page<Hold>> {
        self.list(&Call::get("/holds").query(query), range)
    }

    /// Drops wakes that a pause holds, in as many requests as that takes, and counts them.
    pub fn discard_holds(&self, discard: &Discard) -> Result<usize, Error> {
        let mut total = 0;
        loop {
            let Discarded { discarded, more } =
                self.send(Call::post("/holds/discard", discard).repeatable())?.value;
            total += discarded;
            if !more {
                return Ok(total);
            }
        }
    }

    pub fn release(&self, thread: impl Into<IssueRef>, release: &Release) -> Answered<Released> {
        self.send(Call::post(format!("/threads/{}/release", thread.into()), release))
    }
}

fn comment(issue: IssueRef, new: &NewComment) -> Call<Comment> {
    Call::post(format!("/issues/{issue}/comments"), new)
}

fn message(new: &NewMessage) -> Call<Comment> {
    Call::post("/messages", new)
}

fn dry_run<T>(call: Call<T>) -> Call<T> {
    call.query(&DryRun { dry_run: true }).repeatable()
}
