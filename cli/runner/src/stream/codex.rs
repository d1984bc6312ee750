//! `codex exec --json`.

use serde_json::Value;

use super::{Dialect, Event, items, outage, said, session, text, tool_call, usage_with_cached};

#[derive(Debug)]
pub(super) struct Codex;

impl Dialect for Codex {
    fn read(&mut self, line: &Value) -> Option<Vec<Event>> {
        let (item, counts) = (&line["item"], &line["usage"]);
        Some(match line["type"].as_str()? {
            "thread.started" => session(&line["thread_id"]).into_iter().collect(),
            "item.started" => match tool(item) {
                Some(call) => vec![Event::Tool(call), Event::Busy(true), Event::Answered(false)],
                None => Vec::new(),
            },
            "item.completed" => completed(item),
            "turn.completed" => vec![
                Event::SessionUsed(usage_with_cached(
                    &counts["input_tokens"],
                    &counts["cached_input_tokens"],
                    &counts["output_tokens"],
                )),
                Event::Answered(true),
                Event::Finished(true),
            ],
            "turn.failed" => with_outage(text(&line["error"]["message"]), Event::Failed),
            // It may recover from these. For a lost network it waits without end.
            "error" => with_outage(text(&line["message"]), Event::Remark),
            kind if kind.starts_with("turn.") || kind.starts_with("item.") => Vec::new(),
            _ => return None,
        })
    }
}

fn tool(item: &Value) -> Option<String> {
    Some(match text(&item["type"]) {
        "command_execution" => format!("shell: {}", text(&item["command"])),
        "file_change" => {
            let paths: Vec<_> = items(&item["changes"]).map(|it| text(&it["path"])).collect();
            format!("edit: {}", paths.join(", "))
        }
        "mcp_tool_call" | "collab_tool_call" => tool_call(&item["tool"], &item["arguments"]),
        "web_search" => tool_call(&item["type"], item),
        _ => return None,
    })
}

fn completed(item: &Value) -> Vec<Event> {
    match (text(&item["type"]), tool(item)) {
        ("agent_message", _) => {
            said(text(&item["text"])).into_iter().chain([Event::Answered(true)]).collect()
        }
        ("error", _) => vec![Event::Remark(text(&item["message"]).to_owned())],
        (_, Some(call)) if item["status"] == "declined" => {
            vec![Event::Denied(call), Event::Busy(false)]
        }
        ("command_execution", _) => {
            let output = text(&item["aggregated_output"]).to_owned();
            vec![Event::Ran(item["exit_code"].as_i64(), output), Event::Busy(false)]
        }
        (_, Some(_)) => vec![Event::Busy(false)],
        (_, None) => Vec::new(),
    }
}

/// Its errors are prose and nothing else.
fn with_outage(message: &str, event: fn(String) -> Event) -> Vec<Event> {
    outage(None, message).into_iter().chain([event(message.to_owned())]).collect()
}
