//! Whom an agent may wake in a squad's work.

use serde::{Deserialize, Serialize};

use crate::SquadId;

/// Squads that may be guests on one issue. The one invited longest ago makes room.
const MOST_GUESTS: usize = 20;

/// The squads whose rosters say whom an agent may wake on an issue.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gate {
    pub host: SquadId,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub guests: Vec<SquadId>,
}

impl Gate {
    pub fn squads(&self) -> impl Iterator<Item = SquadId> {
        std::iter::once(self.host).chain(self.guests.iter().copied())
    }

    pub(crate) fn invite(&mut self, squad: SquadId) {
        if self.squads().all(|present| present != squad) {
            if self.guests.len() == MOST_GUESTS {
                self.guests.remove(0);
            }
            self.guests.push(squad);
        }
    }

    /// Keeps one gate for each host, with the guests of both.
    pub fn merge_into(self, gates: &mut Vec<Self>) {
        match gates.iter_mut().find(|gate| gate.host == self.host) {
            Some(gate) => self.guests.into_iter().for_each(|guest| gate.invite(guest)),
            None => gates.push(self),
        }
    }
}
