//! Runs commands, and never leaves one behind.

use std::fs;
use std::io::{Seek, Write};
use std::process::{Child, Command};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::NamedTempFile;

use super::eventually;

pub trait Run {
    fn background_with(&mut self, input: &[u8]) -> Background;

    fn background(&mut self) -> Background {
        self.background_with(b"")
    }

    fn run_with(&mut self, input: &[u8]) -> Ran {
        self.background_with(input).finish()
    }

    fn run(&mut self) -> Ran {
        self.run_with(b"")
    }
}

impl Run for Command {
    fn background_with(&mut self, input: &[u8]) -> Background {
        let mut stdin = tempfile::tempfile().unwrap();
        stdin.write_all(input).unwrap();
        stdin.rewind().unwrap();
        let [stdout, stderr] = [(); 2].map(|()| NamedTempFile::new().unwrap());
        self.stdin(stdin).stdout(stdout.reopen().unwrap()).stderr(stderr.reopen().unwrap());
        Background { child: self.spawn().unwrap(), stdout, stderr }
    }
}

/// Killed with SIGKILL when it is dropped.
#[derive(Debug)]
pub struct Background {
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Background {
    pub fn stdout(&self) -> String {
        contents(&self.stdout)
    }

    pub fn stderr(&self) -> String {
        contents(&self.stderr)
    }

    /// Waits until it has printed `words`, and returns all that it has printed.
    #[track_caller]
    pub fn wait_for(&self, words: &str) -> String {
        eventually(&format!("the output {words:?}"), || {
            Some(self.stdout()).filter(|all| all.contains(words))
        })
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    #[track_caller]
    pub fn finish(mut self) -> Ran {
        let status = eventually("the command's end", || self.child.try_wait().unwrap());
        Ran { code: status.code(), stdout: self.stdout(), stderr: contents(&self.stderr) }
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if std::thread::panicking() {
            eprintln!("-- a command printed:\n{}{}", self.stdout(), contents(&self.stderr));
        }
    }
}

fn contents(file: &NamedTempFile) -> String {
    String::from_utf8_lossy(&fs::read(file).unwrap_or_default()).into_owned()
}

#[derive(Debug)]
pub struct Ran {
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{self:#?}");
        self
    }

    /// Asserts that `words` are on standard output.
    #[track_caller]
    pub fn prints(self, words: &str) -> Self {
        assert!(self.stdout.contains(words), "no {words:?} in {self:#?}");
        self
    }

    /// Asserts that `words` are on standard error.
    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(self.stderr.contains(words), "no {words:?} in {self:#?}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error} in {self:#?}"))
    }
}
