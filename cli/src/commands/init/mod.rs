//! `squadpost init`: a first team file, for the runtimes and the project that are here.

mod draft;

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context as _, Result, bail, ensure};
use serde_json::json;
use squadpost_local::project::TEAM_FILE;
use squadpost_local::runtime::Runtime;

use self::draft::Draft;
use crate::context::Context;
use crate::exit::Exit;

/// A file that marks a kind of project, and a command that tests one.
const TESTS: [(&str, &str); 6] = [
    ("Cargo.toml", "cargo test"),
    ("go.mod", "go test"),
    ("package.json", "npm test"),
    ("pyproject.toml", "pytest"),
    ("pyproject.toml", "python -m pytest"),
    ("pyproject.toml", "python3 -m pytest"),
];

#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  squadpost init\n  squadpost init --runtime codex --runtime claude"
)]
pub(crate) struct Args {
    /// The file to write, in the folder that the team is to work in
    #[arg(default_value = TEAM_FILE)]
    file: PathBuf,
    /// Use this runtime; the first leads and writes, and a second reviews [default: those on the PATH]
    #[arg(id = "runtimes", long = "runtime", value_name = "RUNTIME", value_parser = super::runtime())]
    runtimes: Vec<Runtime>,
}

impl Args {
    pub(crate) fn run(self, context: &Context) -> Result<Exit> {
        let mut runtimes = self.runtimes;
        if runtimes.is_empty() {
            runtimes
                .extend(Runtime::ALL.into_iter().filter(|it| which::which(it.as_str()).is_ok()));
        }
        ensure!(
            !runtimes.is_empty(),
            "none of claude, codex, gemini and opencode is on the PATH; install one, or name one \
             with --runtime. `squadpost demo` needs none"
        );
        let folder = Path::new(".").join(self.file.with_file_name(""));
        let tests = TESTS.into_iter().filter(|(mark, _)| folder.join(mark).is_file());
        let draft = Draft {
            writer: runtimes[0],
            reviewer: *runtimes.get(1).unwrap_or(&runtimes[0]),
            worktrees: is_committed(&folder),
            tests: tests.map(|(_, command)| command).collect(),
        };
        create(&self.file, &draft.to_string())?;

        let file = self.file.display().to_string();
        let up = shlex::try_join(
            ["squadpost", "up"].into_iter().chain((file != TEAM_FILE).then_some(&*file)),
        )?;
        let work = if draft.worktrees {
            "Each works in a git worktree of its own, and your checkout stays as it is.\n\
             They start from your last commit, so commit what they should see."
        } else {
            "This folder is in no git commit, so they get no worktrees, and no more access than\n\
             their runtimes give by themselves. The file says how to change that."
        };
        let Draft { writer, reviewer, worktrees, .. } = draft;
        let words = format!(
            "Wrote {file}: the squad `team`, with lead and dev on {writer}, and reviewer on {reviewer}.\n\
             {work}\n\n\
             Next:\n  {up}\n  \
             squadpost issue create \"What you want done\" --assignee team    # in another terminal\n  \
             squadpost status"
        );
        let agents = json!({"lead": writer, "dev": writer, "reviewer": reviewer});
        let facts =
            json!({"file": file, "squad": "team", "agents": agents, "worktrees": worktrees});
        context.report(&facts, &words).map(|()| Exit::Done)
    }
}

/// Whether a worktree would have this folder.
fn is_committed(folder: &Path) -> bool {
    let mut git = Command::new("git");
    git.current_dir(folder).args(["rev-parse", "--verify", "HEAD:./"]);
    git.output().is_ok_and(|output| output.status.success())
}

fn create(file: &Path, text: &str) -> Result<()> {
    match File::create_new(file).and_then(|mut file| file.write_all(text.as_bytes())) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            bail!("{} is there already, and is left as it is; name another file", file.display())
        }
        written => written.with_context(|| format!("cannot write {}", file.display())),
    }
}
