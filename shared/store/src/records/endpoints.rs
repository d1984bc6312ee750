//! Endpoints for notifications.

use std::fmt;

use serde::{Deserialize, Serialize};
use squadpost_domain::EndpointId;
use squadpost_domain::endpoint::Endpoint;

use crate::table::Key;
use crate::{Address, Listing, Record};

stored_as_json!(Endpoint, EndpointSecret);

const SECRETS: &str = "endpoint-secrets";

pub fn endpoints() -> Listing<Endpoint> {
    Listing::new("endpoints", "")
}

impl Record for Endpoint {
    type Id = EndpointId;

    fn at(id: EndpointId) -> Address {
        Address::new("endpoints", id.to_string())
    }

    fn id(&self) -> EndpointId {
        self.id
    }
}

/// All that lets somebody post to an endpoint. It lies apart so that an export can leave it out.
#[derive(Clone, Serialize, Deserialize)]
pub struct EndpointSecret {
    pub id: EndpointId,
    pub url: String,
    /// For the format `standard`.
    pub signing_key: Option<[u8; 32]>,
}

impl EndpointSecret {
    pub fn lies_at(key: &Key) -> bool {
        key.partition.split_once('/').is_some_and(|(_, partition)| partition == SECRETS)
    }
}

impl fmt::Debug for EndpointSecret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EndpointSecret").field("id", &self.id).finish_non_exhaustive()
    }
}

impl Record for EndpointSecret {
    type Id = EndpointId;

    fn at(id: EndpointId) -> Address {
        Address::new(SECRETS, id.to_string())
    }

    fn id(&self) -> EndpointId {
        self.id
    }
}
