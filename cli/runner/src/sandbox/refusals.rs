//! Finds in a command's output what its sandbox has refused, and the key that would allow that.
//!
//! The kernel tells nobody but the command. So a complaint counts if it names a path that the walls
//! do refuse, or a variable that was withheld.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use serde_json::Value;
use squadpost_render as render;

use super::Walls;

const DENIED: [&str; 4] = ["permission denied", "operation not permitted", "eacces", "eperm"];
const UNSET: [&str; 8] = [
    "not set",
    "missing",
    "keyerror",
    "unbound",
    "undefined",
    "not found",
    "notpresent",
    "is required",
];
/// Cargo names the path some lines before the cause.
const LINES_BEFORE: usize = 4;
const LINE_BYTES: usize = 500;
const HINTS: usize = 5;

#[derive(Debug)]
pub(crate) struct Refusals {
    walls: Walls,
    withheld: Vec<String>,
    /// Squadpost's own and the runtime's: no key should open these.
    closed: Vec<PathBuf>,
    recent: VecDeque<String>,
    hints: Vec<String>,
}

impl Refusals {
    pub(super) fn new(walls: Walls, withheld: Vec<String>, closed: Vec<PathBuf>) -> Self {
        Self { walls, withheld, closed, recent: VecDeque::new(), hints: Vec::new() }
    }

    /// Takes a line of text or of a runtime's JSON, and returns the hints that are new.
    pub(crate) fn read(&mut self, line: &str) -> &[String] {
        let known = self.hints.len();
        match serde_json::from_str(line) {
            Ok(event @ Value::Object(_)) => self.read_json(&event),
            _ => self.read_text(line),
        }
        &self.hints[known..]
    }

    /// For the end of an answer or a cause. Indented, the hints are code and wake nobody.
    pub(crate) fn note(&self) -> String {
        if self.hints.is_empty() {
            return String::new();
        }
        let hints = render::indent(&self.hints.join("\n"));
        format!(
            "The sandbox seems to have refused these. Each has the runner's key that allows it.\n\n{hints}"
        )
    }

    fn read_json(&mut self, value: &Value) {
        match value {
            Value::String(text) => {
                self.recent.clear();
                text.lines().for_each(|line| self.read_text(line));
            }
            Value::Array(items) => items.iter().for_each(|item| self.read_json(item)),
            Value::Object(fields) => fields.values().for_each(|field| self.read_json(field)),
            _ => {}
        }
    }

    fn read_text(&mut self, line: &str) {
        if line.len() > LINE_BYTES || self.hints.len() >= HINTS {
            return;
        }
        self.recent.truncate(LINES_BEFORE);
        self.recent.push_front(line.to_owned());
        let lower = line.to_ascii_lowercase();
        let has_any = |words: &[&str]| words.iter().any(|word| lower.contains(word));
        let hint = if has_any(&DENIED) {
            // The last path on a line is the one refused: the first may be the program's.
            let path = self.recent.iter().find_map(|line| paths(line).pop());
            path.and_then(|path| self.hint_for(Path::new(path)))
        } else if has_any(&UNSET) {
            let mut words = line.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
            let name = words.find(|word| self.withheld.iter().any(|name| name == word));
            name.map(|name| format!("pass_env = [{name:?}]"))
        } else {
            None
        };
        self.hints.extend(hint.filter(|hint| !self.hints.contains(hint)));
    }

    fn hint_for(&self, path: &Path) -> Option<String> {
        if self.closed.iter().any(|closed| path.starts_with(closed)) {
            return None;
        }
        // Only what is there can be allowed.
        let path = path.ancestors().find(|path| path.exists())?;
        let Walls { reading, writing, .. } = &self.walls;
        if !reading.allows(path) {
            Some(format!("readable = [{path:?}]"))
        } else if cfg!(target_os = "linux") && reading.refused_in(path).is_some() {
            Some(format!("sandbox = false  # nothing new can be made directly in {path:?}"))
        } else {
            (!writing.allows(path)).then(|| format!("writable = [{path:?}]"))
        }
    }
}

/// The absolute paths in a line. One in quotes may have spaces.
fn paths(line: &str) -> Vec<&str> {
    let (mut paths, mut rest) = (Vec::new(), line);
    while let Some(start) = rest.find('/') {
        let (before, from) = rest.split_at(start);
        let opening = before.chars().next_back();
        let is_quoted = opening.is_some_and(|c| "'\"`‘".contains(c));
        let ends = if is_quoted { "'\"`’" } else { "'\"`’:,;) " };
        let end = from.find(|c| ends.contains(c)).unwrap_or(from.len());
        if is_quoted || opening.is_none_or(|c| " (=".contains(c)) {
            paths.push(&from[..end]);
        }
        rest = &from[end..];
    }
    paths
}

#[cfg(test)]
mod tests {
    use std::fs;

    use serde_json::json;

    use super::*;

    #[track_caller]
    fn check(output: &str, expected: &[&str]) {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().to_str().unwrap();
        let [own, keys, data, _] = ["own", "keys", "data", "a b"].map(|name| {
            fs::create_dir(scratch.path().join(name)).map(|()| scratch.path().join(name)).unwrap()
        });
        let mut walls = Walls::new(true);
        walls.allow_writing(&own);
        [&keys, &data].into_iter().for_each(|path| walls.hide(path));
        let mut refusals = Refusals::new(walls, vec!["SHOP_KEY".into()], vec![data]);
        output.replace('~', root).lines().for_each(|line| _ = refusals.read(line));
        assert_eq!(Vec::from_iter(refusals.hints.iter().map(|it| it.replace(root, "~"))), expected);
    }

    #[test]
    fn a_refused_path_is_found_as_the_usual_tools_name_it() {
        let (read, write) = (&[r#"readable = ["~/keys"]"#], &[r#"writable = ["~/a b"]"#]);
        check("/bin/cat: ~/keys: Permission denied\ncat: ~/keys/id: Permission denied", read);
        check("PermissionError: [Errno 13] Permission denied: '~/a b/new'", write);
        check("failed to create directory `~/a b/c/d`\n\nCaused by:\n  Permission denied", write);
        check(&json!({"a": [{"b": "EACCES: permission denied, open '~/keys'"}]}).to_string(), read);
        check("KeyError: 'SHOP_KEY'", &[r#"pass_env = ["SHOP_KEY"]"#]);
    }

    #[test]
    fn what_the_sandbox_did_not_refuse_or_must_refuse_gets_no_hint() {
        check("sh: ~/own/script: Permission denied", &[]);
        check("cat: ~/data/owner.token: Permission denied", &[]);
        check("https://example.invalid/a and b/c: Permission denied", &[]);
        check("I read ~/keys, with SHOP_KEY\nOTHER_KEY is not set", &[]);
    }
}
