//! Comments, with their receipts.

use squadpost_domain::mention::{Found, Scan};
use squadpost_domain::{
    Block, Comment, Decision, Directory, Hold, PartyId, Pause, Reason, Status, Thread, Verdict,
    Warning, limits,
};
use squadpost_store::records::WakeState;
use squadpost_store::{Unit, boxed};
use squadpost_wire as wire;

use super::detail::{self, Wake};
use super::states::WakeStates;
use super::{author, named};
use crate::Result;

/// Stored bodies, whose links are to be shown under the names of today.
#[derive(Debug)]
pub struct Bodies<'a>(Vec<Found<'a>>);

impl<'a> Bodies<'a> {
    pub fn new(bodies: impl Iterator<Item = &'a str>) -> Self {
        Self(bodies.map(|body| Scan::new(body).links()).collect())
    }

    pub fn parties(&self) -> impl Iterator<Item = PartyId> {
        self.0.iter().flat_map(Found::parties)
    }

    pub fn relabel(&self, directory: &Directory) -> Vec<String> {
        self.0.iter().map(|found| found.rewrite(directory)).collect()
    }

    /// With plain `@name`s in place of the links.
    pub fn with_names(&self, directory: &Directory) -> Vec<String> {
        self.0.iter().map(|found| found.with_names(directory)).collect()
    }
}

/// Loads everybody whom the receipts of `comments` name.
#[boxed]
pub async fn load_for(unit: &Unit, comments: &[Comment], also: Vec<PartyId>) -> Result<()> {
    let decisions = || comments.iter().flat_map(|comment| &comment.decisions);
    let mut gates = Vec::new();
    let mut parties = also;
    parties.extend(comments.iter().filter_map(|comment| comment.author).map(PartyId::from));
    for decision in decisions() {
        parties.push(decision.target.into());
        match decision.verdict {
            Verdict::Block(Block::OutsideSquad(squad)) => gates.push(squad),
            Verdict::Hold(Hold::Paused(Pause::Squad(squad))) => parties.push(squad.into()),
            _ => {}
        }
    }
    parties.extend(gates.iter().copied().map(PartyId::from));
    unit.load_parties(parties).await?;
    if !gates.is_empty() {
        let directory = unit.directory()?;
        let rosters = gates
            .iter()
            .filter_map(|&id| directory.squad(id))
            .flat_map(|squad| squad.roster().take(limits::NAMES_IN_DETAIL));
        unit.load_parties(rosters.map(PartyId::from).collect()).await?;
    }
    Ok(())
}

/// The answer to the request that made `comment`. It reads nothing, so it cannot fail once that
/// is committed.
pub fn comment_as_decided(
    directory: &Directory,
    thread: &Thread,
    comment: &Comment,
) -> wire::Comment {
    show(directory, &WakeStates::default(), thread, comment, comment.body.clone())
}

#[boxed]
pub async fn comments_as_they_stand(
    unit: &Unit,
    thread: &Thread,
    comments: &[Comment],
) -> Result<Vec<wire::Comment>> {
    let bodies = Bodies::new(comments.iter().map(|comment| comment.body.as_str()));
    let states = WakeStates::load(unit, comments).await?;
    load_for(unit, comments, bodies.parties().chain(states.parties()).collect()).await?;
    let directory = unit.directory()?;
    let shown = comments.iter().zip(bodies.relabel(&directory));
    Ok(shown.map(|(comment, body)| show(&directory, &states, thread, comment, body)).collect())
}

fn show(
    directory: &Directory,
    states: &WakeStates,
    thread: &Thread,
    comment: &Comment,
    body: String,
) -> wire::Comment {
    let show_warning = |warning: &Warning| wire::Warning {
        code: detail::warning_code(warning),
        detail: detail::warning(directory, warning),
    };
    wire::Comment {
        id: comment.id,
        thread_id: comment.thread,
        seq: comment.seq(),
        kind: comment.kind,
        author: author(directory, comment.author),
        body,
        evidence: comment.evidence.clone(),
        reply_to: comment.reply_to,
        task_id: comment.task,
        redacted_by: comment.redacted_by.map(|by| named(directory, by)),
        ask: comment.options.is_some(),
        options: comment.options.clone().unwrap_or_default(),
        created_at: comment.created_at,
        receipts: comment
            .decisions
            .iter()
            .map(|decision| receipt(directory, states, thread, comment, decision))
            .collect(),
        warnings: comment.warnings.iter().map(show_warning).collect(),
    }
}

fn receipt(
    directory: &Directory,
    states: &WakeStates,
    thread: &Thread,
    comment: &Comment,
    decision: &Decision,
) -> wire::Receipt {
    let wake = Wake {
        directory,
        thread: Some(thread.handle()),
        author: comment.author,
        target: decision.target,
    };
    let unverified = decision.is_unverified().then_some(Reason::RosterUnverified);
    let passed = |status| (status, unverified, wake.passed(status, unverified.is_some()));
    let held = |hold: Hold| (Status::Held, Some(hold.reason()), wake.held(hold));
    let state = states.state(comment, decision.target);
    let (status, reason, detail) = match (state, &decision.verdict) {
        (Some(WakeState::Delivered { seq, task }), _) => {
            passed(states.status(decision.target, seq, task))
        }
        (Some(WakeState::Archived), _) => {
            (Status::Blocked, Some(Reason::Archived), wake.blocked(&Block::Archived))
        }
        (Some(WakeState::Discarded { by, paused }), _) => {
            let reason = if paused { Reason::Paused } else { Reason::LoopGuard };
            (Status::Blocked, Some(reason), wake.discarded(by, paused))
        }
        (Some(WakeState::Held(hold)), _) | (None, &Verdict::Hold(hold)) => held(hold),
        (None, Verdict::Block(block)) => {
            (Status::Blocked, Some(block.reason()), wake.blocked(block))
        }
        (None, Verdict::Pass | Verdict::Unverified) => passed(Status::Queued),
    };
    let task_id = if let Some(WakeState::Delivered { task, .. }) = state { task } else { None };
    wire::Receipt {
        target: named(directory, decision.target),
        via: decision.via,
        status,
        reason,
        detail,
        task_id,
    }
}
