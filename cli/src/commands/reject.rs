//! `squadpost reject`.

use std::path::Path;

use anyhow::Result;
use serde_json::json;
use squadpost_domain::IssueRef;
use squadpost_render as render;
use squadpost_runner::Dock;
use squadpost_wire::{Rejected, Rejection};

use super::merge::progress;
use crate::context::Context;
use crate::exit::Exit;
use crate::terminal;

#[derive(Debug, clap::Args)]
#[command(after_help = "The issues that depend on one go with it. Their branches stay, and \
`squadpost issue reopen` takes a rejection back.

Examples:
  squadpost reject 12
  squadpost reject 12 14 --dry-run")]
pub(crate) struct Args {
    #[arg(required = true)]
    issues: Vec<IssueRef>,
    /// Only say which issues would go
    #[arg(long)]
    dry_run: bool,
}

impl Args {
    pub(crate) fn run(self, context: &Context) -> Result<Exit> {
        let (client, mut all) = (context.reader()?, Rejected { items: Vec::new() });
        let restack =
            || Dock::around(Path::new("."), &client)?.map_or(Ok(()), |it| it.restack(&progress));
        let rejection = Rejection { dry_run: self.dry_run, ..Rejection::default() };
        let outcome = self.issues.iter().try_for_each(|&issue| {
            let rejected = match client.reject(issue, &rejection) {
                // The repository may know more, as of a merge that was cut off.
                Err(error) if error.status() == Some(409) => {
                    restack()?;
                    client.reject(issue, &rejection)?
                }
                answer => answer?,
            };
            let mut new = rejected.value.items;
            new.retain(|it| all.items.iter().all(|other| other.id != it.id));
            all.items.extend(new);
            anyhow::Ok(())
        });
        if !all.items.is_empty() {
            let deed = if self.dry_run { "Would reject" } else { "Rejected" };
            let line = |it: &squadpost_wire::SubIssue| {
                format!("{deed} {} {}", render::issue(it.number), render::one_line(&it.title))
            };
            context.report(&json!(all), &render::join(all.items.iter().map(line), "\n"))?;
            if !self.dry_run
                && let Err(error) = restack()
            {
                terminal::eprint(&format!(
                    "warning: the ready branch is not up to date: {error:#}"
                ));
            }
        }
        outcome.map(|()| Exit::Done)
    }
}
