//! An issue's way onto its base. The keeper of the ready branch reports facts, and this is what
//! they come to.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{ActorId, Finish, Landing, Progress, Thread, Timestamp};

/// An issue on which nothing has happened for this long keeps no other waiting.
const LONGEST_TURN: Duration = Duration::from_hours(2);

/// What a head keeps of its issue's landing, once that has code.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Candidacy {
    #[serde(skip_serializing_if = "crate::is_default")]
    pub(crate) stage: Stage,
    /// The code that `stage` was reached with.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(crate) commit: String,
    /// Orders the ready branch. It is taken on getting there, and on being sent back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) place: Option<u64>,
    /// How often in a row it has gone back in vain.
    #[serde(skip_serializing_if = "crate::is_default")]
    pub(crate) rounds: u32,
    /// Why it last did not fit, in a phrase.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(crate) misfit: String,
    /// The finish from which it was sent back. That answer stands until somebody asks for more.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) finish: Option<Finish>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) mending: Option<Mending>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// No keeper has seen this code.
    #[default]
    New,
    LeftOut,
    Ready,
    /// Its code is part of that of the issue above it.
    Carried,
    /// It does not fit, and another is being mended.
    InLine,
    BaseFails,
    SentBack(ActorId),
    Clashes,
    /// A `merge` is moving the base, so it is too late to reject it.
    Merging,
    Merged,
    Rejected,
}

/// What an issue that does not fit is to go on from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Mending {
    /// Its code with the ready branch merged in, conflicts and all.
    #[schema(max_length = 200)]
    pub commit: String,
    /// The parent of `commit` that has the ready branch's files, and so none of the issue's change.
    #[schema(max_length = 200)]
    pub start: String,
}

/// What came of putting one commit of an issue on the ready branch, or on the base.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Fit {
    /// It is on the ready branch, whose tip has passed.
    Stacked,
    /// It is not, and that is no fault of its own.
    LeftOut,
    Carried,
    /// The check fails with it, and on the base too.
    BaseFails,
    /// With the issues before it, in these files.
    Conflicts(Vec<String>),
    /// Together with the issues before it. This is the end of the check's output.
    Fails(String),
    /// The base is about to move.
    Merging,
    /// It has not moved after all.
    NotMerged,
    Merged,
}

impl Candidacy {
    /// What was found of other code says nothing of `commit`.
    pub fn stage_at(&self, commit: &str) -> Stage {
        match self.stage {
            Stage::SentBack(_) | Stage::Merging | Stage::Rejected => self.stage,
            stage if self.commit == commit => stage,
            _ => Stage::New,
        }
    }

    pub fn place(&self) -> Option<u64> {
        self.place
    }

    pub fn misfit(&self) -> &str {
        &self.misfit
    }

    /// The last. The issue's branch may hold other issues' code from then on.
    pub fn mending(&self) -> Option<&Mending> {
        self.mending.as_ref()
    }

    pub(crate) fn enter(&mut self, stage: Stage, commit: &str) {
        (self.stage, self.commit) = (stage, commit.to_owned());
    }

    /// To reopen an issue takes its rejection back.
    pub(crate) fn reopen(&mut self) {
        if self.stage == Stage::Rejected {
            self.stage = Stage::New;
        }
    }

    /// The issue's own request has been answered anew.
    pub(crate) fn start_over(&mut self) {
        (self.finish, self.rounds) = (None, 0);
        if !matches!(self.stage, Stage::Merging | Stage::Merged | Stage::Rejected) {
            self.stage = Stage::New;
        }
    }
}

impl Thread {
    pub fn candidacy(&self) -> Option<&Candidacy> {
        self.issue()?.candidacy.as_ref()
    }

    /// Where its code stands, which is at `commit`. An agent that fails to mend it has had its turn.
    pub fn stage_at(&self, commit: &str) -> Stage {
        match self.candidacy().map(|it| it.stage_at(commit)).unwrap_or_default() {
            Stage::SentBack(_) if self.progress() == Progress::Failed => Stage::Clashes,
            stage => stage,
        }
    }

    pub fn landing(&self, commit: &str) -> Option<Landing> {
        match self.stage_at(commit) {
            Stage::Merged => Some(Landing::Merged),
            Stage::Rejected => Some(Landing::Rejected),
            _ if self.is_closed() => None,
            Stage::Ready if self.progress() == Progress::Finished => Some(Landing::Ready),
            Stage::Clashes if !self.is_under_way() => Some(Landing::Clashes),
            _ => None,
        }
    }

    /// Whether it is open, has code, and that has not landed.
    pub fn is_candidate(&self) -> bool {
        !self.is_closed() && self.candidacy().is_some() && !self.is_merged()
    }

    /// Whether a person may land it as it is, if it fits.
    pub fn may_land(&self, commit: &str) -> bool {
        self.is_candidate()
            && (self.progress() == Progress::Finished
                || self.landing(commit) == Some(Landing::Clashes))
    }

    /// Whether it is coming back to its place, so that to mend another now would be in vain.
    pub fn has_the_turn(&self, now: Timestamp) -> bool {
        let is_recent = self.issue().is_some_and(|it| now.since(it.updated_at) < LONGEST_TURN);
        let is_coming = match self.progress() {
            Progress::Queued | Progress::Waiting => true,
            // It is mended, and has yet to be stacked.
            Progress::Finished => self.is_sent_back(),
            _ => false,
        };
        self.candidacy().is_some_and(|it| it.place.is_some()) && is_coming && is_recent
    }

    /// Others are then stacked without it, and must not be put out if it comes back.
    pub(crate) fn lose_place_if_failed(&mut self) {
        let has_failed = self.candidacy().is_some() && self.progress() == Progress::Failed;
        if let Some(issue) = self.issue_mut().filter(|_| has_failed) {
            issue.candidacy.iter_mut().for_each(|it| it.place = None);
        }
    }

    /// Whether nobody is going to make it fit.
    pub fn has_clashed(&self) -> bool {
        self.candidacy().is_some_and(|it| it.stage == Stage::Clashes)
            && self.is_candidate()
            && self.progress() == Progress::Finished
    }

    /// What a human is told then.
    pub fn clash_notice(&self) -> String {
        let (label, handle) = (self.label(), self.handle());
        let why = self.candidacy().map(Candidacy::misfit).unwrap_or_default().replace('`', "'");
        format!(
            "{label} cannot land, and goes back to its author no more: `it {why}`. Say in a comment \
             how to settle that, or `squadpost reject {handle}`."
        )
    }

    pub fn is_merged(&self) -> bool {
        self.candidacy().is_some_and(|it| it.stage == Stage::Merged)
    }

    pub fn is_rejected(&self) -> bool {
        self.candidacy().is_some_and(|it| it.stage == Stage::Rejected)
    }

    pub fn is_sent_back(&self) -> bool {
        self.sent_back_to().is_some()
    }

    pub fn sent_back_to(&self) -> Option<ActorId> {
        match self.candidacy()?.stage {
            Stage::SentBack(agent) => Some(agent),
            _ => None,
        }
    }

    fn is_under_way(&self) -> bool {
        !matches!(self.progress(), Progress::Finished | Progress::Failed | Progress::Idle)
    }
}
