//! The runner's side of a guard.

use std::io;
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, SystemTime};

use rustix::process::{Pid, Signal, kill_process_group};

use super::{GUARD_COMMAND, Instruction, Notice, Request, receive, send};
use crate::sandbox::Walls;

/// A command under a guard. Dropping this ends it, and all that it started.
#[derive(Debug)]
pub(crate) struct Guarded {
    guard: Child,
    socket: UnixStream,
    notices: Receiver<Notice>,
    group: Option<Pid>,
    until: SystemTime,
}

impl Guarded {
    /// Starts `command` within `walls`. It may run `until` then.
    pub(crate) fn start(
        walls: Option<&Walls>,
        command: &Command,
        input: String,
        [stdout, stderr]: [Stdio; 2],
        until: SystemTime,
    ) -> io::Result<Self> {
        let (socket, guards_end) = UnixStream::pair()?;
        let notices = receive(socket.try_clone()?);
        let guard = around(command)?
            .stdin(OwnedFd::from(guards_end))
            .stdout(stdout)
            .stderr(stderr)
            .spawn()?;
        let mut guarded = Self { guard, socket, notices, group: None, until };
        send(&guarded.socket, &Instruction::Start { input, until, walls: walls.cloned() })?;
        match guarded.notices.recv() {
            Ok(Notice::Started { group }) => guarded.group = Pid::from_raw(group),
            Ok(Notice::NotStarted(cause)) => return Err(io::Error::other(cause)),
            Ok(Notice::Ended(_)) | Err(_) => return Err(guard_died()),
        }
        Ok(guarded)
    }

    /// Past this time the command is stopped, until a later one is given.
    pub(crate) fn run_until(&mut self, until: SystemTime) {
        if std::mem::replace(&mut self.until, until) != until {
            self.instruct(&Instruction::RunUntil(until));
        }
    }

    /// The command's status, if it ends within `patience`.
    pub(crate) fn wait(&mut self, patience: Duration) -> io::Result<Option<ExitStatus>> {
        match self.notices.recv_timeout(patience) {
            Ok(Notice::Ended(status)) => {
                self.group = None;
                Ok(Some(ExitStatus::from_raw(status)))
            }
            Err(RecvTimeoutError::Timeout) => Ok(None),
            Ok(_) | Err(RecvTimeoutError::Disconnected) => Err(guard_died()),
        }
    }

    /// Asks the command to end, and waits until it has or is killed.
    pub(crate) fn end(&mut self, request: Request) -> io::Result<()> {
        self.instruct(&Instruction::End(request));
        self.wait(Duration::MAX).map(drop)
    }

    /// This fails once the guard has gone, and [`wait`](Self::wait) tells why it has.
    fn instruct(&self, instruction: &Instruction) {
        let _ = send(&self.socket, instruction);
    }
}

impl Drop for Guarded {
    fn drop(&mut self) {
        // Left only if the guard has not said that all is over, as when someone has killed it.
        if let Some(group) = self.group {
            let _ = kill_process_group(group, Signal::KILL);
        }
        let _ = self.socket.shutdown(Shutdown::Both);
        let _ = self.guard.wait();
    }
}

/// The guard for `command`, in a group of its own so that the terminal's signals pass it by.
fn around(command: &Command) -> io::Result<Command> {
    // The link still leads to this very program after an upgrade has replaced its file.
    let own = PathBuf::from("/proc/self/exe");
    let mut guard = Command::new(if own.exists() { own } else { std::env::current_exe()? });
    guard.arg0("squadpost").args([GUARD_COMMAND, "--"]).process_group(0);
    guard.arg(command.get_program()).args(command.get_args());
    if let Some(folder) = command.get_current_dir() {
        guard.current_dir(folder);
    }
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => guard.env(name, value),
            None => guard.env_remove(name),
        };
    }
    crate::secrets::withhold_forge_secrets(&mut guard);
    Ok(guard)
}

fn guard_died() -> io::Error {
    io::Error::other("the process that guarded it has died")
}
