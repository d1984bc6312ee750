//! Which of an agent's runtimes makes the next run, when some of them have met a limit.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use squadpost_client::{Client, Error};
use squadpost_domain::text::tail;
use squadpost_domain::{Limit, Timestamp};
use squadpost_render as render;
use squadpost_wire::{Claimed, LogQuery};

use crate::ending::Ending;
use crate::executable::Executable;

/// In the cause of a task that is handed on. The next run, which may be another runner's, knows it.
const TAKES_OVER: &str = " takes over, since ";
/// For a limit whose end the provider does not name.
const GUESSED_REST: Duration = Duration::from_mins(30);
const LOG_BYTES: usize = 6000;

/// The agent's own executable, and then its fallbacks.
#[derive(Debug)]
pub(crate) struct Relay {
    executables: Vec<Executable>,
    rests: Mutex<Rests>,
}

/// One run's place in the relay.
#[derive(Debug)]
pub(crate) struct Turn<'a> {
    relay: &'a Relay,
    index: usize,
    pub(crate) executable: &'a Executable,
}

impl Relay {
    pub(crate) fn new(executables: Vec<Executable>) -> Self {
        Self { rests: Mutex::new(Rests(vec![None; executables.len()])), executables }
    }

    /// For a task whose last run has left this `cause`.
    pub(crate) fn turn(&self, cause: Option<&str>, now: Timestamp) -> Turn<'_> {
        let named = cause.and_then(|cause| cause.split_once(TAKES_OVER)).map(|(name, _)| name);
        let named = self.executables.iter().rposition(|it| Some(it.name()) == named);
        let index = self.rests().choose(named.unwrap_or(0), now);
        Turn { relay: self, index, executable: &self.executables[index] }
    }

    fn rests(&self) -> MutexGuard<'_, Rests> {
        self.rests.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Turn<'_> {
    /// A limit parks the agent only if no other runtime is left.
    pub(crate) fn end(&self, ending: Ending, now: Timestamp) -> Ending {
        let Ending::Limited { limit, until, cause } = ending else { return ending };
        let mut rests = self.relay.rests();
        rests.0[self.index] = Some(Rest::new(limit, until, now));
        let Some(next) = rests.first_free(now) else {
            let (limit, until) = rests.of_all();
            return Ending::Limited { limit, until, cause };
        };
        let (own, next) = (self.executable.name(), self.relay.executables[next].name());
        let why = match limit {
            Limit::Provider => "has met a limit",
            Limit::Login => "is not logged in",
        };
        Ending::Relieved(format!("{next}{TAKES_OVER}{own} {why}\n{cause}"))
    }

    /// For the answer. With no park, nothing else would tell a human of a login to renew.
    pub(crate) fn note(&self) -> String {
        let rests = self.relay.rests();
        let before = self.relay.executables.iter().zip(&rests.0).take(self.index);
        let signed_out = before.filter(|(_, rest)| rest.is_some_and(|it| it.limit == Limit::Login));
        let own = self.executable.name();
        let notes = signed_out
            .map(|(it, _)| format!("{own} did this, since {} is not logged in.", it.name()));
        render::join(notes, " ")
    }
}

/// What a run that takes over is told of the one before it.
pub(crate) fn briefing(client: &Client, claimed: &Claimed) -> String {
    if !claimed.task.error.as_deref().is_some_and(|cause| cause.contains(TAKES_OVER)) {
        return String::new();
    }
    // It can do without, since the work itself is in its folder.
    let log = end_of_last_log(client, claimed).unwrap_or_default();
    let log = render::quoted("The end of its log:", log.trim_end());
    let words =
        "You take over from another runtime, which was stopped. What it did is in your folder.";
    render::join([words.to_owned(), log], "\n")
}

fn end_of_last_log(client: &Client, claimed: &Claimed) -> Result<String, Error> {
    let mut query = LogQuery { run: claimed.run.checked_sub(1), cursor: None };
    let mut end = String::new();
    loop {
        let part = client.log(claimed.task.id, &query)?.value;
        end = tail(&(end + &part.text), LOG_BYTES).to_owned();
        if !part.more {
            return Ok(end);
        }
        query.cursor = Some(part.next);
    }
}

#[derive(Clone, Copy, Debug)]
struct Rest {
    limit: Limit,
    until: Timestamp,
    is_guess: bool,
}

impl Rest {
    fn new(limit: Limit, until: Option<Timestamp>, now: Timestamp) -> Self {
        Self { limit, until: until.unwrap_or(now + GUESSED_REST), is_guess: until.is_none() }
    }
}

/// The last limit that each executable has met.
#[derive(Debug)]
struct Rests(Vec<Option<Rest>>);

impl Rests {
    /// An earlier run has found all before the one that it `named` to be limited.
    fn choose(&mut self, named: usize, now: Timestamp) -> usize {
        if self.0.iter().all(Option::is_none) {
            self.0[..named].fill(Some(Rest::new(Limit::Provider, None, now)));
        }
        // If none is free, the service has ended the park all the same: it waits for less than we
        // guess, or a human has asked for it.
        if self.first_free(now).is_none() {
            let any_guess = self.0.iter().flatten().any(|rest| rest.is_guess);
            self.0.iter_mut().for_each(|rest| _ = rest.take_if(|it| it.is_guess || !any_guess));
        }
        self.first_free(now).unwrap_or(0)
    }

    fn first_free(&self, now: Timestamp) -> Option<usize> {
        self.0.iter().position(|rest| rest.is_none_or(|rest| rest.until <= now))
    }

    /// What to park the agent for, and until when if that is known.
    fn of_all(&self) -> (Limit, Option<Timestamp>) {
        let all = || self.0.iter().flatten();
        let needs_login = all().any(|rest| rest.limit == Limit::Login);
        let until = all().map(|rest| (!rest.is_guess).then_some(rest.until)).min().flatten();
        (if needs_login { Limit::Login } else { Limit::Provider }, until)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(minutes: u64) -> Timestamp {
        Timestamp::default() + Duration::from_mins(minutes)
    }

    fn limited(until: [Option<u64>; 2]) -> Rests {
        Rests(until.map(|until| Some(Rest::new(Limit::Provider, until.map(at), at(0)))).into())
    }

    #[test]
    fn the_first_returns_after_its_reset_and_a_park_lasts_until_the_earliest() {
        let mut rests = limited([Some(60), Some(20)]);
        assert_eq!(rests.of_all(), (Limit::Provider, Some(at(20))));
        assert_eq!([20, 59, 60].map(|now| rests.choose(1, at(now))), [1, 1, 0]);
    }

    #[test]
    fn after_a_park_a_reset_that_was_only_guessed_is_tried_first() {
        let mut rests = limited([Some(60), None]);
        assert_eq!((rests.of_all().1, rests.choose(0, at(1))), (None, 1));
        assert_eq!(limited([Some(60), Some(20)]).choose(0, at(1)), 0);
    }
}
