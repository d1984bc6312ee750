//! What a command's output comes to: its last words, usage, session and errors.

use std::time::Duration;

use squadpost_domain::Limit;
use squadpost_domain::run::{Session, Usage};
use squadpost_domain::text::head;
use squadpost_local::runtime::Runtime;
use squadpost_render as render;

use crate::log::RunLog;
use crate::output::{Tail, printable};
use crate::sandbox::Refusals;
use crate::secrets::Secrets;
use crate::stream::{Capped, Event, Parser, Reset};
use crate::usage;

const CALL_BYTES: usize = 200;
/// Of the end of each shell command's output.
const OUTPUT_LINES: usize = 8;
const DENIALS: usize = 10;
/// Of each part of a failure's cause.
const CAUSE_BYTES: usize = 600;
/// For a runtime to exit in, once its model has answered.
const TIME_TO_EXIT: Duration = Duration::from_secs(10);
/// A plain command's report may be its last deed but one, and nothing tells whether it is.
const TIME_AFTER_A_REPORT: Duration = Duration::from_secs(1);

/// All text in here is masked and printable.
#[derive(Debug)]
pub(crate) struct Transcript {
    runtime: Option<Runtime>,
    parser: Parser,
    secrets: Secrets,
    refusals: Option<Refusals>,
    log: RunLog,
    /// The agent's last session on the thread, whether or not this run resumes it.
    earlier: Option<Session>,
    session_id: Option<String>,
    said: Option<String>,
    text: Tail,
    stderr: Tail,
    denied: Vec<String>,
    used: Usage,
    session_used: Option<Usage>,
    has_worked: bool,
    is_busy: bool,
    has_answered: bool,
    has_finished: bool,
    is_awaiting: bool,
    capped: Option<Capped>,
    limit: Option<(Limit, Option<Reset>)>,
    error: Option<String>,
}

impl Transcript {
    pub(crate) fn new(
        runtime: Option<Runtime>,
        earlier: Option<Session>,
        secrets: Secrets,
        refusals: Option<Refusals>,
        log: RunLog,
    ) -> Self {
        Self {
            runtime,
            parser: Parser::new(runtime),
            secrets,
            refusals,
            log,
            earlier,
            session_id: None,
            said: None,
            text: Tail::default(),
            stderr: Tail::default(),
            denied: Vec::new(),
            used: Usage::default(),
            session_used: None,
            has_worked: false,
            is_busy: false,
            has_answered: false,
            has_finished: false,
            is_awaiting: false,
            capped: None,
            limit: None,
            error: None,
        }
    }

    pub(crate) fn stdout(&mut self, line: &str) {
        self.parser.line(line).into_iter().for_each(|event| self.take(event));
        self.look_for_refusals(line);
    }

    /// Returns the line as it was logged.
    pub(crate) fn stderr(&mut self, line: &str) -> String {
        let line = self.clean(line);
        self.log.write(&format!("[stderr] {line}"));
        self.stderr.push_line(&line);
        self.look_for_refusals(&line);
        line
    }

    fn look_for_refusals(&mut self, line: &str) {
        let hints = self.refusals.as_mut().map(|it| it.read(line).to_vec()).unwrap_or_default();
        for hint in hints {
            let hint = self.clean(&hint);
            self.log.write(&format!("[runner] the sandbox seems to have refused that; see {hint}"));
        }
    }

    fn refused(&self) -> String {
        self.clean(&self.refusals.as_ref().map(Refusals::note).unwrap_or_default())
    }

    /// `code` is the exit status of a command that ended by itself.
    pub(crate) fn end(&mut self, code: Option<i32>) {
        self.parser.end(code).into_iter().for_each(|event| self.take(event));
    }

    pub(crate) fn take(&mut self, event: Event) {
        match event {
            Event::Session(id) => self.session_id = Some(id),
            Event::Said(words) => {
                let words = self.clean(&words);
                // Claude Code's result repeats its last message.
                if self.said.as_ref() != Some(&words) {
                    self.log.write(&words);
                }
                (self.said, self.has_worked, self.limit) = (Some(words), true, None);
            }
            Event::Aside(words) => {
                let both = self.said.take().into_iter().chain([self.clean(&words)]);
                self.said = Some(render::join(both, "\n\n"));
            }
            Event::Remark(remark) => self.log.write(&format!("[note] {}", self.clean(&remark))),
            Event::Text(line) => {
                let line = self.clean(&line);
                self.log.write(&line);
                self.text.push_line(&line);
            }
            Event::Tool(call) => {
                self.log.write(&format!("[tool] {}", self.brief(&call)));
                (self.has_worked, self.limit) = (true, None);
            }
            Event::Ran(status, output) => self.log_command(status, &output),
            Event::Denied(call) => {
                let call = self.brief(&call);
                self.log.write(&format!("[denied] {call}"));
                if self.denied.len() < DENIALS && !self.denied.contains(&call) {
                    self.denied.push(call);
                }
            }
            Event::Busy(is_busy) => self.is_busy = is_busy,
            Event::Answered(has_answered) => self.has_answered = has_answered,
            Event::Finished(has_finished) => self.has_finished = has_finished,
            Event::Awaiting(is_awaiting) => self.is_awaiting = is_awaiting,
            Event::Capped(capped) => self.capped = Some(capped),
            Event::Used(used) => self.used = self.used.max(used),
            Event::SessionUsed(used) => self.session_used = Some(used),
            Event::Limited(limit, reset) => {
                self.limit = Some((limit, reset.or(self.limit.and_then(|(_, reset)| reset))));
            }
            Event::Failed(error) => {
                let error = self.clean(&error);
                self.log.write(&format!("[error] {error}"));
                self.error = Some(error);
            }
        }
    }

    fn log_command(&self, status: Option<i64>, output: &str) {
        let lines = Vec::from_iter(output.trim_end().lines());
        for line in &lines[lines.len().saturating_sub(OUTPUT_LINES)..] {
            self.log.write(&format!("[output] {}", self.brief(line)));
        }
        status.inspect(|status| self.log.write(&format!("[exit] {status}")));
    }

    fn clean(&self, text: &str) -> String {
        self.secrets.mask(&printable(text))
    }

    /// One short line. It is masked first, since a secret that is cut in two would not be found.
    fn brief(&self, call: &str) -> String {
        let call = self.clean(call);
        let cut = if call.len() > CALL_BYTES { "…" } else { "" };
        format!("{}{cut}", render::one_line(head(&call, CALL_BYTES)))
    }

    pub(crate) fn runtime(&self) -> Option<Runtime> {
        self.runtime
    }

    pub(crate) fn is_busy(&self) -> bool {
        self.is_busy
    }

    /// Whether a runtime has closed its turn with an answer.
    pub(crate) fn has_finished(&self) -> bool {
        self.has_finished
    }

    /// Whether all that is left to the runtime is to exit.
    pub(crate) fn has_nothing_to_add(&self) -> bool {
        self.has_finished && self.has_answered && !self.is_awaiting
    }

    pub(crate) fn has_error(&self) -> bool {
        self.error.is_some()
    }

    pub(crate) fn limit(&self) -> Option<(Limit, Option<Reset>)> {
        self.limit
    }

    pub(crate) fn session_id(&self) -> Option<&str> {
        self.session_id.as_deref()
    }

    pub(crate) fn capped(&self) -> Option<Capped> {
        self.capped
    }

    /// How long the run may go on past its allowance, so that finished work is not thrown away.
    pub(crate) fn grace(&self) -> Duration {
        match self.runtime {
            None => TIME_AFTER_A_REPORT,
            Some(_) if self.has_answered => TIME_TO_EXIT,
            Some(_) => Duration::ZERO,
        }
    }

    /// Whether there is any sign that a model has answered.
    pub(crate) fn has_worked(&self) -> bool {
        self.has_worked || !self.text.is_blank()
    }

    /// Whether the runtime got as far as opening its session.
    pub(crate) fn has_started(&self) -> bool {
        self.session_id.is_some() || self.has_worked
    }

    /// This run's own so far, if any of it is known.
    pub(crate) fn usage(&self) -> Option<Usage> {
        let share = |totals| usage::share(totals, self.used_before(), self.used);
        Some(self.session_used.map_or(self.used, share)).filter(|used| !used.is_unknown())
    }

    /// A session in which nothing has happened may not even hold its briefing, and is left out.
    pub(crate) fn session(&self) -> Option<Session> {
        let tokens = self.usage().and_then(|used| used.input_tokens).unwrap_or(0);
        Some(Session {
            runtime: self.runtime?.as_str().to_owned(),
            id: self.session_id.clone().filter(|_| self.has_worked || tokens > 0)?,
            totals: self.session_used.unwrap_or_else(|| usage::sum(self.used_before(), self.used)),
        })
    }

    fn used_before(&self) -> Usage {
        let same = self.earlier.as_ref().filter(|it| Some(&it.id) == self.session_id.as_ref());
        same.map(|session| session.totals).unwrap_or_default()
    }

    /// The model's last message or else the plain output, and what it was denied.
    pub(crate) fn last_words(&self) -> String {
        let words = render::join([self.words().answer(), self.refused()], "\n\n");
        if self.denied.is_empty() {
            return words;
        }
        // Indented, the calls are code and wake nobody, even after a fence that was left open.
        let denied = format!(
            "This run was denied these tools. The runner's `access` and `allow` can grant them.\n\n{}",
            render::indent(&self.denied.join("\n"))
        );
        render::join([words, denied], "\n\n")
    }

    fn words(&self) -> Tail {
        let Some(said) = &self.said else { return self.text.clone() };
        let mut words = Tail::default();
        words.push_line(said);
        words
    }

    /// `headline`, and whatever the output has to say about a failure.
    pub(crate) fn cause(&self, headline: &str) -> String {
        let details = match self.error.as_deref().filter(|error| !error.is_empty()) {
            Some(error) => vec![head(error, 2 * CAUSE_BYTES).to_owned()],
            None => vec![self.text.last(CAUSE_BYTES), self.stderr.last(2 * CAUSE_BYTES)],
        };
        render::join([headline.to_owned()].into_iter().chain(details).chain([self.refused()]), "\n")
    }
}
