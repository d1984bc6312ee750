//! Code follows the wake.

mod checks;
mod faults;
mod filter;
mod handover;
mod remote;
mod start;
mod worktrees;

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

use super::written;
use crate::harness::{Background, Ran, Run, User, World, text};

/// The owner's repository `repo` with `notes.txt`, and an issue for a squad of three.
struct Project {
    world: World,
    lead: User,
    one: User,
    two: User,
    issue: String,
}

impl Project {
    fn new() -> Self {
        let world = World::any();
        let [lead, one, two] = ["lead", "one", "two"].map(|name| world.agent(name));
        let issue = world.owner.issue(&world.squad(&lead, &[&one, &two]));
        let project = Self { world, lead, one, two, issue };
        project.shell("git init -q -b main repo; echo first >repo/notes.txt");
        project.commit("repo");
        project
    }

    /// Runs a script as the person, in the world's folder, and returns what it printed.
    #[track_caller]
    fn shell(&self, script: &str) -> String {
        let mut shell = Command::new("sh");
        shell.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        shell.envs(IDENTITY).current_dir(self.world.folder()).args(["-euc", script]);
        shell.run().exits(0).stdout.trim_end().to_owned()
    }

    /// Adds the bare repository `hub` as `origin`, and its clone `there`.
    fn with_remote(self) -> Self {
        self.shell(
            "git clone -q --bare repo hub; git -C repo remote add origin ../hub
            git clone -q hub there; git -C hub config receive.denyNonFastForwards true",
        );
        self
    }

    fn commit(&self, repository: &str) {
        self.shell(&format!("cd {repository}; git add -A; git commit -qm change"));
    }

    /// The script finds its briefing in `$HOME/briefing`, and the agents' names in variables.
    fn start(&self, agent: &User, options: &[&str], script: &str) -> Background {
        self.command(agent, options, script).background()
    }

    fn command(&self, agent: &User, options: &[&str], script: &str) -> Command {
        let script = format!("cat >\"$HOME/briefing\"; {script}");
        let folder = if options.contains(&"--folder") { &[][..] } else { &["--folder", "repo"] };
        let run = ["run", "--once", "--wait", "100", "--worktree"];
        let mut command =
            agent.command([&run, folder, options, &["--", "sh", "-ec", &script]].concat());
        command.envs([("LEAD", &self.lead.name), ("ONE", &self.one.name), ("TWO", &self.two.name)]);
        command
    }

    #[track_caller]
    fn run_with(&self, agent: &User, options: &[&str], script: &str) -> Ran {
        self.start(agent, options, script).finish().exits(0)
    }

    #[track_caller]
    fn run(&self, agent: &User, script: &str) -> Ran {
        self.run_with(agent, &[], script)
    }

    /// The owner wakes an agent.
    fn wake(&self, agent: &User) {
        self.world.owner.ok(["comment", &self.issue, &format!("@{} once more", agent.name)]);
    }

    fn briefing(&self) -> String {
        written(&self.world, "briefing")
    }

    /// The agent's last comment.
    fn answer(&self, agent: &User) -> String {
        let thread = self.world.owner.items(["thread", &self.issue]);
        let last = thread.iter().rfind(|comment| comment["author"]["id"] == agent.id);
        text(&last.unwrap()["body"]).to_owned()
    }

    /// What the agent's last run recorded.
    fn code(&self, agent: &User) -> Value {
        let tasks = agent.items(["task", "list", "--issue", &self.issue, "--agent", &agent.name]);
        let task = tasks.iter().rfind(|task| !task["started_at"].is_null()).unwrap();
        let runs = agent.get(&format!("/tasks/{}/runs", text(&task["id"])));
        runs["items"].as_array().unwrap().last().unwrap()["code"].clone()
    }

    /// The issue's `code`.
    fn issue_code(&self) -> Value {
        self.world.owner.get(&format!("/issues/{}", self.issue))["code"].clone()
    }

    /// Runs `first` and `second` from the same start, and saves the first last.
    fn run_side_by_side(&self, (first, script): (&User, &str), second: (&User, &str)) -> Ran {
        let slow = self.start(first, &[], &format!("{HOLD}; {script}"));
        written(&self.world, "held");
        self.run(second.0, second.1);
        self.world.write("go", "");
        slow.finish()
    }

    /// As release 1 named it.
    fn branch(&self, agent: &User) -> String {
        format!("squadpost/{}/{}-{}", self.issue, agent.name, &agent.id[agent.id.len() - 8..])
    }

    fn worktree(&self, agent: &User) -> PathBuf {
        self.world.folder().join(self.branch(agent).replace("squadpost/", "squadpost/worktrees/"))
    }

    /// A file as the agent's branch has it.
    #[track_caller]
    fn committed(&self, agent: &User, file: &str) -> String {
        self.shell(&format!("git -C repo show {}:{file}", self.branch(agent)))
    }

    fn files(&self, agent: &User) -> String {
        self.shell(&format!("git -C repo ls-tree -r --name-only {} | xargs", self.branch(agent)))
    }

    /// All that the person sees of their checkout.
    fn checkout(&self) -> String {
        let state = self.shell("cd repo; git rev-parse HEAD; git status -sb; git stash list");
        state + &fs::read_to_string(self.world.folder().join("repo/notes.txt")).unwrap()
    }
}

const HERE: &[&str] = &["--remote", "origin"];
const THERE: &[&str] = &["--remote", "origin", "--folder", "there"];

const IDENTITY: [(&str, &str); 4] = [
    ("GIT_AUTHOR_NAME", "test"),
    ("GIT_AUTHOR_EMAIL", "test@example.invalid"),
    ("GIT_COMMITTER_NAME", "test"),
    ("GIT_COMMITTER_EMAIL", "test@example.invalid"),
];

/// For a script that makes commits of its own.
const GIT: &str = "git -c user.name=agent -c user.email=agent@example.invalid";

/// Holds a script until the test writes the file `go`.
const HOLD: &str = r#"echo held >"$HOME/held"; until [ -e "$HOME/go" ]; do sleep 0.1; done"#;
