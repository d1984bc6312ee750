//! Text for the forge, which must notify nobody there and run no command.

use pulldown_cmark::{Event, Tag};
use squadpost_domain::mention::Markdown;
use squadpost_domain::{WorkspaceId, text};
use squadpost_engine::secret;

const MARKER: &str = "<!-- squadpost:";
/// How Squadpost's own line about the code starts.
pub(crate) const EVIDENCE: &str = "**Squadpost:** ";
/// It is invisible, and no mention or reference goes on past it.
const JOINER: char = '\u{2060}';
/// GitHub takes 65,536 characters.
const QUOTED_BYTES: usize = 60_000;

/// `text` under a first line by which the bridge knows it again. That line cannot be guessed from
/// outside, so nobody can keep an answer from being written by writing its marker first.
pub(crate) fn marked(workspace: WorkspaceId, key: &str, text: &str) -> String {
    let hash = secret::digest(&[&workspace.to_string(), key]);
    format!("{MARKER}{} -->\n{text}", hex::encode(&hash[..16]))
}

pub(crate) fn is_marked(text: &str) -> bool {
    text.starts_with(MARKER)
}

/// Somebody's words as a quotation, in which no line starts with a bot's command.
pub(crate) fn quotation(words: &str) -> String {
    let all = quoted(&defused(words));
    let rest = if all.len() > QUOTED_BYTES { "\n\nThe rest is in Squadpost." } else { "" };
    format!("{}{rest}", text::head(&all, QUOTED_BYTES))
}

pub(crate) fn evidence(line: &str) -> String {
    format!("{EVIDENCE}{}", inline(line))
}

/// A name or a sentence, for within a line.
pub(crate) fn inline(text: &str) -> String {
    let mut escaped = String::new();
    for c in text.chars() {
        escaped.extend("\\`*_[]<|".contains(c).then_some('\\'));
        escaped.push(if c.is_control() { ' ' } else { c });
    }
    defused(&escaped)
}

pub(crate) fn quoted(text: &str) -> String {
    let text = text.trim_end().replace("\r\n", "\n");
    text.split(['\n', '\r']).map(|line| format!("> {line}")).collect::<Vec<_>>().join("\n")
}

/// Breaks each mention, also in code, since bots search the raw text, and each `#12` outside code,
/// since that is an issue's number here and another's there.
pub(crate) fn defused(text: &str) -> String {
    let is_code =
        |event: &Event<'_>| matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_)));
    let markdown = Markdown::new(text);
    let events = markdown.events();
    let mut code = events.filter(|(event, _)| is_code(event)).map(|(_, range)| range).peekable();
    let mut safe = String::with_capacity(text.len());
    for (at, c) in text.char_indices() {
        while code.next_if(|range| range.end <= at).is_some() {}
        let rest = &text[at + c.len_utf8()..];
        let is_live = match c {
            '@' => !rest.starts_with(char::is_whitespace),
            // An entity can spell either of the others.
            '&' => ["#", "commat;", "num;"].iter().any(|entity| rest.starts_with(entity)),
            '#' => {
                rest.starts_with(|next: char| next.is_ascii_digit())
                    && code.peek().is_none_or(|range| !range.contains(&at))
            }
            _ => false,
        };
        safe.push(c);
        safe.extend(is_live.then_some(JOINER));
    }
    safe
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::orders;

    #[test]
    fn no_mention_or_reference_is_left_whole() {
        for (text, safe) in [
            ("cc @ann, @org/team", "cc @|ann, @|org/team"),
            ("`@bot merge`", "`@|bot merge`"),
            ("@<b></b>ann @*ann*", "@|<b></b>ann @|*ann*"),
            ("&#64;ann &#x40;ann &commat;ann", "&|#|64;ann &|#x40;ann &|commat;ann"),
            ("Fixes #12 and a/b#3", "Fixes #|12 and a/b#|3"),
            (
                "# Done\n`#123456` && a @ b\n```\n#1\n```\n#2",
                "# Done\n`#123456` && a @ b\n```\n#1\n```\n#|2",
            ),
        ] {
            assert_eq!(defused(text).replace(JOINER, "|"), safe);
        }
    }

    #[test]
    fn no_line_of_a_quotation_starts_with_a_command() {
        let said = quotation("/close\r/squadpost web\r\n\n/lgtm\n```");
        assert!(said.split(['\n', '\r']).all(|line| line.starts_with("> ")), "{said}");
        assert_eq!(orders::in_text(&said), [""; 0]);
        assert_eq!(inline("a\n/close *@b*").replace(JOINER, ""), r"a /close \*@b\*");
    }

    #[test]
    fn the_longest_answer_fits_a_comment() {
        let said = quotation(&"@a\n".repeat(80_000));
        assert!(said.len() < 61_000 && said.ends_with("The rest is in Squadpost."));
    }
}
