//! The guard: a process between the runner and its command, which ends all that the command started.
//!
//! A runner that is killed or suspended can do nothing about its command. So the guard is told how
//! long the lease lasts, and stops the command at that time until it hears of a later one. If the
//! runner dies, the kernel closes their socket, and the guard ends the command.

#[cfg(target_os = "linux")]
mod adopted;
mod family;
mod handle;
#[cfg(any(test, not(target_os = "linux")))]
mod tracked;

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, bail};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

#[cfg(target_os = "linux")]
use self::adopted::Kin;
use self::family::Family;
pub(crate) use self::handle::Guarded;
#[cfg(not(target_os = "linux"))]
use self::tracked::Kin;
use crate::sandbox::Walls;

/// The hidden command that must call [`guard`] with the words after `--`.
pub const GUARD_COMMAND: &str = "guard";

const TICK: Duration = Duration::from_millis(20);
/// Between asking a command to end and killing it.
const GRACE: Duration = Duration::from_secs(5);

/// From the runner. Times are by the wall clock, which goes on while a laptop sleeps.
#[derive(Debug, Serialize, Deserialize)]
enum Instruction {
    Start { input: String, until: SystemTime, walls: Option<Walls> },
    RunUntil(SystemTime),
    End(Request),
}

/// The signal by which a command is asked to end.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum Request {
    Terminate,
    Interrupt,
}

/// To the runner.
#[derive(Debug, Serialize, Deserialize)]
enum Notice {
    Started {
        group: i32,
    },
    NotStarted(String),
    /// With the command's raw wait status, once nothing that it started is left.
    Ended(i32),
}

/// Runs `words` as the runner on standard input directs.
pub fn guard(words: &[OsString]) -> Result<()> {
    let misused = "this command is for `squadpost run` alone";
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    socket.local_addr().context(misused)?;
    let instructions = receive(socket.try_clone()?);
    let (Ok(Instruction::Start { input, until, walls }), [program, arguments @ ..]) =
        (instructions.recv(), words)
    else {
        bail!(misused)
    };
    let signalled = Arc::<AtomicBool>::default();
    for signal in [SIGHUP, SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, Arc::clone(&signalled))?;
    }

    let (mut family, stdin) = match Family::start(program, arguments, walls.as_ref()) {
        Ok(started) => started,
        Err(error) => return Ok(send(&socket, &Notice::NotStarted(error.to_string()))?),
    };
    // If the runner has died, the next step finds that out.
    let _ = send(&socket, &Notice::Started { group: family.group().as_raw_pid() });
    // A command is free not to read its briefing.
    thread::spawn(move || stdin.map(|mut stdin| stdin.write_all(input.as_bytes())));

    watch(&mut family, &instructions, until, &signalled);
    Ok(send(&socket, &Notice::Ended(family.kill()))?)
}

/// Returns when the command has exited, or has had its time to.
fn watch(
    family: &mut Family,
    instructions: &Receiver<Instruction>,
    mut until: SystemTime,
    signalled: &AtomicBool,
) {
    let (mut grace, mut request) = (GRACE, Request::Terminate);
    while !family.has_exited() && !signalled.load(Ordering::SeqCst) {
        family.set_stopped(SystemTime::now() >= until);
        match instructions.recv_timeout(TICK) {
            Ok(Instruction::RunUntil(time)) => until = time,
            Err(RecvTimeoutError::Timeout) => {}
            Ok(Instruction::Start { .. }) => break,
            Ok(Instruction::End(wanted)) => {
                request = wanted;
                break;
            }
            Err(RecvTimeoutError::Disconnected) => {
                grace = Duration::from_secs(1);
                break;
            }
        }
    }
    // With no lease it gets no time to tidy up, since its successor may be at work.
    let asked = Instant::now();
    if !family.has_exited() && SystemTime::now() < until {
        family.set_stopped(false);
        family.ask_to_end(request);
        while !family.has_exited() && asked.elapsed() < grace && SystemTime::now() < until {
            thread::sleep(TICK);
        }
    }
}

fn send(mut socket: &UnixStream, message: &impl Serialize) -> io::Result<()> {
    socket.write_all((serde_json::to_string(message)? + "\n").as_bytes())
}

/// Hangs up when the other side does.
fn receive<T: DeserializeOwned + Send + 'static>(socket: UnixStream) -> Receiver<T> {
    let (sender, messages) = mpsc::channel();
    thread::spawn(move || {
        let lines = BufReader::new(socket).lines().map_while(Result::ok);
        lines.map_while(|line| serde_json::from_str(&line).ok()).try_for_each(|it| sender.send(it))
    });
    messages
}
