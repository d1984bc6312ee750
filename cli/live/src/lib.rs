//! Live agents: sessions of an agent runtime that get their mail while they work.
//!
//! A folder has saved [identities](identity). A [session] of a runtime acts as one of them while
//! it holds that agent's [seat], and its [hook]s deliver the mail and claim its [tasks].

pub mod actas;
pub mod agents;
pub mod choice;
mod clock;
mod digest;
pub mod hook;
pub mod identity;
pub mod install;
mod introduction;
pub mod join;
pub mod leave;
pub mod mcp;
mod parts;
mod process;
pub mod reader;
mod repeat;
pub mod seat;
pub mod session;
mod tasks;
pub mod watch;

/// `text` as one word of a shell command.
fn shell_word(text: &str) -> String {
    shlex::try_quote(&text.replace('\0', "")).unwrap_or_default().into_owned()
}

/// A name as an argument of `squadpost`, where it must not pass for an option.
fn name_word(name: &str) -> String {
    if name.starts_with('-') { shell_word(&format!("@{name}")) } else { shell_word(name) }
}
