//! `squadpost migrate`.

use anyhow::Result;
use serde_json::json;
use squadpost_operate::{Migrated, migrate};
use squadpost_render as render;

use super::place::PlaceArgs;
use crate::context::Context;
use crate::exit::Exit;

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  squadpost migrate\n  squadpost migrate --stack squadpost")]
pub(crate) struct Args {
    #[command(flatten)]
    place: PlaceArgs,
}

impl Args {
    pub(crate) fn run(self, context: &Context) -> Result<Exit> {
        let Migrated { names, kept_copy } = migrate(&self.place.place()?)?;
        let copy = kept_copy.map(|folder| folder.display().to_string());
        let words = render::join([ran(&names), render::optional(copy.as_deref().map(kept))], "\n");
        context.report(&json!({ "migrated": names, "copy": copy }), &words)?;
        Ok(Exit::Done)
    }
}

pub(super) fn ran(names: &[&str]) -> String {
    match names {
        [] => "Nothing to migrate.".into(),
        _ => format!("Ran {}: {}.", render::count(names.len(), "migration"), names.join(", ")),
    }
}

pub(crate) fn kept(folder: &str) -> String {
    format!("The database is now in a newer format. A copy of it as it was is in {folder}.")
}
