//! Who is in a thread, and what the loop guard holds there.

use std::collections::BTreeSet;

use squadpost_domain::{ActorId, PartyId, Reason, Subject, Thread};
use squadpost_store::records::HeldWakes;
use squadpost_store::{Unit, boxed};
use squadpost_wire as wire;

use super::named;
use crate::Result;

const MOST_NAMED: usize = 20;

/// `None` for an issue, in which anybody may take part.
#[boxed]
pub async fn participants(unit: &Unit, thread: &Thread) -> Result<Option<wire::Participants>> {
    let (actors, squad) = match &thread.subject {
        Subject::Issue(_) => return Ok(None),
        Subject::Channel { squad } => (&[][..], Some(*squad)),
        Subject::Direct { parties, squad } => (&parties[..], *squad),
    };
    let parties = actors.iter().copied().map(PartyId::from).chain(squad.map(PartyId::from));
    unit.load_parties(parties.collect()).await?;
    let directory = unit.directory()?;
    Ok(Some(wire::Participants {
        between: actors.iter().map(|&actor| named(&directory, actor)).collect(),
        squad: squad.map(|squad| named(&directory, squad)),
    }))
}

pub(super) async fn held_loop(unit: &Unit, thread: &Thread) -> Result<Option<wire::HeldLoop>> {
    if !thread.has_held {
        return Ok(None);
    }
    let mut rows = unit.list_up_to(HeldWakes::on(thread.id), usize::MAX).await?;
    // A release may still be in the outbox.
    rows.retain(|row| Some(row.seq) > thread.released_through);
    let held: Vec<(&HeldWakes, ActorId)> = rows
        .iter()
        .flat_map(|row| row.targets(Reason::LoopGuard).map(move |target| (row, target)))
        .collect();
    let Some(through) = held.iter().map(|(row, _)| row.seq).max() else { return Ok(None) };
    let actors: BTreeSet<_> =
        held.iter().flat_map(|&(row, target)| row.author.into_iter().chain([target])).collect();
    let actors: Vec<PartyId> = actors.into_iter().take(MOST_NAMED).map(PartyId::from).collect();
    unit.load_parties(actors.clone()).await?;
    let directory = unit.directory()?;
    let mut between: Vec<_> = actors.into_iter().map(|actor| named(&directory, actor)).collect();
    between.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(Some(wire::HeldLoop { wakes: held.len(), through, between }))
}
