//! The runner: it makes a command do an agent's tasks.

mod agents;
mod allowance;
mod cap;
pub mod ease;
mod ending;
pub mod env_file;
mod executable;
mod guard;
mod inbox;
mod lease;
mod log;
mod options;
mod output;
mod posts;
mod preset;
mod process;
mod program;
mod relay;
mod report_file;
mod sandbox;
mod secrets;
mod session_file;
mod shutdown;
mod state;
pub mod stream;
mod task;
mod transcript;
mod usage;
mod worker;
mod worktree;

use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use anyhow::Result;
use squadpost_client::Client;
use squadpost_domain::ActorKind;

pub use self::agents::{NoAgentNamed, check_team, record_team, try_bases};
pub use self::guard::{GUARD_COMMAND, guard};
pub use self::options::{Echo, Log, LogLine, Options};
use self::shutdown::Shutdown;
use self::worker::Worker;
pub use self::worktree::{Dock, Landed, Merged, NotLanded, Tried};
use self::worktree::{Keeper, Recipe};

/// How a runner ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Done,
    /// Its one run failed, or the service refused all of its agents.
    Failed,
    /// It was to make one run, and found no work in time.
    NothingToDo,
}

/// Works until a signal stops it, or for [one run](Options::once). It calls `ready` once nothing
/// that is sent to its agents can be missed.
pub fn run(
    options: &Options,
    client: &Client,
    ready: impl FnOnce() -> Result<()>,
) -> Result<Outcome> {
    // Each run holds a few files, and each agent a connection.
    squadpost_local::open_files::raise_limit();
    let (me, (ended, endings)) = (client.me()?.value.actor, mpsc::sync_channel(1));
    let agents = agents::resolve(options, client, &me, &ended)?;
    let agents = Vec::from_iter(agents.into_iter().map(Arc::new));
    let repositories =
        agents.iter().filter_map(|it| Some((&*it.name, it.program.repository.as_ref()?)));
    let mut recipes =
        Recipe::record(repositories, options.team.is_some() && options.agents.is_empty())?;
    recipes.retain(|_| options.team.is_some() && me.kind == ActorKind::Human);
    let keeper = Keeper::new(recipes, client, options.log)?;
    if options.once.is_none() {
        // If this fails, the service has them try again within half an hour.
        let _ = agents::try_logins_again(&agents, client);
    }
    let tidier = worktree::Tidier::new(&agents);
    let shutdown = Shutdown::on_signal()?;
    let workers = agents
        .into_iter()
        .map(|agent| Worker::new(agent, Arc::clone(&shutdown), options.messages, options.backlog))
        .collect::<Result<_>>()?;
    ready()?;
    match options.once {
        Some(timeout) => once(workers, &shutdown, timeout).inspect(|_| {
            keeper.keep_once(&shutdown);
            tidier.tidy();
        }),
        None => {
            tidier.repeat_until(Arc::clone(&shutdown));
            keeper.keep_until(Arc::clone(&shutdown), endings);
            Ok(serve(workers, &shutdown))
        }
    }
}

fn once(mut workers: Vec<Worker>, shutdown: &Shutdown, timeout: Duration) -> Result<Outcome> {
    let succeeded = shutdown.waiter(timeout).wait(|_| {
        let mut runs = workers.iter_mut().filter_map(|worker| worker.run_one().transpose());
        Ok(runs.next().transpose()?.into())
    })?;
    Ok(match succeeded {
        Some(true) => Outcome::Done,
        Some(false) => Outcome::Failed,
        None => Outcome::NothingToDo,
    })
}

fn serve(workers: Vec<Worker>, shutdown: &Shutdown) -> Outcome {
    let threads: Vec<_> =
        workers.into_iter().map(|worker| thread::spawn(|| worker.serve())).collect();
    while !shutdown.is_requested() && !threads.iter().all(thread::JoinHandle::is_finished) {
        shutdown.sleep(Duration::from_millis(200));
    }
    // A worker that is still in a long poll holds nothing, and is not waited for.
    shutdown.wait_for_guards();
    if shutdown.is_requested() { Outcome::Done } else { Outcome::Failed }
}
