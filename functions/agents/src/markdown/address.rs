//! Web addresses that are written with no markup around them.

use std::ops::Range;

/// From here on lie the scripts that put no space before the next word.
const UNSPACED: char = '\u{2e80}';

/// The first address that starts within `span` of `source`. It may go on past `span`, since Markdown
/// takes an underscore or a bracket in it for the end of a text.
pub(super) fn first_in(source: &str, span: Range<usize>) -> Option<Range<usize>> {
    source.get(span.clone())?.match_indices("http").find_map(|(at, _)| {
        let rest = &source[span.start + at..];
        let scheme = ["http://", "https://"].into_iter().find(|&it| rest.starts_with(it))?;
        let length = length(&rest[scheme.len()..]);
        (length > 0).then(|| span.start + at..span.start + at + scheme.len() + length)
    })
}

fn length(rest: &str) -> usize {
    let (mut depth, mut previous) = (0, '/');
    let end = rest.find(|c: char| {
        depth += i32::from("([{".contains(c)) - i32::from(")]}".contains(c));
        let is_part = if c.is_ascii() {
            c.is_ascii_graphic() && !"<>\"`|".contains(c)
        } else {
            c.is_alphanumeric() && !(c >= UNSPACED && previous.is_ascii_alphanumeric())
        };
        previous = c;
        depth < 0 || !is_part
    });
    rest[..end.unwrap_or(rest.len())].trim_end_matches(|c| ".,;:!?'*\\([{".contains(c)).len()
}
