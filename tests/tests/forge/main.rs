//! The forge bridge, against a mock of GitHub. `cargo xtask test gitea` has a real Gitea.

#![allow(clippy::unwrap_used, reason = "a test's helper reports a failure by panicking")]

mod answers;
mod connecting;
mod github;
mod landing;
mod orders;
mod troubles;

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::{Value, json};
use squadpost_tests::{Team, api, text};

use crate::github::GitHub;

/// The usual team, with `acme/shop` connected. There, `ann` has opened issue 1.
struct Bridged {
    team: Team,
    github: GitHub,
}

impl Bridged {
    fn new() -> Self {
        let team = Team::local();
        let github = GitHub::new(&team.world);
        let bridged = Self { team, github };
        bridged.connect(&[]);
        bridged.github.open("ann", "The form is broken", "It takes any age.");
        bridged
    }

    /// `ann` has given an order to `web`. Returns its issue too.
    fn with_an_order() -> (Self, Value) {
        let bridged = Self::new();
        bridged.github.say(1, "ann", "/squadpost web mend it");
        bridged.poll();
        let issue = bridged.linked().pop().unwrap();
        (bridged, issue)
    }

    /// `logins` are each with its human.
    fn connect(&self, logins: &[(&str, &str)]) {
        let logins: BTreeMap<_, _> = logins.iter().copied().collect();
        let new = json!({"repository": "acme/shop", "api": self.github.url, "logins": logins});
        self.team.owner.post("/forge/repositories", new);
    }

    fn wait(&self, seconds: u64) {
        self.team.world.probe().pass_time(Duration::from_secs(seconds));
    }

    /// The timer's next poll.
    fn poll(&self) {
        let world = &self.team.world;
        self.wait(15);
        self.team.deliver_all();
        world.run(api::bridge().poll(world.engine(), Duration::from_mins(5))).unwrap();
    }

    /// The issues that orders have opened, oldest first.
    fn linked(&self) -> Vec<Value> {
        let mut issues = self.team.owner.every("/issues");
        issues.retain(|issue| issue["id"] != self.team.issue["id"]);
        issues.sort_by_key(|issue| issue["number"].as_u64());
        issues
    }

    /// Each comment of an issue here, as `AUTHOR: BODY`.
    fn thread(&self, issue: &Value) -> Vec<String> {
        let line = |it: &Value| {
            format!("{}: {}", it["author"]["name"].as_str().unwrap_or_default(), text(&it["body"]))
        };
        self.team.owner.thread(issue).iter().map(line).collect()
    }

    fn repository(&self) -> Value {
        self.team.owner.every("/forge/repositories").remove(0)
    }
}
