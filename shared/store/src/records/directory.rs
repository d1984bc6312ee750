//! Workspaces, names, parties and tokens.

use serde::{Deserialize, Serialize};
use squadpost_domain::{
    ActorId, Name, NameKey, Party, PartyId, PartyKind, Settings, SquadId, Timestamp, TokenId,
    WorkspaceId,
};

use super::DueWork;
use crate::record::{Partition, with_id};
use crate::{Address, IndexEntry, Listing, Record, Signal};

stored_as_json!(Root, Workspace, Format, Party, NameEntry, Token, Membership, Archiving, Resuming);

/// Names the workspace that the table was set up with.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Root {
    pub workspace: WorkspaceId,
}

impl Root {
    /// The root belongs to no workspace, and lies under this id, which none can have.
    pub const HOME: WorkspaceId = WorkspaceId(uuid::Uuid::nil());
}

impl Record for Root {
    type Id = ();

    fn at((): ()) -> Address {
        Address::new("root", "root")
    }

    fn id(&self) {}
}

/// What every request needs, in one item that authentication reads.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Workspace {
    pub format: u32,
    /// The names of the migrations that have run to their end.
    #[serde(default)]
    pub migrated: Vec<String>,
    pub owner: ActorId,
    pub admins: Vec<ActorId>,
    pub settings: Settings,
}

impl Record for Workspace {
    type Id = ();

    fn at((): ()) -> Address {
        Address::new("workspace", "workspace")
    }

    fn id(&self) {}
}

/// The fields of [`Workspace`] that can be read in every format.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Format {
    pub format: u32,
    #[serde(default)]
    pub migrated: Vec<String>,
}

impl Record for Format {
    type Id = ();

    fn at((): ()) -> Address {
        Workspace::at(())
    }

    fn id(&self) {}
}

impl Record for Party {
    type Id = PartyId;

    fn at(id: PartyId) -> Address {
        Address::new(Partition::Of("party", id.0), "party")
    }

    fn id(&self) -> PartyId {
        Self::id(self)
    }

    fn signal(&self) -> Option<Signal> {
        self.as_actor().map(|actor| Signal::Actor(actor.id))
    }
}

/// Makes a name unique, resolves it, and lists the directory in the order of names.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NameEntry {
    pub name: Name,
    pub party: PartyId,
    pub kind: PartyKind,
}

impl NameEntry {
    pub fn of(party: &Party) -> Self {
        Self { name: party.name().clone(), party: party.id(), kind: party.kind() }
    }

    pub fn all() -> Listing<Self> {
        Self::starting_with("")
    }

    pub fn starting_with(key: &str) -> Listing<Self> {
        Listing::new("names", key.to_owned())
    }
}

impl Record for NameEntry {
    type Id = NameKey;

    const INDEX: Option<fn(&Self) -> Vec<IndexEntry>> = Some(super::indexes::of_name);

    fn at(key: NameKey) -> Address {
        Address::new("names", key.as_str().to_owned())
    }

    fn id(&self) -> NameKey {
        self.name.key()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Token {
    pub id: TokenId,
    pub actor: ActorId,
    pub hash: String,
    pub label: String,
    pub created_at: Timestamp,
}

impl Token {
    pub fn of(actor: ActorId) -> Listing<Self> {
        Listing::new(Partition::Of("party", actor.0), "token/")
    }
}

impl Record for Token {
    type Id = (ActorId, TokenId);

    fn at((actor, id): Self::Id) -> Address {
        Address::new(Partition::Of("party", actor.0), with_id("token", id.0))
    }

    fn id(&self) -> Self::Id {
        (self.actor, self.id)
    }
}

/// Says that an actor may be on a squad's roster. The squad decides.
///
/// A roster of 500 does not fit one transaction, so these are written before a squad is created
/// and deleted after it is removed. A crash then leaves a spare hint, and never a missing one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Membership {
    pub actor: ActorId,
    pub squad: SquadId,
}

impl Membership {
    pub fn of(actor: ActorId) -> Listing<Self> {
        Listing::new(Partition::Of("party", actor.0), "squad/")
    }
}

impl Record for Membership {
    type Id = (ActorId, SquadId);

    fn at((actor, squad): Self::Id) -> Address {
        Address::new(Partition::Of("party", actor.0), with_id("squad", squad.0))
    }

    fn id(&self) -> Self::Id {
        (self.actor, self.squad)
    }
}

/// Written with an agent's archiving, and deleted once all of its work has been ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Archiving {
    pub agent: ActorId,
    pub at: Timestamp,
}

impl Record for Archiving {
    type Id = ActorId;

    fn at(agent: ActorId) -> Address {
        Address::new(Partition::Of("party", agent.0), "archiving")
    }

    fn id(&self) -> ActorId {
        self.agent
    }

    fn due(&self) -> Option<(Timestamp, DueWork)> {
        Some((self.at + super::OutboxRow::GRACE, DueWork::Archiving(self.agent)))
    }
}

/// Written with the end of a pause, and deleted once all that it held is on its way.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Resuming {
    /// Given if only this agent's own pause has ended.
    pub agent: Option<ActorId>,
    pub at: Timestamp,
}

impl Record for Resuming {
    type Id = Option<ActorId>;

    fn at(agent: Self::Id) -> Address {
        Address::new("resuming", agent.map_or("all".to_owned(), |agent| agent.to_string()))
    }

    fn id(&self) -> Self::Id {
        self.agent
    }

    fn due(&self) -> Option<(Timestamp, DueWork)> {
        Some((self.at + super::OutboxRow::GRACE, DueWork::Resuming(self.agent)))
    }
}
