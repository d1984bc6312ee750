//! From a comment to an idle runner's claim, on a stack that pushes and on one that does not.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;
use std::{env, thread};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use squadpost_tests::Actor;

use crate::Bench;
use crate::report::{self, Target};
use crate::samples::Samples;
use crate::service::{Process, squadpost};

const ROUNDS: usize = 21;
/// In this time the pauses of a runner that polls have grown to their longest.
const SETTLING: Duration = Duration::from_secs(8);
/// The longest of those pauses. A comment comes at any point of one.
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

struct Side {
    owner: Actor,
    issue: Value,
    log: Receiver<String>,
    claims: Samples,
    _runner: Process,
}

pub(crate) fn run(bench: &Bench) -> Result<()> {
    let home = bench.scratch()?;
    let mut sides = [Side::start("PUSHING", home.path())?, Side::start("POLLING", home.path())?];
    sides[0].wait_for("listening for pushes")?;
    // The first wake starts functions.
    sides.iter_mut().try_for_each(Side::wake)?;
    sides.iter_mut().for_each(|side| side.claims.0.clear());
    for _ in 0..ROUNDS {
        thread::sleep(SETTLING + LONGEST_PAUSE.mul_f64(fastrand::f64()));
        sides.iter_mut().try_for_each(Side::wake)?;
    }
    let [pushed, polled] = sides.map(|side| side.claims);
    let (ratio, sides) =
        (pushed.median() / polled.median(), format!("{pushed}, and polling {polled}"));
    report::ratio("comment to claim", ratio, Target::AtMost(0.2), &sides);
    Ok(())
}

impl Side {
    /// A runner on the stack that `NAME_URL` and `NAME_TOKEN` give.
    fn start(name: &str, home: &Path) -> Result<Self> {
        let variable =
            |part| env::var(format!("{name}_{part}")).context("run `cargo xtask bench push`");
        let owner = Actor::sign_in(&variable("URL")?, &variable("TOKEN")?);
        let (agent, issue) = (owner.agent("worker"), owner.open(None));
        let mut runner = squadpost(home)?;
        // No run may work in Squadpost's own folder.
        runner.env("SQUADPOST_HOME", home.join("squadpost"));
        runner.args(["run", "--", "/bin/sh", "-c", ":"]);
        runner.env("SQUADPOST_URL", &agent.url).env("SQUADPOST_TOKEN", &agent.token);
        let mut runner = Process(runner.spawn()?);
        let lines = BufReader::new(runner.0.stdout.take().context("no output")?).lines();
        let (sender, log) = mpsc::channel();
        thread::spawn(move || lines.map_while(Result::ok).try_for_each(|line| sender.send(line)));
        Ok(Self { owner, issue, log, claims: Samples::default(), _runner: runner })
    }

    fn wake(&mut self) -> Result<()> {
        let mut claims = std::mem::take(&mut self.claims);
        claims.time(|| {
            self.owner.say(&self.issue, "@worker please fix the form");
            self.wait_for(" started: ")
        })?;
        self.claims = claims;
        self.wait_for(" done: ")
    }

    fn wait_for(&self, words: &str) -> Result<()> {
        loop {
            let line = self.log.recv_timeout(Duration::from_mins(1));
            let line = line.with_context(|| format!("the runner never logged {words:?}"))?;
            ensure!(!line.contains(" trouble: "), "{line}");
            if line.contains(words) {
                return Ok(());
            }
        }
    }
}
