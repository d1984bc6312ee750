//! Remembering sockets, from their opening to their closing.

use std::time::Duration;

use squadpost_domain::ActorId;
use squadpost_store::records::{Connection, ConnectionOwner, Root};
use squadpost_store::{Unit, boxed};

use crate::{Credential, Engine, Error, Refusal, Result};

/// A little more than the two hours after which the gateway closes a socket.
const LIFETIME: Duration = Duration::from_mins(125);
/// Of one actor. Each is a call at every push.
const MOST_CONNECTIONS: usize = 32;

impl Engine {
    /// Admits the socket `id`, which is opening.
    #[boxed]
    pub async fn connect(&self, credential: &Credential, id: &str) -> Result<()> {
        let caller = self.authenticate(credential, Vec::new()).await?;
        if caller.token.task.is_some() {
            return Err(Error::forbidden(
                "A task's token cannot listen for pushes. Poll, or connect with the agent's own token.",
            ));
        }
        let (unit, actor, id) = (&caller.unit, caller.actor.id, id.to_owned());
        if open(unit, actor).await?.len() >= MOST_CONNECTIONS {
            let detail =
                format!("An actor has at most {MOST_CONNECTIONS} sockets. Close one, or poll.");
            return Err(Refusal::Conflict.error("too_many_sockets", detail));
        }
        let (workspace, opened_at) = (unit.workspace(), unit.now());
        let (token, expires_at) = (caller.token.id, opened_at + LIFETIME);
        let home = self.unit(Root::HOME);
        home.overwrite(&ConnectionOwner { id: id.clone(), workspace, actor, expires_at });
        self.commit(&home).await?;
        unit.overwrite(&Connection { actor, id, token, opened_at, expires_at });
        self.commit(unit).await
    }

    /// Forgets the socket `id`, which has closed. The gateway does not promise to tell, so a push
    /// forgets those that it finds gone, and the rest expire.
    #[boxed]
    pub async fn disconnect(&self, id: &str) -> Result<()> {
        let home = self.unit(Root::HOME);
        let Some(owner) = home.get::<ConnectionOwner>(id.to_owned()).await? else { return Ok(()) };
        let unit = self.unit(owner.workspace);
        unit.erase::<Connection>((owner.actor, owner.id.clone()));
        self.commit(&unit).await?;
        home.erase::<ConnectionOwner>(owner.id);
        self.commit(&home).await
    }
}

/// The table may keep an item for days after it has expired.
pub(super) async fn open(unit: &Unit, actor: ActorId) -> Result<Vec<Connection>> {
    let mut connections = unit.list_up_to(Connection::of(actor), usize::MAX).await?;
    connections.retain(|connection| unit.now() < connection.expires_at);
    Ok(connections)
}
