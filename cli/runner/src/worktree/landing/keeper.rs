//! Keeps the ready branch of each of a team's repositories while the team runs.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use squadpost_client::Client;
use squadpost_wire::LandingQuery;

use super::Dock;
use crate::agents::now;
use crate::shutdown::Shutdown;
use crate::worktree::recipe::Recipe;
use crate::{Log, LogLine};

/// It looks more seldom the longer nothing has changed.
const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// For a base that moves on a remote, and for trying again after an error.
const FRESH_FOR: Duration = Duration::from_mins(1);

#[derive(Debug)]
pub(crate) struct Keeper {
    docks: Vec<Dock>,
    log: Log,
}

/// The last look at a dock that led to work.
#[derive(Debug)]
struct Look {
    at: Instant,
    /// The candidates and the base.
    saw: (String, Option<String>),
    error: Option<String>,
}

impl Keeper {
    /// `client` is a human's.
    pub(crate) fn new(by_repository: Vec<Vec<Recipe>>, client: &Client, log: Log) -> Result<Self> {
        let docks = by_repository.into_iter().filter_map(|it| Dock::of(it, client).transpose());
        Ok(Self { docks: docks.collect::<Result<_>>()?, log })
    }

    pub(crate) fn keep_once(&self, shutdown: &Shutdown) {
        self.docks.iter().for_each(|dock| _ = self.keep(dock, &mut None, shutdown));
    }

    /// In the background. It looks at once whenever one of the runner's own runs has `ended`.
    pub(crate) fn keep_until(self, shutdown: Arc<Shutdown>, ended: Receiver<()>) {
        thread::spawn(move || {
            let mut looks = Vec::from_iter(self.docks.iter().map(|_| None));
            let mut changed = Instant::now();
            while !self.docks.is_empty() && !shutdown.is_requested() {
                for (dock, last) in self.docks.iter().zip(&mut looks) {
                    // What it has reported is a change too, which the next look takes in.
                    while self.keep(dock, last, &shutdown) && !shutdown.is_requested() {
                        changed = Instant::now();
                    }
                }
                let pause = (changed.elapsed() / 10).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
                if ended.recv_timeout(pause) == Err(RecvTimeoutError::Disconnected) {
                    return;
                }
                ended.try_iter().for_each(drop);
            }
        });
    }

    /// Returns whether anything had changed.
    fn keep(&self, dock: &Dock, last: &mut Option<Look>, shutdown: &Shutdown) -> bool {
        let repository = &dock.repositories[0];
        // The runner tells of a service that is out of reach.
        let Ok(candidates) = dock.client.candidates(&LandingQuery::default()) else { return false };
        let (all, is_empty) = (&candidates.value.items, candidates.value.items.is_empty());
        let is_unstacked = all.iter().any(|it| it.is_ready() && it.issue.landing.is_none());
        let base = repository.base.as_ref().filter(|_| !is_empty);
        let saw = (candidates.json, base.and_then(|it| repository.git.commit(it).ok().flatten()));
        let has_changed = last.as_ref().is_none_or(|look| look.saw != saw);
        let may_be_stale = |look: &Look| {
            let may_have_moved = repository.remote.is_some() && !is_empty;
            (look.error.is_some() || may_have_moved || is_unstacked)
                && look.at.elapsed() > FRESH_FOR
        };
        if has_changed || last.as_ref().is_some_and(may_be_stale) {
            let say = |event: &str, detail: &str| {
                let _ = (self.log)(&LogLine { time: now(), agent: "squadpost", event, detail });
            };
            let is_over = || shutdown.is_requested();
            let kept = dock.shift(&say, &is_over).and_then(|(shift, _)| shift.restack());
            let error = kept.err().map(|it| repository.secrets().mask(&format!("{it:#}")));
            let is_news = last.as_ref().is_none_or(|look| look.error != error) && !is_over();
            if let Some(error) = error.as_ref().filter(|_| is_news) {
                say("trouble", &format!("cannot keep the ready branch: {error}"));
            }
            *last = Some(Look { at: Instant::now(), saw, error });
        }
        has_changed
    }
}
