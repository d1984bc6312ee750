//! What a command's end means for its task, and whose fault that is.

use jiff::ZonedDateTime;
use squadpost_domain::{Limit, Timestamp};

use crate::cap::{self, Cap};
use crate::process::Exit;
use crate::stream::Capped;
use crate::transcript::Transcript;

/// How a shell, or `env`, says that it could not start a program.
const NOT_STARTED: [i32; 2] = [126, 127];

/// Only `Failed` costs the task an attempt. Each text is the cause.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Ending {
    Done,
    Failed(String),
    Limited {
        limit: Limit,
        until: Option<Timestamp>,
        cause: String,
    },
    /// It has spent its allowance. The service decides whether the task gets another.
    Spent(&'static str),
    /// It has met a limit, and another runtime takes over.
    Relieved(String),
    /// The runner's own.
    Trouble(String),
    Stopped,
}

impl Ending {
    /// `cap` is the one that the runtime was given.
    pub(crate) fn of(
        exit: Exit,
        transcript: &Transcript,
        cap: Option<Cap>,
        now: &ZonedDateTime,
    ) -> Self {
        // What a runtime does after its result, such as hanging or crashing, takes nothing back.
        let has_answered = transcript.has_finished() && exit != Exit::Stopped;
        if has_answered || transcript.capped() == Some(Capped::DollarsAtLastCall) {
            return Self::Done;
        } else if let Some(cause) = cap.zip(transcript.capped()).and_then(|(cap, it)| cap.cause(it))
        {
            return Self::Spent(cause);
        }
        let is_preset = transcript.runtime().is_some();
        let headline = match exit {
            Exit::Stopped => return Self::Stopped,
            Exit::Spent => return Self::Spent(cap::SPENT),
            Exit::Status(status) if !status.success() => format!("the command ended with {status}"),
            Exit::Status(_) if transcript.has_error() => "the runtime reported an error".into(),
            Exit::Status(_) if transcript.has_started() => {
                "the runtime ended before its model had answered".into()
            }
            Exit::Status(_) if is_preset || transcript.limit().is_none() => return Self::Done,
            Exit::Status(_) => "the command reported a limit".into(),
            Exit::TimedOut(span) => format!("the command timed out after {} s", span.as_secs()),
            Exit::Idle(span) => format!("the command printed nothing for {} s", span.as_secs()),
        };
        let cause = transcript.cause(&headline);

        // Some runtimes wait for the end of a limit, and say nothing of it.
        let has_waited = match exit {
            Exit::Idle(_) => true,
            Exit::TimedOut(_) => !transcript.has_worked(),
            Exit::Status(_) | Exit::Stopped | Exit::Spent => false,
        };
        let in_silence = (is_preset && has_waited).then_some((Limit::Provider, None));
        if let Some((limit, reset)) = transcript.limit().or(in_silence) {
            return Self::Limited { limit, until: reset.and_then(|it| it.instant(now)), cause };
        }
        // A preset's program may be a script, whose interpreter has gone.
        let is_missing =
            |code| is_preset && !transcript.has_started() && NOT_STARTED.contains(&code);
        match exit {
            Exit::Status(status) if status.code().is_some_and(is_missing) => Self::Trouble(cause),
            _ => Self::Failed(cause),
        }
    }

    pub(crate) fn cause(&self) -> Option<&str> {
        match self {
            Self::Failed(cause)
            | Self::Limited { cause, .. }
            | Self::Relieved(cause)
            | Self::Trouble(cause) => Some(cause),
            Self::Spent(cause) => Some(cause),
            Self::Done | Self::Stopped => None,
        }
    }
}
