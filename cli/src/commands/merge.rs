//! `squadpost merge`.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use serde_json::json;
use squadpost_domain::IssueRef;
use squadpost_render as render;
use squadpost_runner::{Dock, Landed, Merged, NotLanded};

use super::run;
use crate::context::Context;
use crate::exit::Exit;
use crate::terminal;

#[derive(Debug, clap::Args)]
#[command(after_help = "The base moves only to files that have passed the check, and nothing is \
pushed. The exit status is 1 if an issue could not land.

Examples:
  squadpost merge
  squadpost merge 12 14")]
pub(crate) struct Args {
    /// These may be unchecked, or have changed tests [default: all that are ready]
    issues: Vec<IssueRef>,
    /// Take `setup` and `check` from this team file [default: as the last runner here had them]
    #[arg(long, value_name = "FILE")]
    team: Option<PathBuf>,
}

impl Args {
    pub(crate) fn run(self, context: &Context) -> Result<Exit> {
        let client = context.reader()?;
        if let Some(file) = &self.team {
            let mut options = run::Settings::usual()?.options(context);
            options.team = Some(file.clone());
            squadpost_runner::record_team(&options, file)?;
        }
        let dock = Dock::around(Path::new("."), &client)?.context(
            "no runner has had worktrees in a repository here, so its check is unknown; go to the \
             project's folder, or give --team FILE",
        )?;
        let merged = dock.merge(&self.issues, &progress)?;
        context.report(&json!(merged), &words(&merged))?;
        Ok(if merged.not_landed.is_empty() { Exit::Done } else { Exit::Failed })
    }
}

/// Says what takes time, and what the command's own output does not.
pub(super) fn progress(event: &str, detail: &str) {
    if event != "ready" {
        terminal::eprint(&render::one_line(detail));
    }
}

fn words(Merged { landed, not_landed, bases }: &Merged) -> String {
    let landed = landed.iter().map(|Landed { number, title }| {
        format!("Merged {} {}", render::issue(*number), render::one_line(title))
    });
    let moved = bases.iter().map(|(name, commit)| {
        format!("{} is at {commit:.10}. Nothing was pushed.", render::one_line(name))
    });
    let left = not_landed.iter().map(|NotLanded { number, detail }| {
        format!("{} has not landed. {detail}", render::issue(*number))
    });
    let all = render::join(landed.chain(moved).chain(left), "\n");
    if all.is_empty() {
        "Nothing is ready. `squadpost status` says what there is.".into()
    } else {
        all
    }
}
