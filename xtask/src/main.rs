//! The commands for working on the project, one to a module: `cargo xtask --help` lists them.

mod aws;
mod bench;
mod compat;
mod console;
mod daemon;
mod deploy;
mod dist;
mod emulator;
mod lint;
mod manual;
mod package;
mod plugin;
mod process;
mod project;
mod runtimes;
mod service;
mod stack;
mod steps;
mod template;
mod test;
mod tools;
mod wheel;
mod wire_types;

use std::process::ExitCode;

use clap::Parser;

/// Commands for working on Squadpost.
#[derive(Debug, Parser)]
#[command(bin_name = "cargo xtask")]
enum Command {
    /// Run the tests, on the local service and on a stack deployed to an emulator
    Test(test::Options),
    /// Check formatting, lints, the template, licences and the workflow
    Lint(lint::Options),
    /// Check that today's code finishes the work that earlier releases began
    Compat(compat::Options),
    /// Generate the console's types from docs/openapi.json
    WireTypes,
    /// Run the real agent runtimes, with the hooks, on a mock model
    Runtimes(runtimes::Options),
    /// Measure speed, memory and cost against their targets
    Bench(bench::Options),
    /// Keep a stack up on an emulator, and print its URL and token
    Stack(stack::Options),
    /// Build the functions for Lambda, and put them beside the template
    Package(package::Options),
    /// Build, deploy to AWS and bootstrap
    Deploy(deploy::Options),
    /// Make the release archive and the wheel, and try them
    Dist(dist::Options),
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Test(options) => test::run(options),
        Command::Lint(options) => lint::run(&options),
        Command::Compat(options) => compat::run(&options),
        Command::WireTypes => wire_types::write(),
        Command::Runtimes(options) => runtimes::run(&options),
        Command::Bench(options) => bench::run(&options),
        Command::Stack(options) => stack::run(&options),
        Command::Package(options) => package::run(&options),
        Command::Deploy(options) => deploy::run(&options),
        Command::Dist(options) => dist::run(&options),
    };
    outcome.map_or_else(
        |error| {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn the_options_of_every_command_are_consistent() {
        super::Command::command().debug_assert();
    }
}
