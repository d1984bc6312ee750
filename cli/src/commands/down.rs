//! `squadpost down`.

use std::path::PathBuf;

use anyhow::{Context as _, Result};
use serde_json::json;
use squadpost_local::project::Project;

use super::up::{self, Slot};
use crate::context::Context;
use crate::exit::Exit;

#[derive(Debug, clap::Args)]
#[command(after_help = "The runs under way are handed back, and go on at the next `up`.

Examples:
  squadpost down
  squadpost down ~/shop/team.toml")]
pub(crate) struct Args {
    /// The project's team file [default: that of the project that this folder is in]
    file: Option<PathBuf>,
}

impl Args {
    pub(crate) fn run(self, context: &Context) -> Result<Exit> {
        up::refuse_an_agent("down")?;
        let project = match &self.file {
            Some(file) => Project::of_team_file(file)?,
            None => Project::here()?.context(
                "`squadpost up` has never run a project in this folder; go to the project's, or \
                 name its team file",
            )?,
        };
        let running = Slot::taken(&project)?;
        running.iter().try_for_each(Slot::stop)?;
        let words = if running.is_empty() { "Nothing is up." } else { "Stopped." };
        context.report(&json!({"stopped": running.len()}), words).map(|()| Exit::Done)
    }
}
