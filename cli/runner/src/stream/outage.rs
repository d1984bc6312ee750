//! The errors that say nothing about a task, since any other request would have met them too.
//!
//! Providers send some as a plain 400, and some runtimes tell only prose. So one table of statuses
//! and one of phrases serve all runtimes. They are held against a runtime's own errors alone, and
//! never against what a model or a tool has said.

use squadpost_domain::Limit::{self, Login, Provider};

use super::{Event, Reset};

pub(super) const STATUSES: [(u64, Limit); 10] = [
    (401, Login),
    (402, Provider),
    (403, Login),
    (408, Provider),
    (429, Provider),
    (500, Provider),
    (502, Provider),
    (503, Provider),
    (504, Provider),
    (529, Provider),
];

const LOGINS: &[&str] = &[
    "api key expired",
    "api key not valid",
    "could not be refreshed",
    "invalid api key",
    "missing environment variable",
    "not logged in",
    "run /login",
    "sign in again",
];

const LIMITS: &[&str] = &[
    "credit balance",
    "exceeded your current quota",
    "out of credits",
    "quota exceeded",
    "rate limit",
    "spend cap",
    "spend limit",
    "usage limit",
];

const PROVIDERS_ERRORS: &[&str] =
    &["at capacity", "high demand", "internal server error", "overloaded", "stream disconnected"];

const LOST_NETWORK: &[&str] = &[
    "cannot connect",
    "connection error",
    "connection failed",
    "eai_again",
    "econnrefused",
    "econnreset",
    "ehostunreach",
    "enetunreach",
    "enotfound",
    "error sending request",
    "etimedout",
    "fetch failed",
    "request timed out",
    "unable to connect",
];

/// What a runtime's error comes to, if it is an outage. `status` is the HTTP status, if it is told.
pub(super) fn outage(status: Option<u64>, message: &str) -> Option<Event> {
    let prose = message.to_ascii_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| prose.contains(phrase));
    // Words first: a limit may come as a 403, and no new login would mend it.
    let limit = if says(LOGINS) {
        Login
    } else if [LIMITS, PROVIDERS_ERRORS, LOST_NETWORK].into_iter().any(says) {
        Provider
    } else {
        let status = status.or_else(|| status_in(&prose))?;
        STATUSES.into_iter().find(|&(known, _)| known == status)?.1
    };
    Some(Event::Limited(limit, Reset::in_prose(&prose)))
}

/// As in "unexpected status 401 Unauthorized" and "last status: 429 Too Many Requests".
fn status_in(prose: &str) -> Option<u64> {
    prose.split_once("status")?.1.trim_start_matches([':', ' ']).get(..3)?.parse().ok()
}
