//! A text that is to be removed from all that holds it, such as a key.

use std::cmp::Reverse;
use std::fmt;

use crate::Comment;

const MARK: &str = "[redacted]";
/// For a text that is shorter than [`MARK`], so that nothing outgrows its limit.
const SHORT_MARK: &str = "***";
/// A shorter line of a longer text, such as `}`, is no secret by itself.
const LINE_CHARS: usize = 8;

/// The text, and then each of its lines: a quotation or a log sets other text between them.
pub struct Unwanted(Vec<String>);

impl fmt::Debug for Unwanted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Unwanted(..)")
    }
}

impl Unwanted {
    pub const LEAST_CHARS: usize = 4;

    /// `None` if it is too short to be told from ordinary words.
    pub fn new(text: &str) -> Option<Self> {
        let whole = Some(text.trim()).filter(|it| it.chars().count() >= Self::LEAST_CHARS)?;
        let lines = whole.lines().map(str::trim).filter(|it| it.chars().count() >= LINE_CHARS);
        let mut texts: Vec<_> = lines.chain([whole]).collect();
        texts.sort_by_key(|&text| (Reverse(text.len()), text));
        texts.dedup();
        Some(Self(texts.into_iter().map(str::to_owned).collect()))
    }

    /// Says whether any of `texts` held it.
    pub fn remove_from<'a>(&self, texts: impl IntoIterator<Item = &'a mut String>) -> bool {
        texts.into_iter().fold(false, |held, text| held | self.remove_across(&mut [text])[0])
    }

    pub fn remove_from_comment(&self, comment: &mut Comment) -> bool {
        let options = comment.options.iter_mut().flatten();
        let held = self.remove_from(options.chain([&mut comment.body]));
        if held {
            // They quote words of the body.
            comment.warnings.clear();
        }
        held
    }

    /// For the pieces of one text, which may be cut anywhere. Says of each whether it has changed.
    pub fn remove_across(&self, pieces: &mut [&mut String]) -> Vec<bool> {
        let mut changed = vec![false; pieces.len()];
        for unwanted in &self.0 {
            let mark = if unwanted.len() < MARK.len() { SHORT_MARK } else { MARK };
            let whole: String = pieces.iter().map(|piece| piece.as_str()).collect();
            let mut found = whole.match_indices(unwanted).map(|(start, _)| start).peekable();
            // Where the piece ends in `whole`, and up to where that has been copied or removed.
            let (mut end, mut done) = (0, 0);
            for (piece, changed) in pieces.iter_mut().zip(&mut changed) {
                end += piece.len();
                let mut kept = String::new();
                while let Some(start) = found.next_if(|&start| start < end) {
                    kept.extend([&whole[done..start], mark]);
                    done = start + unwanted.len();
                }
                kept.push_str(&whole[done.min(end)..end]);
                done = done.max(end);
                *changed |= kept != **piece;
                **piece = kept;
            }
        }
        changed
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn without(unwanted: &str, text: &str) -> String {
        let mut text = text.to_owned();
        Unwanted::new(unwanted).unwrap().remove_from([&mut text]);
        text
    }

    #[test]
    fn a_mark_is_never_longer_than_what_it_replaces() {
        assert_eq!(without("hunter-two\n", "hunter-two, hunter-two!"), "[redacted], [redacted]!");
        assert_eq!(without("1234", "PIN 1234"), "PIN ***");
        assert!(Unwanted::new(" 张桐桐\n").is_none());
    }

    #[test]
    fn the_lines_of_a_text_are_found_apart_too_unless_they_are_short() {
        let key = "{\r\n  first-secret\r\n  second-secret\r\n}";
        assert_eq!(without(key, &format!("Use {key}.")), "Use [redacted].");
        let quoted = "> {\n> first-secret\n> second-secret\n> }";
        assert_eq!(without(key, quoted), "> {\n> [redacted]\n> [redacted]\n> }");
    }

    proptest! {
        #[test]
        fn it_makes_no_difference_where_a_text_is_cut(
            before in prop::collection::vec("[a张]{0,6}", 0..12),
            unwanted in "[a张]{4,5}",
        ) {
            let mut after = before.clone();
            let changed = Unwanted::new(&unwanted).unwrap().remove_across(&mut Vec::from_iter(&mut after));
            let mark = if unwanted.len() < MARK.len() { SHORT_MARK } else { MARK };
            prop_assert_eq!(after.concat(), before.concat().replace(&unwanted, mark));
            prop_assert_eq!(changed, Vec::from_iter(before.iter().zip(&after).map(|(a, b)| a != b)));
        }
    }
}
