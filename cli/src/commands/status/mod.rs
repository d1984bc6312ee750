//! `squadpost status`.

mod entries;
mod layout;

use anyhow::Result;
use squadpost_domain::Timestamp;
use squadpost_render as render;
use squadpost_wire::{Finished, Overview, OverviewQuery, Section};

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
    let in_group = |group: Option<&str>| Section {
        items: Vec::from_iter(
            finished.items.iter().filter(|it| it.group.as_deref() == group).cloned(),
        ),
        more: finished.more && group.is_none(),
    };
    let all_finished = "squadpost issue list --progress finished";
    let parts = [
        Part::of("Needs you", needs_you, "squadpost attention", entries::attention),
        Part::of("Failed", failed, "squadpost issue list --progress failed", entries::failed),
        Part::of("Ready", &overview.ready, "git log squadpost/ready", entries::candidate)
            .dealt_with_by("squadpost merge"),
        Part::of("Needs a look", &overview.needs_a_look, all_finished, entries::candidate),
        Part::of(
            "No code changed",
            &in_group(Some(Finished::NO_CODE_CHANGED)),
            all_finished,
            |it| Entry { evidence: None, ..entries::finished(it) },
        )
        .may_shrink("squadpost issue show NUMBER"),
        Part::of(
            &format!("Finished in the last {span}"),
            &in_group(None),
            all_finished,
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
