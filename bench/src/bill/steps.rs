//! Plays what a runner does for a task and while it is idle, and counts what each step takes.

use std::time::Duration;

use serde_json::{Value, json};
use squadpost_domain::log::BATCH_INTERVAL;
use squadpost_tests::{Cost, Team, text};

/// A run lasts a minute, and so has these. It prints in every interval, and less than a batch.
const HEARTBEATS: u32 = 3;
const LOG_BATCHES: u64 = 60 / BATCH_INTERVAL.as_secs();
const LOG_BYTES: u64 = 3_600;

/// One invocation of a function.
#[derive(Debug)]
pub(super) struct Step {
    pub(super) name: &'static str,
    pub(super) function: &'static str,
    pub(super) cost: Cost,
    pub(super) pushes: usize,
}

#[derive(Debug)]
pub(super) struct Steps {
    pub(super) task: Vec<Step>,
    /// A claim and a poll that find nothing.
    pub(super) look: Vec<Step>,
    /// The same, when the service writes down that the agent is looking.
    pub(super) noted_look: Vec<Step>,
    pub(super) reconnect: Vec<Step>,
    pub(super) sweep: Vec<Step>,
}

struct Recorder<'a> {
    team: &'a Team,
    steps: Vec<Step>,
}

impl Recorder<'_> {
    fn step<T>(
        &mut self,
        name: &'static str,
        function: &'static str,
        work: impl FnOnce() -> T,
    ) -> T {
        let (world, mut outcome) = (&self.team.world, None);
        let calls = world.gateway().calls();
        let cost = world.probe().cost_of(|| outcome = Some(work()));
        self.steps.push(Step { name, function, cost, pushes: world.gateway().calls() - calls });
        outcome.expect("the work has been done")
    }

    fn look(&mut self) {
        let worker = &self.team.worker;
        let claim = || worker.post("/tasks/claim", json!({"messages": true}));
        assert_eq!(self.step("empty claim", "tasks", claim), Value::Null);
        self.step("empty poll", "inbox", || worker.poll(json!({"leave_tasks": true})));
    }

    fn task(&mut self) {
        let Team { lead, worker, issue, world, .. } = self.team;
        let request = format!("{} please fix the form", worker.mention);
        self.step("comment", "comments", || {
            lead.with_header("Idempotency-Key", "k").say(issue, &request)
        });
        self.step("delivery", "deliver", || world.drain(issue));
        let task = self.step("claim", "tasks", || worker.claim());
        let page = self.step("poll", "inbox", || worker.poll(json!({"leave_tasks": true})));
        let ack = json!({"cursor": page["cursor"], "leave_tasks": true});
        self.step("acknowledgement", "inbox", || worker.post("/inbox/ack", ack));

        let log = format!("/tasks/{}/log", text(&task["id"]));
        for batch in 0..LOG_BATCHES {
            let offset = batch * LOG_BYTES / LOG_BATCHES;
            let text: String = (0..LOG_BYTES / LOG_BATCHES).map(|_| 'x').collect();
            let batch = json!({"lease": task["lease"], "offset": offset, "text": text});
            self.step("log batch", "tasks", || worker.post(&log, batch));
        }
        let usage = |beat: u32| json!({"output_tokens": 500 * beat, "usd": 0.02 * f64::from(beat)});
        for beat in 1..=HEARTBEATS {
            world.probe().pass_time(Duration::from_secs(20));
            let report = json!({"usage": usage(beat)});
            self.step("heartbeat", "tasks", || worker.report_with(&task, "heartbeat", report).ok());
        }
        let report = json!({"usage": usage(HEARTBEATS + 1), "result": "Fixed."});
        self.step("completion", "tasks", || worker.report_with(&task, "complete", report).ok());
        self.look();
    }

    fn take(&mut self, play: impl FnOnce(&mut Self)) -> Vec<Step> {
        play(self);
        std::mem::take(&mut self.steps)
    }
}

pub(super) fn count() -> Steps {
    let team @ Team { owner, lead, worker, world, .. } = &Team::pushing();
    owner.patch("/agents/worker", json!({"daily_budget": {"usd": 100}}));
    lead.claim();
    assert_eq!(world.connect("first", &worker.token), 200);
    let mut recorder = Recorder { team, steps: Vec::new() };
    Steps {
        noted_look: recorder.take(Recorder::look),
        look: recorder.take(Recorder::look),
        task: recorder.take(Recorder::task),
        reconnect: recorder.take(|recorder| {
            recorder.step("disconnect", "push", || world.disconnect("first"));
            recorder.step("connect", "push", || world.connect("second", &worker.token));
            recorder.look();
        }),
        sweep: recorder.take(|recorder| _ = recorder.step("sweep", "sweeper", || world.sweep())),
    }
}
