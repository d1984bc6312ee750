//! `send`, `inbox` and send-to-wake as whole processes, against hcom's.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::Bench;
use crate::report::{self, Target};
use crate::samples::Samples;
use crate::service::{Service, check, isolated};

const ROUNDS: usize = 61;
const BODY: &str = "ping";
/// Long enough for a message to land.
const LANDING: Duration = Duration::from_millis(10);
/// Long enough for a reader to start and fall asleep.
const FALLING_ASLEEP: Duration = Duration::from_millis(100);

/// One tool's commands, and their timings.
struct Tool {
    send: Command,
    /// Prints what is waiting, or waits for it.
    read: Command,
    sending: Samples,
    reading: Samples,
    waking: Samples,
}

pub(crate) fn run(bench: &Bench) -> Result<()> {
    let (our_home, their_home) = (bench.scratch()?, bench.scratch()?);
    let service = Service::start(our_home.path())?;
    let mut ours = Tool::squadpost(&service)?;
    let mut theirs = Tool::hcom(bench.hcom.as_deref().context("no --hcom")?, their_home.path())?;
    for _ in 0..ROUNDS {
        ours.play()?;
        theirs.play()?;
    }
    for (what, ours, theirs) in [
        ("send", ours.sending, theirs.sending),
        ("inbox with one message", ours.reading, theirs.reading),
        ("send to wake", ours.waking, theirs.waking),
    ] {
        let sides = format!("{ours}, and hcom {theirs}");
        report::ratio(what, theirs.median() / ours.median(), Target::AtLeast(2.0), &sides);
    }
    Ok(())
}

impl Tool {
    fn new(send: Command, read: Command) -> Self {
        let [sending, reading, waking] = Default::default();
        Self { send, read, sending, reading, waking }
    }

    fn squadpost(service: &Service) -> Result<Self> {
        let [lead, worker] = ["lead", "worker"].map(|name| service.owner.agent(name));
        service.owner.squad("web", &lead, &[&worker]);
        Ok(Self::new(
            service.command_as(&lead, &["send", "worker", BODY])?,
            service.command_as(&worker, &["inbox", "--wait", "10"])?,
        ))
    }

    fn hcom(program: &Path, home: &Path) -> Result<Self> {
        // It looks for updates, and can relay messages to other machines.
        let devices = fs::read_to_string("/proc/self/net/dev")?;
        ensure!(
            devices.lines().skip(2).all(|device| device.trim_start().starts_with("lo:")),
            "hcom runs only in a network namespace with loopback alone; use `cargo xtask bench`"
        );
        let hcom = |arguments: &[&str]| {
            let mut command = isolated(program, home);
            command.args(arguments);
            command
        };
        for name in ["lead", "worker"] {
            check(&hcom(&["start", "--as", name]).output()?, name)?;
        }
        Ok(Self::new(
            hcom(&["send", "@worker", "--name", "lead", "--", BODY]),
            hcom(&["listen", "10", "--name", "worker"]),
        ))
    }

    fn play(&mut self) -> Result<()> {
        check(&self.sending.time(|| self.send.output())?, "worker")?;
        sleep(LANDING);
        check(&self.reading.time(|| self.read.output())?, BODY)?;

        let reader = self.read.spawn()?;
        sleep(FALLING_ASLEEP);
        let (sender, read) = self.waking.time(|| (self.send.spawn(), reader.wait_with_output()));
        check(&sender?.wait_with_output()?, "worker")?;
        check(&read?, BODY)
    }
}
