//! Letting go of held wakes, oldest first.

use std::collections::BTreeSet;

use squadpost_domain::{ActorId, Chain, ChainId, Hold, Party, Reason, Release, Verdict};
use squadpost_store::Record;
use squadpost_store::records::{Archiving, HeldWakes, OwedIn, WakeState};
use uuid::Uuid;

use super::batch::{Batch, Terms};
use crate::Result;
use crate::pause::judge_again;

const ROWS_AT_ONCE: usize = 100;
/// A channel's row has hundreds, of which a batch takes few.
const TARGETS_AT_ONCE: usize = 16;

/// What becomes of one held wake.
#[derive(Clone, Copy)]
enum Step {
    Deliver(Terms),
    Record(WakeState),
}

/// What one transaction is to do: for each wake its comment's `seq`, its target and its step.
pub(super) struct Steps {
    steps: Vec<(u64, ActorId, Step)>,
    /// Whether that leaves none for a later transaction.
    is_all: bool,
}

const RESUMED: Terms = Terms { released: true, chain: None, more_follow: false };

/// Plans to release as many as the batch has room for.
///
/// It takes along what a pause held and no longer does, so that it overtakes none of that.
pub(super) async fn plan(batch: &Batch<'_>, what: Release, through: u64) -> Result<Steps> {
    let chain = match what {
        Release::LoopGuard { by, .. } => {
            let id = Some(ChainId::new(batch.now, &batch.unit.store().random()));
            Some(Chain { depth: 0, origin: Some(by), id })
        }
        Release::Wait { .. } | Release::Paused => None,
    };
    let decide = |_, _, hold: Hold, verdict: &Verdict| {
        let is_paused = hold.reason() == Reason::Paused;
        Some(match (what, verdict) {
            _ if !is_paused && !what.covers(hold) => return None,
            (Release::LoopGuard { by, discard: true }, _) if !is_paused => {
                Step::Record(WakeState::Discarded { by, paused: false })
            }
            (_, Verdict::Block(_)) => Step::Record(WakeState::Archived),
            (_, Verdict::Hold(_)) if is_paused => return None,
            (_, &Verdict::Hold(hold)) => Step::Record(WakeState::Held(hold)),
            _ if is_paused => Step::Deliver(RESUMED),
            _ => Step::Deliver(Terms {
                chain,
                more_follow: matches!(what, Release::Wait { .. }),
                ..RESUMED
            }),
        })
    };
    next_steps(batch, through, decide).await
}

/// Delivers what a pause held for `targets` before the comment at `seq`. That comment passed, so
/// the pause had been lifted by then. Returns whether the batch had room for all.
pub(super) async fn clear_the_way(
    batch: &mut Batch<'_>,
    seq: u64,
    targets: &[ActorId],
) -> Result<bool> {
    let decide = |_, target, hold: Hold, _: &Verdict| {
        (hold.reason() == Reason::Paused && targets.contains(&target))
            .then_some(Step::Deliver(RESUMED))
    };
    Ok(!batch.thread.has_held || next_steps(batch, seq - 1, decide).await?.carry_out(batch).await?)
}

/// Returns whether the batch had room for all.
pub(super) async fn discard(
    batch: &mut Batch<'_>,
    by: ActorId,
    wakes: &[(u64, ActorId)],
) -> Result<bool> {
    let decide = |seq, target, _, _: &Verdict| {
        wakes
            .contains(&(seq, target))
            .then_some(Step::Record(WakeState::Discarded { by, paused: true }))
    };
    let through = wakes.iter().map(|&(seq, _)| seq).max().unwrap_or(0);
    next_steps(batch, through, decide).await?.carry_out(batch).await
}

impl Steps {
    /// Those whose inboxes they write to.
    pub(super) fn recipients(&self) -> BTreeSet<Uuid> {
        let delivered = self.steps.iter().filter(|(.., step)| matches!(step, Step::Deliver(_)));
        delivered.map(|(_, target, _)| target.0).collect()
    }

    /// Returns whether no more are to follow.
    pub(super) async fn carry_out(self, batch: &mut Batch<'_>) -> Result<bool> {
        let Self { steps, is_all } = self;
        batch
            .prepare(&steps.iter().map(|&(seq, target, _)| (seq, target)).collect::<Vec<_>>())
            .await?;

        for (place, &(seq, target, step)) in steps.iter().enumerate() {
            if batch.room() == 0 {
                return Ok(false);
            }
            let mut row: HeldWakes = batch.unit.require((batch.thread.id, seq)).await?;
            row.wakes.retain(|&(held, _)| held != target);
            match step {
                Step::Deliver(terms) => {
                    let has_next = steps[place + 1..].iter().any(|&(_, next, _)| next == target);
                    let more_follow = terms.more_follow && (has_next || !is_all);
                    batch.deliver(seq, target, Terms { more_follow, ..terms }).await?
                }
                Step::Record(state) => batch.record(seq, target, state).await?,
            }
            if let Step::Record(WakeState::Archived) = step {
                // The held wake was how its archiving would have found what it owes here.
                batch.unit.check::<Party>(target.into());
                batch.unit.overwrite(&OwedIn { agent: target, thread: batch.thread.id });
                batch.unit.overwrite(&Archiving { agent: target, at: batch.now });
            }
            if let Step::Record(WakeState::Held(hold)) = step {
                row.wakes.push((target, hold));
                row.review_at = batch.now + HeldWakes::FIRST_REVIEW;
            }
            if row.wakes.is_empty() {
                batch.unit.delete::<HeldWakes>(row.id());
            } else {
                batch.unit.put(&row);
            }
        }
        Ok(is_all)
    }
}

/// Reads on until it has more steps than the batch has room for, or all of them.
///
/// `decide` is given each held wake's `seq`, target and hold, and the judge's verdict on it now.
async fn next_steps(
    batch: &Batch<'_>,
    through: u64,
    decide: impl Fn(u64, ActorId, Hold, &Verdict) -> Option<Step>,
) -> Result<Steps> {
    let mut steps = Vec::new();
    let mut after = None;
    loop {
        let (rows, more) =
            batch.unit.list(HeldWakes::on(batch.thread.id).after(after), ROWS_AT_ONCE).await?;
        after = rows.last().map(HeldWakes::id);
        let rows = rows.iter().filter(|row| row.seq <= through);
        let held: Vec<_> =
            rows.flat_map(|row| row.wakes.iter().map(|&wake| (row.seq, wake))).collect();
        for part in held.chunks(TARGETS_AT_ONCE) {
            let verdicts =
                judge_again(batch.unit, part.iter().map(|&(_, (target, _))| target).collect())
                    .await?;
            steps.extend(part.iter().filter_map(|&(seq, (target, hold))| {
                Some((seq, target, decide(seq, target, hold, verdicts.get(&target)?)?))
            }));
            if steps.len() > batch.room() {
                steps.truncate(batch.room());
                return Ok(Steps { steps, is_all: false });
            }
        }
        if !more || after.is_none_or(|(_, seq)| seq >= through) {
            return Ok(Steps { steps, is_all: true });
        }
    }
}
