//! `claude -p --output-format stream-json --verbose --include-partial-messages`.

use std::collections::{HashMap, HashSet};

use serde_json::Value;
use squadpost_domain::run::Usage;
use squadpost_domain::{Limit, Timestamp};

use super::{
    Capped, Dialect, Event, Reset, dollars, items, outage, said, session, text, tokens, tool_call,
};
use crate::usage;

#[derive(Debug, Default)]
pub(super) struct Claude {
    /// By the message's id. Several lines tell of each, and only the last has its whole output.
    used: HashMap<String, Usage>,
    /// The id of the message that is arriving.
    arriving: String,
    open_tools: usize,
    /// The ids of the shell commands among them.
    open_commands: HashSet<String>,
    background: HashSet<String>,
    /// Work in the background may start further turns, each with a result of its own.
    has_finished: bool,
    has_run_a_tool: bool,
    /// With no API key, as on a subscription, its dollars are only what the list prices come to.
    is_estimating: bool,
}

impl Dialect for Claude {
    fn read(&mut self, line: &Value) -> Option<Vec<Event>> {
        let is_late = self.has_finished;
        let events = self.events(line)?.into_iter();
        Some(
            events
                .filter_map(
                    |event| if is_late { after_the_answer(line, event) } else { Some(event) },
                )
                .collect(),
        )
    }
}

/// Nothing takes back an answer that has been given.
fn after_the_answer(line: &Value, event: Event) -> Option<Event> {
    match event {
        Event::Said(words) if line["type"] == "result" => Some(Event::Aside(words)),
        Event::Said(words) | Event::Failed(words) => Some(Event::Remark(words)),
        Event::Limited(..) | Event::Capped(_) => None,
        event => Some(event),
    }
}

impl Claude {
    fn events(&mut self, line: &Value) -> Option<Vec<Event>> {
        Some(match (line["type"].as_str()?, text(&line["subtype"])) {
            ("system", "init") => {
                self.is_estimating = line["apiKeySource"] == "none";
                session(&line["session_id"]).into_iter().collect()
            }
            ("system", "api_retry") => {
                vec![Event::Remark(format!("retrying after {}", text(&line["error"])))]
            }
            ("system", step @ ("task_started" | "task_notification")) => {
                let task = text(&line["task_id"]).to_owned();
                match step {
                    "task_started" => self.background.insert(task),
                    _ => self.background.remove(&task),
                };
                vec![Event::Awaiting(!self.background.is_empty())]
            }
            ("stream_event", _) => self.piece(&line["event"]).into_iter().collect(),
            ("assistant", _) if line["is_api_error_message"] == true => {
                refusal(line).into_iter().collect()
            }
            ("assistant", _) => self.message(line),
            ("user", _) => self.tool_results(line),
            ("rate_limit_event", _) => rate_limit(&line["rate_limit_info"]).into_iter().collect(),
            ("result", _) => self.result(line),
            _ if line["session_id"].is_string() => Vec::new(),
            _ => return None,
        })
    }

    fn piece(&mut self, event: &Value) -> Option<Event> {
        if event["type"] == "message_start" {
            text(&event["message"]["id"]).clone_into(&mut self.arriving);
        }
        (event["type"] == "message_delta")
            .then(|| self.count(self.arriving.clone(), &event["usage"]))
    }

    fn count(&mut self, message: String, counts: &Value) -> Event {
        let known = self.used.entry(message).or_default();
        *known = known.max(Usage {
            input_tokens: tokens([&counts["input_tokens"], &counts["cache_creation_input_tokens"]]),
            cached_tokens: counts["cache_read_input_tokens"].as_u64(),
            output_tokens: counts["output_tokens"].as_u64(),
            ..Usage::default()
        });
        Event::Used(self.used.values().copied().fold(Usage::default(), usage::sum))
    }

    fn message(&mut self, line: &Value) -> Vec<Event> {
        let (message, mut events) = (&line["message"], Vec::new());
        for block in items(&message["content"]) {
            match text(&block["type"]) {
                "text" if line["parent_tool_use_id"].is_string() => {
                    events.push(Event::Remark(format!("a subagent: {}", text(&block["text"]))));
                }
                "text" => {
                    events.extend(said(text(&block["text"])));
                    events.push(Event::Answered(self.open_tools == 0));
                }
                "tool_use" => {
                    self.open_tools += 1;
                    if block["name"] == "Bash" {
                        self.open_commands.insert(text(&block["id"]).to_owned());
                    }
                    events.push(Event::Tool(tool_call(&block["name"], &block["input"])));
                    events.extend([Event::Busy(true), Event::Answered(false)]);
                }
                _ => {}
            }
        }
        let id = message["id"].as_str().map_or_else(|| self.used.len().to_string(), str::to_owned);
        events.push(self.count(id, &message["usage"]));
        events
    }

    fn tool_results(&mut self, line: &Value) -> Vec<Event> {
        let mut events = Vec::new();
        for block in items(&line["message"]["content"]).filter(|it| it["type"] == "tool_result") {
            (self.open_tools, self.has_run_a_tool) = (self.open_tools.saturating_sub(1), true);
            if self.open_commands.remove(text(&block["tool_use_id"])) {
                events.extend(command_result(block));
            }
        }
        events.push(Event::Busy(self.open_tools > 0));
        events
    }

    fn result(&mut self, line: &Value) -> Vec<Event> {
        let used = session_usage(line, self.is_estimating);
        let mut events = vec![Event::SessionUsed(used), Event::Answered(true)];
        let denials = items(&line["permission_denials"]);
        events.extend(
            denials.map(|it| Event::Denied(tool_call(&it["tool_name"], &it["tool_input"]))),
        );

        let capped = match text(&line["subtype"]) {
            // It calls this an error even if the call that passed the cap gave the final answer.
            "error_max_budget_usd" if line["stop_reason"] == "end_turn" && self.open_tools == 0 => {
                events.push(Event::Capped(Capped::DollarsAtLastCall));
                return events;
            }
            "error_max_budget_usd" if self.has_run_a_tool => Some(Capped::Dollars),
            "error_max_budget_usd" => Some(Capped::DollarsAtFirstCall),
            "error_max_turns" => Some(Capped::Turns),
            _ => None,
        };
        events.extend(capped.map(Event::Capped));

        // The subtype is no guide here: it says `success` after a 429.
        if text(&line["terminal_reason"]).starts_with("aborted") {
            events.push(Event::Failed("it was interrupted".into()));
        } else if line["is_error"] == true {
            let causes = [&line["result"], &line["errors"][0], &line["subtype"]].map(text);
            let cause = causes.into_iter().find(|cause| !cause.is_empty()).unwrap_or_default();
            events.extend(outage(line["api_error_status"].as_u64(), cause));
            events.push(Event::Failed(cause.to_owned()));
        } else {
            events.extend(said(text(&line["result"])));
            events.push(Event::Finished(true));
            self.has_finished = true;
        }
        events
    }
}

/// `None` for a command that was not run.
fn command_result(block: &Value) -> Option<Event> {
    let output = text(&block["content"]);
    if block["is_error"] != true {
        return Some(Event::Ran(Some(0), output.to_owned()));
    }
    let (first, rest) = output.split_once('\n').unwrap_or((output, ""));
    Some(Event::Ran(first.strip_prefix("Exit code ")?.parse().ok(), rest.to_owned()))
}

/// A missing login has no HTTP status, and is told only here.
fn refusal(line: &Value) -> Option<Event> {
    let limit = match text(&line["error"]) {
        "authentication_failed" => Limit::Login,
        "rate_limit" | "billing_error" | "server_error" => Limit::Provider,
        _ => return None,
    };
    Some(Event::Limited(limit, None))
}

fn rate_limit(info: &Value) -> Option<Event> {
    let at = |seconds: u64| Reset::At(Timestamp::from_millis(seconds.saturating_mul(1000)));
    let reset = info["resetsAt"].as_u64().map(at);
    // With overage, the requests go on at a price.
    let is_refused = info["status"] == "rejected" && info["isUsingOverage"] != true;
    is_refused.then_some(Event::Limited(Limit::Provider, reset))
}

fn session_usage(line: &Value, estimated: bool) -> Usage {
    let models = line["modelUsage"].as_object().into_iter().flat_map(|models| models.values());
    let each = models.map(|counts| Usage {
        input_tokens: tokens([&counts["inputTokens"], &counts["cacheCreationInputTokens"]]),
        cached_tokens: counts["cacheReadInputTokens"].as_u64(),
        output_tokens: counts["outputTokens"].as_u64(),
        ..Usage::default()
    });
    let usd = dollars(&line["total_cost_usd"]);
    each.fold(Usage { usd, estimated: estimated && usd.is_some(), ..Usage::default() }, usage::sum)
}
