//! Finished work is stacked overnight, and one command lands it.

mod crashes;
mod morning;
mod night;

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

use crate::harness::{Background, Ran, Run, World, eventually, shell, text, unique};

const REPOSITORY: &str = r#"
git init -q -b main repo; cd repo; mkdir tests ../out
git config user.name test; git config user.email test@example.invalid
echo 'for t in tests/*.sh; do sh "$t" || { echo "$t is broken"; exit 1; }; done' >test.sh
echo 'grep -qx 10 price.txt' >tests/price.sh; echo 10 >price.txt; echo '# Changes' >CHANGELOG.md
git add -A; git commit -qm first"#;

/// The owner's repository, and a team of one scripted agent whose check counts its runs.
struct Night {
    world: World,
    dev: String,
}

/// A script that adds a file, and a line to the changelog.
fn adds(name: &str) -> String {
    format!(
        "echo {name} >{name}.txt; grep -qx -e '- {name}' CHANGELOG.md || echo '- {name}' >>CHANGELOG.md"
    )
}

impl Night {
    fn new() -> Self {
        Self::with(World::local(), "")
    }

    /// `more` follows the agent's keys in the team file.
    fn with(world: World, more: &str) -> Self {
        world.owner.shell(REPOSITORY).exits(0);
        let agent = world.write("out/agent.sh", include_str!("agent.sh"));
        let (dev, out) = (unique("dev"), world.folder().join("out"));
        let team = format!(
            "[project]\nworktree = true\nfolder = 'repo'\nwritable = [{out:?}]\nenv = {{ OUT = {out:?} }}\n\
             check = 'echo >>\"$OUT/checks\"; sh test.sh'\ncommand = ['sh', {agent:?}]\n\
             [agents.{dev}]\n{}",
            more.replace("DEV", &dev)
        );
        world.write("team.toml", team);
        world.owner.ok(["apply", "team.toml"]);
        Self { world, dev }
    }

    fn start(&self) -> Background {
        self.world.owner.command(["run", "--team", "team.toml"]).background()
    }

    fn out(&self, name: &str) -> PathBuf {
        self.world.folder().join("out").join(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.out(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.out(name)).unwrap_or_default()
    }

    fn count(&self, name: &str) -> usize {
        self.read(name).lines().count()
    }

    /// Returns its number.
    fn open_with(&self, title: &str, script: &str, options: &[&str]) -> String {
        self.write(&format!("{title}.sh"), script);
        let assignee =
            ["--assignee", &self.dev].into_iter().filter(|_| !options.contains(&"--assignee"));
        let words =
            ["issue", "create", title].into_iter().chain(assignee).chain(options.iter().copied());
        self.world.owner.json(words)["number"].to_string()
    }

    fn open(&self, title: &str, script: &str) -> String {
        self.open_with(title, script, &[])
    }

    /// Each adds to the changelog, and is ready before the next is opened.
    fn ready<const N: usize>(&self, titles: [&str; N]) -> [String; N] {
        titles.map(|title| {
            let issue = self.open(title, &adds(title));
            self.await_all("landing", "ready", &[&issue]);
            issue
        })
    }

    fn follow_up(&self, issue: &str, script: &str) {
        self.write(&format!("{}.sh", text(&self.issue(issue)["title"])), script);
        self.world.owner.ok(["comment", issue, "One more thing."]);
    }

    fn issue(&self, issue: &str) -> Value {
        self.world.owner.get(&format!("/issues/{issue}"))
    }

    #[track_caller]
    fn await_all(&self, field: &str, value: &str, issues: &[impl AsRef<str>]) {
        let have_it =
            || issues.iter().all(|it| self.issue(it.as_ref())[field] == value).then_some(());
        eventually(&format!("the {field} {value}"), have_it);
    }

    fn command(&self, words: &[&str]) -> Command {
        let mut command = self.world.owner.command(words.iter().copied());
        command.current_dir(self.world.folder().join("repo"));
        command
    }

    /// A command of the owner's, in the repository.
    fn run(&self, words: &[&str]) -> Ran {
        self.command(words).run()
    }

    /// The same for a script, with what it printed.
    #[track_caller]
    fn sh(&self, script: &str) -> String {
        shell(&self.command(&[]), script).run().exits(0).stdout.trim_end().to_owned()
    }

    /// The entries of the changelog on a branch.
    fn changes(&self, branch: &str) -> String {
        self.sh(&format!("git show {branch}:CHANGELOG.md | sed -n 's/^- //p' | xargs"))
    }

    fn files(&self, branch: &str) -> String {
        self.sh(&format!("git ls-tree --name-only {branch} | grep txt$ | xargs"))
    }
}

impl Drop for Night {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("-- the status:\n{}", self.run(&["status"]).stdout);
        }
    }
}
