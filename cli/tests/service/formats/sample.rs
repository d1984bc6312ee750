//! Makes a workspace that holds every kind of record.
//!
//! Its clock stands in the year 2500, so that nothing in it expires or grows too old to be read.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::http::Request;
use serde_json::{Value, json};
use squadpost_domain::endpoint::{Endpoint, Forwarding, Trouble};
use squadpost_domain::{ActorId, EndpointFormat, Timestamp, WorkspaceId};
use squadpost_engine::{Arrivals, Engine, outages};
use squadpost_sqlite::SqliteTable;
use squadpost_store::queue::Ring;
use squadpost_store::records::{
    Archiving, EndpointSecret, ForgeActivity, ForgeHuman, ForgeIssue, ForgeLease, ForgeLink,
    ForgeRepository, ForgeWatch,
};
use squadpost_store::{Host, SystemHost};
use squadpost_web::App;
use tower::ServiceExt;

use crate::api::text;

pub(super) const KEY: &str = "first-try";
pub(super) const ORDER: &str = "@worker, @paused and @outsider: please look. Ask @wroker's friend.";
pub(super) const OUTAGE: &str = "Ann's notifications do not arrive.";

#[derive(Debug)]
struct FarFuture;

impl Host for FarFuture {
    fn now(&self) -> Timestamp {
        "2500-01-01T00:00:00Z".parse().unwrap()
    }

    fn fill(&self, bytes: &mut [u8]) {
        SystemHost.fill(bytes);
    }
}

struct Sample {
    engine: Engine,
    router: Router,
    workspace: WorkspaceId,
}

impl Sample {
    /// `route` is a method and a path. No wake is delivered.
    async fn send(&self, token: &Value, route: &str, body: Value, key: Option<&str>) -> Value {
        let (method, path) = route.split_once(' ').unwrap();
        let mut request = Request::builder()
            .method(method)
            .uri(format!("/v1{path}"))
            .header("authorization", format!("Bearer {}", text(token)))
            .header("content-type", "application/json");
        if let Some(key) = key {
            request = request.header("idempotency-key", key);
        }
        let request = request.body(Body::from(body.to_string())).unwrap();
        let (head, body) = self.router.clone().oneshot(request).await.unwrap().into_parts();
        let answer: Value =
            serde_json::from_slice(&to_bytes(body, usize::MAX).await.unwrap()).unwrap_or_default();
        assert!(head.status.is_success(), "{route}: {answer}");
        answer
    }

    async fn call(&self, token: &Value, route: &str, body: Value) -> Value {
        self.send(token, route, body, None).await
    }

    async fn deliver(&self, thread: &Value) {
        let ring = Ring { workspace: self.workspace, thread: text(thread).parse().unwrap() };
        self.engine.drain(ring).await.unwrap();
    }

    async fn agent(&self, owner: &Value, name: &str) -> Value {
        let token = self.call(owner, "POST /agents", json!({ "name": name })).await["token"].take();
        self.call(&token, "POST /inbox/poll", json!({})).await;
        token
    }

    /// Leaves an open question, a run with its log and session, a finished issue, a task that a
    /// budget holds, and a wait for a provider.
    async fn leave_runs(&self, owner: &Value, agent: &Value) {
        let assigned = async |issue: Value| {
            self.deliver(&self.call(owner, "POST /issues", issue).await["id"]).await;
            let mut task = self.call(agent, "POST /tasks/claim", json!({})).await;
            (format!("POST /tasks/{}", text(&task["id"])), task["lease"].take())
        };
        let part = json!({ "title": "Choose a font", "assignee": "outsider", "parent": 1 });
        let (task, lease) = assigned(part).await;
        let question = json!({ "body": "Which?", "ask": true, "options": ["Serif", "Sans"] });
        self.deliver(&self.call(agent, "POST /issues/2/comments", question).await["thread_id"])
            .await;
        let log = json!({ "lease": lease, "offset": 0, "text": "thinking\n" });
        self.call(agent, &format!("{task}/log"), log).await;
        let session = json!({ "runtime": "claude", "id": "s2", "totals": {} });
        let done = json!({ "lease": lease, "result": "I have asked.", "session": session });
        self.call(agent, &format!("{task}/complete"), done).await;

        let free = json!({ "title": "Choose a name", "assignee": "outsider" });
        let limited = json!({ "title": "Draw", "assignee": "outsider", "budget": { "runs": 1 } });
        for issue in [free, limited] {
            let (task, lease) = assigned(issue).await;
            let done = json!({ "lease": lease, "result": "Done." });
            self.deliver(&self.call(agent, &format!("{task}/complete"), done).await["thread_id"])
                .await;
        }
        let again = json!({ "body": "@outsider Once more." });
        self.deliver(&self.call(owner, "POST /issues/4/comments", again).await["thread_id"]).await;
        assert_eq!(self.call(agent, "POST /tasks/claim", json!({})).await, Value::Null);

        let (task, lease) = assigned(json!({ "title": "Proofread", "assignee": "outsider" })).await;
        let capped = json!({ "lease": lease, "limit": "provider" });
        self.call(agent, &format!("{task}/hand-back"), capped).await;
    }

    /// Leaves an urgent issue that is ready, one that has been sent back, and one that is rejected.
    async fn leave_code(&self, owner: &Value, agent: &Value) {
        for (title, fit) in [("Ready", json!("stacked")), ("Sent back", json!({ "fails": "No." }))]
        {
            let issue = json!({ "title": title, "assignee": "lead", "priority": 0 });
            let issue = self.call(owner, "POST /issues", issue).await["id"].take();
            self.deliver(&issue).await;
            let task = self.call(agent, "POST /tasks/claim", json!({})).await;
            let code = json!({
                "branch": "squadpost/6-ready", "commit": "abc", "base": "main", "start": "012",
                "files": 1, "insertions": 1, "deletions": 0,
            });
            let check = json!({ "commit": "abc", "succeeded": true });
            let change = json!({ "code": code, "check": check, "diff": { "text": "+é\n" } });
            let done = json!({ "lease": task["lease"], "result": "Done.", "change": change });
            self.call(agent, &format!("POST /tasks/{}/complete", text(&task["id"])), done).await;
            let mending = json!({ "commit": "def", "start": "345" });
            let fit = json!({ "issue": issue, "commit": "abc", "fit": fit, "mending": mending });
            self.call(owner, "POST /landing", json!({ "items": [fit] })).await;
            self.deliver(&issue).await;
        }
        self.call(owner, "POST /issues", json!({ "title": "Rejected" })).await;
        self.call(owner, "POST /issues/8/reject", json!({})).await;
    }

    /// Leaves an endpoint that has been given up, so that nothing is ever sent to it.
    async fn leave_a_dead_endpoint(&self, human: ActorId) {
        let unit = self.engine.unit(self.workspace);
        let (id, cause) = (unit.store().new_id(), "it answered 410".to_owned());
        let trouble = Some(Trouble { since: unit.now(), failures: 1, cause, is_final: true });
        unit.overwrite(&Endpoint {
            id,
            name: None,
            human,
            added_by: human,
            format: EndpointFormat::Standard,
            console_url: "https://squadpost.example".to_owned(),
            created_at: unit.now(),
            forwarding: Forwarding { trouble, ..Forwarding::default() },
        });
        let url = "https://hooks.example/ann".to_owned();
        unit.overwrite(&EndpointSecret { id, url, signing_key: Some([7; 32]) });
        outages::report(&unit, &format!("endpoint/{id}"), &[], OUTAGE).await.unwrap();
        self.engine.commit(&unit).await.unwrap();
    }

    /// Leaves a schedule, and an issue that is linked to one on a forge. Neither falls due.
    async fn work_unattended(&self, owner: &Value, issue: &Value) {
        let schedule = json!({ "title": "Triage", "cron": "@daily", "assignee": "web" });
        self.call(owner, "POST /schedules", schedule).await;

        // Only a forge could make these.
        let human = self.call(owner, "POST /humans", json!({ "name": "ann" })).await;
        let (human, thread) = (text(&human["id"]).parse().unwrap(), text(issue).parse().unwrap());
        let (unit, key) = (self.engine.unit(self.workspace), || "7".to_owned());
        unit.overwrite(&ForgeRepository {
            name: "acme/shop".to_owned(),
            repository: key(),
            api: "https://git.example/api/v1".to_owned(),
            logins: [("octocat".to_owned(), human)].into(),
            connected_at: unit.now(),
            watermark: unit.now(),
            etag: None,
            polled_at: Some(unit.now()),
            trouble: None,
            failures_in_a_row: 0,
            retry_at: unit.now(),
        });
        unit.overwrite(&ForgeLease::default());
        unit.overwrite(&ForgeHuman { user: key(), human });
        unit.overwrite(&ForgeActivity {
            repository: key(),
            key: "comment/1".to_owned(),
            expires_at: None,
        });
        unit.overwrite(&ForgeIssue { repository: key(), number: 1, thread });
        unit.overwrite(&ForgeLink::new(key(), thread, 1));
        unit.overwrite(&ForgeWatch { repository: key(), thread });
        self.engine.commit(&unit).await.unwrap();
        self.leave_a_dead_endpoint(human).await;
    }

    async fn play(&self, owner: Value) -> Value {
        let [lead, worker] = [self.agent(&owner, "lead").await, self.agent(&owner, "worker").await];
        self.agent(&owner, "paused").await;
        let outsider = self.agent(&owner, "outsider").await;
        self.call(&owner, "PATCH /agents/paused", json!({ "paused": true })).await;
        let rules = json!({ "subagents": { "*": true, "prod-*": false }, "loop_pair_turns": 9 });
        self.call(&owner, "PATCH /settings", rules).await;
        let squad = json!({ "name": "web", "leader": "lead", "members": ["worker", "paused"] });
        self.call(&owner, "POST /squads", squad).await;

        let skipped = json!({ "to": "worker", "body": "skipped" });
        let skipped = self.call(&owner, "POST /messages", skipped).await;
        self.deliver(&skipped["thread_id"]).await;
        self.call(&worker, "POST /inbox/skip", json!({})).await;
        let holder = json!({ "session": "s1", "runtime": "claude", "machine": "laptop" });
        self.call(&worker, "PUT /seat", json!({ "holder": holder })).await;

        let issue =
            json!({ "title": "Fix the login page", "body": "日本語 too", "assignee": "web" });
        let issue = self.call(&owner, "POST /issues", issue).await["id"].take();
        self.deliver(&issue).await;
        let task = self.call(&lead, "POST /tasks/claim", json!({})).await;
        let comments = format!("POST /issues/{}/comments", text(&issue));
        let order = self.send(&task["token"], &comments, json!({ "body": ORDER }), Some(KEY)).await;
        self.deliver(&issue).await;

        self.leave_runs(&owner, &outsider).await;
        self.leave_code(&owner, &lead).await;
        self.work_unattended(&owner, &issue).await;

        let undelivered = json!({ "channel": "web", "body": "undelivered" });
        self.call(&owner, "POST /messages", undelivered).await;

        // No route leaves this behind unless it is cut off.
        let unit = self.engine.unit(self.workspace);
        let agent = self.call(&owner, "POST /agents", json!({ "name": "retired" })).await;
        self.call(&owner, "PATCH /agents/retired", json!({ "archived": true })).await;
        unit.overwrite(&Archiving { agent: text(&agent["id"]).parse().unwrap(), at: unit.now() });
        self.engine.commit(&unit).await.unwrap();
        json!({
            "owner": owner, "worker": worker, "lead": lead, "issue": issue, "order": order["id"],
            "task": task["id"], "task_token": task["token"], "lease": task["lease"],
        })
    }
}

/// Creates the database, and gives the tokens and ids that lead into it.
pub(super) async fn make(database: &Path) -> Value {
    let table = Arc::new(SqliteTable::open(database).unwrap());
    // With no worker, every wake waits in the outbox until the sample delivers it.
    let (queue, _) = squadpost_sqlite::queue();
    let engine = Engine::on_host(Arc::new(FarFuture), table, Arc::new(queue), Arrivals::polled());
    let made = engine.bootstrap().await.unwrap().unwrap();
    let routes = squadpost_admin::routes()
        .merge(squadpost_comments::routes())
        .merge(squadpost_inbox::routes())
        .merge(squadpost_tasks::routes());
    let router = squadpost_web::service(App::new(engine.clone(), Duration::ZERO), routes);
    Sample { engine, router, workspace: made.id }.play(made.owner_token.into()).await
}
