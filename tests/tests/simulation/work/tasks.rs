//! Claims, and what holders of leases, old and new, do with them.

use std::sync::Arc;

use serde::de::IgnoredAny;
use serde_json::{Value, json};
use squadpost_domain::{Task, TaskId, TaskState};
use squadpost_wire as wire;
use tokio::time::sleep;

use super::posts::{self, Text};
use crate::client::{Answer, Call};
use crate::team::{GUEST, Lease, STRANGER, Team, dollars};
use crate::world::lock;

pub(super) async fn claim(team: &Team) {
    let world = &team.world;
    // Going for a task that has just been handed out is the likeliest way to collide.
    let rival = world.pick_recent(&team.notes().leases, 2).filter(|_| world.chance(0.3));
    let holder = rival.as_ref().map_or_else(|| team.some_agent(), |lease| lease.holder);
    let claim = json!({
        "lease_seconds": world.pick(&[1, 2, 10, 60]),
        "messages": world.chance(0.5),
        "wait": world.pick(&[0, 0, 0, 2]),
        "task_id": rival.map(|lease| lease.task).filter(|_| world.chance(0.5)),
    });
    claim_as(team, holder, claim, some_last_words(team)).await;
}

/// A whole run, in which the agent may delegate, ask or split its work.
pub(super) async fn work(team: &Team) {
    let world = &team.world;
    let queued = |task: &&Task| task.state() == TaskState::Queued;
    let agents: Vec<_> = team.model().tasks.values().filter(queued).map(|it| it.agent).collect();
    let agent = world.pick_recent(&agents, usize::MAX);
    let holder = team.members.iter().position(|member| Some(member.id) == agent);
    let Some(holder) = holder else { return posts::open_issue(team).await };
    let claim = json!({ "messages": true, "lease_seconds": world.pick(&[2, 60, 60]) });
    let Some(lease) = claim_as(team, holder, claim, some_last_words(team)).await else { return };
    for _ in 0..world.pick(&[0, 1, 1, 2]) {
        step(team, &lease).await;
    }
    let verb = match world.number(1..=20) {
        1..=3 => "hand-back",
        4..=5 => "fail",
        _ => "complete",
    };
    report_as(team, &lease, verb).await;
}

/// Something that happens in the course of a run.
async fn step(team: &Team, lease @ Lease { holder, token, .. }: &Lease) {
    match (team.world.number(1..=16), lease.issue) {
        (1..=3, Some(issue)) => posts::open_as(team, *holder, token, Some(issue)).await,
        (4, _) => posts::open_as(team, *holder, token, None).await,
        (5..=8, Some(issue)) => {
            posts::comment_as(team, *holder, token, issue, &Text::new(team)).await
        }
        (9..=10, Some(issue)) => {
            let text = Text::to(team, vec![team.index_of(STRANGER)]);
            posts::comment_as(
                team,
                *holder,
                token,
                posts::some_issue(team).unwrap_or(issue),
                &text,
            )
            .await;
        }
        (11..=12, Some(issue)) => {
            let (guest, text) = (&team.members[GUEST], Text::to(team, vec![*holder]));
            posts::comment_as(team, GUEST, &guest.token, issue, &text).await;
            sleep(team.world.up_to(1_500)).await;
        }
        (13, _) => cancel_task(team, lease.task).await,
        _ => report_as(team, lease, "heartbeat").await,
    }
}

fn some_last_words(team: &Team) -> Option<String> {
    let text = if team.world.chance(0.5) { Text::new(team) } else { Text::to(team, Vec::new()) };
    team.world.chance(0.8).then_some(text.body)
}

pub(crate) async fn claim_as(
    team: &Team,
    holder: usize,
    claim: Value,
    last_words: Option<String>,
) -> Option<Lease> {
    let member = &team.members[holder];
    let call = Call::new(&member.token, "POST /v1/tasks/claim", claim);
    let claimed = team.send::<Option<wire::Claimed>>(call).await.done()??;
    let (task, issue) = (claimed.task.id, claimed.task.issue_id);
    let model = team.model();
    let stored = &model.tasks[&task];
    assert_eq!(stored.agent, member.id, "leases: {} was given {task}", member.name);
    if stored.open_run().is_some() && model.is_newest(task, &claimed.lease) {
        let is_shown = |seq| claimed.comments.iter().any(|comment| comment.seq == seq);
        let is_whole = if issue.is_some() {
            stored.triggers.iter().all(is_shown)
        } else {
            // Some direct messages may have been read from the inbox instead.
            let inbox = &model.inboxes[&member.id];
            let joined = inbox.messages.iter().filter(|it| it.task == Some(task));
            let mut unread = joined.filter(|it| it.seq > inbox.watermark);
            stored.triggers.iter().any(is_shown)
                && unread.all(|it| claimed.comments.iter().any(|shown| shown.id == it.comment))
        };
        assert!(is_whole, "work: the claim of {task} lacks a cause");
    }
    let wire::Claimed { lease: secret, token, run, .. } = claimed;
    model.spending.check_allowance((task, run), 0, claimed.task.allowance.unwrap_or_default());
    let lease =
        Lease { holder, task, issue, secret, token, run, last_words, meter: Arc::default() };
    team.notes().leases.push(lease.clone());
    Some(lease)
}

pub(super) async fn report(team: &Team) {
    let world = &team.world;
    let lease = world.pick_recent(&team.notes().leases, world.pick(&[1, 2, 8]));
    let Some(lease) = lease else { return claim(team).await };
    let verb = world.pick(&["heartbeat", "complete", "complete", "fail", "hand-back"]);
    report_as(team, &lease, verb).await;
}

pub(crate) async fn report_as(team: &Team, lease: &Lease, verb: &str) {
    let (task, is_ending) = (lease.task, verb != "heartbeat");
    let was_newest = team.model().is_newest(task, &lease.secret);
    let (body, tokens) = report_of(team, lease, verb);
    let call =
        Call::new(&team.members[lease.holder].token, format!("POST /v1/tasks/{task}/{verb}"), body);
    let answer = team.send::<wire::Task>(call.or_refused(&["lease_lost"])).await;
    let is_shut_out = team.model().is_archived(team.members[lease.holder].id);
    if is_ending && !is_shut_out && !matches!(answer, Answer::Unknown) {
        team.notes().endings.insert((task, lease.run), lease.clone());
    }
    if let Answer::Done(shown) = answer {
        let model = team.model();
        assert!(was_newest, "leases: {task} took `{verb}` from a lease that had been replaced");
        // Last words that ask the wrong agents twice fail the task, which may have been retried since.
        let is_done = model.tasks[&task].state() == TaskState::Done || shown.error.is_some();
        assert!(is_done || verb != "complete", "lost: {task} was completed, and is not done");
        if !is_ending {
            model.spending.check_allowance(
                (task, lease.run),
                tokens,
                shown.allowance.unwrap_or_default(),
            );
        }
    }
}

/// The body of a report, and the tokens that it says the run has spent.
fn report_of(team: &Team, lease: &Lease, verb: &str) -> (Value, u64) {
    let (world, mut meter) = (&team.world, lock(&lease.meter));
    if !meter.has_stopped {
        meter.tokens += world.pick(&[0, 40, 150]) + u64::from(verb == "heartbeat");
    }
    meter.has_stopped |= verb != "heartbeat";
    let usage = (meter.tokens > 0)
        .then(|| json!({ "output_tokens": meter.tokens, "usd": dollars(meter.tokens) }));
    let mut body = json!({ "lease": lease.secret, "usage": usage });
    if verb != "heartbeat" {
        body[if verb == "complete" { "result" } else { "last_words" }] = json!(lease.last_words);
    }
    if verb == "hand-back" {
        match world.number(1..=10) {
            1..=4 => body["until"] = json!(world.latest() + world.up_to(5_000)),
            5 => body["limit"] = json!(world.pick(&["provider", "login"])),
            6..=8 => body["trouble"] = json!(true),
            _ => {}
        }
    }
    (body, meter.tokens)
}

pub(super) async fn cancel(team: &Team) {
    let tasks: Vec<_> =
        team.model().tasks.values().filter(|it| it.is_open()).map(|it| it.id).collect();
    let Some(task) = team.world.pick_recent(&tasks, usize::MAX) else { return claim(team).await };
    cancel_task(team, task).await;
}

async fn cancel_task(team: &Team, task: TaskId) {
    let call = Call::new(&team.owner().token, format!("POST /v1/tasks/{task}/cancel"), Value::Null);
    let renewed_at = team.model().tasks[&task].renewed_seq;
    if team.send::<IgnoredAny>(call).await.done().is_some() {
        let stored = &team.model().tasks[&task];
        let is_over = !stored.is_open() || stored.renewed_seq > renewed_at;
        assert!(is_over, "lost: {task} was cancelled, and is open");
    }
}
