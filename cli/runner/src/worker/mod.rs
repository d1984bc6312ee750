//! The loop that finds one agent its work.
//!
//! A claim never waits: one that a signal cut short could take a task that nobody then runs. The
//! waiting is done on the socket instead, or else on the inbox, where every new task also shows as
//! a message.

mod orphans;

use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;
use squadpost_client::{Error, Look, PushState};
use squadpost_wire::Claim;

use self::orphans::LeaseNote;
use crate::agents::Agent;
use crate::inbox;
use crate::shutdown::{Shutdown, ShutdownGuard};
use crate::task::{TaskRun, Verdict};

/// An idle runner that polls looks again within this time anyway. For a task that is due sooner, it looks in
/// short steps, so that neither that task nor a new one waits.
const SOON: Duration = Duration::from_secs(5);
const STEP: Duration = Duration::from_secs(1);
/// After the runner's own trouble. The pause doubles for as long as that lasts.
const FIRST_REST: Duration = Duration::from_secs(5);
const LONGEST_REST: Duration = Duration::from_mins(10);

#[derive(Debug)]
pub(crate) struct Worker {
    agent: Arc<Agent>,
    shutdown: Arc<Shutdown>,
    /// Otherwise the agent's messages are left alone.
    reads_mail: bool,
    is_out_of_reach: bool,
    /// As it was last logged.
    push_state: PushState,
    /// When the last run ended in the runner's own trouble, and how long to rest from then.
    rest: Option<(Instant, Duration)>,
}

/// What must last until a run has been reported.
type Hold = (Option<LeaseNote>, ShutdownGuard);
type Found = Look<(TaskRun, Hold)>;

impl Worker {
    pub(crate) fn new(
        agent: Arc<Agent>,
        shutdown: Arc<Shutdown>,
        messages: bool,
        backlog: bool,
    ) -> Result<Self> {
        if messages {
            inbox::open(&agent, backlog)?;
        }
        Ok(Self {
            agent,
            shutdown,
            reads_mail: messages,
            is_out_of_reach: false,
            push_state: PushState::Off,
            rest: None,
        })
    }

    /// Makes a run if one is waiting, and says whether it succeeded.
    pub(crate) fn run_one(&mut self) -> Result<Option<bool>, Error> {
        orphans::hand_back(&self.agent);
        loop {
            match self.find(0)? {
                Look::Found((run, _hold)) => {
                    return Ok(Some(run.run(&self.agent, &self.shutdown) == Verdict::Completed));
                }
                Look::Again => {}
                Look::After(_) | Look::Nothing | Look::Idle(..) => return Ok(None),
            }
        }
    }

    /// Works until the runner is stopped, or the service refuses the agent.
    pub(crate) fn serve(mut self) {
        self.agent.log("serving", format_args!("in {}", self.agent.program.folder.display()));
        orphans::hand_back(&self.agent);
        let waiter =
            self.shutdown.waiter(Duration::MAX).with_short_polls().sharing(&self.agent.pushes);
        let look_now = waiter.look_now();
        let (ended, verdicts) = mpsc::channel();
        let mut running = 0;
        let served = waiter.wait(|wait| {
            self.log_push_state();
            for verdict in verdicts.try_iter() {
                running -= 1;
                self.take_verdict(verdict);
            }
            if running >= self.agent.program.concurrency || self.shutdown.is_requested() {
                return Ok(Look::Nothing);
            }
            if let Some(left) =
                self.rest.and_then(|(since, rest)| rest.checked_sub(since.elapsed()))
            {
                return Ok(Look::After(left));
            }
            let (run, hold) = match self.find_through_outages(wait)? {
                Look::Found(work) => work,
                Look::Again => return Ok(Look::<()>::Again),
                Look::After(pause) => return Ok(Look::After(pause)),
                Look::Nothing => return Ok(Look::Nothing),
                Look::Idle(client, due) => return Ok(Look::Idle(client, due)),
            };
            running += 1;
            let (agent, shutdown) = (Arc::clone(&self.agent), Arc::clone(&self.shutdown));
            let (ended, look_now) = (ended.clone(), look_now.clone());
            thread::spawn(move || {
                let verdict = run.run(&agent, &shutdown);
                drop(hold);
                // The end of a run may make a task ready with no message to show for it.
                if ended.send(verdict).is_ok() {
                    look_now.send();
                }
            });
            Ok(Look::Again)
        });
        if let Err(error) = served {
            self.agent.log("gave up", error);
        }
    }

    fn log_push_state(&mut self) {
        let before = std::mem::replace(&mut self.push_state, self.agent.pushes.state());
        match (before, &self.push_state) {
            (PushState::Off | PushState::Failed(_), PushState::Connected) => {
                self.agent.log("serving", "listening for pushes");
            }
            (PushState::Off | PushState::Connected, PushState::Failed(cause)) => {
                self.agent.log("trouble", format_args!("polling instead: {cause}"));
            }
            _ => {}
        }
    }

    /// A task that was handed back can be claimed again at once, so the runner must pace itself.
    fn take_verdict(&mut self, verdict: Verdict) {
        self.rest = (verdict == Verdict::Troubled).then(|| {
            let rest = self.rest.map_or(FIRST_REST, |(_, last)| LONGEST_REST.min(2 * last));
            self.agent.log("resting", format_args!("for {} s, after trouble", rest.as_secs()));
            (Instant::now(), rest)
        });
    }

    /// Fails only if the service refuses the agent.
    fn find_through_outages(&mut self, wait: u64) -> Result<Found, Error> {
        let found = self.find(wait);
        let was_out_of_reach = std::mem::replace(&mut self.is_out_of_reach, found.is_err());
        match &found {
            Err(error) if matches!(error.status(), Some(401 | 403)) => return found,
            Err(error) if !was_out_of_reach => {
                self.agent.log("trouble", format_args!("still trying: {error}"));
            }
            Ok(_) if was_out_of_reach => self.agent.log("serving", "the service is back"),
            _ => {}
        }
        Ok(found.unwrap_or(Look::Nothing))
    }

    /// Mail comes first, so that the briefing has the latest news.
    fn find(&self, wait: u64) -> Result<Found, Error> {
        let had_mail = if self.reads_mail { inbox::read(&self.agent, wait) } else { Ok(false) };
        let Some(guard) = self.shutdown.guard() else { return Ok(Look::Nothing) };
        let claim = Claim {
            lease_seconds: Some(self.agent.lease.as_secs()),
            messages: self.reads_mail,
            ..Claim::default()
        };
        let asked = SystemTime::now();
        let answer = self.agent.client.claim(&claim)?;
        if let Some(claimed) = answer.value {
            let note = LeaseNote::write(&self.agent, &claimed);
            return Ok(Look::Found((TaskRun { claimed, asked }, (note, guard))));
        }
        // A retry or a provider's reset falls due with no message to end the poll.
        Ok(match (had_mail?, answer.retry_after.filter(|due| !due.is_zero())) {
            (true, _) => Look::Again,
            (false, Some(due)) if due <= SOON => Look::After(due.min(STEP)),
            (false, due) => Look::idle(&self.agent.client, due),
        })
    }
}
