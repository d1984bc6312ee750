//! The loop guard's count of turns in one thread.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{ActorId, Timestamp};

/// After this long without a wake, a pair's count and an agent's depth start again.
pub(crate) const QUIET: Duration = Duration::from_hours(2);
/// Only a large channel has more pairs than this.
const MOST_PAIRS: usize = 256;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LoopGuard {
    pairs: Vec<Pair>,
    /// A human has been told of a hold, and has not been here since.
    told: bool,
}

/// The last wake between two agents.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Pair {
    from: ActorId,
    to: ActorId,
    turns: u32,
    at: Timestamp,
    /// A human has discarded their wakes, which no quiet undoes.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_stopped: bool,
}

impl Pair {
    fn is_between(&self, a: ActorId, b: ActorId) -> bool {
        (self.from, self.to) == (a, b) || (self.from, self.to) == (b, a)
    }
}

impl LoopGuard {
    pub(super) fn has_stopped(&self, a: ActorId, b: ActorId) -> bool {
        self.pairs.iter().any(|pair| pair.is_stopped && pair.is_between(a, b))
    }

    /// Holds all wakes between the two until the guard is cleared.
    pub(super) fn stop(&mut self, from: ActorId, to: ActorId, at: Timestamp) {
        self.pairs.retain(|pair| !pair.is_between(from, to));
        self.pairs.push(Pair { from, to, turns: u32::MAX, at, is_stopped: true });
    }

    /// The turn that a wake would be part of. A turn is a change of direction.
    pub(super) fn turn(&self, from: ActorId, to: ActorId, now: Timestamp) -> u32 {
        let last =
            self.pairs.iter().find(|pair| pair.is_between(from, to) && now.since(pair.at) <= QUIET);
        last.map_or(1, |last| last.turns.saturating_add((last.from != from).into()))
    }

    /// Held wakes count too, which keeps a pair that is past its limit there.
    pub(super) fn count(
        &mut self,
        from: ActorId,
        targets: impl Iterator<Item = ActorId>,
        now: Timestamp,
    ) {
        for to in targets {
            let (turns, is_stopped) = (self.turn(from, to, now), self.has_stopped(from, to));
            self.pairs.retain(|pair| !pair.is_between(from, to));
            self.pairs.push(Pair { from, to, turns, at: now, is_stopped });
        }
        self.pairs.retain(|pair| pair.is_stopped || now.since(pair.at) <= QUIET);
        if self.pairs.len() > MOST_PAIRS {
            // A loop needs both sides to write, so the pairs with a silent side go first.
            let writers: BTreeSet<_> = self.pairs.iter().map(|pair| pair.from).collect();
            self.pairs.sort_by_key(|pair| {
                Reverse((pair.is_stopped, pair.turns, writers.contains(&pair.to), pair.at))
            });
            self.pairs.truncate(MOST_PAIRS);
        }
    }

    /// Whether a human has yet to be told of a hold. True once until the guard is cleared.
    pub(super) fn first_hold(&mut self) -> bool {
        !std::mem::replace(&mut self.told, true)
    }
}

#[cfg(test)]
mod tests {
    use uuid::Uuid;

    use super::*;

    fn agent(number: u128) -> ActorId {
        ActorId(Uuid::from_u128(number))
    }

    #[test]
    fn only_a_change_of_direction_is_a_turn_and_quiet_starts_again() {
        let (mut guard, now) = (LoopGuard::default(), Timestamp::default());
        for (from, to) in [(1, 2), (1, 2), (2, 1), (1, 3)] {
            guard.count(agent(from), [agent(to)].into_iter(), now);
        }
        assert_eq!(
            (guard.turn(agent(2), agent(1), now), guard.turn(agent(1), agent(2), now)),
            (2, 3)
        );
        assert_eq!(guard.turn(agent(1), agent(2), now + QUIET + Duration::from_secs(1)), 1);
    }

    #[test]
    fn two_agents_are_counted_in_a_channel_of_500() {
        let (mut guard, now) = (LoopGuard::default(), Timestamp::default());
        for from in [498, 499].repeat(5) {
            guard.count(agent(from), (0..500).filter(|&to| to != from).map(agent), now);
        }
        assert!(guard.turn(agent(498), agent(499), now) >= 10);
        assert_eq!(guard.pairs.len(), MOST_PAIRS);
    }
}
