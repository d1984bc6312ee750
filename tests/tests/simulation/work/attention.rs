//! Humans who know only what their attention lists tell them.

use serde::de::IgnoredAny;
use serde_json::{Value, json};
use squadpost_wire as wire;

use super::posts::release_thread;
use crate::client::Call;
use crate::team::{OWNER, Team};

pub(super) async fn attend(team: &Team) {
    let (world, human) = (&team.world, team.some_human());
    let call = Call::new(&team.members[human].token, "GET /v1/attention", Value::Null);
    let page = team.send::<wire::Page<wire::Attention>>(call).await.done();
    for item in page.into_iter().flat_map(|page| page.items).filter(|_| world.chance(0.6)) {
        match item.task_id.filter(|_| item.kind == "failed") {
            Some(task) => {
                let route = format!("POST /v1/tasks/{task}/retry");
                let call = Call::new(&team.members[human].token, route, Value::Null);
                // A guest may read others' conversation only until somebody has dealt with it.
                let may_vanish = human != OWNER && item.issue_id.is_none();
                let refusals: &[_] =
                    if may_vanish { &["not_retryable", "not_found"] } else { &["not_retryable"] };
                team.send::<IgnoredAny>(call.or_refused(refusals)).await;
            }
            None => drop(deal_with(team, human, &item, human == OWNER && world.chance(0.3)).await),
        }
    }
}

/// Answers a question, frees what is held, or has a blocker closed. Says whether the item was of such a kind.
pub(crate) async fn deal_with(
    team: &Team,
    human: usize,
    item: &wire::Attention,
    discard: bool,
) -> bool {
    let (route, body, refusals): (_, _, &[_]) = match (item.kind.as_str(), item.issue_id) {
        ("question", Some(issue)) => {
            let answer = json!({ "body": "Yes.", "reply_to": item.comment_id });
            (format!("POST /v1/issues/{issue}/comments"), answer, &[])
        }
        ("question", None) => {
            let asker = item.from.as_ref().map(|asker| asker.id);
            (
                "POST /v1/messages".to_owned(),
                json!({ "body": "Yes.", "to": asker, "reply_to": item.comment_id }),
                &["unknown_ref"],
            )
        }
        ("budget", _) => {
            let release = json!({ "budget": item.budget, "discard": discard });
            // Since the list was read, it may have been released, and another human told anew.
            ("POST /v1/budgets/release".to_owned(), release, &["already_released", "forbidden"])
        }
        ("loop", _) => {
            release_thread(team, human, item.thread_id.expect("a loop has one"), discard).await;
            return true;
        }
        ("stuck", _) => {
            let command = item.command.as_deref().unwrap_or_default();
            let Some(blocker) = command.strip_prefix("squadpost issue show ") else { return false };
            let (route, patch) =
                (format!("PATCH /v1/issues/{blocker}"), json!({ "status": "closed" }));
            team.send::<IgnoredAny>(Call::new(&team.owner().token, route, patch)).await;
            team.world.count("stuck issue closed");
            return true;
        }
        _ => return false,
    };
    let call = Call::new(&team.members[human].token, route, body).or_refused(refusals);
    team.send::<IgnoredAny>(call).await;
    true
}
