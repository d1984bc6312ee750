//! Fitting the status to a screen. Titles and words are cut short, and commands never.

use squadpost_domain::run::Code;
use squadpost_render as render;
use squadpost_wire::Section;
use unicode_width::UnicodeWidthStr;

const GAP: usize = 2;
/// The least that is shown of a title, and of the words that share a line with it.
const LEAST_WIDTH: usize = 16;

#[derive(Debug)]
pub(super) struct Entry {
    pub(super) number: Option<u64>,
    pub(super) title: String,
    pub(super) facts: String,
    pub(super) command: String,
    /// The question, the answer or the cause.
    pub(super) words: String,
    pub(super) code: Option<Code>,
    /// Squadpost's own line about the code, which starts with the verdict.
    pub(super) evidence: Option<String>,
}

/// Entries under a heading.
#[derive(Debug)]
pub(super) struct Part {
    heading: String,
    entries: Vec<Entry>,
    has_more: bool,
    /// The command that lists them all.
    list: &'static str,
    /// If the entries may shrink to a line each, what stands for their commands.
    shared_command: Option<&'static str>,
    /// That command deals with them all at once, and so is always shown.
    is_for_all: bool,
}

impl Part {
    pub(super) fn of<T>(
        heading: &str,
        section: &Section<T>,
        list: &'static str,
        entry: impl Fn(&T) -> Entry,
    ) -> Self {
        let entries = section.items.iter().map(entry).collect();
        Self {
            heading: heading.to_owned(),
            entries,
            has_more: section.more,
            list,
            shared_command: None,
            is_for_all: false,
        }
    }

    pub(super) fn may_shrink(self, shared_command: &'static str) -> Self {
        Self { shared_command: Some(shared_command), ..self }
    }

    pub(super) fn dealt_with_by(self, command: &'static str) -> Self {
        Self { is_for_all: true, ..self.may_shrink(command) }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.entries.is_empty() && !self.has_more
    }

    /// Words that an `earlier` part has, such as why an agent needs a human, are not said again.
    fn lines(&self, earlier: &[Part], width: usize, is_tight: bool) -> Vec<String> {
        let count = format!("{}{}", self.entries.len(), if self.has_more { "+" } else { "" });
        let command = self.shared_command.filter(|_| is_tight || self.is_for_all);
        let heading =
            render::join([format!("{} ({count})", self.heading), render::optional(command)], ": ");
        let mut lines = match command.filter(|_| is_tight) {
            Some(_) => [vec![heading], self.rows(width, true)].concat(),
            None => {
                let mut lines = vec![heading];
                let mut above = "";
                for (row, entry) in self.rows(width, false).into_iter().zip(&self.entries) {
                    lines.push(row);
                    let mut said = earlier.iter().flat_map(|part| &part.entries);
                    let is_repeat = (is_tight && entry.words == above)
                        || said.any(|it| it.words == entry.words);
                    if !entry.words.is_empty() && !is_repeat {
                        lines.push(format!(
                            "      {}",
                            render::abridge(&entry.words, width.saturating_sub(6))
                        ));
                    }
                    above = &entry.words;
                    let evidence = entry.evidence.as_deref().map(render::evidence);
                    lines.extend(evidence.map(|line| format!("    {line}")));
                    let branch = entry.code.iter().map(|it| render::one_line(&it.branch));
                    lines.extend(branch.map(|branch| format!("      branch {branch}")));
                }
                lines
            }
        };
        lines.extend(self.has_more.then(|| format!("  There may be more: {}", self.list)));
        lines
    }

    /// A line for each entry, which ends in its commit and words, or else in its command.
    fn rows(&self, width: usize, with_words: bool) -> Vec<String> {
        let number = |entry: &Entry| render::optional(entry.number.map(render::issue));
        let facts = |entry: &Entry| {
            let commit =
                entry.code.iter().filter(|_| with_words).map(|it| format!("{:.8}", it.commit));
            let verdict = entry.evidence.iter().filter(|_| with_words && entry.code.is_some());
            let verdict =
                verdict.filter_map(|it| it.split([' ', ':']).next()).map(render::one_line);
            render::join([entry.facts.clone()].into_iter().chain(commit).chain(verdict), ", ")
        };
        let widest =
            |cell: &dyn Fn(&Entry) -> usize| self.entries.iter().map(cell).max().unwrap_or(0);
        let room = width.saturating_sub(
            4 * GAP + widest(&|it| number(it).len()) + widest(&|it| facts(it).width()),
        );
        let for_title = if with_words {
            room * 2 / 5
        } else {
            room.saturating_sub(widest(&|it| it.command.width()))
        };
        let for_title = for_title.max(LEAST_WIDTH).min(widest(&|it| it.title.width()));
        let for_words = room.saturating_sub(for_title).max(LEAST_WIDTH);
        let rows = self.entries.iter().map(|entry| {
            let last = if with_words {
                render::abridge(&entry.words, for_words)
            } else {
                entry.command.clone()
            };
            [
                String::new(),
                number(entry),
                render::clip(&entry.title, for_title),
                facts(entry),
                last,
            ]
        });
        render::columns(rows).lines().map(str::to_owned).collect()
    }
}

/// With a blank line after each part if `height` allows that, and otherwise tightly.
pub(super) fn fit(parts: &[Part], width: usize, height: usize) -> String {
    let lines = |is_tight: bool| -> Vec<String> {
        let shown = parts.iter().enumerate().filter(|(_, part)| !part.is_empty());
        let gap = || (!is_tight).then(String::new);
        shown
            .flat_map(|(at, part)| {
                part.lines(&parts[..at], width, is_tight).into_iter().chain(gap())
            })
            .collect()
    };
    Some(lines(false)).filter(|it| it.len() <= height).unwrap_or_else(|| lines(true)).join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_nights_work_shrinks_to_fit_a_small_screen() {
        let code = Code {
            branch: format!("squadpost/{}", "x".repeat(52)),
            commit: "abc".repeat(13),
            remote: None,
        };
        let entry = |&number: &u64| Entry {
            number: Some(number),
            title: "登录页面".repeat(20),
            facts: "$0.42".to_owned(),
            command: format!("squadpost issue show {number}"),
            words: "It works. ".repeat(30) + "Not on CI.",
            code: Some(code.clone()),
            evidence: None,
        };
        let section = Section { items: Vec::from_iter(1..=19), more: false };
        let parts =
            [Part::of("Finished", &section, "", entry).may_shrink("squadpost issue show N")];
        let (roomy, tight) = (fit(&parts, 80, 60), fit(&parts, 80, 22));
        assert_eq!(
            (roomy.matches(&code.branch).count(), tight.matches("abcabcab").count()),
            (19, 19)
        );
        assert_eq!((tight.lines().count(), roomy.matches("Not on CI.").count()), (20, 19));
        assert!(roomy.lines().chain(tight.lines()).all(|line| line.width() <= 80), "{tight}");
    }
}
