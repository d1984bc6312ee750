//! What the bridge reads of the forges' JSON.

use serde::Deserialize;
use serde::de::IgnoredAny;
use squadpost_domain::Timestamp;
use squadpost_domain::code::PullHead;

/// An item of a list that comes in pages.
pub(super) trait Listed: serde::de::DeserializeOwned {
    fn id(&self) -> u64;
}

macro_rules! listed {
    ($($shape:ty),*) => {
        $(impl Listed for $shape {
            fn id(&self) -> u64 {
                self.id
            }
        })*
    };
}

listed!(Issue, Comment, Event, Review, ReviewComment, Pull);

#[derive(Debug, Deserialize)]
pub(crate) struct Repository {
    pub(crate) id: u64,
    pub(super) default_branch: String,
    pub(super) permissions: Option<Permissions>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
pub(super) struct Permissions {
    pub(super) admin: bool,
    pub(super) push: bool,
}

#[derive(Debug, Deserialize)]
pub(super) struct Access {
    pub(super) permission: String,
    pub(super) user: Option<User>,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub(crate) struct User {
    pub(crate) id: i64,
    pub(crate) login: String,
    #[serde(rename = "type")]
    kind: Option<String>,
}

impl User {
    /// Gitea has no `type`, and numbers its own users below zero.
    pub(crate) fn is_bot(&self) -> bool {
        self.kind.as_deref() == Some("Bot") || self.login.ends_with("[bot]") || self.id <= 0
    }
}

/// A pull request is one too.
#[derive(Debug, Deserialize)]
pub(crate) struct Issue {
    id: u64,
    pub(crate) number: u64,
    pub(crate) title: String,
    pub(crate) body: Option<String>,
    pub(crate) html_url: String,
    pub(crate) user: Option<User>,
    pub(super) labels: Option<Vec<Label>>,
    pub(super) created_at: Timestamp,
    pub(crate) updated_at: Timestamp,
    pub(super) closed_at: Option<Timestamp>,
    pub(super) state: Option<String>,
    pull_request: Option<IgnoredAny>,
}

impl Issue {
    pub(crate) fn is_pull(&self) -> bool {
        self.pull_request.is_some()
    }
}

#[derive(Debug, PartialEq, Eq, Deserialize)]
pub(super) struct Label {
    pub(super) name: String,
}

#[derive(Debug, Deserialize)]
pub(super) struct Comment {
    pub(super) id: u64,
    pub(super) user: Option<User>,
    pub(super) body: Option<String>,
    pub(super) html_url: String,
    pub(super) created_at: Timestamp,
    pub(super) updated_at: Timestamp,
}

/// One of GitHub's events, or an entry in Gitea's timeline.
#[derive(Debug, Deserialize)]
pub(super) struct Event {
    pub(super) id: u64,
    #[serde(alias = "type")]
    pub(super) event: String,
    #[serde(alias = "user")]
    pub(super) actor: Option<User>,
    pub(super) label: Option<Label>,
    /// On Gitea, `1` if the label was added.
    pub(super) body: Option<String>,
    pub(super) created_at: Timestamp,
}

#[derive(Debug, Deserialize)]
pub(super) struct Review {
    pub(super) id: u64,
    pub(super) user: Option<User>,
    pub(super) body: Option<String>,
    pub(super) state: String,
    pub(super) html_url: String,
    pub(super) submitted_at: Option<Timestamp>,
    /// These three are Gitea's.
    pub(super) updated_at: Option<Timestamp>,
    pub(super) comments_count: Option<u64>,
    pub(super) dismissed: Option<bool>,
}

#[derive(Debug, Deserialize)]
pub(super) struct ReviewComment {
    pub(super) id: u64,
    pub(super) pull_request_review_id: Option<u64>,
    pub(super) pull_request_url: Option<String>,
    pub(super) user: Option<User>,
    pub(super) body: String,
    pub(super) html_url: String,
    pub(super) path: String,
    pub(super) line: Option<u64>,
    /// Gitea's name for the line. GitHub counts it from the start of the diff.
    pub(super) position: Option<u64>,
    pub(super) commit_id: String,
    pub(super) diff_hunk: String,
    pub(super) created_at: Timestamp,
    pub(super) updated_at: Timestamp,
}

#[derive(Debug, Deserialize)]
pub(crate) struct Pull {
    id: u64,
    pub(crate) number: u64,
    pub(crate) head: Head,
    pub(crate) base: Option<Head>,
    pub(crate) body: Option<String>,
    state: Option<String>,
    merged_at: Option<Timestamp>,
    /// `None` while GitHub works it out.
    pub(super) mergeable: Option<bool>,
    /// Gitea's.
    pub(super) merge_base: Option<String>,
}

impl Pull {
    pub(crate) fn is_open(&self) -> bool {
        self.state.as_deref() == Some("open")
    }

    pub(crate) fn is_merged(&self) -> bool {
        self.merged_at.is_some()
    }
}

impl From<Pull> for PullHead {
    fn from(Pull { number, head, base, .. }: Pull) -> Self {
        let target = base.and_then(|base| base.repo);
        let is_own = head.repo.zip(target).is_some_and(|(from, to)| from.id == to.id);
        Self { number, commit: head.sha, branch: is_own.then_some(head.branch) }
    }
}

#[derive(Debug, Deserialize)]
pub(crate) struct Head {
    #[serde(rename = "ref")]
    pub(crate) branch: String,
    pub(crate) sha: String,
    /// `None` if it was a fork that has been deleted.
    pub(super) repo: Option<Repository>,
}
