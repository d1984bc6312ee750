//! `examples/overnight` as a scratch repository, in which the demo runs real commands.

use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::{env, fs};

use anyhow::{Context as _, Result, ensure};
use rustix::process::{Pid, Signal, kill_process};
use squadpost_local::credentials::{TOKEN, URL};
use squadpost_local::project::TEAM_FILE;
use squadpost_serve::Service;

macro_rules! example {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!("../../../../examples/overnight/", $name)))),*]
    };
}

const FILES: [(&str, &str); 7] = example![
    "CHANGELOG.md",
    "agent.sh",
    "backlog.md",
    "prices.sh",
    "team.toml",
    "test.sh",
    "tests/total.sh"
];
const GIT_SETTINGS: &str = "[user]\nname = Demo\nemail = demo@squadpost.invalid\n";

pub(super) struct Shop<'a> {
    /// Stands for the user's, so that none of their settings has a say.
    home: PathBuf,
    service: &'a Service,
}

impl<'a> Shop<'a> {
    pub(super) fn write(home: PathBuf, service: &'a Service) -> Result<Self> {
        let shop = Self { home, service };
        fs::create_dir_all(shop.folder().join("tests"))?;
        fs::write(shop.home.join(".gitconfig"), GIT_SETTINGS)?;
        for (name, text) in FILES {
            // Its only commands are these scripts, and not every machine has a sandbox.
            let text = text.replace("[project]\n", "[project]\nsandbox = false\n");
            fs::write(shop.folder().join(name), text)?;
        }
        Ok(shop)
    }

    /// Fails on a machine whose git is missing, or too old for worktrees.
    pub(super) fn open(&self) -> Result<()> {
        self.git(&["init", "--initial-branch=main"])?;
        self.git(&["add", "."])?;
        self.git(&["commit", "--message=Open the shop"])?;
        self.squadpost(&["apply", TEAM_FILE])?;
        self.squadpost(&["run", "--team", TEAM_FILE, "--once", "--wait=0"]).map(drop)
    }

    pub(super) fn git(&self, words: &[&str]) -> Result<String> {
        output(self.command("git".as_ref(), words)).context("cannot use git")
    }

    pub(super) fn squadpost(&self, words: &[&str]) -> Result<String> {
        output(self.command(&env::current_exe()?, words))
    }

    pub(super) fn start_runner(&self) -> Result<Runner> {
        let mut runner = self.command(&env::current_exe()?, &["run", "--team", TEAM_FILE]);
        Ok(Runner(runner.stdout(Stdio::null()).spawn()?))
    }

    fn folder(&self) -> PathBuf {
        self.home.join("shop")
    }

    fn command(&self, program: &Path, words: &[&str]) -> Command {
        let kept = env::vars_os().filter(|(name, _)| name == "PATH" || name == "TMPDIR");
        let mut command = Command::new(program);
        command.args(words).current_dir(self.folder()).stdin(Stdio::null());
        command.env_clear().envs(kept).env("HOME", &self.home);
        command.env(URL, self.service.url()).env(TOKEN, self.service.owner_token());
        command
    }
}

/// Stops when it is dropped.
pub(super) struct Runner(Child);

impl Drop for Runner {
    fn drop(&mut self) {
        let _ = kill_process(Pid::from_child(&self.0), Signal::TERM);
        let _ = self.0.wait();
    }
}

fn output(mut command: Command) -> Result<String> {
    let output = command.output()?;
    let text = |bytes| String::from_utf8_lossy(bytes).trim_end().to_owned();
    ensure!(output.status.success(), "{}", text(&output.stderr));
    Ok(text(&output.stdout))
}
