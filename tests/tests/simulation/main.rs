//! The real routers, delivery and sweeper, over a faulty table, queue and clock.
//!
//! One seed decides everything, so a run can be replayed exactly. `world` holds the dice and the
//! faults, `table`, `fleet` and `gateway` play AWS, and `work` plays the users. What the table
//! commits is checked by `model` as it happens, what users are told by `work`, and the end by
//! `audit`. Each run begins with a `migration`, on a table of its own.

mod audit;
mod cause;
mod client;
mod fleet;
mod gateway;
mod migration;
mod model;
mod table;
mod team;
mod work;
mod world;

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::join_all;

use crate::team::Team;
use crate::world::{Fault, Outcome, World};

/// One seed, which then prints every request, or `FIRST-LAST`.
const SEEDS_VARIABLE: &str = "SQUADPOST_SIM_SEEDS";
/// Any change to the service changes what a seed comes to. So CI runs the first few of these, and
/// then more only until it has met every fault and event.
const CI_SEEDS: RangeInclusive<u64> = 1..=20;
const FEWEST_SEEDS: u64 = 5;
const CLIENTS: usize = 10;
/// Each client makes so many in each of a run's two storms: 500 operations a run.
const OPERATIONS_IN_A_STORM: usize = 25;

/// What the work must have come to. Without these, a check could pass for want of a case.
const EVENTS: &[&str] = &[
    "read overtaken by a commit",
    "wake landed",
    "wake landed with its comment",
    "wake blocked",
    "wake unverified",
    "wake released: loop_guard",
    "wake released: paused",
    "wake released: waiting_for_all",
    "wake discarded",
    "message acknowledged",
    "message skipped",
    "lease granted",
    "lease expired",
    "task done",
    "task cancelled",
    "request repeated",
    "fan-out past one transaction",
    "gate followed an agent",
    "assignment to a denied agent",
    "wake discarded in a pause",
    "run stopped",
    "task retried",
    "agent parked",
    "request answered",
    "request answered after a wait",
    "request answered from a sub-issue",
    "request ended in a notice",
    "question answered",
    "issue finished",
    "last words kept",
    "last words kept after a lost lease",
    "run started under a budget",
    "run started under a budget in dollars",
    "budget released",
    "run started after another issue",
    "stuck issue closed",
    "request ended by archiving",
    "post redacted",
    "seat changed hands",
    "push heard",
    "migration cut off",
];

fn run<F>(seed: u64, is_verbose: bool, story: fn(Arc<World>) -> F) -> Outcome
where
    F: Future<Output = ()> + Send + 'static,
{
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let runtime = runtime.enable_time().start_paused(true).build().expect("a runtime starts");
    runtime.block_on(async {
        let world = World::new(seed, is_verbose);
        world.run(story(world.clone())).await
    })
}

async fn story(world: Arc<World>) {
    // Drawn first, so that a change to the service cannot cost CI's seeds their leaps.
    let leap = Duration::from_hours(world.pick(&[0, 0, 25, 31 * 24]));
    let team = Arc::new(Team::gather(&world).await);
    team.listen().await;
    world.set_stormy(true);
    storm(&team).await;
    // Nobody is retrying at this point, so an idempotency key may rightly be forgotten.
    world.leap(leap);
    team.listen().await;
    storm(&team).await;
    work::resume_all(&team).await;
    world.set_stormy(false);
    audit::drain(&team).await;
    audit::read_back(&team).await;
    audit::read_runs(&team).await;
    audit::search_redacted(&team);
    audit::hear_a_push(&team).await;
}

async fn storm(team: &Arc<Team>) {
    let client = |_| team.world.spawn(work::client(team.clone(), OPERATIONS_IN_A_STORM));
    join_all((0..CLIENTS).map(client)).await;
}

fn chosen_seeds() -> Option<RangeInclusive<u64>> {
    let text = std::env::var(SEEDS_VARIABLE).ok()?;
    let (first, last) = text.split_once('-').unwrap_or((&text, &text));
    match (first.parse(), last.parse()) {
        (Ok(first), Ok(last)) if first <= last => Some(first..=last),
        _ => panic!("{SEEDS_VARIABLE} is {text:?}; give one seed, or a range such as 1-2000"),
    }
}

fn never_reached(tally: &BTreeMap<&str, u64>) -> Vec<&'static str> {
    let expected = EVENTS.iter().copied().chain(Fault::ALL.iter().map(|fault| fault.name));
    expected.filter(|event| !tally.contains_key(event)).collect()
}

#[test]
fn the_promises_hold_under_faults() {
    let (is_ci, seeds) = (chosen_seeds().is_none(), chosen_seeds().unwrap_or(CI_SEEDS));
    let (started, is_verbose) = (Instant::now(), seeds.start() == seeds.end());
    let (mut tally, mut failures) = (BTreeMap::new(), Vec::new());
    for seed in seeds {
        *tally.entry("seed").or_default() += 1;
        for outcome in [run(seed, false, migration::story), run(seed, is_verbose, story)] {
            failures.extend(outcome.failure.map(|failure| format!("seed {seed}: {failure}")));
            for (event, count) in outcome.tally {
                *tally.entry(event).or_default() += count;
            }
        }
        if is_ci
            && (!failures.is_empty() || (seed >= FEWEST_SEEDS && never_reached(&tally).is_empty()))
        {
            break;
        }
    }
    tally.iter().for_each(|(event, count)| println!("{count:>10} {event}"));
    assert!(
        failures.is_empty(),
        "{}\nreplay: {SEEDS_VARIABLE}=SEED cargo test --workspace --test simulation promises",
        failures.join("\n")
    );
    println!("all passed in {:.1?}", started.elapsed());
    let missing = never_reached(&tally);
    assert!(!is_ci || missing.is_empty(), "CI's seeds never reach {missing:?}; make that likelier");
}

#[test]
fn a_seed_replays_exactly() {
    let first = run(101, false, story);
    assert_eq!(first, run(101, false, story));
    assert_ne!(first.fingerprint, run(102, false, story).fingerprint);
}
