//! What a claim and a report say of an issue's code.

use serde::{Deserialize, Serialize};
use squadpost_domain::ThreadId;
use squadpost_domain::code::{Check, CheckFacts, IssueCode, Mending, PullHead};
use utoipa::ToSchema;

use crate::object;

/// The code from which a run on an issue starts.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Lineage {
    /// The issue's own, as it was last reported.
    pub code: Option<IssueCode>,
    /// The verdict on that code.
    pub check: Option<Check>,
    pub pull: Option<PullHead>,
    /// Its parent, or else the issue whose run opened it.
    pub parent: Option<Relative>,
    /// The issues that it or its sub-issues come after.
    pub after: Vec<Relative>,
    /// Those of its newest 50 that have finished.
    pub sub_issues: Vec<Relative>,
    /// The last merge of the ready branch that was made for it.
    #[serde(default)]
    pub mending: Option<Mending>,
    /// This run is to start from that merge.
    #[serde(default)]
    pub is_sent_back: bool,
}

/// Another issue, on whose code one builds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Relative {
    pub id: ThreadId,
    pub number: u64,
    pub closed: bool,
    pub code: Option<IssueCode>,
}

/// What a run has made of its issue's code.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Change {
    /// The issue's code from now on.
    #[serde(deserialize_with = "object::optional", skip_serializing_if = "Option::is_none")]
    pub code: Option<IssueCode>,
    /// The starts of the ids of the newest commits in that code. A late report of one of them does
    /// not set the issue back.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(max_items = 20)]
    pub includes: Vec<String>,
    /// Files in which a merge is not settled. A run that would answer with any has failed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(max_items = 20)]
    pub conflicts: Vec<String>,
    /// Files in which the run's work conflicts with what the issue's branch has gained meanwhile.
    /// That is for the agent that delegated to settle. If there is none, it counts as `conflicts`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(max_items = 20)]
    pub clashes: Vec<String>,
    /// How the owner's check went on the issue's code.
    #[serde(deserialize_with = "object::optional", skip_serializing_if = "Option::is_none")]
    pub check: Option<CheckFacts>,
    /// The issue's own change, for people to read.
    #[serde(deserialize_with = "object::optional", skip_serializing_if = "Option::is_none")]
    pub diff: Option<Diff>,
    /// The agent wrote what is new in `code`. It cannot answer while that fails the check.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_author: bool,
    /// The run's work could not be put on the issue's branch.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unsaved: bool,
    /// What the answer is to say of the code, if the run has no result that says it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(max_length = 16_000)]
    pub note: Option<String>,
}

/// The change from an issue's `start` to its `commit`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Diff {
    /// As `git diff` prints it, with the tests first. It has at most 100,000 bytes.
    pub text: String,
    /// The rest did not fit.
    #[serde(default)]
    pub is_cut: bool,
    /// Those of its files that define the tests.
    #[serde(default)]
    #[schema(max_items = 20)]
    pub tests: Vec<String>,
}

impl Diff {
    pub const BYTES: usize = 100_000;
}

/// An issue's code, for a person to judge.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Review {
    /// `null` if nothing has changed.
    pub code: Option<IssueCode>,
    pub check: Option<Check>,
    /// The end of the check's output, if it failed on this code.
    pub output: Option<String>,
    /// `null` if none was reported for this code.
    pub diff: Option<Diff>,
}

impl Change {
    /// Of each list.
    pub const MOST_ITEMS: usize = 20;
    pub const NOTE_CHARS: usize = 16_000;

    pub fn has_conflicts(&self) -> bool {
        !self.conflicts.is_empty() || !self.clashes.is_empty()
    }
}
