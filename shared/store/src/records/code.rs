//! An issue's code. It lies apart from the head, which every comment writes.

use serde::{Deserialize, Serialize};
use squadpost_domain::code::{Check, IssueCode, PullHead};
use squadpost_domain::{ActorId, ThreadId};

use crate::record::Partition;
use crate::{Address, Record};

stored_as_json!(CodeRecord);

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
}

impl CodeRecord {
    pub fn new(issue: ThreadId) -> Self {
        Self { issue, code: None, includes: Vec::new(), pull: None, check: None, author: None }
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
