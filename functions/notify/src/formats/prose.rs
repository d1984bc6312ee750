//! A notification in words, for a person. It always fits ntfy's 4,096 bytes.

use std::cmp::Reverse;

use squadpost_domain::text;

use crate::notification::{Entry, Notification};

const HEADING_BYTES: usize = 160;
const BODY_BYTES: usize = 3_000;
const DIGEST_ENTRIES: usize = 10;
const DIGEST_BODY_BYTES: usize = 200;

pub(super) struct Prose {
    /// One line.
    pub(super) title: String,
    /// Users' words are in lines that start with `>`, so that they cannot pass for ours.
    pub(super) text: String,
}

impl Prose {
    pub(super) fn of(notification: &Notification) -> Self {
        let human = &notification.human.name;
        let (title, text) = match (notification.count(), &notification.entries[..]) {
            (0, _) => {
                let text = one_line(&format!("Messages for {human} will arrive here."));
                ("A test from Squadpost".to_owned(), text)
            }
            (1, [only]) => (heading(only), in_full(only)),
            (count, _) => {
                (one_line(&format!("{count} messages for {human}")), digest(notification))
            }
        };
        Self { title, text }
    }
}

fn heading(entry: &Entry) -> String {
    let verb = if entry.ask { "asks" } else { "writes" };
    let place = match entry.issue_number.zip(entry.issue_title.as_ref()) {
        Some((number, title)) => format!("on #{number}: {title}"),
        None => "in a conversation".to_owned(),
    };
    cut(&one_line(&format!("{} {verb} {place}", entry.from.name)), HEADING_BYTES)
}

fn in_full(entry: &Entry) -> String {
    let options = entry.options.iter().map(|option| format!("> - {}", one_line(option)));
    let lines = words(entry).lines().map(|line| format!("> {}", plain(line).trim_end()));
    let evidence = evidence(entry, DIGEST_BODY_BYTES * 2);
    cut(&Vec::from_iter(lines.chain(options)).join("\n"), BODY_BYTES - evidence.len()) + &evidence
}

/// On a line of its own, outside the quotation of the agent's words.
fn evidence(entry: &Entry, bytes: usize) -> String {
    let line = entry.evidence.as_deref().map(|line| cut(&one_line(line), bytes));
    line.map(|line| format!("\nSquadpost: {line}")).unwrap_or_default()
}

/// Questions come first, and then the newest.
fn digest(notification: &Notification) -> String {
    let mut shown = Vec::from_iter(&notification.entries);
    shown.sort_by_key(|entry| Reverse((entry.ask, entry.seq)));
    shown.truncate(DIGEST_ENTRIES);
    let more = notification.count() - shown.len() as u64;
    let in_brief = |entry: &Entry| {
        let evidence = evidence(entry, DIGEST_BODY_BYTES / 3);
        let words = cut(&one_line(words(entry)), DIGEST_BODY_BYTES - evidence.len());
        format!("{}\n> {words}{evidence}", heading(entry))
    };
    let more = (more > 0).then(|| format!("And {more} more."));
    Vec::from_iter(shown.into_iter().map(in_brief).chain(more)).join("\n")
}

/// An issue that was opened without a body is announced by its title.
fn words(entry: &Entry) -> &str {
    match (entry.body.trim(), &entry.issue_title) {
        ("", Some(title)) => title,
        (body, _) => body,
    }
}

/// Control codes, line separators and direction overrides become spaces.
fn plain(text: &str) -> String {
    let steers =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.replace(steers, " ")
}

fn one_line(text: &str) -> String {
    Vec::from_iter(plain(text).split_whitespace()).join(" ")
}

fn cut(text: &str, bytes: usize) -> String {
    let end = if text.len() > bytes { "…" } else { "" };
    format!("{}{end}", text::head(text, bytes))
}
