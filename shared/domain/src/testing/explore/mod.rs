//! Every short sequence of events, and many long ones. After each event the ledger must agree with
//! the tasks, and from wherever they lead all work must come to rest.
//!
//! `SQUADPOST_EXPLORE=N` takes every sequence of N events, and ten times the long ones for each more.

mod moves;
mod truth;

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::{Situation, on_squad_issue};
use moves::Move;

const DEPTH: u32 = 3;
const WALKS: u64 = 150;
const WALK_LENGTH: usize = 14;

fn depth() -> u32 {
    std::env::var("SQUADPOST_EXPLORE").map_or(DEPTH, |depth| depth.parse().expect("a number"))
}

fn start() -> Situation {
    let start = on_squad_issue().with_actor("outsider", |outsider| outsider.archived = true);
    start.with_settings(|settings| settings.loop_pair_turns = 3)
}

/// Says how it came to a failure, also to a panic.
fn attempt<T>(path: &[String], step: impl FnOnce() -> Result<T, String>) -> T {
    let outcome = catch_unwind(AssertUnwindSafe(step)).unwrap_or_else(|_| Err("it panics".into()));
    outcome.unwrap_or_else(|fault| panic!("{fault}, after {path:#?}"))
}

fn take(before: &Situation, (name, step): Move, path: &mut Vec<String>) -> Situation {
    path.push(name);
    attempt(path, || {
        let after = step(before.clone());
        after.check_truth(before).map(|()| after)
    })
}

/// Returns the number of sequences.
fn explore(situation: Situation, depth: u32, path: &mut Vec<String>) -> u64 {
    if depth == 0 {
        attempt(path, || situation.check_rest());
        return 1;
    }
    let go_on = |next| {
        let count = explore(take(&situation, next, path), depth - 1, path);
        path.pop();
        count
    };
    moves::all(&situation).into_iter().map(go_on).sum()
}

#[test]
fn every_short_sequence_of_events_is_true_and_comes_to_rest() {
    let sequences = explore(start(), depth(), &mut Vec::new());
    assert!(sequences > 10_u64.pow(depth()), "only {sequences} sequences");
    println!("{sequences} sequences");
}

#[test]
fn long_sequences_of_events_are_true_and_come_to_rest() {
    for seed in 0..WALKS * 10_u64.pow(depth().saturating_sub(DEPTH)) {
        let (mut situation, mut path, mut random) = (start(), Vec::new(), seed);
        for _ in 0..WALK_LENGTH {
            let mut moves = moves::all(&situation);
            random = random
                .wrapping_mul(6_364_136_223_846_793_005)
                .wrapping_add(1_442_695_040_888_963_407);
            let next = moves.swap_remove((random >> 33) as usize % moves.len());
            situation = take(&situation, next, &mut path);
        }
        attempt(&path, || situation.check_rest());
    }
}
