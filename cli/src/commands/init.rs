//! `squadpost init`: a first team file, for the runtimes and the project that are here.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context as _, Result, bail, ensure};
use serde_json::json;
use squadpost_local::project::TEAM_FILE;
use squadpost_local::runtime::Runtime;
use squadpost_team::draft::{Code, Draft, Toolchain};

use crate::context::Context;
use crate::exit::Exit;

#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  squadpost init\n  squadpost init --runtime codex --runtime claude"
)]
pub(crate) struct Args {
    /// The file to write, in the folder that the team is to work in
    #[arg(default_value = TEAM_FILE)]
    file: PathBuf,
    /// Use this runtime; the first writes, and a second leads and reviews [default: those on the PATH]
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
        let is_committed = git(&folder, ["rev-parse", "--verify", "HEAD:./"]).is_some();
        let draft = Draft {
            writer: runtimes[0],
            reviewer: *runtimes.get(1).unwrap_or(&runtimes[0]),
            code: is_committed.then(|| Code {
                base: git(&folder, ["branch", "--show-current"]).filter(|name| !name.is_empty()),
                toolchain: Toolchain::of(&|name| {
                    git(&folder, ["cat-file", "blob", &format!("HEAD:./{name}")])
                }),
            }),
        };
        create(&self.file, &draft.to_string())?;

        let file = self.file.display().to_string();
        let up = shlex::try_join(
            ["squadpost", "up"].into_iter().chain((file != TEAM_FILE).then_some(&*file)),
        )?;
        let work = if is_committed {
            "Each works in a git worktree of its own, and your checkout stays as it is.\n\
             They start from your last commit, so commit what they should see."
        } else {
            "This folder is in no git commit, so they get no worktrees, and only read.\n\
             The file says how to change that."
        };
        let Draft { writer, reviewer, .. } = draft;
        let words = format!(
            "Wrote {file}: the squad `team`, in which dev writes on {writer}, and lead reviews on {reviewer}.\n\
             {work}\n\n\
             Next:\n  {up} --detach\n  \
             squadpost issue import backlog.md --assignee team    # a Markdown list of what you want done\n  \
             squadpost status"
        );
        let agents = json!({"lead": reviewer, "dev": writer});
        let facts =
            json!({"file": file, "squad": "team", "agents": agents, "worktrees": is_committed});
        context.report(&facts, &words).map(|()| Exit::Done)
    }
}

/// What it prints, if it succeeds.
fn git<const N: usize>(folder: &Path, words: [&str; N]) -> Option<String> {
    let output = Command::new("git").current_dir(folder).args(words).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

fn create(file: &Path, text: &str) -> Result<()> {
    match File::create_new(file).and_then(|mut file| file.write_all(text.as_bytes())) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            bail!("{} is there already, and is left as it is; name another file", file.display())
        }
        written => written.with_context(|| format!("cannot write {}", file.display())),
    }
}
