//! Somebody who runs a release's binary, or today's, against a service.

use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::expect::{eventually, includes, list, text};
use crate::daemon::Daemon;
use crate::process::Run;
use crate::service::Service;

#[derive(Clone, Debug)]
pub(super) struct User {
    squadpost: PathBuf,
    /// `SQUADPOST_HOME`, in which no run may work.
    home: PathBuf,
    folder: Arc<TempDir>,
    /// With none, commands find who they are as they do for a person.
    token: Option<String>,
    /// A stack's. The local service is found through `home`.
    url: Option<String>,
}

impl User {
    pub(super) fn owner(squadpost: &Path, service: &Service) -> Result<Self> {
        Self::at(squadpost, service.home(), None, &service.token)
    }

    pub(super) fn at(
        squadpost: &Path,
        home: &Path,
        url: Option<String>,
        token: &str,
    ) -> Result<Self> {
        let (squadpost, home, folder) = (squadpost.into(), home.into(), TempDir::new()?.into());
        Ok(Self { squadpost, home, folder, token: Some(token.to_owned()), url })
    }

    /// Where its commands run.
    pub(super) fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// The same user, after installing another binary.
    pub(super) fn upgraded(&self, squadpost: &Path) -> Self {
        Self { squadpost: squadpost.to_owned(), ..self.clone() }
    }

    pub(super) fn with_token(&self, token: &str) -> Self {
        Self { token: Some(token.to_owned()), ..self.clone() }
    }

    /// Creates an `agent` or a `human`, and reads its inbox once, so that no later mail is skipped.
    pub(super) fn create(&self, kind: &str, name: &str) -> Result<Self> {
        let created = self.with_token(text(&self.json(&[kind, "create", name])?["token"])?);
        created.run(&["inbox"])?;
        Ok(created)
    }

    /// Joins as `name` in a new project folder. Commands there act as the saved identity.
    pub(super) fn join(&self, name: &str) -> Result<Self> {
        let token = self.url.as_ref().and(self.token.clone());
        let joining = Self { folder: TempDir::new()?.into(), token, ..self.clone() };
        joining.run(&["join", name, "--type", "claude"])?;
        Ok(Self { token: None, url: None, ..joining })
    }

    /// Opens an issue, and returns its id once the assignee has its task.
    pub(super) fn assign(&self, title: &str, assignee: &str) -> Result<String> {
        let issue = self.json(&["issue", "create", title, "--assignee", assignee])?;
        let id = text(&issue["id"])?;
        eventually(|| includes(&self.items(&["task", "list", "--issue", id])?, &json!([{}])))?;
        Ok(id.to_owned())
    }

    /// Waits until the agent's tasks are in these states, which are in alphabetical order.
    pub(super) fn await_tasks(&self, agent: &str, states: &[&str]) -> Result<()> {
        eventually(|| {
            let tasks = self.items(&["task", "list", "--agent", agent])?;
            let mut found: Vec<_> = list(&tasks)?.iter().map(|task| &task["state"]).collect();
            found.sort_by_key(|state| state.as_str());
            ensure!(json!(found) == json!(states), "{agent}'s tasks are not {states:?}: {tasks}");
            Ok(())
        })
    }

    /// Sends a direct message, and returns its conversation's id once it is delivered.
    pub(super) fn send(&self, to: &str, body: &str) -> Result<String> {
        let sent = self.json(&["send", to, body])?;
        let thread = text(&sent["thread_id"])?;
        eventually(|| {
            let comments = self.items(&["thread", thread])?;
            let own = list(&comments)?.iter().find(|comment| comment["id"] == sent["id"]);
            includes(&json!(own), &json!({"receipts": [{"status": "delivered"}]}))
        })?;
        Ok(thread.to_owned())
    }

    /// Has the runner give the next piece of work to a shell script.
    pub(super) fn run_once(&self, script: &str) -> Result<String> {
        self.run(&["run", "--once", "--wait", "60", "--", "sh", "-c", script])
    }

    /// Has a runner give every piece of work to a shell script, until it is dropped.
    pub(super) fn keep_running(&self, name: &str, script: &str) -> Result<Daemon> {
        Daemon::start(name, self.command().args(["run", "--", "sh", "-c", script]))
    }

    /// Fails if the runner finds any work.
    pub(super) fn expect_no_work(&self) -> Result<String> {
        self.run(&["run", "--once", "--wait", "0", "--", "false"]).context("work was left")
    }

    /// Runs Claude Code's hook for an event, and returns what it prints.
    pub(super) fn hook(&self, event: &str) -> Result<Value> {
        let event = json!({"hook_event_name": event, "session_id": "one", "source": "startup"});
        let printed = self.exits(0, &["hook", "claude"], &event.to_string())?;
        Ok(serde_json::from_str(&printed)?)
    }

    /// What the hook adds to the model's context after a tool call.
    pub(super) fn after_tool(&self) -> Result<String> {
        Ok(text(&self.hook("PostToolUse")?["hookSpecificOutput"]["additionalContext"])?.to_owned())
    }

    /// The `items` of a list.
    pub(super) fn items(&self, words: &[&str]) -> Result<Value> {
        Ok(self.json(words)?["items"].take())
    }

    pub(super) fn json(&self, words: &[&str]) -> Result<Value> {
        Ok(serde_json::from_str(&self.run(&[&["--json"], words].concat())?)?)
    }

    pub(super) fn run(&self, words: &[&str]) -> Result<String> {
        self.exits(0, words, "")
    }

    /// Runs a command that must end with `status`. Returns its output, or if that status is a
    /// failure, its errors.
    pub(super) fn exits(&self, status: i32, words: &[&str], input: &str) -> Result<String> {
        let mut stdin = tempfile::tempfile()?;
        stdin.write_all(input.as_bytes())?;
        stdin.rewind()?;
        let ended = self.command().args(words).stdin(stdin).output()?;
        let [output, errors] = [&ended.stdout, &ended.stderr].map(|it| String::from_utf8_lossy(it));
        ensure!(
            ended.status.code() == Some(status),
            "{} {words:?} ended with {}, not {status}:\n{output}{errors}",
            self.squadpost.display(),
            ended.status
        );
        Ok(if status == 1 { errors } else { output }.into_owned())
    }

    /// Its environment has no proxy, and no sign of an agent runtime around xtask.
    fn command(&self) -> Command {
        let mut command = Command::new(&self.squadpost);
        // What a runner starts must call the same binary.
        command.without_env("").first_on_path(&self.squadpost.with_file_name(""));
        command
            .current_dir(self.folder())
            .env("HOME", self.folder())
            .env("SQUADPOST_HOME", &self.home);
        command.env("SQUADPOST_HOOK_TIMEOUT", "60");
        command.envs(self.token.as_ref().map(|token| ("SQUADPOST_TOKEN", token)));
        command.envs(self.url.as_ref().map(|url| ("SQUADPOST_URL", url)));
        command
    }
}
