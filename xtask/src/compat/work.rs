//! A squad's work, which an earlier release starts and today's binary finishes.

use std::path::Path;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::Upgrade;
use super::expect::{eventually, includes, says, text};
use super::user::User;
use super::waiting::Waiting;

/// Fields that a release may word or encode as it likes.
const FREE_FIELDS: [&str; 2] = ["detail", "cursor"];

/// A workspace with work in every state, and those who were doing it.
pub(super) struct Work {
    release: u8,
    owner: User,
    /// Is running `claim`, and waits for both `tester`, who has answered, and `worker`.
    lead: User,
    /// Has a queued task, a direct message that it has read, and one that it has not.
    worker: User,
    /// A live session with a saved identity, in the middle of a task.
    ada: User,
    issue: String,
    claim: Value,
    /// Release 1 has none of this.
    waiting: Option<Waiting>,
}

impl Work {
    pub(super) fn start(upgrade: &Upgrade, owner: User) -> Result<Self> {
        let (lead, worker) = (owner.create("agent", "lead")?, owner.create("agent", "worker")?);
        let tester = owner.create("agent", "tester")?;
        owner.run(&["squad", "create", "web", "--leader", "lead", "--member", "worker"])?;
        owner.run(&["squad", "add-member", "web", "tester", "--role", "Tests"])?;
        owner.run(&["settings", "set", "subagents", r#"{"*": true, "prod-*": false}"#])?;
        // An admin's runner saves the token that it gets for an agent.
        owner.run(&["run", "--agent", "worker", "--once", "--wait", "0", "--", "false"])?;

        owner.send("worker", "An old question")?;
        worker.run(&["inbox"])?;
        owner.send("worker", "A new question, for Zoë and 张桐")?;

        let issue = owner.assign("Fix the login page", "web")?;
        let claim = lead.json(&["task", "claim", "--lease-seconds", "3600"])?;
        lead.run(&["comment", &issue, "--wait-for-all", "@worker build it, @tester test it"])?;
        tester.run_once("echo 'The tests are written.'")?;
        owner.await_tasks("worker", &["queued"])?;

        owner.create("agent", "sleeper")?;
        owner.run(&["pause", "sleeper"])?;
        owner.exits(3, &["issue", "create", "Tidy up", "--assignee", "sleeper"], "")?;
        eventually(|| says(&owner.run(&["holds"])?, "sleeper"))?;

        let ada = owner.join("ada")?;
        ada.hook("SessionStart")?;
        owner.assign("Write the release notes", "ada")?;
        says(&ada.after_tool()?, "This is your task")?;

        owner.run(&["issue", "create", "Check the labels", "--parent", &issue])?;
        let release = upgrade.from.number;
        let waiting = (release > 1).then(|| Waiting::start(&owner)).transpose()?;
        Ok(Self { release, owner, lead, worker, ada, issue, claim, waiting })
    }

    /// What the commands that only read print, by command.
    pub(super) fn read_all(&self, squadpost: &Path) -> Result<Value> {
        let (owner, worker) = (self.owner.upgraded(squadpost), self.worker.upgraded(squadpost));
        let mut all = json!({});
        for (user, words) in [
            (&owner, &["settings"][..]),
            (&owner, &["agent", "list"]),
            (&owner, &["human", "list"]),
            (&owner, &["squad", "list"]),
            (&owner, &["token", "list", "worker"]),
            (&owner, &["issue", "list"]),
            (&owner, &["thread", &self.issue]),
            (&owner, &["task", "list", "--issue", &self.issue]),
            (&owner, &["holds"]),
            (&worker, &["inbox", "--history"]),
        ] {
            all[words.join(" ")] = user.json(words)?;
        }
        for words in self.waiting.iter().flat_map(Waiting::readings) {
            all[words.join(" ")] = owner.json(&words)?;
        }
        remove_free_fields(&mut all);
        Ok(all)
    }

    pub(super) fn finish(&self, today: &Path, before: &Value) -> Result<()> {
        includes(&self.read_all(today)?, before).context("other data is read")?;
        let [owner, lead, worker, ada] =
            [&self.owner, &self.lead, &self.worker, &self.ada].map(|user| user.upgraded(today));

        let children = json!([{"number": 4, "title": "Check the labels", "progress": "idle"}]);
        let first = json!({"id": self.issue, "progress": "working", "children": children});
        includes(&owner.json(&["issue", "show", "1"])?, &first)?;

        // The watermark stands between the two questions.
        let unread = worker.json(&["inbox"])?;
        includes(&unread["messages"][0], &json!({"body": "A new question, for Zoë and 张桐"}))?;

        let (task, lease) = (text(&self.claim["id"])?, text(&self.claim["lease"])?);
        lead.run(&["task", "complete", task, "--lease", lease])?;
        let script = "grep -q 'build it' && echo 'The page is built.'";
        owner.run(&["run", "--agent", "worker", "--once", "--", "sh", "-c", script])?;
        // The runner has used its saved token, and asked for no other.
        includes(&owner.json(&["token", "list", "worker"])?, &before["token list worker"])?;
        lead.run_once("cat > briefing; grep 'are written' briefing && grep 'is built' briefing")?;
        owner.await_tasks("lead", &["done", "done"])?;

        owner.await_tasks("sleeper", &[])?;
        owner.run(&["resume", "sleeper"])?;
        owner.await_tasks("sleeper", &["queued"])?;

        says(&ada.run(&["whoami"])?, "ada")?;
        owner.await_tasks("ada", &["running"])?;
        if self.release == 1 {
            // Its record of the session's tasks is not read, so the task would wait out its lease.
            let tasks = owner.items(&["task", "list", "--agent", "ada"])?;
            owner.run(&["task", "cancel", text(&tasks[0]["id"])?])?;
            owner.run(&["task", "retry", text(&tasks[0]["id"])?])?;
            ada.hook("SessionStart")?;
            says(&ada.after_tool()?, "Write the release notes")?;
        }
        ada.hook("Stop")?;
        owner.await_tasks("ada", &["done"])?;
        owner.send("ada", "Welcome back")?;
        says(&ada.after_tool()?, "Welcome back")?;

        self.waiting.iter().try_for_each(|waiting| waiting.finish(today))
    }
}

fn remove_free_fields(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            // The task of a direct message has not always been named.
            let is_unnamed = |name: &str, value: &Value| name == "task_id" && value.is_null();
            fields
                .retain(|name, it| !FREE_FIELDS.contains(&name.as_str()) && !is_unnamed(name, it));
            fields.values_mut().for_each(remove_free_fields);
        }
        Value::Array(items) => items.iter_mut().for_each(remove_free_fields),
        _ => {}
    }
}
