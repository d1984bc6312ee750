//! An issue's code. It lies apart from the head, which every comment writes.

use serde::{Deserialize, Serialize};
use squadpost_domain::ThreadId;
use squadpost_domain::code::{IssueCode, PullHead};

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
}

impl CodeRecord {
    pub fn new(issue: ThreadId) -> Self {
        Self { issue, code: None, includes: Vec::new(), pull: None }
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
