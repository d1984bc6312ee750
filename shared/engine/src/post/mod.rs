//! The one way to post: a comment, a message or a new issue, from anybody.

mod comment;
mod issue;
mod message;
mod once;
mod recipients;

use futures_util::future::join;
use squadpost_domain::dispatch::{Author, Plan};
use squadpost_domain::{
    Actor, ActorId, Directory, Issue, IssueRef, Progress, Thread, WorkspaceId, limits,
};
use squadpost_store::{Address, Unit, boxed};
use squadpost_wire as wire;

pub use self::issue::{assignee, title};
pub use self::message::{conversation, possible_conversations};
use self::once::Once;
use crate::compose::Composer;
use crate::{
    Credential, Engine, Error, Identity, LoadedContext, Result, threads, validate, view, workspace,
};

#[derive(Clone, Copy, Debug)]
pub enum Sender<'a> {
    /// Whoever the token proves to be.
    Token(&'a Credential),
    /// The service itself, for work that no request has authenticated.
    Squadpost(WorkspaceId),
}

#[derive(Clone, Copy, Debug)]
pub struct Post<'a> {
    content: Content<'a>,
    key: Option<&'a str>,
    is_preview: bool,
}

#[derive(Clone, Copy, Debug)]
enum Content<'a> {
    Comment(IssueRef, &'a wire::NewComment),
    Message(&'a wire::NewMessage),
    Issue(&'a wire::NewIssue),
}

/// A comment that has been made, by this request or by an earlier one with its key.
#[derive(Debug)]
pub struct Posted {
    pub comment: wire::Comment,
    /// The issue as it was opened, if this comment opened it.
    pub issue: Option<wire::Issue>,
}

impl<'a> Post<'a> {
    pub fn comment(issue: IssueRef, new: &'a wire::NewComment) -> Self {
        Self::of(Content::Comment(issue, new))
    }

    pub fn message(new: &'a wire::NewMessage) -> Self {
        Self::of(Content::Message(new))
    }

    pub fn issue(new: &'a wire::NewIssue) -> Self {
        Self::of(Content::Issue(new))
    }

    /// A repeat under the same key makes nothing, and gets the first answer.
    pub fn once(self, key: Option<&'a str>) -> Self {
        Self { key, ..self }
    }

    /// A preview decides, and stores nothing.
    pub fn preview(self, is_preview: bool) -> Self {
        Self { is_preview, ..self }
    }

    fn of(content: Content<'a>) -> Self {
        Self { content, key: None, is_preview: false }
    }
}

impl Content<'_> {
    fn body(&self) -> &str {
        match self {
            Self::Comment(_, new) => &new.body,
            Self::Message(new) => &new.body,
            Self::Issue(new) => new.body.as_deref().unwrap_or_default(),
        }
    }

    fn prefetch_keys(&self) -> Vec<Address> {
        match *self {
            Self::Comment(issue, new) => comment::prefetch_keys(issue, new),
            Self::Message(new) => message::prefetch_keys(new),
            Self::Issue(new) => issue::prefetch_keys(new),
        }
    }
}

impl Engine {
    #[boxed]
    pub async fn post(&self, sender: Sender<'_>, mut post: Post<'_>) -> Result<Posted> {
        if let Content::Comment(named @ IssueRef::Number(_), _) = &mut post.content {
            let acting = self.sign_in(sender, Vec::new()).await?;
            *named = threads::issue(acting.identity().unit, *named).await?.id.into();
        }
        let (author, workspace) = match sender {
            Sender::Token(credential) => {
                (credential.claimed_actor(), credential.claimed_workspace())
            }
            Sender::Squadpost(workspace) => (ActorId::SQUADPOST, workspace),
        };
        let once =
            post.key.filter(|_| !post.is_preview).map(|key| Once::new(author, key, post.content));
        let composer = Composer::new(post.content.body());
        let mut keys = post.content.prefetch_keys();
        keys.extend(LoadedContext::prefetch_keys(author));
        keys.extend(once.as_ref().map(Once::address));
        keys.extend(composer.prefetch_keys());

        let _lock = match post.content {
            Content::Comment(IssueRef::Id(issue), _) => Some(self.lock(issue.0).await),
            // New issues share the counter of their numbers.
            Content::Issue(_) => Some(self.lock(workspace.0).await),
            _ => None,
        };
        let (once, composer) = (once.as_ref(), &composer);
        self.retry(|| async {
            let acting = self.sign_in(sender, keys.clone()).await?;
            self.attempt_post(acting.identity(), post, once, composer, |_| {}).await
        })
        .await
    }

    /// Posts as `author`, whom a schedule or a forge has vouched for, in one attempt of a larger
    /// use case. Its `stage` adds to the same transaction.
    pub async fn post_within(
        &self,
        unit: &Unit,
        author: &Actor,
        post: Post<'_>,
        stage: impl FnOnce(&Plan),
    ) -> Result<Posted> {
        let workspace = workspace::load(unit).await?;
        let identity = Identity::of(unit, &workspace, Author::Actor(author));
        self.attempt_post(identity, post, None, &Composer::new(post.content.body()), stage).await
    }

    async fn attempt_post(
        &self,
        identity: Identity<'_>,
        post: Post<'_>,
        once: Option<&Once>,
        composer: &Composer<'_>,
        stage: impl FnOnce(&Plan),
    ) -> Result<Posted> {
        let unit = identity.unit;
        if let Some(once) = once
            && let Some(first) = once.replay(unit).await?
        {
            return Ok(first);
        }
        let found = composer.find(unit).await?;
        let (plan, _lock) = match post.content {
            Content::Comment(issue, new) => {
                (comment::plan(identity, issue, new, &found).await?, None)
            }
            Content::Issue(new) => (issue::plan(identity, new, &found).await?, None),
            Content::Message(new) => {
                let (plan, lock) = message::plan(self, identity, new, &found).await?;
                (plan, Some(lock))
            }
        };
        let comment = plan.comments.first().expect("a post makes a comment");
        let opened = plan.thread.issue().filter(|_| plan.before.is_none());
        let opened = opened.map(|issue| (issue.clone(), plan.thread.progress()));
        if let Some(once) = once {
            once.stage(unit, comment, opened.clone());
        }
        stage(&plan);
        let directory = self.commit_and_name(unit, &plan, post.is_preview).await?;
        if opened.is_some() && !post.is_preview {
            self.spread_urgency(unit.workspace(), None, &plan.thread).await;
        }
        posted(unit, view::comment_as_decided(&directory, &plan.thread, comment), opened).await
    }

    /// Commits a plan unless it is a preview, and meanwhile reads the names for its receipts. A
    /// name that cannot be read is shown as its id: a request that has been stored must not fail.
    #[boxed]
    pub async fn commit_and_name(
        &self,
        unit: &Unit,
        plan: &Plan,
        is_preview: bool,
    ) -> Result<Directory> {
        let commit = async { if is_preview { Ok(()) } else { self.commit_plan(unit, plan).await } };
        let of_issue =
            plan.thread.issue().filter(|_| plan.before.is_none()).map(view::issue_parties);
        let (committed, _) =
            join(commit, view::load_for(unit, &plan.comments, of_issue.unwrap_or_default())).await;
        committed?;
        Ok(unit.directory().unwrap_or_default())
    }

    async fn sign_in(&self, sender: Sender<'_>, keys: Vec<Address>) -> Result<Acting> {
        match sender {
            Sender::Token(credential) => {
                Ok(Acting::Caller(self.authenticate(credential, keys).await?.into()))
            }
            Sender::Squadpost(id) => {
                let unit = self.unit(id);
                unit.load(keys).await?;
                Ok(Acting::Squadpost(Box::new((workspace::load(&unit).await?, unit))))
            }
        }
    }
}

/// Owns what an [`Identity`] borrows.
enum Acting {
    Caller(Box<crate::Caller>),
    Squadpost(Box<(squadpost_store::records::Workspace, Unit)>),
}

impl Acting {
    fn identity(&self) -> Identity<'_> {
        match self {
            Self::Caller(caller) => caller.identity(),
            Self::Squadpost(parts) => Identity::of(&parts.1, &parts.0, Author::Squadpost),
        }
    }
}

/// Reads nothing that planning a new issue has not read.
async fn posted(
    unit: &Unit,
    comment: wire::Comment,
    opened: Option<(Issue, Progress)>,
) -> Result<Posted> {
    let Some((issue, progress)) = opened else { return Ok(Posted { comment, issue: None }) };
    let related = unit.get_all::<Thread>(view::related_issues(&issue)).await?;
    let shown = view::issue(&unit.directory()?, comment.thread_id, &issue, progress, &related);
    let (body, receipts) = (Some(comment.body.clone()), comment.receipts.clone());
    let issue = Some(wire::Issue { body, receipts, warnings: comment.warnings.clone(), ..shown });
    Ok(Posted { comment, issue })
}

/// The answers that a post offers, if it is a question.
fn options(ask: bool, options: &[String]) -> Result<Option<Vec<String>>> {
    if !ask && !options.is_empty() {
        return Err(Error::invalid("options", "they belong to a question; add `ask`"));
    }
    if options.len() > limits::OPTIONS {
        return Err(Error::invalid("options", format_args!("give at most {}", limits::OPTIONS)));
    }
    let check = |option: &String| {
        validate::not_blank("options", option)?;
        validate::line("options", option, limits::OPTION_CHARS)
    };
    ask.then(|| options.iter().map(check).collect()).transpose()
}
