//! `cargo xtask runtimes`: the real agent runtimes, under the runner and with hooks, on a mock model.

use std::env;
use std::path::Path;

use anyhow::{Context, Result};

use crate::process::{Run, command};
use crate::project;
use crate::steps::{self, Step};
use crate::tools::Tools;

const CLAUDE: &str = "@anthropic-ai/claude-code@2.1.358";
const CODEX: &str = "@openai/codex@0.177.3";
const GEMINI: &str = "@google/gemini-cli@0.72.0";
const OPENCODE: &str = "opencode-ai@1.19.5";

/// What each runtime goes through by itself.
const TRIALS: [&str; 4] = ["runner", "confined", "budget", "live"];

/// The steps that have both Claude Code and Codex.
const TOGETHER: [&str; 2] = ["fallback", "night"];

const STEPS: &[Step<Vec<String>>] = &[
    Step { name: "claude", about: "Claude Code", run: |it| alone("claude", CLAUDE, it) },
    Step { name: "codex", about: "Codex", run: |it| alone("codex", CODEX, it) },
    Step { name: "gemini", about: "Gemini CLI", run: |it| alone("gemini", GEMINI, it) },
    Step { name: "opencode", about: "opencode", run: |it| alone("opencode", OPENCODE, it) },
    Step {
        name: "fallback",
        about: "Codex takes over from Claude Code",
        run: |_| together("fallback"),
    },
    Step {
        name: "night",
        about: "examples/overnight, with Claude Code and Codex",
        run: |_| together("night"),
    },
];

/// Nothing but loopback, and no process that outlives the trial.
const ISOLATION: [&str; 5] = ["--map-root-user", "--net", "--pid", "--kill-child", "--mount-proc"];

#[derive(Debug, clap::Args)]
pub(crate) struct Options {
    /// The runtimes to run [default: all]
    #[arg(value_parser = steps::names(STEPS))]
    runtimes: Vec<String>,
    /// Try them only under the runner, in its sandbox, under a budget, or as live sessions
    #[arg(long, value_parser = TRIALS)]
    only: Option<String>,
}

pub(crate) fn run(Options { runtimes: named, only }: &Options) -> Result<()> {
    let trials = TRIALS.into_iter().filter(|&name| only.as_ref().is_none_or(|only| only == name));
    let chosen =
        steps::chosen(STEPS, named).filter(|it| only.is_none() || !TOGETHER.contains(&it.name));
    steps::run(chosen, &mut trials.map(str::to_owned).collect())
}

fn alone(runtime: &str, package: &str, trials: &[String]) -> Result<()> {
    try_out(runtime, &Tools::npm(runtime, &[package])?.modules(), trials)
}

fn together(trial: &str) -> Result<()> {
    try_out("claude", &Tools::npm("night", &[CLAUDE, CODEX])?.modules(), &[trial.to_owned()])
}

fn try_out(runtime: &str, modules: &Path, trials: &[String]) -> Result<()> {
    let squadpost = project::debug_binary("squadpost")?;
    // A version manager's shim would not find its interpreter in an emptied environment.
    let python = command("python3").args(["-c", "import sys; print(sys.executable)"]).read()?;
    let node = command("node").args(["--print", "process.execPath"]).read()?;
    let programs = [squadpost.as_path(), Path::new(node.trim())].map(Path::parent);
    let system = ["/usr/bin", "/bin", "/usr/sbin", "/sbin"].map(Path::new);

    let mut trial = command("unshare");
    trial.env_clear().env("PATH", env::join_paths(programs.into_iter().flatten().chain(system))?);
    trial.args(ISOLATION).args(["sh", "-c", r#"ip link set lo up && "$@""#, "sh"]);
    // As an ordinary user from here on: Claude Code gives root no full access.
    trial.args(["unshare", "--map-user=1000", "--map-group=1000"]);
    trial.args([python.trim(), "-B", "xtask/runtimes/trial.py", runtime]).arg(modules).args(trials);
    trial
        .run()
        .context("the trial failed; it needs Linux with user namespaces, iproute2 and openssl")
}
