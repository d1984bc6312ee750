//! What the end-to-end tests stand on: a workspace of their own, and actors to play in it.
//!
//! [`World::new`] is on the deployed stack that `SQUADPOST_TEST_URL` and `SQUADPOST_TEST_STACK`
//! name, or else on a service in this process. [`World::local`] is always the latter, whose table,
//! queue and clock a test can meddle with.

#![allow(clippy::unwrap_used, reason = "a test's helper reports a failure by panicking")]

mod actor;
pub mod api;
mod gateway;
mod history;
mod probe;
mod receiver;
mod step_costs;
mod team;
mod work;
mod world;

use std::time::{Duration, Instant};

pub use actor::{Actor, Reply, outcomes, text};
pub use gateway::{Fault, Gateway};
pub use history::History;
pub use probe::{Cost, Probe};
pub use receiver::{Received, Receiver};
pub use step_costs::step_costs;
pub use team::Team;
pub use work::assert_says;
pub use world::World;

/// Waits until `probe` finds something.
#[track_caller]
pub fn eventually<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(started.elapsed() < Duration::from_mins(3), "never happened: {what}");
        // Probing less and less often leaves a slow emulator time to do the work.
        let pause = started.elapsed() / 10;
        std::thread::sleep(pause.clamp(Duration::from_millis(20), Duration::from_millis(500)));
    }
}
