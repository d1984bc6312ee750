//! What runs have spent. What none of them reported is `unknown`, and never zero.

use squadpost_wire::UsageTotal;

use crate::{count, join};

const UNKNOWN: &str = "unknown";

/// One of the counts of `total`. A `+` says that some of its runs are not in it.
pub fn tokens(total: &UsageTotal, tokens: Option<u64>) -> String {
    tokens.map_or_else(|| UNKNOWN.into(), |it| format!("{it}{}", plus(total.runs_without_tokens)))
}

/// A `~` marks an estimate, and a `+` says that some of the runs are not in it.
pub fn dollars(total: &UsageTotal) -> String {
    let Some(usd) = total.usd else { return UNKNOWN.into() };
    format!("{}{usd}{}", if total.estimated { "~" } else { "" }, plus(total.runs_without_usd))
}

/// For a column: dollars if they are known, or else tokens, or else runs.
pub fn cost(total: Option<&UsageTotal>) -> String {
    let Some(total) = total.filter(|total| total.runs > 0) else { return String::new() };
    match (total.usd, input_and_output(total)) {
        (Some(_), _) => dollars(total),
        (None, both @ Some(_)) => format!("{} tokens", tokens(total, both)),
        (None, None) => count(total.runs, "run"),
    }
}

fn input_and_output(total: &UsageTotal) -> Option<u64> {
    total.input_tokens.into_iter().chain(total.output_tokens).reduce(u64::saturating_add)
}

/// In a few words, and in the units of a budget.
pub fn spent(total: &UsageTotal) -> String {
    if total.runs == 0 {
        return "nothing".into();
    }
    let both = input_and_output(total);
    let dollars = if total.usd.is_some() { dollars(total) } else { "unknown dollars".into() };
    format!("{}, {} tokens, {dollars}", count(total.runs, "run"), tokens(total, both))
}

/// A line for each way in which the figures of `total` are not exact.
pub fn caveats(total: &UsageTotal) -> String {
    let missing = |runs: u64, what: &str| {
        let mark = if runs < total.runs { " A sum that leaves some out has a +." } else { "" };
        (runs > 0)
            .then(|| format!("{runs} of {} reported no {what}.{mark}", count(total.runs, "run")))
    };
    let estimate = (total.estimated && total.usd.is_some())
        .then(|| "Dollars with a ~ are an estimate, as on a subscription.".to_owned());
    let lines = [
        estimate,
        missing(total.runs_without_tokens, "tokens"),
        missing(total.runs_without_usd, "dollars"),
    ];
    join(lines.into_iter().flatten(), "\n")
}

fn plus(runs_left_out: u64) -> &'static str {
    if runs_left_out > 0 { "+" } else { "" }
}
