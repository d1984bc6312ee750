//! Shows that walls hold on this machine, before any run relies on them.

use std::fs;
use std::io::{self, Read};
use std::process::{self, Command};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};

use super::Walls;
use crate::guard::Guarded;

const PATIENCE: Duration = Duration::from_mins(1);

/// Says what is wrong, if anything, and then that it has run.
const PROBE: &str = r#"
echo new >own/file && read -r _ <own/file || echo "it cannot use its own folder"
read -r _ <kept || echo "it cannot read an ordinary file"
! (: <hidden) 2>own/errors || echo "it can read a hidden file"
! (: >>kept) 2>own/errors || echo "it can write outside its folder"
! (: <"/proc/$1/environ") 2>own/errors || echo "it can read the runner's environment"
echo ran
"#;

pub(crate) fn prove() -> Result<()> {
    probe().context(
        "runs cannot be confined on this machine. To have them run with all your reach, give \
         --no-sandbox, or `sandbox = false` in the team file",
    )
}

fn probe() -> Result<()> {
    let scratch = tempfile::Builder::new().prefix("squadpost-proof-").tempdir()?;
    let [own, kept, hidden] = ["own", "kept", "hidden"].map(|name| scratch.path().join(name));
    fs::create_dir(&own)?;
    [&kept, &hidden].into_iter().try_for_each(|file| fs::write(file, "planted\n"))?;
    let mut walls = Walls::new(true);
    walls.allow_writing(&own);
    walls.hide(&hidden);

    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", PROBE, "sh", &process::id().to_string()]).current_dir(scratch.path());
    let (mut output, writer) = io::pipe()?;
    let outputs = [writer.try_clone()?.into(), writer.into()];
    let until = SystemTime::now() + PATIENCE;
    Guarded::start(Some(&walls), &shell, String::new(), outputs, until)?.wait(PATIENCE)?;
    let mut said = String::new();
    output.read_to_string(&mut said)?;
    let faults = Vec::from_iter(said.lines().filter(|line| *line != "ran")).join("; ");
    ensure!(faults.is_empty(), "a confined command was tried, and {faults}");
    ensure!(!said.is_empty(), "a confined command was tried, and did not run");
    Ok(())
}
