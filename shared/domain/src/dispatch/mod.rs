//! The one door: who a comment is for, whether each may be woken, and what follows from that.
//!
//! [`Judge`] decides one wake. [`Plan`] is the only way to add to a thread, and asks the judge
//! about every recipient; previews, `why` and `scope=reachable` ask the same judge.

mod above;
mod assignment;
mod closing;
mod consequences;
mod draft;
mod edits;
mod ending;
mod failure;
mod guard;
mod holds;
mod judge;
mod landing;
mod plan;
mod post;
mod questions;
mod routing;
#[cfg(test)]
mod tests;

pub use assignment::{AssignmentBlocked, inherited_gate};
pub use draft::Draft;
pub use ending::{Ending, LastWords, Postscript};
pub use guard::LoopGuard;
pub(crate) use guard::QUIET;
pub use holds::LoopWake;
pub use judge::{Finding, Judge, Pass, Rule};
pub use landing::Fitting;
pub use plan::Plan;
pub use routing::Candidate;

use crate::task::RunningTask;
use crate::{Actor, ActorId, Chain, ChainId, Directory, Gate, Settings, Task, Timestamp};

/// Who causes wakes.
#[derive(Clone, Copy, Debug)]
pub enum Author<'a> {
    Actor(&'a Actor),
    /// The service itself. No gate or allow-list binds it, and it does not count as a human's
    /// presence: it starts no chain of its own, and does not reset the loop guard.
    Squadpost,
}

impl<'a> Author<'a> {
    pub fn id(self) -> Option<ActorId> {
        match self {
            Self::Actor(actor) => Some(actor.id),
            Self::Squadpost => None,
        }
    }

    pub fn agent(self) -> Option<&'a Actor> {
        match self {
            Self::Actor(actor) => actor.is_agent().then_some(actor),
            Self::Squadpost => None,
        }
    }

    pub fn human(self) -> Option<ActorId> {
        self.id().filter(|_| self.agent().is_none())
    }

    fn is(self, actor: ActorId) -> bool {
        self.id() == Some(actor)
    }
}

/// All that a decision depends on, besides the thread.
#[derive(Clone, Copy, Debug)]
pub struct Context<'a> {
    pub now: Timestamp,
    /// For the ids of new comments.
    pub random: [u8; 16],
    pub settings: &'a Settings,
    pub admins: &'a [ActorId],
    pub directory: &'a Directory,
    pub author: Author<'a>,
    /// The author's running task on this thread, or the one that is ending.
    pub task: Option<&'a Task>,
    /// The task that the author is acting in, on this thread or another.
    pub running: Option<RunningTask>,
    /// The gates that bind the author besides the thread's own: those of the other issues that it
    /// is acting for, and those that have come with its requests.
    pub followed_gates: &'a [Gate],
    /// The wake that the author is acting on.
    pub acting_on: Option<Chain>,
    /// The gate's squads could not be read, and the workspace lets wakes through then.
    pub roster_unreadable: bool,
    /// The issue comes after the thread whose run opened it, which therefore cannot wait for it.
    pub is_after_origin: bool,
}

impl Context<'_> {
    /// The chain of the wakes that the author causes now.
    pub fn chain(&self) -> Chain {
        let random = self.random.first_chunk().expect("an id takes fewer bytes");
        let new_id = Some(ChainId::new(self.now, random));
        if let Some(human) = self.author.human() {
            return Chain { depth: 0, origin: Some(human), id: new_id };
        }
        let Chain { depth, origin, id } = self.acting_on.unwrap_or_default();
        Chain { depth: depth.saturating_add(1), origin, id: id.or(new_id) }
    }

    /// What a notice calls the author.
    fn author_link(&self) -> String {
        self.link(self.author_id())
    }

    fn author_id(&self) -> ActorId {
        self.author.id().unwrap_or(ActorId::SQUADPOST)
    }

    fn is_active_human(&self, id: ActorId) -> bool {
        self.directory.actor(id).is_some_and(|actor| !actor.is_agent() && !actor.archived)
    }

    /// What a notice calls somebody. A link, so that it follows a rename.
    fn link(&self, id: ActorId) -> String {
        let link = |actor: &Actor| crate::mention::link(id.into(), actor.kind.into(), &actor.name);
        self.directory.actor(id).map_or_else(|| "Squadpost".to_owned(), link)
    }

    fn name(&self, id: ActorId) -> String {
        self.directory.actor(id).map_or_else(|| id.to_string(), |actor| actor.name.to_string())
    }

    fn links(&self, ids: impl IntoIterator<Item = ActorId>) -> String {
        ids.into_iter().map(|id| self.link(id)).collect::<Vec<_>>().join(", ")
    }
}
