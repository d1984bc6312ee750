//! A month on AWS, calculated from counted steps. docs/performance.md has the sources of the
//! prices, and the assumptions in words.

mod steps;

use squadpost_client::LONGEST_QUIET;
use squadpost_domain::readiness::LOOK_INTERVAL;

use self::steps::{Step, Steps};
use crate::report::{self, Target};

const AGENTS: [f64; 3] = [0.0, 10.0, 10_000.0];
const DAYS: f64 = 30.0;
const SECONDS: f64 = DAYS * 86_400.0;
const TASKS_A_DAY: f64 = 50.0;
/// The mean pause between an idle runner's looks, with push and without.
const PUSHED_PAUSE: f64 = LONGEST_QUIET.as_secs_f64() * 15.0 / 16.0;
const POLLING_PAUSE: f64 = 4.375;
const SOCKET_SECONDS: f64 = 2.0 * 3_600.0;

// These cannot be measured without AWS.
const SECONDS_A_ROUND_TRIP: f64 = 0.010;
const SECONDS_A_PUSH: f64 = 0.030;
const SECONDS_AN_INVOCATION: f64 = 0.005;
const LOG_BYTES_AN_INVOCATION: f64 = 600.0;
const LOG_BYTES_A_TASK: f64 = 2_000.0;
/// Half of it is its run's log.
const STORED_BYTES_A_TASK: f64 = 8_000.0;
/// Five of Lambda's pollers, each waiting 20 seconds at a time.
const EMPTY_RECEIVES: f64 = 5.0 * SECONDS / 20.0;

const GIGABYTE: f64 = 1024.0 * 1024.0 * 1024.0;

/// What a month uses.
#[derive(Debug, Default)]
struct Usage {
    tasks: f64,
    api_requests: f64,
    socket_minutes: f64,
    socket_messages: f64,
    invocations: f64,
    gigabyte_seconds: f64,
    read_units: f64,
    write_units: f64,
}

pub(crate) fn run() {
    let steps = steps::count();
    report_steps(&steps);
    let months = AGENTS.map(|agents| Usage::of(&steps, agents, TASKS_A_DAY, true));
    let row = |what: &str, figure: &dyn Fn(&Usage) -> f64| {
        let columns: Vec<_> = months.iter().map(|it| format!("{:>12.2}", figure(it))).collect();
        report::note(what, &columns.concat());
    };
    println!();
    report::note("agents", &AGENTS.map(|agents| format!("{agents:>12}")).concat());
    row("requests a second", &|usage| usage.api_requests / SECONDS);
    row("read units a second", &|usage| usage.read_units / SECONDS);
    row("write units a second", &|usage| usage.write_units / SECONDS);
    for (line, (service, _)) in Usage::default().dollars().into_iter().enumerate() {
        row(&format!("$ {service}"), &|usage| usage.dollars()[line].1);
    }
    row("$ in all", &Usage::total);

    println!();
    let idle = |pushes| Usage::of(&steps, 1.0, 0.0, pushes).total() - months[0].total();
    report::figure("an idle agent", idle(true), "dollars", Target::AtMost(0.10));
    report::note("  that polls", &format!("{:.2} dollars", idle(false)));
    report::figure("10 agents", months[1].total(), "dollars", Target::AtMost(10.0));
    report::figure("10,000 agents", months[2].total(), "dollars", Target::AtMost(2_500.0));
    // Every invocation reads the workspace's item, which lies in one partition.
    let reads = months[2].invocations / SECONDS;
    report::figure("  their busiest item", reads, "reads a second", Target::AtMost(3_000.0));
}

/// Each kind of step of a task, with what a million tasks pay for it.
fn report_steps(steps: &Steps) {
    let all = steps.task.chunk_by(|one, next| one.name == next.name);
    for same in all.chain(steps.reconnect[..2].chunks(1)) {
        let mut usage = Usage::default();
        usage.add(same, 1e6);
        let (times, dollars) = (same.len(), usage.total() - Usage::default().total());
        let (reads, writes) = (usage.read_units / 1e6, usage.write_units / 1e6);
        let counts = format!("read units {reads}, write units {writes}, ${dollars:.2} a million");
        report::note(&format!("{times} × {}", same[0].name), &counts);
    }
}

impl Usage {
    /// Each agent is under a runner all month.
    fn of(steps: &Steps, agents: f64, tasks_a_day: f64, pushes: bool) -> Self {
        let mut usage = Self { tasks: agents * tasks_a_day * DAYS, ..Self::default() };
        usage.add(&steps.sweep, SECONDS / 60.0);
        usage.add(&steps.task, usage.tasks);

        let pause = if pushes { PUSHED_PAUSE } else { POLLING_PAUSE };
        let looks = agents * SECONDS / pause;
        let noted = looks / (LOOK_INTERVAL.as_secs_f64() / pause).ceil();
        usage.add(&steps.noted_look, noted);
        usage.add(&steps.look, looks - noted);
        if pushes {
            usage.add(&steps.reconnect, agents * SECONDS / SOCKET_SECONDS);
            usage.socket_minutes = agents * SECONDS / 60.0;
        }
        usage
    }

    fn add(&mut self, steps: &[Step], times: f64) {
        for Step { function, cost, pushes, .. } in steps {
            match *function {
                "push" => self.socket_messages += times,
                "deliver" | "sweeper" => {}
                _ => self.api_requests += times,
            }
            let gigabytes =
                if matches!(*function, "inbox" | "tasks" | "push") { 0.125 } else { 0.25 };
            let seconds = SECONDS_AN_INVOCATION
                + SECONDS_A_ROUND_TRIP * f64::from(cost.round_trips)
                + SECONDS_A_PUSH * *pushes as f64;
            self.socket_messages += times * *pushes as f64;
            self.invocations += times;
            self.gigabyte_seconds += times * seconds * gigabytes;
            self.read_units += times * cost.read_units as f64;
            self.write_units += times * cost.write_units as f64;
        }
    }

    fn total(&self) -> f64 {
        self.dollars().iter().map(|line| line.1).sum()
    }

    /// At the list prices of us-east-1, with no free tier.
    fn dollars(&self) -> [(&'static str, f64); 9] {
        let first_tier = self.api_requests.min(300e6);
        let stored = self.tasks * STORED_BYTES_A_TASK / GIGABYTE;
        let logged = self.invocations * LOG_BYTES_AN_INVOCATION + self.tasks * LOG_BYTES_A_TASK;
        // A task's comment and its result each have a ring sent, received and deleted.
        let queue_requests = EMPTY_RECEIVES + self.tasks * 6.0;
        let metrics = if self.tasks > 0.0 { 7.0 } else { 2.0 };
        [
            ("HTTP API", (first_tier + (self.api_requests - first_tier) * 0.90) / 1e6),
            ("WebSocket API", (self.socket_minutes * 0.25 + self.socket_messages) / 1e6),
            ("Lambda", self.invocations * 0.20 / 1e6 + self.gigabyte_seconds * 0.000_016_666_7),
            ("DynamoDB reads", self.read_units * 0.125 / 1e6),
            ("DynamoDB writes", self.write_units * 0.625 / 1e6),
            ("storage and its backup", stored * (0.25 + 0.20)),
            ("SQS", queue_requests * 0.50 / 1e6),
            ("logs", logged / GIGABYTE * (0.50 + 0.03)),
            ("dashboard, alarms, metrics", 3.00 + 4.0 * 0.10 + metrics * 0.30),
        ]
    }
}
