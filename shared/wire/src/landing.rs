//! The issues whose code has yet to land, and what is reported of them.

use serde::{Deserialize, Serialize};
use squadpost_domain::ThreadId;
use squadpost_domain::code::{Fit, Mending};
use utoipa::{IntoParams, ToSchema};

use crate::{Issue, Named, SubIssue, object};

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct LandingQuery {
    /// Also gives each its `answer`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub answers: bool,
}

/// The newest 500 open issues with code, in the order in which they land.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Candidates {
    pub items: Vec<Candidate>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Candidate {
    pub issue: Issue,
    /// `ready`, `needs_a_look`, or `null` while there is nothing for a person to do about it.
    pub group: Option<String>,
    /// Why it is not on the ready branch. It is empty if it is.
    pub detail: String,
    /// The command line that deals with it.
    pub command: String,
    /// It is to be on the ready branch, if it fits.
    pub is_due: bool,
    /// A person may land it by name.
    pub may_land: bool,
    /// Its code is part of that of an issue above it, and lands with that.
    pub is_carried: bool,
    /// Those of the list that must land before it.
    pub needs: Vec<ThreadId>,
    /// The issues that it is part of, the nearest first.
    pub above: Vec<ThreadId>,
    /// The last merge of the ready branch that was made for it.
    pub mending: Option<Mending>,
    /// Who wrote the code.
    pub author: Option<Named>,
    /// Its agent's words. Past 2,000 bytes, they have `[…]` for their middle.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub answer: Option<String>,
}

impl Candidate {
    pub const READY: &str = "ready";
    pub const NEEDS_A_LOOK: &str = "needs_a_look";

    pub fn is_ready(&self) -> bool {
        self.group.as_deref() == Some(Self::READY)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Fits {
    /// In the order of the ready branch.
    #[schema(max_items = 25)]
    pub items: Vec<IssueFit>,
}

impl Fits {
    pub const MOST_ITEMS: usize = 25;
}

/// One about other code than the issue has now changes nothing.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct IssueFit {
    pub issue: ThreadId,
    #[schema(max_length = 200)]
    pub commit: String,
    pub fit: Fit,
    /// Its code has taken in its last `mending`, so that round does not count against it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_settled: bool,
    /// With this, an issue that does not fit goes back to its author, if it is its turn.
    #[serde(
        default,
        deserialize_with = "object::optional",
        skip_serializing_if = "Option::is_none"
    )]
    pub mending: Option<Mending>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct FitsTaken {
    /// Those that are being merged. Nobody can reject them until that is over.
    pub merging: Vec<ThreadId>,
    /// The first that would go back now, if it were reported with a `mending`.
    pub turn: Option<ThreadId>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Rejection {
    /// Only says which issues would be rejected.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub dry_run: bool,
    /// The numbers that a dry run gave. It is refused if there are others by now.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub only: Option<Vec<u64>>,
    /// The code that the caller has seen. It is refused if the issue has other code by now.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Rejected {
    /// The issue, and then the open ones that depend on it, as they stood before.
    pub items: Vec<SubIssue>,
}

impl IssueFit {
    pub fn new(issue: ThreadId, commit: String, fit: Fit) -> Self {
        Self { issue, commit, fit, has_settled: false, mending: None }
    }
}
