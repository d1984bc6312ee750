//! Runs git and `setup`, neither of which may hold a task for ever.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::process::{Command, ExitStatus, Output};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Result, bail, ensure};

use crate::guard::{Guarded, Request};
use crate::sandbox::Walls;

/// Whether to stop waiting for a command.
pub(super) type Unwanted<'a> = &'a dyn Fn() -> bool;

/// A command may print without end.
const MOST_OUTPUT: u64 = 64 * 1024 * 1024;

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
    let started = Instant::now();
    match until(walls, command, patience, unwanted)? {
        (Some(status), [stdout, stderr]) => Ok(Output { status, stdout, stderr }),
        (None, _) => bail!("it was stopped after {} s", started.elapsed().as_secs()),
    }
}

/// Its status, unless it had to be stopped, and what it wrote to its two outputs.
pub(super) fn until(
    walls: Option<&Walls>,
    command: &Command,
    patience: Duration,
    unwanted: Unwanted<'_>,
) -> Result<(Option<ExitStatus>, [Vec<u8>; 2])> {
    let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    let files = [stdout.try_clone()?.into(), stderr.try_clone()?.into()];
    let mut guarded =
        Guarded::start(walls, command, String::new(), files, SystemTime::now() + patience)?;
    let started = Instant::now();
    let status = loop {
        // Renewed, so that only a runner that is suspended leaves it to the guard.
        guarded.run_until(SystemTime::now() + patience);
        match guarded.wait(Duration::from_millis(100))? {
            None if started.elapsed() < patience && !unwanted() => {}
            None => break guarded.end(Request::Terminate).map(|()| None)?,
            status => break status,
        }
    };
    let end_of = |mut file: File| -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(MOST_OUTPUT)))?;
        file.read_to_end(&mut bytes)?;
        Ok(bytes)
    };
    Ok((status, [end_of(stdout)?, end_of(stderr)?]))
}

/// For a command's standard input.
pub(super) fn input(bytes: &[u8]) -> Result<File> {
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
