//! The API from outside, on the local service or on a deployed stack.

#![allow(clippy::unwrap_used, reason = "a test's helper reports a failure by panicking")]

mod access;
mod allow_lists;
mod answers;
mod authority;
mod background;
mod briefings;
mod budgets;
mod causes;
mod code;
mod console;
mod contention;
mod conversations;
mod costs;
mod delegation;
mod delivery;
mod directory;
mod emergency;
mod gate;
mod inbox;
mod instructions;
mod issues;
mod landing;
mod ledger;
mod logs;
mod loop_guard;
mod mentions;
mod messages;
mod notifications;
mod openapi;
mod pause;
mod priorities;
mod push;
mod questions;
mod reading;
mod redaction;
mod refusals;
mod runs;
mod schedules;
mod seat;
mod status;
mod sub_issues;
mod tasks;

use serde_json::Value;

/// One field of each item.
fn each<'a>(items: impl IntoIterator<Item = &'a Value>, field: &str) -> Vec<Value> {
    items.into_iter().map(|item| item[field].clone()).collect()
}

fn list(items: &Value) -> &[Value] {
    items.as_array().unwrap()
}
