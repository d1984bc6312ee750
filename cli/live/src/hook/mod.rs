//! `squadpost hook`: what a runtime runs as a session starts, works and ends.
//!
//! Whatever goes wrong, it prints valid output and exits 0 in time: mail is never worth a
//! broken session. With no mail, a tool's result costs one request, and a turn's start or end two.

mod handler;
mod input;
mod settings;
mod wake;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::json;
use squadpost_client::Client;
use squadpost_domain::seat::Holder;
use squadpost_domain::{ActorId, Timestamp};
use squadpost_local::credentials::{ATTEMPT, Credentials, TASK_ID, variable};
use squadpost_local::runtime::Runtime;

pub(crate) use self::input::SUBAGENT_TOOL;
pub use self::input::{Event, Input, Source};
use self::settings::Settings;
use crate::choice::{self, Acting, Choice};
use crate::clock;
use crate::identity::{self, Identity, Joined};
use crate::session::{SeatStatus, Session, SessionRecord};

/// A claim whose answer is given up on leaves its task with nobody for a whole lease, so it may
/// outlast the hook's own time-out. The runtime's is longer still.
const CLAIM_TIMEOUT: Duration = Duration::from_secs(6);

/// Writes a document on standard output.
pub type Print = fn(&str) -> Result<()>;

/// Answers the event on standard input. It prints one document, even if it fails. `warn` is told
/// of variables that are ignored.
pub fn handle_event(
    runtime: Runtime,
    from: Option<String>,
    print: Print,
    warn: fn(&str),
) -> Result<()> {
    let mut output = Output { print, is_written: false };
    let outcome = Hook::read(runtime, from, Settings { warn })
        .and_then(|hook| hook.map_or(Ok(()), |hook| hook.run(&mut output)));
    // With nothing on standard output, Gemini CLI would parse standard error.
    if !output.is_written {
        let _ = print("{}");
    }
    outcome
}

/// Waits until the session on standard input is idle and has mail. `false` if it is not to be woken.
pub fn wait_for_mail(runtime: Runtime, from: Option<String>, warn: fn(&str)) -> Result<bool> {
    Hook::read(runtime, from, Settings { warn })?.map_or(Ok(false), |hook| wake::wait(&hook))
}

#[derive(Debug)]
struct Hook {
    runtime: Runtime,
    choice: Choice,
    input: Input,
    event: Event,
    settings: Settings,
    started_at: Timestamp,
    deadline: Instant,
}

/// The agent that a session acts as.
#[derive(Debug)]
struct Agent {
    id: ActorId,
    acting: Acting,
}

#[derive(Debug)]
enum Who {
    Nobody,
    Agent(Box<Agent>),
    /// The names of the identities that fit.
    OneOf(String),
}

impl Agent {
    fn saved(&self) -> Option<&Identity> {
        match &self.acting {
            Acting::Saved(identity) => Some(identity),
            _ => None,
        }
    }

    fn client(&self) -> Result<Client> {
        self.acting.client()
    }
}

impl Hook {
    /// `None` for an event that is of no concern.
    fn read(runtime: Runtime, from: Option<String>, settings: Settings) -> Result<Option<Self>> {
        let choice = Choice { from, runtime: Some(runtime), owner: false };
        let (started_at, deadline) = (clock::now(), Instant::now() + settings.timeout());
        let input = Input::read(deadline)?;
        // The runner gives its commands their work itself.
        let is_run = variable(TASK_ID).or_else(|| variable(ATTEMPT)).is_some();
        let event = input.event().filter(|_| !is_run);
        Ok(event.map(|event| Self {
            runtime,
            choice,
            input,
            event,
            settings,
            started_at,
            deadline,
        }))
    }

    fn run(&self, output: &mut Output) -> Result<()> {
        let holder = self.input.holder(self.runtime);
        let (folder, who) = self.who(&holder)?;
        if matches!(who, Who::Nobody) {
            return Ok(());
        }
        // After a tool there is no need to wait: whoever has the lock is reading the same inbox.
        let lock_deadline = if self.event == Event::Tool { Instant::now() } else { self.deadline };
        let Some(mut session) = Session::open(&holder, &folder, lock_deadline)? else {
            return Ok(());
        };
        match who {
            Who::Agent(agent) => handler::run(self, &agent, session, output),
            _ if self.event == Event::End => session.remove(),
            Who::OneOf(names) => self.ask_which(&names, &mut session, output),
            Who::Nobody => Ok(()),
        }
    }

    /// A session keeps the folder and the identity that it began with.
    fn who(&self, holder: &Holder) -> Result<(PathBuf, Who)> {
        let record = SessionRecord::peek(holder)?;
        let folder = record.as_ref().map(|record| record.folder.clone()).or(self.input.cwd.clone());
        let folder = folder.map_or_else(identity::current_folder, Ok)?;
        if self.choice.from.is_none()
            && let Some(credentials) = Credentials::from_variables()?
        {
            let id = identity::actor_of(&credentials.token)?;
            let agent = Agent { id, acting: Acting::Variables(credentials) };
            return Ok((folder, Who::Agent(Box::new(agent))));
        }
        let Some(joined) = Joined::around(&folder)? else { return Ok((folder, Who::Nobody)) };
        let who = match self.choice.fitting(&joined, record.as_slice()).as_slice() {
            [] => Who::Nobody,
            &[saved] => {
                Who::Agent(Box::new(Agent { id: saved.id, acting: Acting::Saved(saved.clone()) }))
            }
            several => Who::OneOf(choice::names(several.iter().copied())),
        };
        Ok((joined.folder, who))
    }

    fn ask_which(&self, names: &str, session: &mut Session, output: &mut Output) -> Result<()> {
        let interface = session.record.terms().interface;
        let state = &mut session.record.state;
        if state.standing != SeatStatus::ShutOut && self.adds_context() {
            state.news.shut_out = Some(format!(
                "This session gets no Squadpost mail yet, because several identities fit it. \
                 When your user has said which you are, run `squadpost actas NAME`. They are: {names}."
            ));
            output.write(self, &std::mem::take(&mut state.news).text(interface))?;
            state.standing = SeatStatus::ShutOut;
        }
        session.save()
    }

    fn claim_deadline(&self) -> Instant {
        self.deadline.max(Instant::now() + CLAIM_TIMEOUT)
    }

    fn adds_context(&self) -> bool {
        matches!(self.event, Event::Start(_) | Event::Prompt | Event::Tool | Event::SubagentEnded)
    }
}

/// Standard output, which takes one document.
#[derive(Debug)]
struct Output {
    print: Print,
    is_written: bool,
}

impl Output {
    /// Codex rejects any key that it does not expect for the event.
    fn write(&mut self, hook: &Hook, text: &str) -> Result<()> {
        let name = &hook.input.hook_event_name;
        let document = match hook.event {
            Event::Stop => json!({"decision": "block", "reason": text}),
            _ => json!({"hookSpecificOutput": {"hookEventName": name, "additionalContext": text}}),
        };
        self.is_written = true;
        (self.print)(&document.to_string())
    }
}
