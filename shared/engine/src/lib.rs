//! The use cases that several functions share: authenticating, posting, delivering and ending
//! tasks, and giving stored codes their words.
//!
//! Each is load, decide, commit, on one [`Unit`], and is run again from the start by
//! [`Engine::retry`] if what it read has changed meanwhile.

pub mod after;
mod archiving;
mod arrivals;
mod auth;
pub mod budgets;
mod commit;
mod compose;
mod context;
mod delivery;
mod error;
mod interrupt;
pub mod landing;
mod locks;
pub mod metrics;
mod migrations;
pub mod names;
pub mod outages;
mod pause;
pub mod post;
pub mod push;
mod rate;
mod redaction;
pub mod schedules;
pub mod secret;
pub mod slugs;
pub mod tasks;
pub mod threads;
mod urgency;
pub mod validate;
pub mod view;
mod workspace;

use std::sync::Arc;

use squadpost_domain::WorkspaceId;
use squadpost_store::queue::RingQueue;
use squadpost_store::table::{Table, TableError};
use squadpost_store::{Host, Store, SystemHost, Unit, under_one_deadline};

pub use self::arrivals::{Arrivals, Polled};
pub use self::auth::{Caller, Credential};
pub use self::context::{Identity, LoadedContext};
pub use self::error::{Error, Refusal, Result};
pub use self::pause::{held_for, stage_resume};
pub use self::workspace::NewWorkspace;

#[derive(Clone, Debug)]
pub struct Engine {
    store: Store,
    queue: Arc<dyn RingQueue>,
    arrivals: Arrivals,
    pusher: Option<Arc<push::Pusher>>,
    locks: Arc<locks::Locks>,
    rates: Arc<rate::Rates>,
}

impl Engine {
    pub fn new(table: Arc<dyn Table>, queue: Arc<dyn RingQueue>, arrivals: Arrivals) -> Self {
        Self::on_host(Arc::new(SystemHost), table, queue, arrivals)
    }

    pub fn on_host(
        host: Arc<dyn Host>,
        table: Arc<dyn Table>,
        queue: Arc<dyn RingQueue>,
        arrivals: Arrivals,
    ) -> Self {
        Self {
            store: Store::new(table, host),
            queue,
            arrivals,
            pusher: None,
            locks: Arc::default(),
            rates: Arc::default(),
        }
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    pub fn unit(&self, workspace: WorkspaceId) -> Unit {
        self.store.unit(workspace)
    }

    pub fn queue(&self) -> &dyn RingQueue {
        self.queue.as_ref()
    }

    pub fn arrivals(&self) -> &Arrivals {
        &self.arrivals
    }

    /// Runs `attempt` again while what it read has changed before its commit. Passing faults are
    /// the store's to retry, under the same deadline.
    pub async fn retry<T, F: Future<Output = Result<T>>>(
        &self,
        mut attempt: impl FnMut() -> F,
    ) -> Result<T> {
        under_one_deadline(async {
            let mut retries = self.store.conflict_retries();
            loop {
                // Use cases nest, and their futures side by side would fill a thread's stack.
                match Box::pin(attempt()).await {
                    Err(Error::Table(TableError::Conflict)) if retries.again().await => {}
                    outcome => return outcome,
                }
            }
        })
        .await
    }
}
