//! The `squadpost` command: its arguments, and what it prints. The crates beside this one do the
//! work.

mod body;
mod command;
mod commands;
mod context;
mod exit;
mod help;
mod terminal;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use self::command::Cli;

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    // The groups are laid out only once it is known that no command is going to run.
    let cli = Cli::try_parse().unwrap_or_else(|error| {
        help::grouped(Cli::command()).try_get_matches().err().unwrap_or(error).exit()
    });
    cli.run().unwrap_or_else(|error| exit::report(&error)).into()
}
