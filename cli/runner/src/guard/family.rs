//! A command and all that it has started: its process group, and every other descendant.

use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;
use std::process::{ChildStdin, Command, Stdio};
use std::time::{Duration, Instant};
use std::{io, thread};

use rustix::process::{self, Pid, Signal, WaitOptions, kill_process, kill_process_group};

use super::{Kin, Request, TICK};
use crate::sandbox::Walls;

/// A process of another user's, or one that is stuck in the kernel, is not waited for for ever.
const KILLING: Duration = Duration::from_secs(3);

#[derive(Debug)]
pub(super) struct Family {
    /// The command, which leads the group.
    leader: Pid,
    kin: Kin,
    status: Option<i32>,
    is_stopped: bool,
}

impl Family {
    pub(super) fn start(
        program: &OsStr,
        arguments: &[OsString],
        walls: Option<&Walls>,
    ) -> io::Result<(Self, Option<ChildStdin>)> {
        // Orphans then become our children, and so stay among our descendants.
        #[cfg(target_os = "linux")]
        process::set_child_subreaper(Some(process::getpid()))?;
        let mut child = match walls {
            Some(walls) => walls.spawn(program, arguments, prepare)?,
            None => prepare(Command::new(program).args(arguments)).spawn()?,
        };
        let leader = Pid::from_child(&child);
        let family = Self { leader, kin: Kin::of(leader), status: None, is_stopped: false };
        Ok((family, child.stdin.take()))
    }

    pub(super) fn group(&self) -> Pid {
        self.leader
    }

    pub(super) fn has_exited(&mut self) -> bool {
        self.kin.keep_track();
        self.reap();
        self.status.is_some()
    }

    pub(super) fn set_stopped(&mut self, is_stopped: bool) {
        if is_stopped != self.is_stopped {
            self.is_stopped = is_stopped;
            let signal = if is_stopped { Signal::STOP } else { Signal::CONT };
            // Again if one was started between the listing and the signal.
            let mut reached = self.signal(signal);
            for _ in 0..10 {
                if !is_stopped || std::mem::replace(&mut reached, self.signal(signal)) == reached {
                    break;
                }
            }
        }
    }

    pub(super) fn ask_to_end(&mut self, request: Request) {
        self.signal(match request {
            Request::Terminate => Signal::TERM,
            Request::Interrupt => Signal::INT,
        });
    }

    /// Returns the command's raw wait status.
    pub(super) fn kill(mut self) -> i32 {
        let started = Instant::now();
        self.signal(Signal::KILL);
        while self.reap() && started.elapsed() < KILLING {
            thread::sleep(TICK);
            self.signal(Signal::KILL);
        }
        self.status.unwrap_or(Signal::KILL.as_raw())
    }

    /// Collects the children that have ended, and says whether any are left.
    fn reap(&mut self) -> bool {
        loop {
            match process::wait(WaitOptions::NOHANG) {
                Ok(Some((id, status))) if id == self.leader => self.status = Some(status.as_raw()),
                Ok(Some(_)) => {}
                Ok(None) => return true,
                Err(_) => return false,
            }
        }
    }

    /// Returns those that it was sent to outside the group. It fails only for those that are gone.
    fn signal(&mut self, signal: Signal) -> Vec<Pid> {
        // First, since the signal may make orphans.
        let mut escaped = self.kin.all();
        let _ = kill_process_group(self.leader, signal);
        escaped.retain(|&id| process::getpgid(Some(id)) != Ok(self.leader));
        for &id in &escaped {
            let _ = kill_process(id, signal);
        }
        escaped
    }
}

fn prepare(command: &mut Command) -> &mut Command {
    command.stdin(Stdio::piped()).process_group(0)
}
