//! Keeps a task's lease, and knows when it is gone.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use squadpost_client::{Action, Client, Error, LONGEST_QUIET, Look, LookNow, Waiter};
use squadpost_domain::run::{Session, Usage};
use squadpost_wire::{Claimed, Report, Task};

use crate::agents::Agent;
use crate::allowance::{Allowance, Standing};
use crate::shutdown::Shutdown;
use crate::transcript::Transcript;

/// How long a run, or its report, waits for a service that is out of reach.
pub(crate) const OUTAGE: Duration = Duration::from_hours(1);
/// Without push, a cancel is noticed at the next heartbeat, so they are no further apart than this.
const LONGEST_BEAT: Duration = Duration::from_secs(5);
/// For the guard to stop the command in, before another runner can have the task.
const MARGIN: Duration = Duration::from_millis(100);

#[derive(Debug)]
pub(crate) struct Lease<'a> {
    agent: &'a Agent,
    claimed: &'a Claimed,
    shutdown: &'a Shutdown,
    state: Mutex<State>,
}

#[derive(Debug)]
struct State {
    /// When the last request that the service granted was sent.
    renewed: SystemTime,
    is_lost: bool,
    is_work_done: bool,
    allowance: Allowance,
    usage: Option<Usage>,
    session: Option<Session>,
    /// Wakes the thread that sends the heartbeats.
    heart: Option<LookNow>,
}

impl State {
    fn standing(&self) -> Standing {
        self.allowance.standing(self.usage)
    }

    fn needs_more(&self) -> bool {
        matches!(self.standing(), Standing::Low | Standing::Overdrawn)
    }

    fn wake_heart(&self) {
        self.heart.iter().for_each(LookNow::send);
    }
}

/// Ends the heartbeats when it is dropped, so that a panic ends them too.
struct Working<'a>(&'a Lease<'a>);

impl Drop for Working<'_> {
    fn drop(&mut self) {
        let mut state = self.0.state();
        state.is_work_done = true;
        state.wake_heart();
    }
}

impl<'a> Lease<'a> {
    pub(crate) fn new(
        agent: &'a Agent,
        claimed: &'a Claimed,
        shutdown: &'a Shutdown,
        asked: SystemTime,
    ) -> Self {
        let state = State {
            renewed: asked,
            is_lost: false,
            is_work_done: false,
            allowance: Allowance::new(claimed.task.allowance, None),
            usage: None,
            session: None,
            heart: None,
        };
        Self { agent, claimed, shutdown, state: Mutex::new(state) }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Up to this time nobody else can claim the task. After it, only the next heartbeat can tell.
    pub(crate) fn until(&self) -> SystemTime {
        self.state().renewed + self.agent.lease - MARGIN
    }

    /// Whether the service has said that the task is no longer ours, or the runner is to stop.
    pub(crate) fn is_over(&self) -> bool {
        self.state().is_lost || self.shutdown.is_requested()
    }

    pub(crate) fn standing(&self) -> Standing {
        self.state().standing()
    }

    /// Has every report from now on carry the transcript's usage and session. If the allowance is
    /// running out, the next is sent at once.
    pub(crate) fn set_progress(&self, transcript: &Transcript) {
        let mut state = self.state();
        (state.usage, state.session) = (transcript.usage(), transcript.session());
        if state.needs_more() {
            state.wake_heart();
        }
    }

    /// A report of the progress so far.
    pub(crate) fn progress(&self) -> Report {
        let (state, lease) = (self.state(), self.claimed.lease.clone());
        Report { lease, usage: state.usage, session: state.session.clone(), ..Report::default() }
    }

    /// Sends heartbeats for as long as `work` takes.
    pub(crate) fn keep_during<T>(&self, work: impl FnOnce() -> T) -> T {
        let waiter = Waiter::forever().sharing(&self.agent.pushes);
        self.state().heart = Some(waiter.look_now());
        thread::scope(|scope| {
            let _working = Working(self);
            scope.spawn(|| self.keep(waiter));
            work()
        })
    }

    fn keep(&self, waiter: Waiter) {
        let (mut is_just_claimed, mut rests_until) = (true, Instant::now());
        let mut look = || {
            if self.state().is_work_done {
                return Look::Found(());
            }
            if std::mem::take(&mut is_just_claimed) {
                return Look::After(self.interval());
            }
            // A service that has just failed is not hurried.
            let rest = rests_until.saturating_duration_since(Instant::now());
            if !rest.is_zero() {
                return Look::After(rest);
            }
            match self.beat() {
                Ok(()) if self.state().needs_more() => Look::Again,
                Ok(()) => Look::After(self.interval()),
                Err(error) if error.is_final() => {
                    self.state().is_lost = true;
                    Look::Found(())
                }
                Err(error) => {
                    let rest = self.interval_up_to(LONGEST_BEAT) / 5;
                    rests_until = Instant::now() + rest + error.retry_after().unwrap_or_default();
                    Look::Again
                }
            }
        };
        let _no_look_fails = waiter.wait(|_| Ok(look()));
    }

    /// A push brings the next heartbeat forward, so with a socket they can be far apart.
    fn interval(&self) -> Duration {
        let is_pushed = self.agent.pushes.is_connected();
        self.interval_up_to(if is_pushed { LONGEST_QUIET } else { LONGEST_BEAT })
    }

    fn interval_up_to(&self, longest: Duration) -> Duration {
        longest.min(self.agent.lease / 3)
    }

    fn beat(&self) -> Result<(), Error> {
        let (asked, report) = (SystemTime::now(), self.progress());
        let task = self.send(Action::Heartbeat, &report)?;
        let mut state = self.state();
        state.renewed = asked;
        state.allowance = Allowance::new(task.allowance, report.usage);
        Ok(())
    }

    /// Tells the service how the run has ended, and waits for it if it is out of reach. After a
    /// request to shut down it hardly waits, since the lease will expire by itself.
    pub(crate) fn end(&self, action: Action, report: &Report) -> Result<Task, Error> {
        let answered = self.shutdown.waiter(OUTAGE).wait(|_| {
            if self.shutdown.is_requested() {
                return Ok(Look::Nothing);
            }
            Ok(match self.send(action, report) {
                Err(error) if !error.is_final() => {
                    error.retry_after().map_or(Look::Nothing, Look::After)
                }
                answer => Look::Found(answer),
            })
        });
        let last_try = || Ok(self.client().report(self.claimed.task.id, action, report)?.value);
        answered.ok().flatten().unwrap_or_else(last_try)
    }

    fn send(&self, action: Action, report: &Report) -> Result<Task, Error> {
        Ok(self.client().without_retries().report(self.claimed.task.id, action, report)?.value)
    }

    fn client(&self) -> Client {
        self.agent.client.with_timeout(Duration::from_secs(15))
    }
}
