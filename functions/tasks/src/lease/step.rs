//! What the holder of a lease asks for.

use squadpost_domain::run::{Closed, Facts};
use squadpost_domain::{Task, limits, text};
use squadpost_engine::{Error, Result};
use squadpost_wire as wire;

use crate::{code, runs};

pub(super) struct Step {
    pub(super) report: wire::Report,
    /// How to close the run. `None` extends it.
    pub(super) close: Option<Closed>,
}

impl Step {
    pub(super) fn check(&self, task: &Task) -> Result<()> {
        let wire::Report { until, limit, trouble, .. } = self.report;
        let for_hand_back =
            [("until", until.is_some()), ("limit", limit.is_some()), ("trouble", trouble)];
        if let Some((field, _)) = for_hand_back.into_iter().find(|&(_, is_given)| is_given)
            && self.close != Some(Closed::HandedBack)
        {
            return Err(Error::invalid(field, "it goes with `hand-back` only"));
        }
        runs::check(&self.facts())?;
        self.report.change.iter().try_for_each(|change| code::check(task, change))
    }

    /// Whether it has been taken already, for a run that was closed `how`.
    pub(super) fn repeats(&self, how: Closed, was_given_up: bool) -> bool {
        let may_be_refused = self.report.change.is_some();
        match (self.close, how) {
            (None, _) => false,
            (Some(_), Closed::Completed) => true,
            (Some(_), Closed::Failed) if was_given_up => true,
            (Some(Closed::Completed), Closed::Failed) => may_be_refused,
            (Some(close), _) => close == how,
        }
    }

    /// The failure that a completion is taken for.
    pub(super) fn refused(&self, error: String) -> Self {
        let last_words = self.report.result.clone();
        let report = wire::Report { result: Some(error), last_words, ..self.report.clone() };
        Self { report, close: Some(Closed::Failed) }
    }

    pub(super) fn facts(&self) -> Facts {
        let wire::Report { usage, session, code, runtime, .. } = &self.report;
        let (session, code, runtime) = (session.clone(), code.clone(), runtime.clone());
        Facts { usage: usage.unwrap_or_default(), session, code, runtime }
    }

    pub(super) fn result(&self) -> Option<&str> {
        self.report.result.as_deref().filter(|result| !result.trim().is_empty())
    }

    /// A result that is too long is refused. Other last words keep their end.
    pub(super) fn last_words(&self) -> Option<&str> {
        let words = self.report.last_words.as_deref().map(|it| text::tail(it, limits::BODY_BYTES));
        let words = words.filter(|words| !words.trim().is_empty());
        if self.close == Some(Closed::Completed) { self.result() } else { words }
    }
}
