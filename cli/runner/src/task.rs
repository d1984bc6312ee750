//! One run of a claimed task, from its checkout to its report.

use std::process::Command;
use std::time::SystemTime;

use anyhow::{Context, Result};
use jiff::ZonedDateTime;
use squadpost_client::{Action, Error};
use squadpost_domain::run::Code;
use squadpost_domain::{Limit, TaskState, limits};
use squadpost_render as render;
use squadpost_wire::{Change, Claimed, Report, Resume, Task};

use crate::agents::{Agent, now};
use crate::cap::{self, Cap};
use crate::ending::Ending;
use crate::lease::Lease;
use crate::log::RunLog;
use crate::posts::PostMasker;
use crate::process::{self, Output};
use crate::relay::{self, Turn};
use crate::sandbox::{Enclosure, Role};
use crate::secrets::Secrets;
use crate::shutdown::Shutdown;
use crate::transcript::Transcript;
use crate::worktree::{Checkout, Saved};

#[derive(Debug)]
pub(crate) struct TaskRun {
    pub(crate) claimed: Claimed,
    /// When the claim was sent.
    pub(crate) asked: SystemTime,
}

/// What the runner makes of a run that is over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    Completed,
    NotCompleted,
    /// The next run would most likely meet the same trouble.
    Troubled,
}

/// What a run leaves to report, beside the progress that its lease knows of.
#[derive(Debug)]
struct Record {
    ending: Ending,
    has_started: bool,
    last_words: String,
    code: Option<Code>,
    change: Option<Change>,
}

impl From<Ending> for Record {
    fn from(ending: Ending) -> Self {
        Self { ending, has_started: false, last_words: String::new(), code: None, change: None }
    }
}

/// A command that is ready to start, and what must last until it has ended.
#[derive(Debug)]
struct Launch {
    command: Command,
    secrets: Secrets,
    _masker: PostMasker,
    enclosure: Enclosure,
}

#[derive(Debug)]
struct Attempt<'a> {
    agent: &'a Agent,
    claimed: &'a Claimed,
    turn: Turn<'a>,
    cap: Option<Cap>,
    lease: Lease<'a>,
    log: RunLog,
}

impl TaskRun {
    pub(crate) fn run(&self, agent: &Agent, shutdown: &Shutdown) -> Verdict {
        let Self { claimed, asked } = self;
        let Task { issue_title, attempt, .. } = &claimed.task;
        let place = issue_title.as_deref().unwrap_or("a direct conversation");
        let name = render::task(&claimed.task);
        agent.log("started", format_args!("task {name}, attempt {attempt}: {place}"));
        let lease = Lease::new(agent, claimed, shutdown, *asked);
        let turn = agent.program.relay.turn(claimed.task.error.as_deref(), now());
        let cap = Cap::of(&claimed.task, &agent.client).filter(|&cap| turn.executable.takes(cap));
        Attempt { agent, claimed, turn, cap, lease, log: RunLog::default() }.run()
    }
}

impl Attempt<'_> {
    fn run(&self) -> Verdict {
        let Self { agent, claimed, lease, log, .. } = self;
        let record = lease.keep_during(|| {
            log.send_during(agent, claimed, || {
                let mut record = self.work();
                record.ending = self.turn.end(record.ending, now());
                record.ending.cause().inspect(|cause| self.remark(cause));
                record
            })
        });
        let reported = self.report(&record);
        if let Err(error) = log.send(agent, claimed) {
            let name = render::task(&claimed.task);
            agent.log("trouble", format_args!("the log of task {name} is not whole: {error}"));
        }
        self.announce(&record.ending, &reported);
        let _ = agent.ended.try_send(());
        match (record.ending, reported) {
            (Ending::Trouble(_), _) => Verdict::Troubled,
            (_, Ok(task)) if task.state == TaskState::Done => Verdict::Completed,
            _ => Verdict::NotCompleted,
        }
    }

    /// Runs the command, in a worktree if there is to be one.
    fn work(&self) -> Record {
        let Some(repository) = &self.agent.program.repository else { return self.converse(None) };
        let is_over = || self.lease.is_over();
        let Agent { client, secrets, .. } = self.agent;
        let checkout = match repository.check_out(client, self.claimed, secrets, &is_over) {
            Ok(checkout) => checkout,
            Err(error) => return self.trouble(&error).into(),
        };
        let mut record = checkout.share_during(|| self.converse(Some(&checkout)));
        let Saved { code, mut change, note, trouble } = checkout.save();
        if let Some(trouble) = trouble {
            self.agent.log("trouble", &trouble);
            self.remark(&trouble);
        }
        if record.ending == Ending::Done
            && let Err(error) = checkout.check(&mut change, &is_over)
        {
            record.ending = self.trouble(&error);
        }
        checkout.add_diff(&mut change);
        if let Some(failed) = change.check.as_ref().filter(|check| !check.succeeded) {
            self.remark("the check has failed:");
            failed.output.lines().for_each(|line| self.log.write(line));
        }
        if record.last_words.trim().is_empty() {
            change.note = Some(note).filter(|note| !note.is_empty());
        } else {
            record.last_words = render::join([record.last_words, note], "\n\n");
        }
        (record.code, record.change) = (code, Some(change));
        record
    }

    /// Resumes the agent's session if it has one, and else starts afresh.
    fn converse(&self, checkout: Option<&Checkout<'_>>) -> Record {
        // A session can itself be the fault, as when it has outgrown its model. But a last attempt
        // that started anew with each allowance would never end.
        let task = &self.claimed.task;
        let is_last = task.attempt >= limits::ATTEMPTS && !cap::has_interrupted(task);
        let resume = self.claimed.resume.as_ref();
        if let Some(resume) =
            resume.filter(|it| !is_last && self.turn.executable.resumes(&it.session))
        {
            let record = self.start(checkout, Some(resume));
            // Each runtime has other words for a session that it cannot find, and all say them first.
            if record.has_started || !matches!(record.ending, Ending::Failed(_)) {
                return record;
            }
            self.remark("the session is gone, so this run starts afresh");
        }
        self.start(checkout, None)
    }

    fn start(&self, checkout: Option<&Checkout<'_>>, resume: Option<&Resume>) -> Record {
        let Self { agent, claimed, lease, log, .. } = self;
        let briefing = resume.map_or(&claimed.briefing, |resume| &resume.briefing);
        let place = checkout.map(Checkout::briefing).unwrap_or_default();
        let (executable, takeover) =
            (self.turn.executable, relay::briefing(&agent.client, claimed));
        let parts = [briefing.trim_end(), &place, &takeover, &executable.briefing()];
        let input = render::join(parts.map(str::to_owned), "\n\n");
        let earlier = claimed.resume.as_ref().map(|resume| resume.session.clone());
        let mut launch = match self.launch(checkout, resume) {
            Ok(launch) => launch,
            Err(error) => return self.trouble(&error).into(),
        };
        let (runtime, refusals) = (executable.runtime(), launch.enclosure.refusals());
        let output =
            Output::new(Transcript::new(runtime, earlier, launch.secrets, refusals, log.clone()));

        let exit = process::run(
            agent,
            lease,
            launch.command,
            &mut launch.enclosure,
            input + "\n",
            &output,
        );
        let transcript = output.transcript();
        lease.set_progress(&transcript);
        let ending = match exit {
            Ok(exit) => Ending::of(exit, &transcript, self.cap, &ZonedDateTime::now()),
            Err(error) => {
                let program = executable.path.display();
                self.trouble(&anyhow::Error::new(error).context(format!("cannot run {program}")))
            }
        };
        let (has_started, mut last_words) = (transcript.has_started(), transcript.last_words());
        if !last_words.is_empty() {
            last_words = render::join([last_words, self.turn.note()], "\n\n");
        }
        Record { ending, has_started, last_words, code: None, change: None }
    }

    fn launch(&self, checkout: Option<&Checkout<'_>>, resume: Option<&Resume>) -> Result<Launch> {
        let Agent { id, program, secrets, .. } = self.agent;
        let folder = checkout.map_or(&*program.folder, Checkout::folder);
        let session = resume.map(|resume| &*resume.session.id);
        let executable = self.turn.executable;
        let mut command = self.agent.command(executable, self.claimed, folder, session, self.cap);
        checkout.inspect(|checkout| checkout.set_variables(&mut command));
        let reach = checkout.map_or_else(|| executable.reach.clone(), Checkout::reach);
        let enclosure = executable.sandbox.enclose(Role::Run(*id), &reach, &mut command)?;
        let secrets = checkout.map_or(secrets, Checkout::secrets);
        let (secrets, scratch) = (secrets.with_env_files(folder), enclosure.temporary_folder());
        let _masker = PostMasker::start(secrets.clone(), &scratch, folder, &mut command)
            .with_context(|| format!("cannot make a socket in {}", scratch.display()))?;
        Ok(Launch { command, secrets, _masker, enclosure })
    }

    fn trouble(&self, error: &anyhow::Error) -> Ending {
        // Ctrl-C reaches git as well.
        if self.lease.is_over() {
            return Ending::Stopped;
        }
        Ending::Trouble(self.agent.secrets.mask(&format!("{error:#}")))
    }

    /// Puts the first line of `text` in the run's log. The others are from the log.
    fn remark(&self, text: &str) {
        self.log.write(&format!("[runner] {}", text.lines().next().unwrap_or_default()));
    }

    /// A task that is no longer ours is reported too, since the service still keeps the last words.
    fn report(
        &self,
        Record { ending, last_words, code, change, .. }: &Record,
    ) -> Result<Task, Error> {
        let last_words = Some(last_words.clone()).filter(|words| !words.trim().is_empty());
        let runtime = self.turn.executable.runtime().map(|runtime| runtime.to_string());
        let report =
            Report { code: code.clone(), change: change.clone(), runtime, ..self.lease.progress() };
        let (action, limit, until) = match *ending {
            Ending::Done => {
                return self.lease.end(Action::Complete, &Report { result: last_words, ..report });
            }
            Ending::Failed(_) => (Action::Fail, None, None),
            Ending::Limited { limit, until, .. } => (Action::HandBack, Some(limit), until),
            Ending::Spent(_) | Ending::Relieved(_) | Ending::Trouble(_) | Ending::Stopped => {
                (Action::HandBack, None, None)
            }
        };
        let result = ending.cause().map(str::to_owned);
        let trouble = matches!(ending, Ending::Trouble(_));
        self.lease.end(action, &Report { result, last_words, limit, until, trouble, ..report })
    }

    /// Writes how the run has ended in the runner's own log.
    fn announce(&self, ending: &Ending, reported: &Result<Task, Error>) {
        let cause = String::from_iter(
            ending.cause().into_iter().flat_map(str::lines).map(|line| format!(": {line}")),
        );
        let (event, detail) = match (reported, ending) {
            (Err(error), _) => ("lost", format!(": {}", self.why_lost(error))),
            // The service may take a completion for a failure.
            (Ok(Task { state, error, .. }), Ending::Done) if *state != TaskState::Done => (
                "failed",
                format!(
                    ": {}",
                    render::optional(error.as_deref().and_then(|it| it.lines().next()))
                ),
            ),
            (Ok(_), Ending::Done) => ("done", cause),
            (Ok(_), Ending::Failed(_)) => ("failed", cause),
            (
                Ok(_),
                Ending::Spent(_) | Ending::Relieved(_) | Ending::Trouble(_) | Ending::Stopped,
            ) => ("handed back", cause),
            (Ok(_), Ending::Limited { limit, until, .. }) => {
                let why = match limit {
                    Limit::Provider => "a provider's limit",
                    Limit::Login => "a new login",
                };
                let until = until.map(|time| format!(" until {}", render::time(time)));
                ("parked", format!(" waits for {why}{}{cause}", until.unwrap_or_default()))
            }
        };
        self.agent.log(event, format_args!("task {}{detail}", render::task(&self.claimed.task)));
    }

    fn why_lost(&self, error: &Error) -> String {
        let task = || self.agent.client.task(self.claimed.task.id).ok();
        match error.status().and_then(|_| task()).map(|answer| answer.value) {
            Some(Task { state: TaskState::Cancelled, reason, .. }) => {
                format!("it was cancelled ({})", render::optional(reason))
            }
            Some(Task { cause: Some(cause), .. }) if cause.code == "paused" => {
                "it was stopped by a pause".into()
            }
            _ => error.to_string(),
        }
    }
}
