//! Once the faults have stopped: everything drains, and the API tells what really happened.

use std::time::Duration;

use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};
use squadpost_domain::Status;
use squadpost_wire as wire;
use tokio::time::sleep;

use crate::client::Call;
use crate::model::{Log, Wake};
use crate::team::{GUEST, LISTENER, OWNER, Team};
use crate::work::{attention, inbox, posts, tasks};
use crate::world::lock;

/// Lets a lagging index, a slow clock, an outbox row's grace and a sweep all take their time.
const REST: Duration = Duration::from_mins(3);
/// Enough to outlast the longest park.
const MOST_RESTS: usize = 12;
/// A report can start a task whose end is reported in turn, but not for ever.
const MOST_ROUNDS: usize = 200;

/// The agents work off their tasks and inboxes, and the humans their attention lists. Nobody
/// resumes again or rings: whatever else is stuck is the sweeper's to find.
pub(crate) async fn drain(team: &Team) {
    sleep(REST).await;
    let queued =
        team.model().threads_where(|log| log.wakes.values().any(|&wake| wake == Wake::Queued));
    assert!(queued.is_empty(), "drains: the sweeper left wakes queued in {queued:?}");
    let mut rests = 0..MOST_RESTS;
    for _ in 0..MOST_ROUNDS {
        let has_moved = run_tasks(team).await | attend(team).await;
        sleep(Duration::from_secs(1)).await;
        if !has_moved {
            if leftovers(team).is_empty() {
                return read_inboxes(team).await;
            } else if rests.next().is_none() {
                break;
            }
            sleep(REST).await;
        }
    }
    panic!("drains: this is left: {:#?}", leftovers(team));
}

/// Says whether there were any.
async fn run_tasks(team: &Team) -> bool {
    let mut has_run = false;
    for (agent, member) in team.members.iter().enumerate() {
        while team.model().tasks.values().any(|task| task.agent == member.id && task.is_open()) {
            let claim = json!({ "messages": true });
            let Some(lease) = tasks::claim_as(team, agent, claim, None).await else { break };
            tasks::report_as(team, &lease, "complete").await;
            has_run = true;
        }
    }
    has_run
}

/// Says whether a human had anything to do.
async fn attend(team: &Team) -> bool {
    // Nobody waits for these, so they are on no list.
    let in_vain = team.model().threads_where(Log::is_guarded_in_vain);
    for thread in in_vain {
        posts::release_thread(team, OWNER, thread, false).await;
    }
    let mut has_acted = false;
    for human in [OWNER, GUEST] {
        for item in every::<wire::Attention>(team, human, "/v1/attention").await {
            has_acted |= attention::deal_with(team, human, &item, false).await;
        }
    }
    has_acted
}

/// All the pages of a list.
async fn every<T: DeserializeOwned>(team: &Team, reader: usize, path: &str) -> Vec<T> {
    let (mut items, mut query) = (Vec::new(), Some(String::new()));
    while let Some(cursor) = query {
        let call =
            Call::new(&team.members[reader].token, format!("GET {path}?{cursor}"), Value::Null);
        let page: wire::Page<T> = team.insist(call).await;
        items.extend(page.items);
        query = page.next.map(|cursor| format!("cursor={cursor}"));
    }
    items
}

fn leftovers(team: &Team) -> Vec<String> {
    let mut left = team.table.unfinished();
    let model = team.model();
    left.extend(model.tasks.values().filter(|task| task.is_open()).map(|task| format!("{task:?}")));
    left.extend(model.answers.requests.iter().map(|request| format!("{request:?}")));
    left.extend(model.answers.questions.iter().map(|question| format!("{question:?}")));
    for (thread, log) in &model.threads {
        let wakes =
            log.wakes.iter().filter(|(_, wake)| matches!(wake, Wake::Queued | Wake::Held(_)));
        left.extend(wakes.map(|wake| format!("{thread} {wake:?}")));
        let ledger = log.head.iter().map(|head| &head.ledger).find(|it| !it.is_at_rest());
        left.extend(ledger.map(|ledger| format!("{thread} {ledger:?}")));
    }
    left
}

async fn read_inboxes(team: &Team) {
    for (reader, member) in team.members.iter().enumerate() {
        if team.model().is_archived(member.id) {
            continue;
        }
        let head = team.model().inbox(member.id).messages.len() as u64;
        // Each poll acknowledges at least one message, but for the first.
        let mut polls = 0..=head + 1;
        while team.model().inbox(member.id).watermark < head {
            assert!(polls.next().is_some(), "drains: the inbox of {} is wedged", member.name);
            inbox::poll_as(team, reader, 1, json!({ "limit": 1_000 })).await;
        }
    }
}

/// Every comment is in its thread, and each receipt says what became of its wake.
pub(crate) async fn read_back(team: &Team) {
    let threads = team.model().threads_where(|log| !log.comments.is_empty());
    for thread in threads {
        let path = format!("/v1/threads/{thread}/comments");
        let shown: Vec<wire::Comment> = every(team, OWNER, &path).await;
        let model = team.model();
        let log = &model.threads[&thread];
        assert_eq!(shown.len(), log.comments.len(), "lost: comments of {thread}");
        for (shown, stored) in shown.iter().zip(&log.comments) {
            assert_eq!((shown.id, &shown.body), (stored.id, &stored.body), "lost: a comment");
            let told: Vec<_> = shown.receipts.iter().map(|receipt| receipt.status).collect();
            let status = |target| match log.wakes[&(target, shown.seq)] {
                Wake::Landed(seq) => model.status(target, seq),
                Wake::Blocked | Wake::Discarded => Status::Blocked,
                Wake::Queued => Status::Queued,
                Wake::Held(_) => Status::Held,
            };
            let truth: Vec<_> = stored.decisions.iter().map(|it| status(it.target)).collect();
            assert_eq!(told, truth, "receipts: those of {thread}/{}", shown.seq);
        }
    }
}

/// Each run that told of its end has its last words and its usage, which counts once.
pub(crate) async fn read_runs(team: &Team) {
    let endings = std::mem::take(&mut team.notes().endings);
    for ((task, number), lease) in endings {
        let runs: Vec<wire::Run> = every(team, OWNER, &format!("/v1/tasks/{task}/runs")).await;
        let run = runs.iter().find(|run| run.number == number);
        let kept = run.map(|run| (&run.last_words, run.usage.output_tokens.unwrap_or(0)));
        let said = (&lease.last_words, lock(&lease.meter).tokens);
        assert_eq!(kept, Some(said), "words: those of run {number} of {task}");
        if lease.last_words.is_some() {
            let is_lost = run.is_some_and(|run| run.ending == "lost");
            team.world.count(if is_lost {
                "last words kept after a lost lease"
            } else {
                "last words kept"
            });
        }
    }
    let call = Call::new(&team.owner().token, "GET /v1/usage", Value::Null);
    let (shown, spent) =
        (team.insist::<wire::UsageReport>(call).await.total, team.model().spending.total());
    // A run that was counted on one day is not taken back on the next.
    let is_right = shown.output_tokens.unwrap_or(0) == spent.tokens && shown.runs >= spent.runs;
    assert!(is_right, "budget: {spent:?} was spent, and the usage is {shown:?}");
}

/// No item holds the words of a post whose redaction has been confirmed.
pub(crate) fn search_redacted(team: &Team) {
    let items = team.table.items();
    for mark in &team.notes().redacted {
        let words = format!("#{mark}#");
        let holder =
            items.iter().find(|it| it.text.iter().chain([&it.data]).any(|it| it.contains(&words)));
        assert_eq!(holder, None, "redacted: post {mark} is still there");
        team.world.count("post redacted");
    }
}

/// No number of lost pushes costs a socket the next one.
pub(crate) async fn hear_a_push(team: &Team) {
    let Some(gateway) = &team.fleet.gateway else { return };
    let before = gateway.heard_by(LISTENER);
    let message = json!({ "to": LISTENER, "body": "Still there?" });
    team.insist::<IgnoredAny>(Call::new(&team.owner().token, "POST /v1/messages", message)).await;
    sleep(Duration::from_secs(1)).await;
    assert!(gateway.heard_by(LISTENER) > before, "push: none followed a message");
}
