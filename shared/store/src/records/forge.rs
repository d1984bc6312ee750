//! What the forge bridge remembers. No token is among it.
//!
//! A `repository` is a hash of the API's address and the forge's id for it, so that what is known
//! of it outlasts a new name, and a disconnection.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use squadpost_domain::{ActorId, CommentId, Progress, ThreadId, Timestamp};

use crate::record::{numbered, with_id};
use crate::{Address, Listing, Record};

stored_as_json!(
    ForgeLease,
    ForgeRepository,
    ForgeActivity,
    ForgeIssue,
    ForgeLink,
    ForgeWatch,
    ForgeHuman
);

fn partition(repository: &str) -> String {
    format!("forge/{repository}")
}

/// Lets one pass at a time speak to the forge.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ForgeLease {
    pub holder: String,
    pub until: Timestamp,
    /// Another pass was asked for while this one ran.
    pub again: bool,
    /// The forge is to be left alone until then.
    pub quiet_until: Timestamp,
    pub wrote_at: Timestamp,
    /// The calls that are not to be made again yet, each as its method and path.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub forbidden: BTreeMap<String, Forbidden>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Forbidden {
    pub message: String,
    pub until: Timestamp,
}

impl Record for ForgeLease {
    type Id = ();

    fn at((): ()) -> Address {
        Address::new("forge", "lease")
    }

    fn id(&self) {}
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ForgeRepository {
    /// `OWNER/REPO`.
    pub name: String,
    pub repository: String,
    pub api: String,
    /// By logins in lower case.
    pub logins: BTreeMap<String, ActorId>,
    /// This and the watermark are by the forge's clock.
    pub connected_at: Timestamp,
    pub watermark: Timestamp,
    /// Of the list of issues that have changed since the watermark.
    pub etag: Option<String>,
    pub polled_at: Option<Timestamp>,
    /// What went wrong in the last poll.
    pub trouble: Option<String>,
    pub failures_in_a_row: u32,
    pub retry_at: Timestamp,
}

impl ForgeRepository {
    pub fn all() -> Listing<Self> {
        Listing::new("forge", "repository/")
    }
}

impl Record for ForgeRepository {
    type Id = String;

    fn at(name: String) -> Address {
        Address::new("forge", format!("repository/{}", name.to_ascii_lowercase()))
    }

    fn id(&self) -> String {
        self.name.clone()
    }
}

/// Something that happened on the forge, and has been dealt with.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ForgeActivity {
    pub repository: String,
    pub key: String,
    /// `None` if it was posted here, which must never happen again.
    pub expires_at: Option<Timestamp>,
}

impl Record for ForgeActivity {
    type Id = (String, String);

    fn at((repository, key): Self::Id) -> Address {
        Address::new(partition(&repository), format!("activity/{key}"))
    }

    fn id(&self) -> Self::Id {
        (self.repository.clone(), self.key.clone())
    }

    fn expires(&self) -> Option<Timestamp> {
        self.expires_at
    }
}

/// Leads from an issue or a pull request there to its issue here.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ForgeIssue {
    pub repository: String,
    pub number: u64,
    pub thread: ThreadId,
}

impl Record for ForgeIssue {
    type Id = (String, u64);

    fn at((repository, number): Self::Id) -> Address {
        Address::new(partition(&repository), numbered("issue", number))
    }

    fn id(&self) -> Self::Id {
        (self.repository.clone(), self.number)
    }
}

/// What has been written there about an issue here.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ForgeLink {
    pub repository: String,
    pub thread: ThreadId,
    /// Where the first order was given.
    pub number: u64,
    /// Where the latest was: there, or on a pull request that the bridge opened.
    pub reply_on: u64,
    /// The `seq` of the latest order.
    pub order: u64,
    /// Those who gave orders. What is said to them here is repeated there.
    pub humans: BTreeSet<ActorId>,
    /// The `seq` up to which the thread has been repeated.
    pub written_through: u64,
    /// The question that was last repeated, which may be a sub-issue's.
    pub asked: Option<(ThreadId, CommentId)>,
    /// The number of each branch's pull request, and the commit that was last proposed.
    pub pulls: BTreeMap<String, (u64, String)>,
    /// The agent to whom a pull request has gone back, until its answer has been repeated.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mender: Option<ActorId>,
    pub status_comment: Option<u64>,
    /// A hash of that comment's text.
    pub status_hash: String,
    /// The thread's `seq` and progress that it shows.
    pub status_of: Option<(u64, Progress)>,
}

impl ForgeLink {
    pub fn new(repository: String, thread: ThreadId, number: u64) -> Self {
        Self {
            repository,
            thread,
            number,
            reply_on: number,
            order: 1,
            humans: BTreeSet::new(),
            written_through: 0,
            asked: None,
            pulls: BTreeMap::new(),
            mender: None,
            status_comment: None,
            status_hash: String::new(),
            status_of: None,
        }
    }
}

impl Record for ForgeLink {
    type Id = (String, ThreadId);

    fn at((repository, thread): Self::Id) -> Address {
        Address::new(partition(&repository), with_id("link", thread.0))
    }

    fn id(&self) -> Self::Id {
        (self.repository.clone(), self.thread)
    }
}

/// Lists a link until its issue is closed and all has been written.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ForgeWatch {
    pub repository: String,
    pub thread: ThreadId,
}

impl ForgeWatch {
    pub fn of(repository: &str) -> Listing<Self> {
        Listing::new(partition(repository), "watch/")
    }
}

impl Record for ForgeWatch {
    type Id = (String, ThreadId);

    fn at((repository, thread): Self::Id) -> Address {
        Address::new(partition(&repository), with_id("watch", thread.0))
    }

    fn id(&self) -> Self::Id {
        (self.repository.clone(), self.thread)
    }
}

/// The human who was made for a user of the forge.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ForgeHuman {
    pub user: String,
    pub human: ActorId,
}

impl Record for ForgeHuman {
    type Id = String;

    fn at(user: String) -> Address {
        Address::new("forge-humans", user)
    }

    fn id(&self) -> String {
        self.user.clone()
    }
}
