//! Leaving the terminal. `up --detach` starts a copy of itself, which shares the terminal until its
//! team is at work, so that all that it has to say until then is seen.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::process::Command;
use std::{env, ffi};

use anyhow::{Context as _, Result};
use rustix::{process, stdio};
use squadpost_local::files;

use crate::exit::Exit;

/// The hidden option by which the copy knows itself.
pub(super) const OPTION: &str = "detached";

/// Returns once the copy has [left](leave), or has ended.
pub(super) fn start_copy() -> Result<Exit> {
    let (mut word, copys_end) = io::pipe()?;
    let flag = ffi::OsString::from(format!("--{OPTION}"));
    let mut words: Vec<_> = env::args_os().skip(1).collect();
    words.insert(words.iter().position(|word| word == "--").unwrap_or(words.len()), flag);
    let copy = Command::new(env::current_exe()?).args(words).stdin(copys_end).spawn();
    let mut copy = copy.context("cannot start `squadpost up` in the background")?;
    if word.read_exact(&mut [0]).is_ok() {
        return Ok(Exit::Done);
    }
    copy.wait()?;
    Ok(Exit::Failed)
}

/// From now on this process writes to `log`. The log before it is kept beside that.
pub(super) fn leave(log: &Path) -> Result<()> {
    let open = || {
        files::if_present(fs::rename(log, log.with_extension("log.old")))?;
        File::options().append(true).create(true).mode(0o600).open(log)
    };
    let log = open().with_context(|| format!("cannot write {}", log.display()))?;
    let mut word = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    process::setsid()?;
    stdio::dup2_stdin(File::open("/dev/null")?)?;
    stdio::dup2_stdout(&log)?;
    stdio::dup2_stderr(&log)?;
    Ok(word.write_all(b"\n")?)
}
