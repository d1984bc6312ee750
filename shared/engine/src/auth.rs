//! Who is calling.

use std::sync::atomic::{AtomicBool, Ordering};

use squadpost_domain::dispatch::Author;
use squadpost_domain::{Actor, ActorId, Party, Settings, Task, WorkspaceId};
use squadpost_store::records::{self, Workspace};
use squadpost_store::table::MAX_BATCH_KEYS;
use squadpost_store::{Address, Record, Unit, boxed};

use crate::migrations::check_format;
use crate::secret::{self, Token};
use crate::{Engine, Error, Identity, Refusal, Result};

/// The token that a request presents. It proves nothing until [`Engine::authenticate`] takes it.
#[derive(Debug)]
pub struct Credential {
    token: Token,
    /// A request counts against the rate limit once, however often it is retried or re-polled.
    counted: AtomicBool,
}

impl Credential {
    pub fn parse(text: &str) -> Result<Self> {
        let token = Token::parse(text).ok_or_else(unknown_token)?;
        Ok(Self { token, counted: AtomicBool::new(false) })
    }

    /// Who the token claims to be: good for choosing what to read, and for nothing else.
    pub fn claimed_actor(&self) -> ActorId {
        self.token.actor
    }

    pub(crate) fn claimed_workspace(&self) -> WorkspaceId {
        self.token.workspace
    }
}

/// An authenticated actor, with the unit that authentication began.
#[derive(Debug)]
pub struct Caller {
    pub actor: Actor,
    pub workspace: Workspace,
    pub token: Token,
    pub unit: Unit,
}

impl Caller {
    pub fn settings(&self) -> &Settings {
        &self.workspace.settings
    }

    pub fn identity(&self) -> Identity<'_> {
        let (unit, workspace) = (&self.unit, &self.workspace);
        Identity {
            unit,
            workspace,
            author: Author::Actor(&self.actor),
            bound_task: self.token.task,
        }
    }

    pub fn is_admin(&self) -> bool {
        self.workspace.admins.contains(&self.actor.id)
    }

    /// `action` completes "Only a human may …".
    pub fn require_human(&self, action: &str) -> Result<()> {
        if self.actor.is_agent() {
            return Err(Error::forbidden(format!("Only a human may {action}. Ask one to do it.")));
        }
        Ok(())
    }
}

impl Engine {
    /// Checks the token, and reads `also` in the same round trip. Only one batch is read on the
    /// word of an unproven token; the rest of `also` is left for the use case to load.
    #[boxed]
    pub async fn authenticate(
        &self,
        credential: &Credential,
        also: Vec<Address>,
    ) -> Result<Caller> {
        let token = &credential.token;
        let unit = self.unit(token.workspace);
        let proof = [
            Workspace::at(()),
            Party::at(token.actor.into()),
            records::Token::at((token.actor, token.id)),
        ];
        let wanted = proof.into_iter().chain(token.task.map(Task::at)).chain(also);
        unit.load(wanted.take(MAX_BATCH_KEYS).collect()).await?;

        check_format(&unit).await?;
        let (Some(workspace), Some(Party::Actor(actor)), Some(record)) = (
            unit.get::<Workspace>(()).await?,
            unit.get(token.actor.into()).await?,
            unit.get::<records::Token>((token.actor, token.id)).await?,
        ) else {
            return Err(unknown_token());
        };
        match token.task {
            None if secret::matches(&token.reveal(), &record.hash) => {}
            None => return Err(unknown_token()),
            Some(task) => {
                let task = unit.get::<Task>(task).await?;
                let run = task.as_ref().and_then(|task| task.live_run(unit.now()));
                if !run.is_some_and(|run| secret::matches(&token.reveal(), &run.token_hash)) {
                    return Err(unauthenticated(
                        "This token belonged to a task whose lease has ended. Stop working on the task.",
                    ));
                }
            }
        }
        if actor.archived {
            return Err(unauthenticated(
                "This token's actor is archived. An admin can restore it.",
            ));
        }
        if !credential.counted.swap(true, Ordering::Relaxed) {
            self.rates.admit(actor.id, workspace.settings.requests_per_minute, unit.now())?;
        }
        Ok(Caller { actor, workspace, token: token.clone(), unit })
    }

    /// Whether a request with this token would be let in. Asking counts against no rate limit.
    #[boxed]
    pub async fn is_alive(&self, credential: Credential) -> Result<bool> {
        let counted = Credential { counted: AtomicBool::new(true), ..credential };
        match self.authenticate(&counted, Vec::new()).await {
            Ok(_) => Ok(true),
            Err(Error::Refused { kind: Refusal::Unauthenticated, .. }) => Ok(false),
            Err(error) => Err(error),
        }
    }
}

fn unknown_token() -> Error {
    unauthenticated(
        "The token is wrong, revoked, or for another service. An admin can issue a new one with `squadpost token issue`.",
    )
}

fn unauthenticated(detail: &str) -> Error {
    Refusal::Unauthenticated.error("unauthenticated", detail)
}
