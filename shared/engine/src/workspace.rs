//! Setting a workspace up. No route leads here: it takes access to the table itself.

use std::fmt;

use squadpost_domain::{Actor, ActorKind, Name, Party, Settings, WorkspaceId};
use squadpost_store::records::{NameEntry, Root, Workspace};
use squadpost_store::{FORMAT, Unit, boxed};

use crate::secret::Token;
use crate::{Engine, Error, Result, migrations};

pub struct NewWorkspace {
    pub id: WorkspaceId,
    pub owner_token: String,
}

impl fmt::Debug for NewWorkspace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NewWorkspace").field("id", &self.id).finish_non_exhaustive()
    }
}

impl Engine {
    /// Gives an empty table its workspace and owner. `None` if it has them already, in which case
    /// they are brought to the current format.
    #[boxed]
    pub async fn bootstrap(&self) -> Result<Option<NewWorkspace>> {
        self.retry(|| async {
            if let Some(id) = self.first_workspace().await? {
                self.migrate(id).await?;
                return Ok(None);
            }
            let (unit, made) = self.stage_workspace();
            let root = self.unit(Root::HOME);
            root.put(&Root { workspace: made.id });
            // In one transaction, or a crash or a race would leave a workspace that nothing names.
            unit.absorb(root);
            unit.commit().await?;
            Ok(Some(made))
        })
        .await
    }

    /// The workspace that [`bootstrap`](Self::bootstrap) made.
    #[boxed]
    pub async fn first_workspace(&self) -> Result<Option<WorkspaceId>> {
        Ok(self.unit(Root::HOME).get::<Root>(()).await?.map(|root| root.workspace))
    }

    /// A workspace that shares nothing with any other but the table.
    #[boxed]
    pub async fn create_workspace(&self) -> Result<NewWorkspace> {
        let (unit, made) = self.stage_workspace();
        unit.commit().await?;
        Ok(made)
    }

    fn stage_workspace(&self) -> (Unit, NewWorkspace) {
        let unit = self.unit(self.store.new_id());
        let name = Name::new("owner").expect("this is a valid name");
        let owner = Actor::new(self.store.new_id(), name, ActorKind::Human, unit.now());
        unit.put(&Workspace {
            format: FORMAT,
            migrated: migrations::names(),
            owner: owner.id,
            admins: vec![owner.id],
            settings: Settings::default(),
        });
        let (_, owner_token) = Token::issue(&unit, owner.id, "bootstrap".to_owned());
        let owner = Party::Actor(owner);
        unit.put(&NameEntry::of(&owner));
        unit.put(&owner);
        let id = unit.workspace();
        (unit, NewWorkspace { id, owner_token })
    }

    /// For an operator who has lost the owner's token. The others stay valid.
    #[boxed]
    pub async fn issue_owner_token(&self) -> Result<String> {
        let missing =
            || Error::not_found("The table has no workspace yet. Run `squadpost bootstrap` first.");
        let unit = self.unit(self.first_workspace().await?.ok_or_else(missing)?);
        let (_, token) = Token::issue(&unit, load(&unit).await?.owner, "recovered".to_owned());
        unit.commit().await?;
        Ok(token)
    }
}

/// The workspace's record, for work that no request has authenticated.
pub(crate) async fn load(unit: &Unit) -> Result<Workspace> {
    migrations::check_format(unit).await?;
    Ok(unit.require(()).await?)
}
