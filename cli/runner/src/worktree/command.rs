//! Runs git and `setup`, neither of which may hold a task for ever.

use std::io::{Read, Seek, Write};
use std::process::{Command, Output};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Result, bail, ensure};

use crate::guard::{Guarded, Request};
use crate::sandbox::Walls;

/// Whether to stop waiting for a command.
pub(super) type Unwanted<'a> = &'a dyn Fn() -> bool;

/// With these, git would work on whichever repository the runner was started from.
const REPOSITORY_VARIABLES: [&str; 7] = [
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_WORK_TREE",
];

pub(super) fn forget_repository(command: &mut Command) {
    for name in REPOSITORY_VARIABLES {
        command.env_remove(name);
    }
}

/// Waits for a command that may hang, and ends it with all that it started.
pub(super) fn supervised(
    command: &Command,
    patience: Duration,
    unwanted: Unwanted<'_>,
) -> Result<Output> {
    supervised_within(None, command, patience, unwanted)
}

pub(super) fn supervised_within(
    walls: Option<&Walls>,
    command: &Command,
    patience: Duration,
    unwanted: Unwanted<'_>,
) -> Result<Output> {
    let (mut stdout, mut stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    let files = [stdout.try_clone()?.into(), stderr.try_clone()?.into()];
    let mut guarded =
        Guarded::start(walls, command, String::new(), files, SystemTime::now() + patience)?;
    let started = Instant::now();
    let status = loop {
        // Renewed, so that only a runner that is suspended leaves it to the guard.
        guarded.run_until(SystemTime::now() + patience);
        match guarded.wait(Duration::from_millis(100))? {
            Some(status) => break status,
            None if started.elapsed() < patience && !unwanted() => {}
            None => {
                guarded.end(Request::Terminate)?;
                bail!("it was stopped after {} s", started.elapsed().as_secs());
            }
        }
    };
    let mut output = Output { status, stdout: Vec::new(), stderr: Vec::new() };
    for (file, bytes) in [(&mut stdout, &mut output.stdout), (&mut stderr, &mut output.stderr)] {
        file.rewind()?;
        file.read_to_end(bytes)?;
    }
    Ok(output)
}

/// For a command's standard input.
pub(super) fn input(bytes: &[u8]) -> Result<std::fs::File> {
    let mut file = tempfile::tempfile()?;
    file.write_all(bytes)?;
    file.rewind()?;
    Ok(file)
}

/// What a command that succeeded printed, or else an error with the end of its complaint.
pub(super) fn succeeded(output: Output) -> Result<Vec<u8>> {
    const SHOWN_BYTES: usize = 1000;
    let said = if output.stderr.is_empty() { &output.stdout } else { &output.stderr };
    let end = String::from_utf8_lossy(&said[said.len().saturating_sub(SHOWN_BYTES)..]);
    ensure!(output.status.success(), "{} ({})", end.trim(), output.status);
    Ok(output.stdout)
}
