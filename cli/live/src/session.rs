//! What a session's hooks remember from one call to the next.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use squadpost_client::Client;
use squadpost_domain::seat::Holder;
use squadpost_domain::{ActorId, MessageId, TaskId, Timestamp};
use squadpost_local::files::{self, Keep};
use squadpost_local::home;
use squadpost_local::runtime::Runtime;
use squadpost_wire::Ack;

use crate::digest::News;
use crate::process::{self, Process};
use crate::repeat::LastEvent;
use crate::seat;
use crate::tasks::{self, Answering, Terms, Work};

/// How long a command waits for a hook of its session to finish.
const TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SessionRecord {
    pub(crate) holder: Holder,
    pub(crate) folder: PathBuf,
    /// Who it acts as, once that is settled.
    pub(crate) agent: Option<ActorId>,
    #[serde(flatten)]
    pub(crate) state: State,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct State {
    pub(crate) standing: SeatStatus,
    pub(crate) turn: TurnState,
    /// A new session's start, until the mail from before it has been skipped.
    pub(crate) skip_before: Option<Timestamp>,
    /// The cursor of mail that has been shown, until the service has taken it.
    pub(crate) unacknowledged: Option<String>,
    #[serde(flatten)]
    pub(crate) work: Work,
    /// As its identity says: a turn's last message is no answer.
    pub(crate) no_auto_answer: bool,
    pub(crate) last_event: Option<LastEvent>,
    /// What the model has yet to be told.
    pub(crate) news: News,
    /// How often in a row mail has kept the turn from ending.
    pub(crate) blocked_stops: u32,
    /// Subagents at work whose hooks cannot be told from the session's own.
    pub(crate) subagents: u32,
    /// Kept only where a cooldown applies, since keeping it costs a write.
    pub(crate) polled_at: Option<Timestamp>,
    pub(crate) woken_for: Option<MessageId>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum SeatStatus {
    #[default]
    New,
    Seated,
    ShutOut,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum TurnState {
    #[default]
    Running,
    Idle,
    /// Idle, with mail or a task in its context that came with the session's start.
    Due,
}

impl SessionRecord {
    /// Without waiting for a hook that is changing it.
    pub(crate) fn peek(holder: &Holder) -> Result<Option<Self>> {
        Ok(read(&path_of(holder)?))
    }

    /// What it knew as another agent is of no use to it as this one.
    pub(crate) fn act_as(&mut self, agent: ActorId) {
        if self.agent.replace(agent).is_some_and(|before| before != agent) {
            self.state = State { turn: self.state.turn, ..State::default() };
        }
    }

    pub(crate) fn answering(&self) -> Answering {
        if self.state.no_auto_answer { Answering::Posts } else { Answering::LastMessage }
    }

    /// Those on which its hooks claim.
    pub(crate) fn terms(&self) -> Terms {
        Terms::new(tasks::interface_of(&self.holder.runtime), self.answering())
    }
}

/// Says at each call whether the session's turn, tasks or identity have changed since the call
/// before, or it has ended.
pub(crate) fn changes(holder: &Holder) -> impl FnMut() -> bool + use<> {
    let holder = holder.clone();
    let now = move || {
        let record = SessionRecord::peek(&holder).ok()?.filter(|_| !process::has_died(&holder))?;
        Some((record.agent, record.state.turn, record.state.work.is_empty()))
    };
    let mut before = now();
    move || std::mem::replace(&mut before, now()) != before
}

/// A session's record, locked: a runtime runs the hooks of parallel tool calls in parallel.
#[derive(Debug)]
pub(crate) struct Session {
    pub(crate) record: SessionRecord,
    saved: Option<SessionRecord>,
    path: PathBuf,
    _lock: File,
}

impl Session {
    /// Starts a record if there is none. `None` if it is still locked at `deadline`.
    pub(crate) fn open(holder: &Holder, folder: &Path, deadline: Instant) -> Result<Option<Self>> {
        let path = path_of(holder)?;
        let Some(lock) = files::lock(&path.with_extension("lock"), deadline)? else {
            return Ok(None);
        };
        let saved = read(&path);
        let mut record = saved.clone().unwrap_or_else(|| SessionRecord {
            holder: holder.clone(),
            folder: folder.to_owned(),
            agent: None,
            state: State::default(),
        });
        // The same process stays the same holder, even if its machine has been renamed.
        if record.holder.process != holder.process {
            record.holder = holder.clone();
        }
        Ok(Some(Self { record, saved, path, _lock: lock }))
    }

    /// For a command that runs beside the session's hooks.
    pub(crate) fn join(record: &SessionRecord) -> Result<Self> {
        Self::open(&record.holder, &record.folder, Instant::now() + TIMEOUT)?
            .context("a hook of this session is stuck; try again")
    }

    pub(crate) fn save(&mut self) -> Result<()> {
        if self.saved.as_ref() != Some(&self.record) {
            files::write_private(&self.path, &serde_json::to_vec(&self.record)?, Keep::Cheaply)?;
            self.saved = Some(self.record.clone());
        }
        Ok(())
    }

    /// Acknowledges what has been shown. Until that works, nothing more may be read.
    pub(crate) fn acknowledge(&mut self, client: &Client) -> Result<()> {
        let Some(cursor) = self.record.state.unacknowledged.clone() else { return Ok(()) };
        self.save()?;
        match client.ack(&Ack { cursor, leave_tasks: true, keep_news: false }) {
            // A cursor that the service cannot read must not jam the inbox.
            Err(error) if error.status() != Some(422) => return Err(error.into()),
            _ => self.record.state.unacknowledged = None,
        }
        self.save()
    }

    /// Gives up its tasks and its seat.
    pub(crate) fn step_down(&mut self, client: &Client) -> Result<()> {
        self.acknowledge(client)?;
        self.record.state.work.give_up(client)?;
        // If it is shut out, the holder may be a twin that goes by the same id.
        if self.record.state.standing != SeatStatus::ShutOut {
            seat::leave(client, &self.record.holder)?;
        }
        Ok(())
    }

    /// If the service cannot be reached the record stays, and the next session clears up.
    pub(crate) fn end(mut self, client: &Client) -> Result<()> {
        self.step_down(client)?;
        self.remove()
    }

    pub(crate) fn remove(self) -> Result<()> {
        for extension in ["json", "wake", "lock"] {
            files::if_present(fs::remove_file(self.path.with_extension(extension)))?;
        }
        Ok(())
    }
}

/// Every session of this user's. A record that cannot be read counts as none.
pub(crate) fn all() -> Vec<SessionRecord> {
    let paths = folder().and_then(|folder| files::json_in(&folder)).unwrap_or_default();
    paths.iter().filter_map(|path| read(path)).collect()
}

/// The sessions in which this command may be running.
pub fn around() -> Vec<SessionRecord> {
    let is_named = |record: &SessionRecord| {
        let named = Runtime::named(&record.holder.runtime)?.session_around()?;
        Some(named == record.holder.session)
    };
    let mut notes = all();
    let mut nearest = of_nearest_ancestor(&notes);
    nearest.retain(|record| is_named(record) != Some(false));
    if nearest.is_empty() {
        // A sandbox hides the processes outside it.
        notes.retain(|record| is_named(record) == Some(true) && !process::has_died(&record.holder));
        return notes;
    }
    nearest
}

/// For a command that outlives sessions, and whose variables may therefore be out of date.
pub(crate) fn around_process() -> Vec<SessionRecord> {
    of_nearest_ancestor(&all())
}

/// The task that the surrounding session was given last.
pub fn current_task(sessions: &[SessionRecord]) -> Option<TaskId> {
    let [session] = sessions else { return None };
    session.state.work.current()
}

fn of_nearest_ancestor(notes: &[SessionRecord]) -> Vec<SessionRecord> {
    if notes.is_empty() {
        return Vec::new();
    }
    let of = |ancestor: Process| -> Vec<SessionRecord> {
        let key = Some(ancestor.key());
        notes.iter().filter(|record| record.holder.process == key).cloned().collect()
    };
    Process::ancestors().map(of).find(|notes| !notes.is_empty()).unwrap_or_default()
}

/// A resumed session finds its record again, unless it is still running in another process.
pub(crate) fn path_of(holder: &Holder) -> Result<PathBuf> {
    let folder = folder()?;
    let path = |process: &str| {
        folder.join(files::name_for(&[&holder.runtime, &holder.session, process]) + ".json")
    };
    let (usual, twin) = (path(""), path(holder.process.as_deref().unwrap_or_default()));
    let is_anothers = |record: SessionRecord| {
        record.holder.process != holder.process && !process::has_died(&record.holder)
    };
    Ok(if twin.exists() || read(&usual).is_some_and(is_anothers) { twin } else { usual })
}

fn read(path: &Path) -> Option<SessionRecord> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

fn folder() -> Result<PathBuf> {
    Ok(home::folder()?.join("sessions"))
}
