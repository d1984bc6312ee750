//! An issue's code. It lies apart from the head, which every comment writes.

use serde::{Deserialize, Serialize};
use squadpost_domain::code::{Check, IssueCode, PullHead, Undone};
use squadpost_domain::{ActorId, ThreadId};

use crate::record::Partition;
use crate::{Address, Record};

stored_as_json!(CodeRecord, Review);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CodeRecord {
    pub issue: ThreadId,
    pub code: Option<IssueCode>,
    /// The starts of the ids of the newest commits in it.
    pub includes: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pull: Option<PullHead>,
    /// The last, which may be of an earlier commit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub check: Option<Check>,
    /// Who last wrote code that is to be checked, and so answers for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub author: Option<ActorId>,
    /// Who first reported any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reporter: Option<ActorId>,
    #[serde(default, skip_serializing_if = "Undone::is_empty")]
    pub undone: Undone,
    /// It lands by a pull request, and not through the ready branch.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_on_forge: bool,
}

impl CodeRecord {
    pub fn new(issue: ThreadId) -> Self {
        Self {
            issue,
            code: None,
            includes: Vec::new(),
            pull: None,
            check: None,
            author: None,
            reporter: None,
            undone: Undone::default(),
            is_on_forge: false,
        }
    }

    /// Empty while it has none.
    pub fn commit(&self) -> &str {
        self.code.as_ref().map_or("", |code| &code.commit)
    }

    /// To whom it goes back if it cannot land.
    pub fn mender(&self) -> Option<ActorId> {
        self.author.or(self.reporter)
    }

    /// Its code with the verdict on it, unless nothing has changed.
    pub fn judged(&self) -> Option<(&IssueCode, Check)> {
        let code = self.code.as_ref().filter(|code| code.is_a_change())?;
        Some((code, Check::of(code, self.check.as_ref())))
    }
}

impl Record for CodeRecord {
    type Id = ThreadId;

    fn at(issue: ThreadId) -> Address {
        Address::new(Partition::Of("thread", issue.0), "code")
    }

    fn id(&self) -> ThreadId {
        self.issue
    }
}

/// What a person needs to judge an issue's code without its repository.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Review {
    pub issue: ThreadId,
    pub commit: String,
    #[serde(skip)]
    pub diff: String,
    pub is_cut: bool,
    pub tests: Vec<String>,
    /// The end of the check's, if it failed.
    pub output: String,
}

impl Record for Review {
    type Id = ThreadId;

    fn at(issue: ThreadId) -> Address {
        Address::new(Partition::Of("thread", issue.0), "review")
    }

    fn id(&self) -> ThreadId {
        self.issue
    }

    fn text(&self) -> Option<&str> {
        Some(&self.diff)
    }

    fn set_text(&mut self, text: String) {
        self.diff = text;
    }
}
