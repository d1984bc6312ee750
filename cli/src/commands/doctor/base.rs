//! The `setup` and `check` of the team file that is here, tried on their base.

use std::env;

use anyhow::Result;
use squadpost_local::credentials;
use squadpost_local::project::{Project, TEAM_FILE};
use squadpost_runner::Tried;

use super::{Finding, Report};
use crate::commands::run;
use crate::context::Context;
use crate::terminal;

/// A finding is one line.
const OUTPUT_LINES: usize = 5;

pub(super) fn check(report: &mut Report, context: &Context) {
    for Tried { is_well, words, output } in
        report.need("base", try_all(context)).unwrap_or_default()
    {
        let lines = Vec::from_iter(output.lines().map(str::trim).filter(|it| !it.is_empty()));
        let end = lines[lines.len().saturating_sub(OUTPUT_LINES)..].join(" | ");
        let detail = if end.is_empty() { words } else { format!("{words}: {end}") };
        report
            .add("base", Ok(if is_well { Finding::ok(detail) } else { Finding::warning(detail) }));
    }
}

fn try_all(context: &Context) -> Result<Vec<Tried>> {
    // The commands are the owner's to run.
    if credentials::agent_mark().is_some() {
        return Ok(Vec::new());
    }
    let folder = Project::here()?.map_or_else(env::current_dir, |project| Ok(project.folder))?;
    let file = folder.join(TEAM_FILE);
    if !file.is_file() {
        return Ok(Vec::new());
    }
    let mut options = run::Settings::usual()?.options(context);
    options.team = Some(file.clone());
    squadpost_runner::try_bases(&options, &file, &|| false, terminal::eprint)
}
