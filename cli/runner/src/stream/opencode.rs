//! `opencode run --format json`.

use std::time::Duration;

use serde_json::Value;
use squadpost_domain::Limit;
use squadpost_domain::run::Usage;

use super::{Dialect, Event, Reset, dollars, outage, said, session, text, tokens, tool_call};
use crate::usage;

/// How the error of a call starts that a rule denied, and of one that would have needed asking.
const DENIALS: [&str; 2] = ["The user has specified a rule", "The user rejected permission"];

#[derive(Debug, Default)]
pub(super) struct Opencode {
    has_session: bool,
    used: Usage,
}

impl Dialect for Opencode {
    fn read(&mut self, line: &Value) -> Option<Vec<Event>> {
        let (part, mut events) = (&line["part"], Vec::new());
        match line["type"].as_str()? {
            // A tool is told of only once it has ended, so the whole step counts as busy.
            "step_start" => {
                events.extend([Event::Busy(true), Event::Answered(false), Event::Finished(false)]);
            }
            "step_finish" => {
                self.used = usage::sum(self.used, step_usage(part));
                events.extend([Event::Used(self.used), Event::Busy(false)]);
                let is_last = part["reason"] == "stop";
                events.extend([Event::Answered(is_last), Event::Finished(is_last)]);
            }
            "text" => events.extend(said(text(&part["text"]))),
            "tool_use" => {
                let call = tool_call(&part["tool"], &part["state"]["input"]);
                let error = text(&part["state"]["error"]);
                let is_denied = DENIALS.iter().any(|denial| error.starts_with(denial));
                events.push(Event::Tool(call.clone()));
                events.extend(is_denied.then_some(Event::Denied(call)));
                let state = &part["state"];
                if part["tool"] == "bash" && state["status"] == "completed" {
                    let output = text(&state["output"]).to_owned();
                    events.push(Event::Ran(state["metadata"]["exit"].as_i64(), output));
                }
            }
            "error" => events = failure(&line["error"]),
            _ if line["sessionID"].is_string() => {}
            _ => return None,
        }
        if let Some(session) = session(&line["sessionID"]).filter(|_| !self.has_session) {
            self.has_session = true;
            events.insert(0, session);
        }
        Some(events)
    }
}

fn step_usage(part: &Value) -> Usage {
    let counts = &part["tokens"];
    Usage {
        input_tokens: tokens([&counts["input"], &counts["cache"]["write"]]),
        cached_tokens: counts["cache"]["read"].as_u64(),
        output_tokens: tokens([&counts["output"], &counts["reasoning"]]),
        // It says 0 for a model whose price it does not know, and on a subscription.
        usd: dollars(&part["cost"]).filter(|usd| usd.0 > 0),
        ..Usage::default()
    }
}

fn failure(error: &Value) -> Vec<Event> {
    let data = &error["data"];
    let cause = data["message"].as_str().unwrap_or(text(&error["name"]));
    let seconds = text(&data["responseHeaders"]["retry-after"]).parse().ok();
    let after = seconds.map(|seconds| Reset::After(Duration::from_secs(seconds)));
    let limited = match outage(data["statusCode"].as_u64(), cause) {
        _ if error["name"] == "ProviderAuthError" => Some(Event::Limited(Limit::Login, None)),
        Some(Event::Limited(limit, reset)) => Some(Event::Limited(limit, after.or(reset))),
        _ => None,
    };
    limited.into_iter().chain([Event::Finished(false), Event::Failed(cause.to_owned())]).collect()
}
