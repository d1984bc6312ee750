//! What is broken outside Squadpost, and belongs to no thread.

use serde::{Deserialize, Serialize};
use squadpost_domain::{ActorId, Timestamp};

use crate::{Address, Listing, Record};

stored_as_json!(Outage);

/// An item of the kind `stuck` on the attention list, for as long as the record is there.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outage {
    /// What is broken, as `KIND/ID`. Whoever reports it clears it by the same key.
    pub key: String,
    /// The cause and the way out.
    pub detail: String,
    /// Whose list it is on. With none, it is on every admin's.
    pub humans: Vec<ActorId>,
    pub since: Timestamp,
}

impl Outage {
    pub fn all() -> Listing<Self> {
        Listing::new("outages", "")
    }
}

impl Record for Outage {
    type Id = String;

    fn at(key: String) -> Address {
        Address::new("outages", key)
    }

    fn id(&self) -> String {
        self.key.clone()
    }
}
