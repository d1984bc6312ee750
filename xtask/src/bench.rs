//! `cargo xtask bench`: builds what the chosen rows need, and has `bench/` measure them.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};
use clap::ValueEnum;

use crate::process::{Run, command};
use crate::project::{self, cargo};
use crate::stack::{self, TestStack};
use crate::template::Template;
use crate::tools::Tools;

#[derive(Debug, clap::Args)]
pub(crate) struct Options {
    /// The rows of docs/performance.md to measure [default: all]
    rows: Vec<Row>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum Row {
    /// `send`, `inbox` and send-to-wake, against hcom
    Commands,
    /// `hook` with no mail, against an empty process
    Hook,
    /// Comments a second from 64 clients, against bare SQLite
    Throughput,
    /// 10,000 agents and a million messages, against a tenth of each
    Scale,
    /// Lists, claims and resumes, against a tenth of the history
    Reads,
    /// The local service, idle and with 2,000 long polls
    Memory,
    /// Round trips and capacity units
    Store,
    /// Each function's start, memory and zip, against a bare function
    Functions,
    /// From a comment to an idle runner's claim on MiniStack, against polling
    Push,
    /// A month on AWS, calculated from the counts
    Bill,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    ensure!(cfg!(target_os = "linux"), "the benchmarks need Linux");
    let rows = if options.rows.is_empty() { Row::value_variants() } else { &options.rows };
    let (debug, release): (Vec<_>, Vec<_>) =
        rows.iter().partition(|row| matches!(row, Row::Push | Row::Store | Row::Bill));
    if !release.is_empty() {
        run_release_builds(&release)?;
    }
    if !debug.is_empty() {
        run_debug_builds(&debug)?;
    }
    Ok(())
}

/// Counts do not depend on the build, and on an emulator the emulator takes most of the time.
fn run_debug_builds(rows: &[Row]) -> Result<()> {
    let mut bench = command(project::debug_binary("squadpost-bench")?);
    let mut stacks = Vec::new();
    if rows.contains(&Row::Push) {
        for (name, parameters) in [("PUSHING", &[][..]), ("POLLING", &["Push=false"])] {
            let stack = TestStack::deploy_with(&stack::Options::default(), parameters)?;
            bench.env(format!("{name}_URL"), &stack.url).env(format!("{name}_TOKEN"), &stack.token);
            stacks.push(stack);
        }
    }
    measure(&mut bench, rows).inspect_err(|_| stacks.iter().for_each(TestStack::keep_logs))
}

fn run_release_builds(rows: &[Row]) -> Result<()> {
    let harness = install(&programs(rows)?)?.join("squadpost-bench");
    let mut bench = command(&harness);
    if rows.contains(&Row::Commands) {
        let hcom = Tools::python("hcom")?.bin().join("hcom");
        // The peer gets no network but loopback, and our side the same.
        bench = command("unshare");
        bench.args(["--map-root-user", "--net", "sh", "-c", r#"ip link set lo up && exec "$@""#]);
        bench.arg("sh").arg(&harness).arg("--hcom").arg(hcom);
    }
    measure(&mut bench, rows)
}

fn measure(bench: &mut Command, rows: &[Row]) -> Result<()> {
    let names = rows.iter().filter_map(Row::to_possible_value).map(|it| it.get_name().to_owned());
    bench.arg("--folder").arg(project::target("bench")).args(names).run()
}

fn programs(rows: &[Row]) -> Result<Vec<String>> {
    let mut programs = vec!["squadpost-bench".to_owned()];
    if rows.iter().any(|&row| row != Row::Functions) {
        programs.push("squadpost".to_owned());
    }
    if rows.contains(&Row::Functions) {
        let functions = Template::load()?.functions();
        programs.extend(functions.iter().map(|name| format!("squadpost-{name}")));
        programs.push("bare-function".to_owned());
    }
    Ok(programs)
}

/// Builds the programs and copies them to a folder, as the peer is copied by its installer. A file
/// that a linker has just written starts more slowly, and writing a build back slows every sync.
fn install(programs: &[String]) -> Result<PathBuf> {
    let mut build = cargo();
    build.args(["build", "--locked", "--release", "--workspace"]);
    build.args(programs.iter().map(|name| format!("--bin={name}"))).run()?;

    let folder = project::target("bench/bin");
    project::clear(&folder)?;
    for name in programs {
        fs::copy(project::target("release").join(name), folder.join(name))?;
    }
    command("sync").run()?;
    Ok(folder)
}
