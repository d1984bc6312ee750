//! What each step of a delegation asks of the table. These are counts, which tests pin as well.

use anyhow::{Context, Result};
use squadpost_tests::{Cost, Team, step_costs};

use crate::report::{self, Target};

pub(crate) fn run() -> Result<()> {
    let costs = step_costs(&Team::local());
    for (step, Cost { round_trips, calls, read_units, write_units }) in &costs {
        let units = format!("read units {read_units}, write units {write_units}");
        report::note(step, &format!("round trips {round_trips}, calls {calls}, {units}"));
    }
    let cost = |step| cost_of(&costs, step);
    println!();
    for (step, most) in
        [("comment with a link", 3.0), ("comment with bare names", 4.0), ("empty poll", 1.0)]
    {
        report::figure(step, cost(step)?.round_trips.into(), "round trips", Target::AtMost(most));
    }
    for (what, comment) in [
        ("a short mention", "comment with a link"),
        ("  as a task's first", "a task's first comment"),
    ] {
        let mut units = 0.0;
        for step in [comment, "delivery", "poll", "acknowledgement"] {
            units += cost(step)?.write_units as f64;
        }
        report::figure(what, units, "write units", Target::AtMost(24.0));
    }
    Ok(())
}

fn cost_of(costs: &[(&str, Cost)], step: &str) -> Result<Cost> {
    let entry = costs.iter().find(|entry| entry.0 == step);
    entry.map(|entry| entry.1).with_context(|| format!("the costs has no `{step}`"))
}
