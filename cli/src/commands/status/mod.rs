//! `squadpost status`.

mod entries;
mod layout;

use anyhow::Result;
use squadpost_domain::Timestamp;
use squadpost_render as render;
use squadpost_wire::{Overview, OverviewQuery};

use self::layout::{Entry, Part};
use super::usage::{instant, now};
use crate::context::Context;
use crate::exit::Exit;
use crate::terminal;

/// For output that goes to a file or a pipe.
const NO_TERMINAL: (usize, usize) = (120, usize::MAX);

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  squadpost status\n  squadpost status --since 12h")]
pub(crate) struct Args {
    /// For finished work and spend: as long ago as `12h` or `7d`, `today` or a date in UTC [default: 24h]
    #[arg(long, value_name = "WHEN", value_parser = |text: &str| instant(text, now()))]
    since: Option<Timestamp>,
}

impl Args {
    pub(crate) fn run(self, context: &Context) -> Result<Exit> {
        let answer = context.reader()?.status(&OverviewQuery { since: self.since })?;
        let size = terminal::size().unwrap_or(NO_TERMINAL);
        context.show(&answer, |overview| screen(overview, now(), size))?;
        Ok(Exit::Done)
    }
}

fn screen(overview: &Overview, now: Timestamp, (width, height): (usize, usize)) -> String {
    let Overview { since, needs_you, failed, finished, running, waiting, .. } = overview;
    let span = render::span(now.since(*since));
    let parts = [
        Part::of("Needs you", needs_you, "squadpost attention", entries::attention),
        Part::of("Failed", failed, "squadpost issue list --progress failed", entries::failed),
        Part::of(
            &format!("Finished in the last {span}"),
            finished,
            "squadpost issue list --progress finished",
            entries::finished,
        )
        .may_shrink("squadpost issue show NUMBER"),
        Part::of("Running", running, "squadpost task list --state running", |it| {
            entries::running(it, now)
        }),
        Part::of("Waiting", waiting, "squadpost task list --state queued", entries::waiting),
    ];
    let idle = parts.iter().all(Part::is_empty).then(|| {
        format!("Nothing needs you, has failed or is under way, and no work has ended in the last {span}.")
    });
    let paused = (overview.paused_wakes > 0).then(|| {
        let wakes = render::count(overview.paused_wakes, "wake");
        format!("A pause holds {wakes}: squadpost holds")
    });
    let spent = format!(
        "Spent since {}: {}",
        render::time(overview.usage_since),
        render::spent(&overview.usage)
    );
    let footer = render::join([render::optional(idle), render::optional(paused), spent], "\n");
    // One line is left for the prompt.
    let room = height.saturating_sub(footer.lines().count() + 1);
    render::join([layout::fit(&parts, width, room), footer], "\n")
}
