//! An issue's code. Runners work it out with git, and the service keeps what they report.

mod check;
mod landing;
mod undone;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::check::{Check, CheckFacts};
pub use self::landing::{Candidacy, Fit, Mending, Stage};
pub use self::undone::Undone;
use crate::run::Code;

/// An issue's branch, and the size of its own change, which is that from `start` to `commit`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct IssueCode {
    #[schema(max_length = 200)]
    pub branch: String,
    #[schema(max_length = 200)]
    pub commit: String,
    pub files: u64,
    pub insertions: u64,
    pub deletions: u64,
    /// The branch from which the work started, and on which it is to land.
    #[schema(max_length = 200)]
    pub base: String,
    /// The ancestor of `commit` that holds all that the issue builds on: the base, the issues that
    /// it comes after, and its parent.
    #[schema(max_length = 200)]
    pub start: String,
    /// The remote that the branch was pushed to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(max_length = 200)]
    pub remote: Option<String>,
}

impl IssueCode {
    /// It is not, once all its work has been undone.
    pub fn is_a_change(&self) -> bool {
        self.files > 0
    }
}

impl From<IssueCode> for Code {
    fn from(IssueCode { branch, commit, remote, .. }: IssueCode) -> Self {
        Self { branch, commit, remote }
    }
}

/// The pull request on which an issue was ordered, as it was then.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct PullHead {
    pub number: u64,
    pub commit: String,
    /// `null` if the branch is in a fork.
    pub branch: Option<String>,
}
