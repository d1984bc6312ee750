//! `cargo xtask test`: every test, as steps that share one deployed stack.

mod agents;
mod forge;
mod fuzz;
mod mcp;
mod suites;
mod webhooks;

use anyhow::{Result, bail};

use crate::stack::{self, TestStack};
use crate::steps::{self, Step};
use crate::{compat, project};

/// The steps that need only Rust and Python.
const USUAL: &[Step<Shared>] = &[
    Step { name: "workspace", about: "The tests that need only Rust", run: suites::workspace },
    Step { name: "outbox", about: "The API's suite, all through the outbox", run: suites::outbox },
    Step { name: "e2e", about: "The API's suite, on the stack", run: suites::e2e },
    Step { name: "cli", about: "The command line's suite, on the stack", run: suites::cli },
    Step { name: "ignored", about: "The tests that `cargo test` leaves out", run: suites::ignored },
    Step { name: "mcp", about: "Two agents, through the official MCP client", run: mcp::run },
];

/// The steps that only `--all` or their name runs.
const FURTHER: &[Step<Shared>] = &[
    Step { name: "rest", about: "The API's suite, on the REST variant", run: suites::rest },
    Step { name: "localstack-sqs", about: "The queue on LocalStack's SQS", run: suites::sqs },
    Step { name: "fuzz", about: "schemathesis, on the local service", run: fuzz::run },
    Step { name: "console", about: "The console, in Chromium", run: |_| crate::console::test() },
    Step { name: "console-stack", about: "Its main flows, on the stack", run: console_on_stack },
    Step { name: "manual", about: "The curl and Python agents of docs/api.md", run: agents::run },
    Step { name: "webhooks", about: "Signatures, by `standardwebhooks`", run: webhooks::run },
    Step { name: "github", about: "The bridge, on GitHub's own payloads", run: forge::github },
    Step { name: "gitea", about: "The bridge and a squad, on a real Gitea", run: forge::gitea },
    Step { name: "gitea-stack", about: "The same, on the stack", run: forge::gitea_on_the_stack },
    Step { name: "wheel", about: "A debug build, installed by pip", run: wheel },
    Step { name: "compat", about: "Earlier releases' data", run: |_| compat::run_all() },
];

#[derive(Debug, clap::Args)]
#[group(skip)]
pub(crate) struct Options {
    /// The steps to run [default: those before `rest`]
    #[arg(value_parser = steps::names(USUAL.iter().chain(FURTHER)))]
    steps: Vec<String>,
    /// Run every step; some need micromamba, curl, jq, Node.js or Chromium
    #[arg(long, conflicts_with = "steps")]
    all: bool,
    #[command(flatten)]
    stack: stack::Options,
    /// Arguments for the test binaries, such as part of a test's name
    #[arg(last = true, value_name = "FILTER")]
    filters: Vec<String>,
}

pub(crate) fn run(options: Options) -> Result<()> {
    let every = USUAL.iter().chain(FURTHER);
    let chosen: Vec<_> = match (options.all, options.steps.as_slice()) {
        (true, _) => every.collect(),
        (false, []) => USUAL.iter().collect(),
        (false, names) => every.filter(|step| names.iter().any(|name| name == step.name)).collect(),
    };
    steps::run(chosen, &mut Shared { options, stack: None })
}

fn wheel(_: &mut Shared) -> Result<()> {
    crate::wheel::make(&project::debug_binary("squadpost")?, project::scratch()?.path()).map(drop)
}

fn console_on_stack(shared: &mut Shared) -> Result<()> {
    crate::console::test_on(shared.stack()?)
}

/// What the steps have in common.
#[derive(Debug)]
struct Shared {
    options: Options,
    stack: Option<Result<TestStack>>,
}

impl Shared {
    /// The stack, which the first step to ask deploys. A failed deployment is not tried again.
    fn stack(&mut self) -> Result<&TestStack> {
        match self.stack.get_or_insert_with(|| TestStack::deploy(&self.options.stack)) {
            Ok(stack) => Ok(stack),
            Err(error) => bail!("could not deploy the stack: {error:#}"),
        }
    }
}
