//! As much of GitHub's API as the bridge uses, for the repository `acme/shop`, on the world's clock.
//!
//! `ann`, `bob`, the token's user and a bot may write there. Anybody else may only read.

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::{Arc, Mutex, MutexGuard};

use axum::Router;
use axum::http::{HeaderMap, Method, Response, Uri};
use serde_json::{Value, json};
use squadpost_engine::Engine;
use squadpost_tests::{World, api, text};
use tokio::net::TcpListener;

const TOKENS_USER: &str = "bridge";
const WRITERS: [&str; 4] = ["ann", "bob", "ci[bot]", TOKENS_USER];
const REPOSITORY_ID: u64 = 7;

pub(crate) struct GitHub {
    pub(crate) url: String,
    state: Arc<Mutex<State>>,
}

/// An answer in place of the usual one.
#[derive(Clone, Debug, Default)]
pub(crate) struct Fault {
    /// What the requests that it concerns start with, such as `POST /pulls`.
    pub(crate) on: &'static str,
    pub(crate) status: u16,
    pub(crate) message: &'static str,
    pub(crate) headers: Vec<(&'static str, String)>,
    /// The request is carried out all the same.
    pub(crate) is_late: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Call {
    /// Such as `GET /issues`.
    pub(crate) request: String,
    pub(crate) status: u16,
    pub(crate) at_millis: u64,
}

struct State {
    engine: Engine,
    /// By their paths.
    lists: BTreeMap<String, Vec<Value>>,
    /// The same, for what is no list.
    served: BTreeMap<String, Value>,
    fault: Option<Fault>,
    calls: Vec<Call>,
    last_id: u64,
}

impl GitHub {
    pub(crate) fn new(world: &World) -> Self {
        let state = State {
            engine: world.engine().clone(),
            lists: BTreeMap::new(),
            served: BTreeMap::new(),
            fault: None,
            calls: Vec::new(),
            last_id: 0,
        };
        let state = Arc::new(Mutex::new(state));
        let shared = state.clone();
        let answer = async move |method: Method, uri: Uri, headers: HeaderMap, body: String| {
            shared.lock().unwrap().answer(&method, &uri, &headers, &body)
        };
        let address = world.run(async {
            let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
            let address = listener.local_addr().unwrap();
            tokio::spawn(axum::serve(listener, Router::new().fallback(answer)).into_future());
            address
        });
        Self { url: format!("http://{address}"), state }
    }

    pub(crate) fn open(&self, by: &str, title: &str, body: &str) -> u64 {
        self.state().open(by, json!({"title": title, "body": body}))
    }

    /// Returns the comment's id.
    pub(crate) fn say(&self, number: u64, by: &str, body: &str) -> u64 {
        self.state().add_to(number, "comments", by, json!({"body": body}))["id"].as_u64().unwrap()
    }

    pub(crate) fn edit(&self, comment: u64, body: &str) {
        self.state().edit(comment, &json!(body)).unwrap();
    }

    pub(crate) fn delete_comments(&self, number: u64) {
        self.state().list(&format!("/issues/{number}/comments")).clear();
    }

    pub(crate) fn label(&self, number: u64, by: &str, name: &str) {
        let event = json!({"event": "labeled", "label": {"name": name}});
        self.state().add_to(number, "events", by, event);
        self.change(number, json!({"labels": [{"name": name}]}));
    }

    pub(crate) fn change(&self, number: u64, fields: Value) {
        self.state().change(number, fields);
    }

    pub(crate) fn close(&self, number: u64) {
        let now = self.state().now();
        self.change(number, json!({"state": "closed", "closed_at": now}));
    }

    pub(crate) fn merge(&self, number: u64) {
        let now = self.state().now();
        self.change(number, json!({"state": "closed", "closed_at": now, "merged_at": now}));
    }

    pub(crate) fn push(&self, number: u64, commit: &str) {
        self.state().issue(number).unwrap()["head"]["sha"] = commit.into();
        self.change(number, json!({}));
    }

    /// It leaves the pull request's `updated_at` as it is, which is all that GitHub promises.
    pub(crate) fn review(
        &self,
        number: u64,
        by: &str,
        state: &str,
        body: &str,
        remark: Option<&str>,
    ) {
        let (mut forge, pull) = (self.state(), format!("/pulls/{number}"));
        let review = json!({"state": state, "body": body, "submitted_at": forge.now()});
        let review = forge.add(&format!("{pull}/reviews"), by, review);
        let Some(remark) = remark else { return };
        let remark = json!({
            "pull_request_review_id": review["id"], "pull_request_url": pull, "body": remark,
            "path": "form.rs", "line": 3, "commit_id": "a1", "diff_hunk": "@@ -3 +3 @@",
        });
        let remark = forge.add(&format!("{pull}/comments"), by, remark);
        forge.list("/pulls/comments").push(remark);
    }

    pub(crate) fn serve(&self, path: &str, answer: Value) {
        self.state().served.insert(path.to_owned(), answer);
    }

    /// What the bridge has written on an issue, without the markers.
    pub(crate) fn written(&self, number: u64) -> Vec<Value> {
        let mut comments = self.state().list(&format!("/issues/{number}/comments")).clone();
        comments.retain(|comment| comment["user"]["login"] == TOKENS_USER);
        comments.iter().map(|it| text(&it["body"]).split_once('\n').unwrap().1.into()).collect()
    }

    pub(crate) fn pulls(&self) -> Vec<Value> {
        self.state().pulls()
    }

    pub(crate) fn fail(&self, fault: impl Into<Option<Fault>>) {
        self.state().fault = fault.into();
    }

    /// Those since it was last asked.
    pub(crate) fn calls(&self) -> Vec<Call> {
        std::mem::take(&mut self.state().calls)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

impl State {
    fn answer(
        &mut self,
        method: &Method,
        uri: &Uri,
        headers: &HeaderMap,
        body: &str,
    ) -> Response<String> {
        assert_eq!(headers["authorization"], format!("Bearer {}", api::FORGE_TOKEN));
        let path = uri.path().trim_start_matches("/repos/acme/shop");
        let query: HashMap<_, _> =
            form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()).collect();
        let request = format!("{method} {path}");
        let fault = self.fault.clone().filter(|fault| request.starts_with(fault.on));
        let is_empty = body == "{}";
        let found = match fault {
            _ if is_empty => None,
            Some(Fault { is_late: false, .. }) => None,
            _ => self.carry_out(method, path, serde_json::from_str(body).unwrap_or_default()),
        };

        let now = self.engine.store().now().millis();
        let date = jiff::Timestamp::from_millisecond(now.try_into().unwrap()).unwrap();
        let mut answer =
            Response::builder().header("date", date.strftime("%a, %d %b %Y %T GMT").to_string());
        let (mut status, mut body) =
            found.map_or((404, json!({"message": "Not Found"})), |it| (200, it));
        if let Value::Array(items) = &mut body {
            items.retain(|it| {
                query.get("since").is_none_or(|since| text(&it["updated_at"]) >= &**since)
            });
            items.retain(|it| {
                query.get("state").is_none_or(|state| state == "all" || it["state"] == **state)
            });
            let number = |name| query[name].parse::<usize>().unwrap();
            items.drain(..items.len().min((number("page") - 1) * number("per_page")));
            if items.len() > number("per_page") {
                items.truncate(number("per_page"));
                answer = answer
                    .header("link", format!("<{path}?page={}>; rel=\"next\"", number("page") + 1));
            }
        }
        if method == Method::GET {
            let etag = format!("W/\"{}\"", hash(&body.to_string()));
            if headers.get("if-none-match").is_some_and(|known| *known == etag) {
                status = 304;
            }
            answer = answer.header("etag", etag);
        }
        if method == Method::POST && is_empty {
            (status, body) = (422, json!({"message": "Invalid request"}));
        }
        if let Some(fault) = fault {
            (status, body) = (fault.status, json!({"message": fault.message}));
            answer =
                fault.headers.into_iter().fold(answer, |it, (name, value)| it.header(name, value));
        }
        self.calls.push(Call { request, status, at_millis: now });
        answer
            .status(status)
            .body(if status == 304 { String::new() } else { body.to_string() })
            .unwrap()
    }

    fn carry_out(&mut self, method: &Method, path: &str, mut body: Value) -> Option<Value> {
        let repository = json!({"id": REPOSITORY_ID, "default_branch": "main", "permissions": {"admin": false, "push": true}});
        let segments: Vec<_> = path.split('/').skip(1).collect();
        Some(match (method.as_str(), &segments[..]) {
            ("GET", _) if self.served.contains_key(path) => self.served[path].clone(),
            ("GET", []) => repository,
            ("GET", ["commits", _, "status"]) => json!({"state": "pending", "statuses": []}),
            ("GET", ["commits", _, "check-runs"]) => json!({"check_runs": []}),
            ("GET", ["pulls", "comments"]) => self.list(path).clone().into(),
            ("GET", ["collaborators", login, "permission"]) => {
                let login = login.replace("%5B", "[").replace("%5D", "]");
                json!({"permission": if WRITERS.contains(&&*login) { "write" } else { "read" }, "user": user(&login)})
            }
            ("GET", ["pulls"]) => self.pulls().into(),
            ("GET", ["issues" | "pulls", number]) => self.issue(number.parse().ok()?)?.clone(),
            ("GET", ["issues" | "pulls", ..]) => self.list(path).clone().into(),
            ("POST", ["issues", number, "comments"]) => {
                self.add_to(number.parse().ok()?, "comments", TOKENS_USER, body)
            }
            ("PATCH", ["issues", "comments", id]) => self.edit(id.parse().ok()?, &body["body"])?,
            ("PATCH", ["pulls", number]) => {
                self.change(number.parse().ok()?, body);
                self.issue(number.parse().ok()?)?.clone()
            }
            ("POST", ["pulls"]) => {
                body["head"] = json!({"ref": body["head"], "sha": "c0ffee", "repo": repository});
                body["base"] = json!({"ref": body["base"], "sha": "ba5e", "repo": repository});
                body["pull_request"] = json!({});
                let number = self.open(TOKENS_USER, body);
                self.issue(number)?.clone()
            }
            _ => return None,
        })
    }

    fn open(&mut self, by: &str, mut issue: Value) -> u64 {
        let number = self.list("/issues").len() as u64 + 1;
        (issue["number"], issue["state"]) = (number.into(), "open".into());
        self.add("/issues", by, issue);
        number
    }

    fn add_to(&mut self, number: u64, list: &str, by: &str, item: Value) -> Value {
        self.change(number, json!({}));
        self.add(&format!("/issues/{number}/{list}"), by, item)
    }

    fn add(&mut self, path: &str, by: &str, mut item: Value) -> Value {
        self.last_id += 1;
        let (id, now) = (self.last_id, self.now());
        let url = format!("https://github.example/acme/shop{path}/{id}");
        merge(
            &mut item,
            json!({"id": id, "user": user(by), "html_url": url, "created_at": now, "updated_at": now}),
        );
        self.list(path).push(item.clone());
        item
    }

    fn edit(&mut self, id: u64, body: &Value) -> Option<Value> {
        let fields = json!({"body": body, "updated_at": self.now()});
        let (number, comment) = self.lists.iter_mut().find_map(|(path, list)| {
            Some((
                path.split('/').nth(2)?.parse().ok()?,
                list.iter_mut().find(|it| it["id"] == id)?,
            ))
        })?;
        merge(comment, fields);
        let edited = comment.clone();
        self.change(number, json!({}));
        Some(edited)
    }

    fn change(&mut self, number: u64, mut fields: Value) {
        fields["updated_at"] = self.now().into();
        merge(self.issue(number).unwrap(), fields);
    }

    fn issue(&mut self, number: u64) -> Option<&mut Value> {
        self.list("/issues").iter_mut().find(|issue| issue["number"] == number)
    }

    fn pulls(&mut self) -> Vec<Value> {
        self.list("/issues").iter().filter(|it| it["pull_request"].is_object()).cloned().collect()
    }

    fn list(&mut self, path: &str) -> &mut Vec<Value> {
        self.lists.entry(path.to_owned()).or_default()
    }

    /// In whole seconds.
    fn now(&self) -> String {
        format!("{:.19}Z", self.engine.store().now().to_string())
    }
}

fn user(login: &str) -> Value {
    json!({"id": hash(login), "login": login, "type": if login.ends_with("[bot]") { "Bot" } else { "User" }})
}

fn merge(item: &mut Value, mut fields: Value) {
    item.as_object_mut().unwrap().append(fields.as_object_mut().unwrap());
}

fn hash(text: &str) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(text) >> 16
}
