//! `squadpost diff`.

use std::process::Command;

use anyhow::{Context as _, Result};
use squadpost_client::Client;
use squadpost_domain::IssueRef;
use squadpost_domain::code::IssueCode;
use squadpost_render as render;
use squadpost_wire::{Issue, Review};

use crate::context::Context;
use crate::exit::Exit;
use crate::terminal;

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  squadpost diff 12\n  squadpost diff 12 --stat")]
pub(crate) struct Args {
    issue: IssueRef,
    /// Only the files, each with the size of its change
    #[arg(long)]
    stat: bool,
}

impl Args {
    pub(crate) fn run(self, context: &Context) -> Result<Exit> {
        let client = context.reader()?;
        if context.json {
            return terminal::print_json(&client.review(self.issue)?.json).map(|()| Exit::Done);
        }
        let issues = with_code(&client, client.issue(self.issue)?.value)?;
        if issues.is_empty() {
            terminal::eprint("It has changed no code.");
        }
        for issue in &issues {
            let Review { code: Some(code), check, diff, .. } =
                client.review(issue.id.into())?.value
            else {
                continue;
            };
            let (number, evidence) =
                (render::issue(issue.number), check.map(|it| it.evidence(&code)));
            terminal::eprint(&render::one_line(&format!(
                "{number} {}",
                render::optional(evidence)
            )));
            if !self.show_by_git(&code)? {
                let diff = diff.filter(|_| !self.stat).with_context(|| {
                    format!(
                        "git does not have its commits here; go to its repository, or fetch {:?}",
                        code.branch
                    )
                })?;
                let cut = diff.is_cut.then_some("[The rest is cut. Its repository has it all.]");
                terminal::print(&render::join(
                    [diff.text.trim_end().to_owned(), render::optional(cut)],
                    "\n",
                ))?;
            }
        }
        Ok(Exit::Done)
    }

    /// Returns whether git has the code.
    fn show_by_git(&self, IssueCode { start, commit, .. }: &IssueCode) -> Result<bool> {
        let diff = |options: &[&str]| {
            let mut git = Command::new("git");
            git.args(["diff", "--no-relative"]).args(self.stat.then_some("--stat")).args(options);
            git.args(["--end-of-options", &format!("{start}..{commit}"), "--"]);
            git
        };
        let plain = diff(&["--no-color", "--no-ext-diff"]).output().context("cannot run git")?;
        if !plain.status.success() {
            return Ok(false);
        }
        // Git would pass a file's control codes on, and they could hide lines from the reader.
        let text = String::from_utf8_lossy(&plain.stdout).replace("\r\n", "\n");
        if terminal::size().is_some() && render::safe(&text) != text {
            terminal::print(text.trim_end())?;
        } else {
            diff(&[]).status().context("cannot run git")?;
        }
        Ok(true)
    }
}

/// One that has no code of its own stands for its sub-issues.
fn with_code(client: &Client, issue: Issue) -> Result<Vec<Issue>> {
    if issue.code.is_some() {
        return Ok(vec![issue]);
    }
    let below = issue.children.iter().map(|child| with_code(client, client.issue(child.id)?.value));
    Ok(below.collect::<Result<Vec<_>>>()?.concat())
}
