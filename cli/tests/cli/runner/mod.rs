//! `squadpost run`.

mod budgets;
mod code;
mod confinement;
mod endings;
mod fallback;
mod first_team;
mod limits;
mod logs;
mod messages;
mod presets;
mod push;
mod tasks;
mod teams;

use std::process::Command;
use std::{env, fs};

use serde_json::{Value, json};

use crate::harness::{Background, Ran, Run, User, World, eventually, text};

/// An agent with one task waiting.
struct Job {
    world: World,
    agent: User,
    issue: String,
    task: String,
}

impl Job {
    fn on(world: World) -> Self {
        let agent = world.agent("worker");
        let issue = world.owner.issue(&agent.name);
        let task = text(&agent.received(1)[0]["task_id"]).to_owned();
        Self { world, agent, issue, task }
    }

    fn start(&self, options: &[&str], script: &str) -> Background {
        self.agent.command([&["run"], options, &["--", "sh", "-c", script]].concat()).background()
    }

    fn once(&self, script: &str) -> Ran {
        self.start(&["--once", "--wait", "100"], script).finish()
    }

    /// A runner with the preset for Claude Code, whose part `script` plays.
    fn claude(&self, options: &[&str], script: &str) -> Background {
        // Made by another process, since a file that this one has written may be too busy to run.
        let write = r#"printf '#!/bin/sh\n%s\n' "$1" > claude && chmod +x claude"#;
        let folder = self.world.folder();
        Command::new("sh").args(["-c", write, "sh", script]).current_dir(folder).run().exits(0);
        let path = format!("{}:{}", folder.display(), env::var("PATH").unwrap());
        let words = [&["run", "--runtime", "claude"], options].concat();
        self.agent.command(words).env("PATH", path).background()
    }

    /// Gives the agent another task on the issue, and returns its id.
    fn follow_up(&self, body: &str) -> String {
        let before = self.agent.received(1).len();
        self.world.owner.ok(["comment", &self.issue, body]);
        text(&self.agent.received(before + 1)[before]["task_id"]).to_owned()
    }

    fn runs(&self) -> Vec<Value> {
        let mut page = self.agent.get(&format!("/tasks/{}/runs", self.task));
        serde_json::from_value(page["items"].take()).unwrap()
    }

    /// What the runs have logged, without the lines that `task log` puts around each.
    fn log(&self) -> String {
        let printed = self.agent.ok(["task", "log", &self.task]);
        printed.split_inclusive('\n').filter_map(|line| line.strip_prefix("    ")).collect()
    }

    fn task(&self) -> Value {
        self.agent.get(&format!("/tasks/{}", self.task))
    }

    /// The bodies of the agent's comments.
    fn said(&self) -> Vec<String> {
        let thread = self.agent.items(["thread", &self.issue]);
        let own = thread.iter().filter(|comment| comment["author"]["id"] == self.agent.id);
        own.map(|comment| text(&comment["body"]).to_owned()).collect()
    }
}

/// A shell command that prints each event as a line.
fn prints(events: &[Value]) -> String {
    let lines: Vec<_> = events.iter().map(Value::to_string).collect();
    format!("printf '%s\\n' {}", shlex::try_join(lines.iter().map(String::as_str)).unwrap())
}

/// A whole run in the session `s-1`, which has cost `usd` by its end.
fn claude_says(words: &str, usd: f64) -> String {
    prints(&[
        json!({"type": "system", "subtype": "init", "session_id": "s-1"}),
        json!({"type": "result", "is_error": false, "result": words, "total_cost_usd": usd}),
    ])
}

/// Waits for a script to write a whole line to a file.
fn written(world: &World, name: &str) -> String {
    let whole =
        || fs::read_to_string(world.folder().join(name)).ok().filter(|all| all.ends_with('\n'));
    eventually(&format!("the file {name}"), whole).trim().to_owned()
}
