//! Telling actors over their sockets to look now. A push may be lost: the poll is the truth.

mod connections;

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use squadpost_domain::{ActorId, Party, WorkspaceId};
use squadpost_store::records::{Connection, HeldBack, Token};
use squadpost_store::sockets::{SocketError, Sockets};
use squadpost_store::{Record, Unit, boxed};
use tokio::task::JoinSet;

use crate::{Engine, Result};

/// The longest that the pushes of one commit may take.
pub const PATIENCE: Duration = Duration::from_secs(3);
const ACTORS_AT_ONCE: usize = 32;
/// The gateway calls a socket gone until its `$connect` has returned, which may take this long.
const OPENING: Duration = Duration::from_secs(30);
/// A [`HeldBack`] lasts this long, and is renewed while it still outlasts a client's longest pause.
const HELD_BACK_FOR: Duration = Duration::from_mins(20);

#[derive(Debug)]
pub(crate) struct Pusher {
    sockets: Arc<dyn Sockets>,
    under_way: Mutex<JoinSet<()>>,
}

impl Pusher {
    fn under_way(&self) -> MutexGuard<'_, JoinSet<()>> {
        self.under_way.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Who is to look.
#[derive(Debug, Default)]
pub(crate) struct Audience {
    pub(crate) actors: BTreeSet<ActorId>,
    /// And every agent that is [`HeldBack`].
    pub(crate) held_back: bool,
}

impl Engine {
    /// Has it push whatever ends a long poll.
    pub fn pushing_to(self, sockets: Arc<dyn Sockets>) -> Self {
        Self { pusher: Some(Arc::new(Pusher { sockets, under_way: Mutex::default() })), ..self }
    }

    /// Where clients connect, if it pushes.
    pub fn push_url(&self) -> Option<&str> {
        self.pusher.as_ref().map(|pusher| pusher.sockets.url())
    }

    /// Waits for the pushes that are under way, for [`PATIENCE`] at most. A function must call
    /// this before it answers, since Lambda then freezes it.
    #[boxed]
    pub async fn finish_pushes(&self) {
        let Some(pusher) = &self.pusher else { return };
        let mut under_way = std::mem::take(&mut *pusher.under_way());
        while under_way.join_next().await.is_some() {}
    }

    /// Stages that the agent is to hear of whatever may free any agent's task, and says whether
    /// that is new. If so it must look once more, as the task may have been freed meanwhile.
    #[boxed]
    pub async fn note_held_back(&self, unit: &Unit, agent: ActorId) -> Result<bool> {
        if self.pusher.is_none() {
            return Ok(false);
        }
        let left = unit.get::<HeldBack>(agent).await?.map(|it| it.expires_at.since(unit.now()));
        let left = left.unwrap_or_default();
        if left < HELD_BACK_FOR / 2 {
            unit.overwrite(&HeldBack { agent, expires_at: unit.now() + HELD_BACK_FOR });
        }
        Ok(left.is_zero())
    }

    /// Ends the audience's long polls, and starts to push. The pushes run beside the rest of the
    /// request, so that those of many commits together cost it no more than [`PATIENCE`].
    pub(crate) fn tell(&self, workspace: WorkspaceId, audience: Audience) {
        if audience.held_back {
            self.arrivals.notify_all();
        }
        audience.actors.iter().for_each(|&actor| self.arrivals.notify(actor));

        let is_anybody = audience.held_back || !audience.actors.is_empty();
        let Some(pusher) = self.pusher.as_ref().filter(|_| is_anybody) else { return };
        let (unit, sockets) = (self.unit(workspace), Arc::clone(&pusher.sockets));
        pusher.under_way().spawn(async move {
            if tokio::time::timeout(PATIENCE, push(&unit, &*sockets, audience)).await.is_err() {
                warn_of_loss(&"it took too long");
            }
        });
    }
}

async fn push(unit: &Unit, sockets: &dyn Sockets, Audience { mut actors, held_back }: Audience) {
    if held_back {
        match unit.list_up_to(HeldBack::all(), usize::MAX).await {
            Ok(all) => {
                actors.extend(all.iter().filter(|it| unit.now() < it.expires_at).map(|it| it.agent))
            }
            Err(error) => warn_of_loss(&error),
        }
    }
    let push_to_one = |actor| async move {
        if let Err(error) = push_to(&unit.afresh(), sockets, actor).await {
            warn_of_loss(&error);
        }
    };
    stream::iter(actors).for_each_concurrent(ACTORS_AT_ONCE, push_to_one).await;
}

/// The gateway checks a token only as a socket opens, so each is checked again here.
async fn push_to(unit: &Unit, sockets: &dyn Sockets, actor: ActorId) -> Result<()> {
    let connections = connections::open(unit, actor).await?;
    if connections.is_empty() {
        return Ok(());
    }
    let tokens = connections.iter().map(|it| Token::at((actor, it.token)));
    unit.load(tokens.chain([Party::at(actor.into())]).collect()).await?;
    let party = unit.get::<Party>(actor.into()).await?;
    let is_active = party.as_ref().and_then(Party::as_actor).is_some_and(|it| !it.archived);

    let outcomes = connections.iter().map(|connection| async move {
        let may_hear = is_active && unit.get::<Token>((actor, connection.token)).await?.is_some();
        if has_ended(unit, sockets, connection, may_hear).await {
            let unit = unit.afresh();
            unit.erase::<Connection>(connection.id());
            unit.commit().await?;
        }
        Ok(())
    });
    join_all(outcomes).await.into_iter().collect()
}

/// Pushes to a socket that `may_hear`, and closes any other.
async fn has_ended(
    unit: &Unit,
    sockets: &dyn Sockets,
    Connection { id, opened_at, .. }: &Connection,
    may_hear: bool,
) -> bool {
    match if may_hear { sockets.push(id).await } else { sockets.close(id).await } {
        Ok(()) => !may_hear,
        Err(SocketError::Gone) => unit.now().since(*opened_at) > OPENING,
        Err(error) => {
            warn_of_loss(&error);
            false
        }
    }
}

fn warn_of_loss(error: &dyn std::fmt::Display) {
    tracing::warn!(%error, "a push was lost; its client will look within minutes");
}
