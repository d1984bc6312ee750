//! `gemini --output-format stream-json`.

use std::collections::HashMap;
use std::mem;

use serde_json::Value;
use squadpost_domain::Limit;

use super::outage::STATUSES;
use super::{Dialect, Event, outage, said, session, text, tool_call, usage_with_total};

const NOT_SIGNED_IN: i32 = 41;

#[derive(Debug, Default)]
pub(super) struct Gemini {
    /// The pieces of the message that is arriving.
    message: String,
    /// The calls that have no result yet, by their ids.
    open_tools: HashMap<String, String>,
    /// The error that it has ended with.
    failure: Option<String>,
}

impl Dialect for Gemini {
    fn read(&mut self, line: &Value) -> Option<Vec<Event>> {
        let mut events = Vec::new();
        match line["type"].as_str()? {
            "init" => events.extend(session(&line["session_id"])),
            "message" if line["role"] == "assistant" => {
                self.message += text(&line["content"]);
                events.push(Event::Answered(true));
            }
            "message" => {}
            "tool_use" => {
                let call = tool_call(&line["tool_name"], &line["parameters"]);
                self.open_tools.insert(text(&line["tool_id"]).to_owned(), call.clone());
                events.extend(self.whole_message());
                events.extend([Event::Tool(call), Event::Busy(true), Event::Answered(false)]);
            }
            "tool_result" => {
                let call = self.open_tools.remove(text(&line["tool_id"]));
                // A tool that the mode forbids altogether is not registered.
                if let "policy_violation" | "tool_not_registered" = text(&line["error"]["type"]) {
                    events.extend(call.map(Event::Denied));
                } else if call.is_some_and(|call| call.starts_with("run_shell_command")) {
                    events.push(Event::Ran(None, text(&line["output"]).to_owned()));
                }
                events.push(Event::Busy(!self.open_tools.is_empty()));
            }
            "error" => events.push(Event::Remark(text(&line["message"]).to_owned())),
            "result" => {
                let stats = &line["stats"];
                events.extend(self.whole_message());
                events.push(Event::Used(usage_with_total(
                    &stats["input_tokens"],
                    &stats["cached"],
                    &stats["output_tokens"],
                    &stats["total_tokens"],
                )));
                events.push(Event::Answered(true));
                let cause = text(&line["error"]["message"]).to_owned();
                self.failure = (line["status"] == "error").then_some(cause);
                events.push(self.failure.clone().map_or(Event::Finished(true), Event::Failed));
            }
            _ if line["timestamp"].is_string() => {}
            _ => return None,
        }
        Some(events)
    }

    /// After an error of the API's, the exit status is the HTTP status modulo 256.
    fn end(&mut self, code: Option<i32>) -> Vec<Event> {
        let is_code = |status: u64| code.map(i64::from) == i64::try_from(status % 256).ok();
        let status = STATUSES.into_iter().map(|(status, _)| status).find(|&status| is_code(status));
        let signed_out =
            (code == Some(NOT_SIGNED_IN)).then_some(Event::Limited(Limit::Login, None));
        let limited = self.failure.as_ref().and_then(|cause| outage(status, cause)).or(signed_out);
        self.whole_message().into_iter().chain(limited).collect()
    }
}

impl Gemini {
    fn whole_message(&mut self) -> Option<Event> {
        said(&mem::take(&mut self.message))
    }
}
