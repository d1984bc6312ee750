//! Reads what a runtime prints, a line at a time. Nothing here does I/O or looks at a clock.

mod claude;
mod codex;
mod gemini;
mod opencode;
mod outage;
mod reset;
#[cfg(test)]
mod tests;

use std::fmt::Debug;

use serde_json::Value;
use squadpost_domain::Limit;
use squadpost_domain::run::{Usage, Usd};
use squadpost_local::runtime::Runtime;

use self::outage::outage;
pub use self::reset::Reset;

/// What a line of output means, in the same terms for every runtime.
#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    /// The runtime has opened the session with this id.
    Session(String),
    /// A message of the model's. The last one is the run's last words.
    Said(String),
    /// What the model has said after its answer, which it adds to.
    Aside(String),
    /// Worth a line in the log, and no more: a warning, a retry, a subagent's message.
    Remark(String),
    /// A line that is not the runtime's JSON.
    Text(String),
    /// The model has called a tool, which is described here.
    Tool(String),
    /// A shell command has ended, with this status if the runtime tells it, and this output.
    Ran(Option<i64>, String),
    Denied(String),
    /// Whether a tool is at work, so that silence is to be expected.
    Busy(bool),
    /// What this run has used so far.
    Used(Usage),
    /// What the session has used, in this run and in those before it.
    SessionUsed(Usage),
    /// The provider has refused a request. That is the cause if the run goes on to fail.
    Limited(Limit, Option<Reset>),
    /// The runtime has stopped at a cap of its own.
    Capped(Capped),
    /// Whether the model seems to have given its final answer, so that nothing more will be spent.
    Answered(bool),
    /// Whether the runtime has closed its turn with that answer. Nothing else makes a run done.
    Finished(bool),
    /// Whether work in the background may give a finished run more to say.
    Awaiting(bool),
    Failed(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Capped {
    Dollars,
    /// Before any tool had run.
    DollarsAtFirstCall,
    /// By the call that gave the final answer, so the work is done whatever the exit status.
    DollarsAtLastCall,
    Turns,
}

/// One runtime's JSON.
trait Dialect: Debug + Send {
    /// `None` if the line is not of this dialect.
    fn read(&mut self, line: &Value) -> Option<Vec<Event>>;

    /// What is left to tell once the runtime has ended, with `code` if it did so by itself.
    fn end(&mut self, _code: Option<i32>) -> Vec<Event> {
        Vec::new()
    }
}

/// The parser of one run's standard output.
#[derive(Debug)]
pub struct Parser(Option<Box<dyn Dialect>>);

impl Parser {
    /// Without a runtime, every line is text.
    pub fn new(runtime: Option<Runtime>) -> Self {
        Self(runtime.map(|runtime| -> Box<dyn Dialect> {
            match runtime {
                Runtime::Claude => Box::<claude::Claude>::default(),
                Runtime::Codex => Box::new(codex::Codex),
                Runtime::Gemini => Box::<gemini::Gemini>::default(),
                Runtime::Opencode => Box::<opencode::Opencode>::default(),
            }
        }))
    }

    pub fn line(&mut self, line: &str) -> Vec<Event> {
        let dialect = self.0.as_mut();
        let events = dialect.and_then(|dialect| dialect.read(&serde_json::from_str(line).ok()?));
        events.unwrap_or_else(|| vec![Event::Text(line.to_owned())])
    }

    pub fn end(&mut self, code: Option<i32>) -> Vec<Event> {
        self.0.as_mut().map(|dialect| dialect.end(code)).unwrap_or_default()
    }
}

/// Whether an id can stand on a command line without being taken for an option.
pub fn is_session_id(id: &str) -> bool {
    id.len() <= 128
        && id.starts_with(|c: char| c.is_ascii_alphanumeric())
        && id.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_'))
}

fn session(id: &Value) -> Option<Event> {
    id.as_str().filter(|id| is_session_id(id)).map(|id| Event::Session(id.to_owned()))
}

fn said(words: &str) -> Option<Event> {
    (!words.trim().is_empty()).then(|| Event::Said(words.to_owned()))
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// The sum of those of `counts` that are given.
fn tokens<const N: usize>(counts: [&Value; N]) -> Option<u64> {
    counts.into_iter().filter_map(Value::as_u64).reduce(u64::saturating_add)
}

fn dollars(value: &Value) -> Option<Usd> {
    Usd::from_dollars(value.as_f64()?)
}

/// Gemini's `output` leaves out its thinking, which is paid for all the same.
pub(crate) fn usage_with_total(
    input: &Value,
    cached: &Value,
    output: &Value,
    total: &Value,
) -> Usage {
    let used = usage_with_cached(input, cached, output);
    let rest = total.as_u64().zip(input.as_u64()).map(|(total, input)| total.saturating_sub(input));
    Usage { output_tokens: used.output_tokens.max(rest), ..used }
}

/// For the runtimes whose count of input tokens includes the cached ones.
pub(crate) fn usage_with_cached(input: &Value, cached: &Value, output: &Value) -> Usage {
    let cached_tokens = cached.as_u64();
    Usage {
        input_tokens: input.as_u64().map(|all| all.saturating_sub(cached_tokens.unwrap_or(0))),
        cached_tokens,
        output_tokens: output.as_u64(),
        ..Usage::default()
    }
}

/// A tool's name, and the part of its input that says most.
fn tool_call(name: &Value, input: &Value) -> String {
    let telling = ["command", "file_path", "filePath", "pattern", "url", "query", "description"];
    match telling.into_iter().find_map(|key| input[key].as_str()) {
        Some(subject) => format!("{}: {subject}", text(name)),
        None if input.is_null() => text(name).to_owned(),
        None => format!("{}: {input}", text(name)),
    }
}
