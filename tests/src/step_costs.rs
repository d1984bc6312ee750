//! What each step of one delegation costs.

use std::time::Duration;

use serde_json::{Value, json};

use crate::{Cost, Team, text};

/// Has a local team's leader hand work to its worker, whose inbox must be empty.
pub fn step_costs(team: &Team) -> Vec<(&'static str, Cost)> {
    let Team { lead, worker, issue, world, .. } = team;
    let leading = lead.claim();
    // Delivery is a step of its own, and is not counted with a request.
    world.probe().lose_rings(true);
    let mut costs = Vec::new();
    let mut step = |name, work: &dyn Fn() -> Value| {
        let mut answer = Value::Null;
        costs.push((name, world.probe().cost_of(|| answer = work())));
        answer
    };
    let say = |key, body: &str| lead.with_header("Idempotency-Key", key).say(issue, body);

    step("empty poll", &|| worker.poll(json!({})));
    step("empty claim", &|| worker.post("/tasks/claim", json!({})));
    step("scoped list", &|| {
        lead.with_header("X-Task-Id", text(&leading["id"])).get("/agents?scope=task_squad")
    });
    let link = format!("{} please fix the form", worker.mention);
    // This one also marks its author's task as having commented.
    step("a task's first comment", &|| say("a", &link));
    step("delivery", &|| {
        world.drain(issue);
        Value::Null
    });
    let page = step("poll", &|| worker.poll(json!({})));
    step("acknowledgement", &|| worker.post("/inbox/ack", json!({"cursor": page["cursor"]})));
    let task = step("claim", &|| worker.claim());
    // Within the claim's own millisecond, a heartbeat would leave the index as it is.
    world.probe().pass_time(Duration::from_secs(5));
    step("heartbeat", &|| worker.report(&task, "heartbeat", None).ok());
    step("completion", &|| worker.report(&task, "complete", Some("Fixed.")).ok());
    step("comment with a link", &|| say("b", &link));
    step("comment with bare names", &|| say("c", "@worker, and @ops too"));
    step("sweep", &|| json!(world.sweep()));
    costs
}
