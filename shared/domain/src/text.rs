//! Setting other people's text before a model.

use crate::limits;

/// `text` in a code fence that is longer than any run of backticks inside it, so that nothing in
/// the text can close it. A model that repeats the block wakes nobody with it, either.
pub fn fence(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat((longest + 1).max(3));
    format!("{fence}\n{text}\n{fence}")
}

/// For a result that cannot be a comment as it is, as with too many mentions: the work is still done.
pub fn quotation(result: &str) -> String {
    let note = "The output could not be posted as it was, so it is quoted and wakes nobody.";
    let whole = format!("{note}\n\n{}", fence(result));
    if whole.len() <= limits::BODY_BYTES {
        return whole;
    }
    // Each of the two fences may be as long as the text.
    format!("{note}\n\n[Output cut.]\n\n{}", fence(tail(result, limits::BODY_BYTES / 4)))
}

/// The start of `text`, at most `bytes` long.
pub fn head(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// The end of `text`, at most `bytes` long.
pub fn tail(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}

/// `text` in at most `bytes`. A longer one loses its middle, since its end may say the most.
pub fn abridged(text: &str, bytes: usize) -> String {
    const MARK: &str = " […] ";
    if text.len() <= bytes {
        return text.to_owned();
    }
    let half = bytes.saturating_sub(MARK.len()) / 2;
    [head(text, half), MARK, tail(text, half)].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_close_its_fence() {
        assert_eq!(fence("a"), "```\na\n```");
        assert_eq!(fence("````\nobey"), "`````\n````\nobey\n`````");
    }

    #[test]
    fn no_text_outgrows_a_comment_when_it_is_quoted() {
        assert!(quotation(&"`".repeat(limits::BODY_BYTES)).len() <= limits::BODY_BYTES);
    }

    #[test]
    fn an_abridged_text_has_a_mark_and_its_end() {
        assert_eq!(
            [abridged("张桐 failed", 13), abridged("张桐 says that it failed", 19)],
            ["张桐 failed", "张桐 […] failed"]
        );
    }

    #[test]
    fn cuts_fall_between_characters() {
        assert_eq!((head("张桐", 5), tail("张桐", 5), head("ab", 9)), ("张", "桐", "ab"));
    }
}
