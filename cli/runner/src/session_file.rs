//! The file in which a runtime records its session, read for the usage so far.
//!
//! Codex and Gemini CLI print their usage only at the end of a run that nobody has stopped. Their
//! files have it after each model call. These are their own and may change: a file that is not
//! found or not understood only means that the usage comes at the end.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant, SystemTime};
use std::{env, mem};

use serde_json::Value;
use squadpost_domain::Timestamp;
use squadpost_domain::run::Usage;
use squadpost_local::runtime::Runtime;

use crate::stream::{Event, usage_with_cached, usage_with_total};
use crate::usage;

/// A file may be made only after the session has been announced.
const BETWEEN_SEARCHES: Duration = Duration::from_millis(500);
const SEARCHES: u32 = 120;

#[derive(Debug)]
enum Format {
    Codex,
    /// With the usage of each message, by its id: a message is written anew at every change.
    Gemini(HashMap<String, Usage>),
}

#[derive(Debug)]
pub(crate) struct SessionFile {
    format: Format,
    folder: PathBuf,
    /// What is older is of the session's earlier runs.
    since: Timestamp,
    searches: u32,
    next_search: Instant,
    /// The session's own file, once it is found.
    own: Option<PathBuf>,
    /// That and its subagents', each with as much of a line as has been written.
    files: HashMap<PathBuf, (BufReader<File>, Vec<u8>)>,
}

impl SessionFile {
    /// For a run that is about to start. `None` for a runtime that needs none.
    pub(crate) fn of(runtime: Runtime, command: &Command) -> Option<Self> {
        let variable = |name: &str| {
            let set = command.get_envs().find(|it| it.0 == name).and_then(|it| Some(it.1?.into()));
            set.or_else(|| env::var_os(name)).filter(|it| !it.is_empty()).map(PathBuf::from)
        };
        let (format, folder) = match runtime {
            Runtime::Codex => {
                let home = variable("CODEX_HOME").or_else(|| Some(env::home_dir()?.join(".codex")));
                (Format::Codex, home?.join("sessions"))
            }
            Runtime::Gemini => {
                let home = variable("GEMINI_CLI_HOME").or_else(env::home_dir)?;
                (Format::Gemini(HashMap::new()), home.join(".gemini/tmp"))
            }
            Runtime::Claude | Runtime::Opencode => return None,
        };
        let now = Timestamp::default() + SystemTime::UNIX_EPOCH.elapsed().ok()?;
        Some(Self::new(format, folder, now))
    }

    fn new(format: Format, folder: PathBuf, since: Timestamp) -> Self {
        let next_search = Instant::now();
        Self { format, folder, since, searches: 0, next_search, own: None, files: HashMap::new() }
    }

    /// The usage so far, if the file of this `session` has news of it.
    pub(crate) fn new_usage(&mut self, session: &str) -> Option<Event> {
        if self.own.is_none() && self.searches < SEARCHES && self.next_search <= Instant::now() {
            self.own = self.find(session);
            self.searches += 1;
            self.next_search = Instant::now() + BETWEEN_SEARCHES;
        }
        // Gemini CLI has a folder of that name, with a file for each subagent.
        let own = self.own.as_ref()?;
        for path in entries(&own.with_file_name(session)).into_iter().chain([own.clone()]) {
            if !self.files.contains_key(&path)
                && path.is_file()
                && let Ok(file) = File::open(&path)
            {
                self.files.insert(path, (BufReader::new(file), Vec::new()));
            }
        }
        let mut latest = None;
        for (file, line) in self.files.values_mut() {
            while file.read_until(b'\n', line).is_ok() && line.ends_with(b"\n") {
                let line: Value = serde_json::from_slice(&mem::take(line)).unwrap_or_default();
                let time = line["timestamp"].as_str().and_then(|time| time.parse().ok());
                if time >= Some(self.since) {
                    latest = self.format.read(&line).or(latest);
                }
            }
        }
        latest
    }

    fn find(&self, session: &str) -> Option<PathBuf> {
        let (depth, end) = match self.format {
            // `YEAR/MONTH/DAY/rollout-TIME-ID.jsonl`
            Format::Codex => (4, format!("-{session}.jsonl")),
            // `PROJECT/chats/session-TIME-ID.jsonl`, with only the start of the id.
            Format::Gemini(_) => (3, format!("-{}.jsonl", session.get(..8)?)),
        };
        let all = (0..depth).fold(vec![self.folder.clone()], |folders, _| {
            folders.iter().flat_map(|folder| entries(folder)).collect()
        });
        let named =
            all.into_iter().filter(|path| path.to_string_lossy().ends_with(&end) && path.is_file());
        named.max_by_key(|path| path.metadata().and_then(|it| it.modified()).ok())
    }
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

impl Format {
    fn read(&mut self, line: &Value) -> Option<Event> {
        match self {
            Self::Codex => {
                let counts = line.pointer("/payload/info/total_token_usage")?;
                Some(Event::SessionUsed(usage_with_cached(
                    &counts["input_tokens"],
                    &counts["cached_input_tokens"],
                    &counts["output_tokens"],
                )))
            }
            Self::Gemini(messages) => {
                let counts = line.get("tokens").filter(|counts| counts.is_object())?;
                let [input, cached, output, total] =
                    ["input", "cached", "output", "total"].map(|name| &counts[name]);
                let used = usage_with_total(input, cached, output, total);
                messages.insert(line["id"].as_str()?.to_owned(), used);
                messages.values().copied().reduce(usage::sum).map(Event::Used)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use serde_json::json;

    use super::*;

    const SESSION: &str = "e91219b6-1892-4453-98ed-4779886fc1eb";
    const EARLIER: &str = "2026-01-01T09:00:00.000Z";
    const NOW: &str = "2026-01-01T10:00:00.000Z";

    fn open(format: Format, folder: &Path, name: &str) -> (File, SessionFile) {
        let path = folder.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        (File::create(path).unwrap(), SessionFile::new(format, folder.into(), NOW.parse().unwrap()))
    }

    fn output(output_tokens: u64) -> Usage {
        Usage { output_tokens: Some(output_tokens), ..Usage::default() }
    }

    #[test]
    fn codexs_totals_are_read_once_their_line_is_whole() {
        let folder = tempfile::tempdir().unwrap();
        let name = format!("2026/01/01/rollout-2026-01-01T09-00-00-{SESSION}.jsonl");
        let (mut file, mut session) = open(Format::Codex, folder.path(), &name);
        let info = json!({"total_token_usage": {"output_tokens": 7}});
        let line = json!({"timestamp": NOW, "payload": {"info": info}}).to_string();
        write!(file, "not JSON\n{}", &line[..20]).unwrap();
        assert_eq!(session.new_usage(SESSION), None);
        writeln!(file, "{}", &line[20..]).unwrap();
        assert_eq!(session.new_usage(SESSION), Some(Event::SessionUsed(output(7))));
    }

    #[test]
    fn each_of_geminis_messages_in_this_run_counts_once() {
        let folder = tempfile::tempdir().unwrap();
        let name = "project/chats/session-2026-01-01T09-00-e91219b6.jsonl";
        let (mut file, mut session) = open(Format::Gemini(HashMap::new()), folder.path(), name);
        for (id, time) in [("a", EARLIER), ("b", NOW), ("b", NOW), ("c", NOW)] {
            writeln!(file, "{}", json!({"id": id, "timestamp": time, "tokens": {"output": 7}}))
                .unwrap();
        }
        assert_eq!(session.new_usage(SESSION), Some(Event::Used(output(14))));

        let name = format!("project/chats/{SESSION}/subagent.jsonl");
        let (mut file, _) = open(Format::Codex, folder.path(), &name);
        let tokens = json!({"input": 0, "output": 7, "thoughts": 60, "total": 67});
        writeln!(file, "{}", json!({"id": "d", "timestamp": NOW, "tokens": tokens})).unwrap();
        let used = Usage { input_tokens: Some(0), ..output(81) };
        assert_eq!(session.new_usage(SESSION), Some(Event::Used(used)));
    }
}
