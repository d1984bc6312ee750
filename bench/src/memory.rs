//! The local service's memory, idle and with many long polls waiting.

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::json;
use squadpost_tests::Actor;

use crate::Bench;
use crate::http::Connection;
use crate::report::{self, Target};
use crate::service::Service;

const SQUADS: usize = 4;
const MEMBERS: usize = 500;
const SETTLING: Duration = Duration::from_secs(2);
const WATCHING: Duration = Duration::from_secs(5);

pub(crate) fn run(bench: &Bench) -> Result<()> {
    let maximum = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum })?;
    let home = bench.scratch()?;
    let Service { owner, process, .. } = &Service::start(home.path())?;
    sleep(SETTLING);
    report::figure("idle", process.megabytes("VmRSS")?, "MB", Target::AtMost(25.0));

    let agents: Vec<_> = (0..SQUADS * MEMBERS).map(|it| owner.agent(&format!("a{it}"))).collect();
    let squad = |(number, roster): (usize, &[Actor])| {
        owner.squad(&format!("s{number}"), &roster[0], &Vec::from_iter(&roster[1..]))
    };
    let squads: Vec<_> = agents.chunks(MEMBERS).enumerate().map(squad).collect();
    let mut polls = agents.iter().map(Connection::open).collect::<Result<Vec<_>>>()?;
    for poll in &mut polls {
        poll.post("/inbox/poll", None, r#"{"wait": 25}"#)?;
    }
    sleep(SETTLING);
    let (cpu_before, started) = (process.cpu_seconds()?, Instant::now());
    sleep(WATCHING);
    let cpu = (process.cpu_seconds()? - cpu_before) / started.elapsed().as_secs_f64();
    let megabytes = process.megabytes("VmRSS")?;

    // Only a poll that was still waiting can bring this.
    for squad in squads {
        owner.post("/messages", json!({"channel": squad["id"], "body": "wake up"}));
    }
    for poll in &mut polls {
        ensure!(poll.answer()?.contains("wake up"), "a poll did not wait for its message");
    }
    report::figure(&format!("{} long polls", polls.len()), megabytes, "MB", Target::AtMost(150.0));
    report::note("CPU while they wait", &format!("{:.3}% of a core", cpu * 100.0));
    Ok(())
}
