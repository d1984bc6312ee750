//! The states of a task, each with what it alone needs.

use crate::run::Run;
use crate::{Outcome, TaskReason, TaskState, Timestamp};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Stage {
    /// It is the task that its agent's next wake in the thread joins.
    Queued(Waiting),
    /// It is between attempts, and a newer task is queued, whose comments keep attempts of their own.
    SetAside(Waiting),
    /// Nobody has closed the run, though its lease may have run out.
    Running {
        run: Run,
        setback: Option<TaskReason>,
        /// When the sweeper looks at it, if that is before its lease ends.
        review_at: Option<Timestamp>,
    },
    Ended {
        end: End,
        at: Timestamp,
        last_run: Option<Run>,
    },
}

/// A task that awaits a claim.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Waiting {
    pub(super) last_run: Option<Run>,
    /// Why the last attempt did not complete it.
    pub(super) setback: Option<TaskReason>,
    /// It is not handed out earlier: a retry is pausing, or more triggers are on their way.
    pub(super) not_before: Option<Timestamp>,
    /// When the sweeper next looks whether anybody is going to claim it.
    pub(super) review_at: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum End {
    /// It has its outcome once its end has been planned.
    Done(Option<Outcome>),
    Failed(TaskReason),
    Cancelled(TaskReason),
}

impl Default for Stage {
    fn default() -> Self {
        Self::Queued(Waiting::default())
    }
}

impl Stage {
    /// As the API shows it.
    pub(super) fn state(&self) -> TaskState {
        match self {
            Self::Queued(_) => TaskState::Queued,
            Self::SetAside(_) | Self::Running { .. } => TaskState::Running,
            Self::Ended { end: End::Done(_), .. } => TaskState::Done,
            Self::Ended { end: End::Failed(_), .. } => TaskState::Failed,
            Self::Ended { end: End::Cancelled(_), .. } => TaskState::Cancelled,
        }
    }

    pub(super) fn reason(&self) -> Option<TaskReason> {
        match *self {
            Self::Queued(Waiting { setback, .. })
            | Self::SetAside(Waiting { setback, .. })
            | Self::Running { setback, .. } => setback,
            Self::Ended { end: End::Done(_), .. } => None,
            Self::Ended { end: End::Failed(reason) | End::Cancelled(reason), .. } => Some(reason),
        }
    }

    pub(super) fn review_at(&self) -> Option<Timestamp> {
        match self {
            Self::Running { review_at, .. } => *review_at,
            _ => self.waiting()?.review_at,
        }
    }

    pub(super) fn waiting(&self) -> Option<&Waiting> {
        match self {
            Self::Queued(waiting) | Self::SetAside(waiting) => Some(waiting),
            Self::Running { .. } | Self::Ended { .. } => None,
        }
    }

    pub(super) fn waiting_mut(&mut self) -> Option<&mut Waiting> {
        match self {
            Self::Queued(waiting) | Self::SetAside(waiting) => Some(waiting),
            Self::Running { .. } | Self::Ended { .. } => None,
        }
    }

    pub(super) fn run(&self) -> Option<&Run> {
        match self {
            Self::Running { run, .. } => Some(run),
            Self::Queued(Waiting { last_run, .. })
            | Self::SetAside(Waiting { last_run, .. })
            | Self::Ended { last_run, .. } => last_run.as_ref(),
        }
    }

    pub(super) fn run_mut(&mut self) -> Option<&mut Run> {
        match self {
            Self::Running { run, .. } => Some(run),
            Self::Queued(Waiting { last_run, .. })
            | Self::SetAside(Waiting { last_run, .. })
            | Self::Ended { last_run, .. } => last_run.as_mut(),
        }
    }

    pub(super) fn into_run(self) -> Option<Run> {
        match self {
            Self::Running { run, .. } => Some(run),
            Self::Queued(Waiting { last_run, .. })
            | Self::SetAside(Waiting { last_run, .. })
            | Self::Ended { last_run, .. } => last_run,
        }
    }
}
