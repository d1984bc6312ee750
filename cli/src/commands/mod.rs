//! The commands: for each its arguments, and how its outcome is printed.

pub(crate) mod actas;
mod actor;
pub(crate) mod agent;
pub(crate) mod apply;
pub(crate) mod ask;
pub(crate) mod attention;
pub(crate) mod bootstrap;
pub(crate) mod budget;
pub(crate) mod comment;
pub(crate) mod completions;
pub(crate) mod console;
pub(crate) mod demo;
pub(crate) mod diff;
pub(crate) mod doctor;
pub(crate) mod down;
pub(crate) mod export;
pub(crate) mod forge;
pub(crate) mod give_up;
pub(crate) mod holds;
pub(crate) mod hook;
pub(crate) mod hooks;
pub(crate) mod human;
pub(crate) mod import;
pub(crate) mod inbox;
pub(crate) mod init;
mod instructions;
pub(crate) mod issue;
pub(crate) mod join;
pub(crate) mod leave;
pub(crate) mod mcp;
pub(crate) mod merge;
pub(crate) mod migrate;
pub(crate) mod notify;
pub(crate) mod pause;
mod place;
pub(crate) mod redact;
pub(crate) mod redrive;
mod refs;
pub(crate) mod reject;
pub(crate) mod run;
pub(crate) mod schedule;
pub(crate) mod send;
pub(crate) mod serve;
pub(crate) mod settings;
pub(crate) mod squad;
pub(crate) mod status;
pub(crate) mod task;
pub(crate) mod thread;
pub(crate) mod token;
pub(crate) mod up;
pub(crate) mod usage;
pub(crate) mod whoami;
pub(crate) mod why;

use std::num::NonZeroUsize;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use serde::de::DeserializeOwned;
use squadpost_local::runtime::Runtime;
use squadpost_wire::PageQuery;

#[derive(Debug, Default, clap::Args)]
struct Range {
    /// Stop after this many
    #[arg(long, value_name = "N")]
    limit: Option<NonZeroUsize>,
    /// Go on from where an earlier list stopped
    #[arg(long, allow_hyphen_values = true)]
    cursor: Option<String>,
}

impl From<Range> for PageQuery {
    fn from(range: Range) -> Self {
        Self { limit: range.limit.map(NonZeroUsize::get), cursor: range.cursor }
    }
}

/// Parses one of the API's codes, and lists them in the help.
fn code<T>(codes: &'static [&'static str]) -> impl TypedValueParser<Value = T>
where
    T: DeserializeOwned + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(codes).try_map(|code| serde_json::from_value(code.into()))
}

/// Parses a runtime's name, or the name of its package.
pub(crate) fn runtime() -> impl TypedValueParser<Value = Runtime> {
    fn spellings(runtime: Runtime) -> PossibleValue {
        PossibleValue::new(runtime.as_str()).aliases(match runtime {
            Runtime::Claude => Some("claude-code"),
            Runtime::Gemini => Some("gemini-cli"),
            Runtime::Codex | Runtime::Opencode => None,
        })
    }
    PossibleValuesParser::new(Runtime::ALL.map(spellings)).try_map(|name| {
        Runtime::ALL
            .into_iter()
            .find(|&runtime| spellings(runtime).matches(&name, false))
            .ok_or("no such runtime")
    })
}
