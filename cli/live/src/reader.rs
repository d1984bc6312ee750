//! Reading mail and work by a command or a tool, with regard for the seat.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use squadpost_client::{Answer, Client, Look, Pushes, Waiter};
use squadpost_domain::{Interface, TaskId};
use squadpost_wire::{Ack, Claimed, Poll, Polled};

use crate::choice::Acting;
use crate::session::{Session, SessionRecord, TurnState};
pub use crate::tasks::Briefing;
use crate::tasks::{Terms, Work};
use crate::{identity, name_word, seat};

/// Of a briefing, in one reading. Runtimes cut a longer result of a tool.
const BRIEFING_BYTES: usize = 8_000;
const BUSY_WAIT_SECONDS: u64 = 3;

#[derive(Debug)]
pub struct Reader {
    client: Client,
    keeper: Keeper,
    /// What it brings reaches the model unasked, and in a running turn only with the next step.
    is_streamed: bool,
}

/// Who holds the tasks that a reader claims.
#[derive(Clone, Debug)]
pub(crate) enum Keeper {
    /// It claims none, and is shown every message. That is for people and programs.
    Nobody,
    /// The session in which it runs, whose turn's end completes them.
    Session(Box<SessionRecord>, Interface),
    /// Its own process, for a model whose runtime has no hooks.
    Process(Arc<Mutex<Work>>, Terms),
}

/// What one reading has brought.
#[derive(Debug)]
pub struct Mail {
    /// For a reader that claims, without the messages whose task brings them.
    pub page: Polled,
    pub briefing: Option<Briefing>,
    /// Acknowledges the page, with what was left out of it.
    pub(crate) cursor: Option<String>,
}

impl Mail {
    pub fn is_empty(&self) -> bool {
        self.page.messages.is_empty() && self.briefing.is_none()
    }

    /// Leaves all but the first `count` messages for the next reading.
    pub(crate) fn keep(&mut self, count: usize) {
        if count < self.page.messages.len() {
            self.page.messages.truncate(count);
            self.page.more = true;
            self.cursor = self.page.messages.last().map(|last| last.cursor.clone());
        }
    }
}

impl Reader {
    /// For one that acknowledges nothing, or is in no session.
    pub fn apart(client: &Client) -> Self {
        Self { client: client.clone(), keeper: Keeper::Nobody, is_streamed: false }
    }

    /// Refuses to take the mail of a session other than the ones `around` it.
    pub fn open(acting: &Acting, client: &Client, around: Vec<SessionRecord>) -> Result<Self> {
        let session = seated_session(acting, client, around)?;
        Self::new(client, session.map_or(Keeper::Nobody, |it| Keeper::session(it, Interface::Cli)))
    }

    pub(crate) fn new(client: &Client, keeper: Keeper) -> Result<Self> {
        if let Keeper::Session(record, _) = &keeper {
            Session::join(record)?.acknowledge(client)?;
        }
        Ok(Self { keeper, ..Self::apart(client) })
    }

    pub(crate) fn streamed(self) -> Self {
        Self { is_streamed: true, ..self }
    }

    /// Reads until there is something to show, or the time is over, and shows `seen` every page
    /// on the way. It is `open`ed again after a wait, in which a session may have taken the seat.
    pub fn wait(
        open: impl Fn() -> Result<Self>,
        timeout: Duration,
        poll: &Poll,
        is_cancelled: impl Fn() -> bool,
        mut seen: impl FnMut(&Answer<Polled>) -> Result<()>,
    ) -> Result<(Self, Option<Mail>)> {
        let mut reader = open()?;
        reader.keeper.change(|work, _| work.claim_in(Duration::ZERO))?;
        let pushes = Pushes::default();
        let mail = Waiter::within(timeout).sharing(&pushes).wait_unless(&is_cancelled, |wait| {
            reader.keeper.heed(&pushes)?;
            let poll = reader.prepare(&Poll { wait: Some(wait), ..poll.clone() })?;
            let page = reader.client.poll(&poll)?;
            ensure!(!is_cancelled(), "the call was cancelled");
            seen(&page)?;
            let may_take = !page.value.messages.is_empty() || reader.keeper.claims();
            if !timeout.is_zero() && may_take {
                reader = open()?;
            }
            let mail = reader.receive(page.value, true)?;
            if !mail.is_empty() {
                return Ok(Look::Found(mail));
            }
            reader.acknowledge(&mail)?;
            // A page may hold nothing but what is passed over, with new messages behind it.
            let has_moved = mail.page.skipped > 0 || mail.cursor.is_some();
            if mail.page.more && has_moved {
                return Ok(Look::Again);
            }
            reader.keeper.nothing_new(&reader.client)
        })?;
        Ok((reader, mail))
    }

    /// The page after one that has been acknowledged. It brings no further task.
    pub fn next_page(&self, poll: &Poll) -> Result<Mail> {
        self.receive(self.client.poll(&self.prepare(poll)?)?.value, false)
    }

    /// A long poll must not outlast the time at which a claim is due.
    pub(crate) fn prepare(&self, poll: &Poll) -> Result<Poll> {
        let longest = self.keeper.change(|work, terms| match work.current() {
            _ if work.has_unread() => 0,
            // No mail tells of a turn's end, after which the next task is due.
            Some(_) if self.is_streamed && terms.ends_with_turn() => BUSY_WAIT_SECONDS,
            _ => work.seconds_until_claim(),
        })?;
        let wait = poll.wait.map(|wait| wait.min(longest.unwrap_or(wait))).filter(|&it| it > 0);
        // What a reader asks to skip is not to be run either.
        let leave_tasks = self.keeper.claims() && poll.max_age_seconds.is_none();
        Ok(Poll { wait, leave_tasks, ..poll.clone() })
    }

    /// Sorts a page into news and work, and if it `may_claim` and a claim is due, claims.
    pub(crate) fn receive(&self, mut page: Polled, may_claim: bool) -> Result<Mail> {
        let cursor = page.messages.last().map(|last| last.cursor.clone());
        let briefing = self.keeper.change(|work, terms| -> Result<_> {
            work.notice(&page.messages);
            page.messages.retain(|message| !message.has_task);
            work.report(&self.client, terms)?;
            // A turn has only one last message, so it is given no second task unasked.
            let is_busy = self.is_streamed && terms.ends_with_turn() && work.current().is_some();
            if may_claim && !is_busy {
                work.claim_if_due(&self.client, terms)?;
            }
            Ok(work.briefing(BRIEFING_BYTES, terms.interface))
        })?;
        Ok(Mail { page, briefing: briefing.transpose()?.flatten(), cursor })
    }

    /// For a caller that shows the whole briefing itself.
    pub(crate) fn claim(&self, task: Option<TaskId>) -> Result<Option<Claimed>> {
        let claimed = self.keeper.change(|work, terms| work.claim(&self.client, terms, task))?;
        Ok(claimed.transpose()?.flatten())
    }

    /// For after a reading that has brought no task.
    pub fn over_budget(&self) -> Result<Option<String>> {
        Ok(self.keeper.change(|work, _| work.over_budget.clone())?.flatten())
    }

    /// Acknowledges what has been shown.
    pub fn acknowledge(&self, mail: &Mail) -> Result<()> {
        if let Keeper::Session(record, _) = &self.keeper {
            let mut session = Session::join(record)?;
            let state = &mut session.record.state;
            if let Some(briefing) = &mail.briefing {
                state.work.shown(briefing, !self.is_streamed || state.turn != TurnState::Running);
            }
            state.unacknowledged = mail.cursor.clone().or(state.unacknowledged.take());
            session.save()?;
            return session.acknowledge(&self.client);
        }
        if let Some(briefing) = &mail.briefing {
            self.keeper.change(|work, _| work.shown(briefing, true))?;
        }
        if let Some(cursor) = mail.cursor.clone() {
            self.client.ack(&Ack {
                cursor,
                leave_tasks: self.keeper.claims(),
                keep_news: false,
            })?;
        }
        Ok(())
    }
}

impl Keeper {
    pub(crate) fn session(record: SessionRecord, interface: Interface) -> Self {
        Self::Session(Box::new(record), interface)
    }

    fn claims(&self) -> bool {
        !matches!(self, Self::Nobody)
    }

    /// A push may stand for a task that no mail announces, so it makes a claim due.
    pub(crate) fn heed(&self, pushes: &Pushes) -> Result<()> {
        if pushes.take_news() {
            self.change(|work, _| work.claim_in(Duration::ZERO))?;
        }
        Ok(())
    }

    pub(crate) fn nothing_new<T>(&self, client: &Client) -> Result<Look<T>> {
        let look = self.change(|work, _| work.nothing_new(client))?;
        Ok(look.unwrap_or_else(|| Look::idle(client, None)))
    }

    /// Calls `change` with the tasks locked, and keeps what it does to them.
    pub(crate) fn change<T>(
        &self,
        change: impl FnOnce(&mut Work, Terms) -> T,
    ) -> Result<Option<T>> {
        Ok(match self {
            Self::Nobody => None,
            Self::Session(record, interface) => {
                let mut session = Session::join(record)?;
                let terms = Terms::new(*interface, session.record.answering());
                let outcome = change(&mut session.record.state.work, terms);
                session.save()?;
                Some(outcome)
            }
            Self::Process(work, terms) => {
                Some(change(&mut work.lock().unwrap_or_else(PoisonError::into_inner), *terms))
            }
        })
    }
}

/// The one of the sessions `around` a command that gets the agent's mail. Refuses if a session
/// elsewhere does.
pub(crate) fn seated_session(
    acting: &Acting,
    client: &Client,
    around: Vec<SessionRecord>,
) -> Result<Option<SessionRecord>> {
    let own = own_sessions(client, around);
    let name = match acting {
        Acting::Saved(identity) => name_word(&identity.name),
        // Whoever is given a token outside any session, as a runner is, is meant to read.
        _ if own.is_empty() => return Ok(None),
        _ => identity::actor_of(client.token())?.to_string(),
    };
    let Some(holder) = seat::holder(client)?.filter(|holder| *holder != seat::reservation()) else {
        return Ok(<[SessionRecord; 1]>::try_from(own).ok().map(|[only]| only));
    };
    match own.into_iter().find(|record| record.holder == holder) {
        None => bail!(
            "the mail of {name} goes to {}, which has its seat. Look with `squadpost inbox \
             --peek`, or take over with `squadpost actas {name}`",
            seat::describe(&holder)
        ),
        seated => Ok(seated),
    }
}

/// Those of the sessions that act as the client's agent.
pub(crate) fn own_sessions(
    client: &Client,
    mut sessions: Vec<SessionRecord>,
) -> Vec<SessionRecord> {
    let agent = identity::actor_of(client.token()).ok();
    sessions.retain(|record| agent.is_some() && record.agent == agent);
    sessions
}
