//! Runs a command once: feeds its output to a transcript, and ends it when its time is up.

use std::io::{self, PipeReader};
use std::process::{Command, ExitStatus};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use squadpost_local::runtime::Runtime;

use crate::agents::Agent;
use crate::allowance::Standing;
use crate::guard::{Guarded, Request};
use crate::lease::{Lease, OUTAGE};
use crate::output::read_lines;
use crate::report_file::{self, ReportFile};
use crate::sandbox::Enclosure;
use crate::session_file::SessionFile;
use crate::transcript::Transcript;

const TICK: Duration = Duration::from_millis(50);
/// Outside Linux, a process that got away may hold a pipe open for ever.
const DRAIN: Duration = Duration::from_secs(3);
/// For a runtime that has given its result to exit in. Its own hooks may still be at work.
const LINGERING: Duration = Duration::from_mins(1);

/// Why a command is no longer running.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    Status(ExitStatus),
    TimedOut(Duration),
    /// It printed nothing for this long, with no tool at work.
    Idle(Duration),
    /// Its budget has nothing more for it.
    Spent,
    /// The runner is shutting down, or the task is no longer its own.
    Stopped,
}

/// What the threads that read a command's output share with the one that waits for it.
#[derive(Debug)]
pub(crate) struct Output {
    transcript: Mutex<Transcript>,
    was_heard: AtomicBool,
}

impl Output {
    pub(crate) fn new(transcript: Transcript) -> Arc<Self> {
        Arc::new(Self { transcript: Mutex::new(transcript), was_heard: AtomicBool::new(false) })
    }

    pub(crate) fn transcript(&self) -> MutexGuard<'_, Transcript> {
        self.transcript.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// An error is the runner's own, and says nothing about the task.
pub(crate) fn run(
    agent: &Agent,
    lease: &Lease<'_>,
    mut command: Command,
    enclosure: &mut Enclosure,
    input: String,
    output: &Arc<Output>,
) -> io::Result<Exit> {
    if lease.is_over() {
        return Ok(Exit::Stopped);
    }
    let runtime = output.transcript().runtime();
    let mut report = runtime.is_none().then(ReportFile::new).transpose()?;
    if let Some(report) = &report {
        command.env(report_file::VARIABLE, report.path());
        enclosure.allow_writing(report.path());
    }
    let mut session_file = runtime.and_then(|it| SessionFile::of(it, &command));
    let ((stdout, out), (stderr, err)) = (io::pipe()?, io::pipe()?);
    let (walls, outputs) = (enclosure.walls.as_ref(), [out.into(), err.into()]);
    let mut guarded = Guarded::start(walls, &command, input, outputs, lease.until())?;

    let (reading, all_read) = mpsc::channel();
    let (echo, name) = (agent.echo, agent.name.clone());
    read(stdout, output, reading.clone(), |output, line| output.transcript().stdout(line))?;
    read(stderr, output, reading, move |output, line| {
        let line = output.transcript().stderr(line);
        echo.inspect(|echo| echo(&name, &line));
    })?;

    let mut read_files = || {
        let session = output.transcript().session_id().map(str::to_owned);
        let of_session =
            session_file.as_mut().zip(session).and_then(|(file, id)| file.new_usage(&id));
        let used = of_session.or_else(|| report.as_mut()?.new_usage());
        used.into_iter().for_each(|used| output.transcript().take(used));
    };
    let exit = watch(agent, lease, &mut guarded, output, &mut read_files)?;
    let code = match exit {
        Exit::Status(status) => status.code(),
        _ => {
            // Only after SIGINT does Claude Code still tell what the run has cost.
            let is_claude = runtime == Some(Runtime::Claude);
            guarded.run_until(lease.until());
            guarded.end(if is_claude { Request::Interrupt } else { Request::Terminate })?;
            read_files();
            None
        }
    };
    let _ = all_read.recv_timeout(DRAIN);
    let mut transcript = output.transcript();
    transcript.end(code);
    report.iter().flat_map(ReportFile::read).for_each(|event| transcript.take(event));
    Ok(exit)
}

/// `reading` is dropped at the end of the stream.
fn read(
    stream: PipeReader,
    output: &Arc<Output>,
    reading: mpsc::Sender<()>,
    each: impl Fn(&Output, &str) + Send + 'static,
) -> io::Result<()> {
    let output = Arc::clone(output);
    let reader = move || {
        let heard = || output.was_heard.store(true, Ordering::Relaxed);
        read_lines(stream, heard, |line| each(&output, line));
        drop(reading);
    };
    thread::Builder::new().spawn(reader).map(drop)
}

/// Time counts against the command only while it can run: not while the guard has it stopped, nor
/// while the runner, and with it the reading of the output, is suspended.
fn watch(
    agent: &Agent,
    lease: &Lease<'_>,
    guarded: &mut Guarded,
    output: &Output,
    mut read_files: impl FnMut(),
) -> io::Result<Exit> {
    let [mut ran, mut silent, mut stopped, mut overdrawn] = [Duration::ZERO; 4];
    let idle_timeout = agent.program.idle_timeout(output.transcript().runtime());
    let mut ticked = Instant::now();
    loop {
        if let Some(status) = guarded.wait(TICK)? {
            // A signal to stop the runner may have reached the command too.
            let is_stopped = !status.success() && lease.is_over();
            return Ok(if is_stopped { Exit::Stopped } else { Exit::Status(status) });
        }
        let tick = std::mem::replace(&mut ticked, Instant::now()).elapsed().min(20 * TICK);
        read_files();
        let transcript = output.transcript();
        lease.set_progress(&transcript);

        // Past its allowance it is suspended, however long the service takes to renew that.
        let standing = lease.standing();
        overdrawn = if standing >= Standing::Overdrawn { overdrawn + tick } else { Duration::ZERO };
        let must_wait = overdrawn > transcript.grace();
        let until = if must_wait { SystemTime::UNIX_EPOCH } else { lease.until() };
        if must_wait && standing == Standing::Refused {
            return Ok(Exit::Spent);
        }
        guarded.run_until(until);
        if SystemTime::now() < until {
            (ran, silent, stopped) = (ran + tick, silent + tick, Duration::ZERO);
        } else {
            stopped += tick;
        }
        if output.was_heard.swap(false, Ordering::Relaxed) || transcript.is_busy() {
            silent = Duration::ZERO;
        }

        if lease.is_over() || stopped >= OUTAGE {
            return Ok(Exit::Stopped);
        } else if ran >= agent.program.timeout {
            return Ok(Exit::TimedOut(agent.program.timeout));
        } else if let Some(idle) = idle_timeout.filter(|idle| silent >= *idle) {
            return Ok(Exit::Idle(idle));
        } else if silent >= LINGERING && transcript.has_nothing_to_add() {
            return Ok(Exit::Idle(LINGERING));
        }
    }
}
