//! A comment as it is stored: codes and ids, which get their words when they are read.

use serde::{Deserialize, Serialize};

use crate::allow_list::Ruling;
use crate::mention::Mute;
use crate::{
    ActorId, ChainId, CommentId, CommentKind, Name, PartyId, Reason, SquadId, Status, TaskId,
    ThreadId, Timestamp, Via,
};

/// An entry in a thread, with what was decided about each recipient. Only a redaction changes it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Comment {
    pub id: CommentId,
    pub thread: ThreadId,
    pub kind: CommentKind,
    /// `None` for Squadpost's own words.
    pub author: Option<ActorId>,
    #[serde(skip)]
    pub body: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reply_to: Option<CommentId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task: Option<TaskId>,
    /// The thread that its author was working on, if that is another.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<ThreadId>,
    /// The squad in whose work it was written.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub squad: Option<SquadId>,
    /// If it is a question for a human, the answers that it offers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub options: Option<Vec<String>>,
    /// The `seq` of each question that it answers.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub answered: Vec<u64>,
    pub chain: Chain,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub wait_for_all: bool,
    pub created_at: Timestamp,
    pub decisions: Vec<Decision>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Warning>,
    /// The comment whose words it repeats, so that a redaction finds it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub copy_of: Option<(ThreadId, u64)>,
    /// Squadpost's own line about the code, on an answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub evidence: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub redacted_by: Option<ActorId>,
}

impl Comment {
    pub fn seq(&self) -> u64 {
        self.id.seq()
    }

    /// Removes all of it that was typed.
    pub fn redact(&mut self, by: &crate::Actor) {
        let link = crate::mention::link(by.id.into(), by.kind.into(), &by.name);
        (self.body, self.redacted_by) = (format!("(Redacted by {link}.)"), Some(by.id));
        self.options.iter_mut().for_each(Vec::clear);
        self.warnings.clear();
    }

    pub fn decision_on(&self, target: ActorId) -> Option<&Decision> {
        self.decisions.iter().find(|decision| decision.target == target)
    }
}

/// How far a wake is from the human who set it off.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Chain {
    pub depth: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<ActorId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<ChainId>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Decision {
    pub target: ActorId,
    pub via: Via,
    /// The squad as whose leader the target is woken.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub leads: Option<SquadId>,
    /// The wake answers work rather than asks for it, so its author is no delegator.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub report: bool,
    pub verdict: Verdict,
    /// It passed a gate whose roster could not be read, and a later rule held it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub held_unverified: bool,
}

impl Decision {
    /// Whether it passed a gate only because the roster could not be read.
    pub fn is_unverified(&self) -> bool {
        self.held_unverified || self.verdict == Verdict::Unverified
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Pass,
    /// Passed, because the roster could not be read.
    Unverified,
    Block(Block),
    Hold(Hold),
}

impl Verdict {
    pub fn is_blocked(&self) -> bool {
        matches!(self, Self::Block(_))
    }

    pub fn is_queued(&self) -> bool {
        matches!(self, Self::Pass | Self::Unverified)
    }

    /// That of the wake's first receipt.
    pub fn status(&self) -> Status {
        match self {
            Self::Pass | Self::Unverified => Status::Queued,
            Self::Block(_) => Status::Blocked,
            Self::Hold(_) => Status::Held,
        }
    }

    pub fn reason(&self) -> Option<Reason> {
        match self {
            Self::Pass => None,
            Self::Unverified => Some(Reason::RosterUnverified),
            Self::Block(block) => Some(block.reason()),
            Self::Hold(hold) => Some(hold.reason()),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Block {
    UnknownTarget,
    Archived,
    Oneself,
    OutsideSquad(SquadId),
    /// A direct message between agents that share no squad.
    NoSharedSquad,
    NotAllowed(Ruling),
}

impl Block {
    pub fn reason(&self) -> Reason {
        match self {
            Self::UnknownTarget => Reason::UnknownTarget,
            Self::Archived => Reason::Archived,
            Self::Oneself => Reason::Oneself,
            Self::OutsideSquad(_) | Self::NoSharedSquad => Reason::OutsideSquad,
            Self::NotAllowed(_) => Reason::NotAllowed,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Hold {
    PairTurns {
        limit: u32,
    },
    ChainDepth {
        limit: u32,
    },
    /// A human has discarded what the loop guard held between the two, and has not written since.
    Discarded,
    /// `wait` is the `seq` of the comment that asked to wait.
    WaitingForAll {
        wait: u64,
    },
    Paused(Pause),
}

impl Hold {
    pub fn reason(self) -> Reason {
        match self {
            Self::PairTurns { .. } | Self::ChainDepth { .. } | Self::Discarded => Reason::LoopGuard,
            Self::WaitingForAll { .. } => Reason::WaitingForAll,
            Self::Paused(_) => Reason::Paused,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Pause {
    Workspace,
    Squad(SquadId),
    Agent,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Warning {
    LabelMismatch {
        party: PartyId,
        label: String,
    },
    UnknownName {
        word: String,
        nearest: Vec<Name>,
    },
    /// A human woke an agent that the workspace's allow-list denies to agents.
    NotAllowed {
        target: ActorId,
        pattern: String,
    },
    /// A note, a question or a message mentions someone whom it does not wake.
    MentionIgnored,
    /// An `@name` names somebody, but stands where it is no mention.
    Muted {
        party: PartyId,
        written: String,
        mute: Mute,
    },
}
