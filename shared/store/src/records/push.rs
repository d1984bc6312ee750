//! Who is listening for pushes. None of it means anything in another table, and all of it expires.

use serde::{Deserialize, Serialize};
use squadpost_domain::{ActorId, Timestamp, TokenId, WorkspaceId};

use crate::record::Partition;
use crate::table::Key;
use crate::{Address, Listing, Record};

stored_as_json!(Connection, ConnectionOwner, HeldBack);

/// Whether the item is one of this module's, which an export leaves out.
pub fn is_for_push(key: &Key) -> bool {
    key.partition.split_once('/').is_some_and(|(_, partition)| partition.starts_with("push/"))
}

/// An open socket of an actor.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Connection {
    pub actor: ActorId,
    pub id: String,
    /// The token that opened it.
    pub token: TokenId,
    pub opened_at: Timestamp,
    pub expires_at: Timestamp,
}

impl Connection {
    pub fn of(actor: ActorId) -> Listing<Self> {
        Listing::new(Partition::Of("push", actor.0), "")
    }
}

impl Record for Connection {
    type Id = (ActorId, String);

    fn at((actor, id): Self::Id) -> Address {
        Address::new(Partition::Of("push", actor.0), id)
    }

    fn id(&self) -> Self::Id {
        (self.actor, self.id.clone())
    }

    fn expires(&self) -> Option<Timestamp> {
        Some(self.expires_at)
    }
}

/// Finds a [`Connection`] by its id, which is all that the gateway tells of a socket that has
/// closed. It lies under [`Root::HOME`](super::Root::HOME).
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ConnectionOwner {
    pub id: String,
    pub workspace: WorkspaceId,
    pub actor: ActorId,
    pub expires_at: Timestamp,
}

impl Record for ConnectionOwner {
    type Id = String;

    fn at(id: String) -> Address {
        Address::new("push/owners", id)
    }

    fn id(&self) -> String {
        self.id.clone()
    }

    fn expires(&self) -> Option<Timestamp> {
        Some(self.expires_at)
    }
}

/// An agent whose claims come back empty although it may have a task.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HeldBack {
    pub agent: ActorId,
    pub expires_at: Timestamp,
}

impl HeldBack {
    pub fn all() -> Listing<Self> {
        Listing::new("push/held-back", "")
    }
}

impl Record for HeldBack {
    type Id = ActorId;

    fn at(agent: ActorId) -> Address {
        Address::new("push/held-back", agent.to_string())
    }

    fn id(&self) -> ActorId {
        self.agent
    }

    fn expires(&self) -> Option<Timestamp> {
        Some(self.expires_at)
    }
}
