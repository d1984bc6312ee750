//! Keeping leases alive, and ending tasks with their turn.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use squadpost_client::{Action, Client, Error};
use squadpost_domain::text::tail;
use squadpost_domain::{Limit, limits};
use squadpost_local::tokens;
use squadpost_wire::Report;

use super::{HeldTask, Stage, Terms, Work};
use crate::clock;

/// A briefing that has waited longer may be out of date, or its agent paused.
const FRESH_BRIEFING: Duration = Duration::from_mins(1);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Ending {
    Completed { answer: Option<String> },
    HandedBack { why: String, limit: Option<Limit> },
}

impl Ending {
    pub(super) fn handed_back(why: &str) -> Self {
        Self::HandedBack { why: why.to_owned(), limit: None }
    }
}

impl Work {
    /// Recorded before any request, so that finished work is never handed back to be done again.
    pub(crate) fn complete(&mut self, answer: Option<&str>) {
        let answer = answer.map(|it| tail(&tokens::mask(it), limits::BODY_BYTES).to_owned());
        self.end(&Ending::Completed { answer }, |task| task.stage == Stage::Working);
    }

    /// Ends all that is unfinished.
    pub(crate) fn abandon(&mut self, ending: &Ending) {
        self.end(ending, |task| !matches!(task.stage, Stage::Ended(_)));
    }

    /// Puts back the tasks of a turn that will never end, and completes those of one that has.
    pub(crate) fn give_up(&mut self, client: &Client) -> Result<(), Error> {
        self.abandon(&Ending::handed_back("Its live session ended before its turn did."));
        self.report_endings(client)
    }

    /// Tells the service what has ended, and renews the other leases if that is due.
    pub(crate) fn report(&mut self, client: &Client, terms: Terms) -> Result<(), Error> {
        let now = clock::now();
        self.end(&Ending::handed_back("Its live session never started on it."), |task| {
            matches!(task.stage, Stage::Unread { is_begun: false, .. })
                && now.since(task.renewed_at) > FRESH_BRIEFING
        });
        self.report_endings(client)?;

        let is_due = |task: &HeldTask| now.since(task.renewed_at) >= terms.heartbeat;
        while let Some(place) = self.tasks.iter().position(is_due) {
            let task = &mut self.tasks[place];
            match client.report(task.id, Action::Heartbeat, &task.report()) {
                Ok(_) => task.renewed_at = now,
                // It is kept, so that the turn's last words still reach the run's record.
                Err(error) if error.is_final() && terms.ends_with_turn() => task.renewed_at = now,
                Err(error) if error.is_final() => drop(self.tasks.remove(place)),
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    fn end(&mut self, ending: &Ending, applies: impl Fn(&HeldTask) -> bool) {
        for task in self.tasks.iter_mut().filter(|task| applies(task)) {
            task.stage = Stage::Ended(ending.clone());
        }
    }

    fn report_endings(&mut self, client: &Client) -> Result<(), Error> {
        for task in self.tasks.clone() {
            let sent = match task.stage.clone() {
                Stage::Ended(Ending::Completed { answer }) => {
                    let report =
                        Report { result: answer, session: self.session(), ..task.report() };
                    client.report(task.id, Action::Complete, &report).map(drop)
                }
                Stage::Ended(Ending::HandedBack { why, limit }) => {
                    let report = Report { result: Some(why), limit, ..task.report() };
                    client.report(task.id, Action::HandBack, &report).map(drop)
                }
                _ => continue,
            };
            match sent {
                Err(error) if !error.is_final() => return Err(error),
                // A refusal says that the lease has ended.
                _ => self.forget(task.id),
            }
        }
        Ok(())
    }
}

impl HeldTask {
    fn report(&self) -> Report {
        Report { lease: self.lease.clone(), ..Report::default() }
    }
}
