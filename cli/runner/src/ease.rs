//! Settles the conflicts in which an issue has only added lines next to some that have changed.
//!
//! An issue that was written on top of another has such lines for its neighbours, as in a changelog.
//! Git calls it a conflict when those go, and whoever then keeps both sides brings them back.

/// The lines that the issue started from, and what the ground under it and the issue made of them.
#[derive(Debug, Default)]
pub(crate) struct Hunk<'a> {
    pub(crate) ground: Vec<&'a [u8]>,
    pub(crate) before: Vec<&'a [u8]>,
    pub(crate) work: Vec<&'a [u8]>,
}

impl Hunk<'_> {
    /// `None` if the issue has touched those lines, or both have added some in one place.
    pub(crate) fn settled(&self) -> Option<Vec<u8>> {
        let Self { ground, before, work } = self;
        if before.is_empty() {
            return None;
        }
        let at = work.windows(before.len()).position(|lines| lines == before)?;
        Some([&work[..at], ground, &work[at + before.len()..]].concat().concat())
    }
}

#[derive(Debug, PartialEq, Eq)]
pub struct Eased {
    pub contents: Vec<u8>,
    pub is_settled: bool,
}

pub(crate) fn lines(contents: &[u8]) -> Vec<&[u8]> {
    contents.split_inclusive(|&byte| byte == b'\n').collect()
}

/// `merged` has git's markers in the style `diff3`, and `label` is the ground's there. Conflicts
/// that remain lose their middle part. `None` if there are none, or they cannot be told from text.
pub fn ease(merged: &[u8], label: &str) -> Option<Eased> {
    let (mut rest, mut contents, mut is_settled) = (&lines(merged)[..], Vec::new(), true);
    let size_of = |line: &[u8]| line.iter().take_while(|&&byte| byte == b'<').count();
    let opens = |line: &&[u8]| {
        let after = line[size_of(line)..].strip_prefix(b" ");
        size_of(line) > 0 && after.is_some_and(|after| after.starts_with(label.as_bytes()))
    };
    rest.iter().position(opens)?;
    while let Some(start) = rest.iter().position(opens) {
        contents.extend(rest[..start].concat());
        rest = &rest[start..];
        let size = size_of(rest[0]);
        let is_marker = |line: &[u8], sign: u8| {
            line.iter().take_while(|&&byte| byte == sign).count() == size
                && line.get(size).is_none_or(u8::is_ascii_whitespace)
        };
        let end = rest.iter().position(|line| is_marker(line, b'>'))?;
        let only = |sign| match Vec::from_iter((1..end).filter(|&at| is_marker(rest[at], sign)))[..]
        {
            [at] => Some(at),
            _ => None,
        };
        let (middle, bar) = only(b'|').zip(only(b'=')).filter(|(middle, bar)| middle < bar)?;
        let [ground, before, work] =
            [1..middle, middle + 1..bar, bar + 1..end].map(|part| rest[part].to_vec());
        let settled = Hunk { ground, before, work }.settled();
        is_settled &= settled.is_some();
        contents.extend(
            settled.unwrap_or_else(|| [&rest[..middle], &rest[bar..=end]].concat().concat()),
        );
        rest = &rest[end + 1..];
    }
    contents.extend(rest.concat());
    Some(Eased { contents, is_settled })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each letter is a line.
    fn conflict(ground: &str, before: &str, work: &str) -> String {
        let part = |letters: &str| String::from_iter(letters.chars().flat_map(|it| [it, '\n']));
        let [ground, before, work] = [ground, before, work].map(part);
        format!("<<<<<<< abc\n{ground}||||||| 0\n{before}=======\n{work}>>>>>>> def\n")
    }

    fn eased(merged: &str) -> Option<(String, bool)> {
        let Eased { contents, is_settled } = ease(merged.as_bytes(), "abc")?;
        Some((String::from_utf8(contents).unwrap(), is_settled))
    }

    #[test]
    fn lines_that_were_added_stay_and_their_neighbours_go_or_change() {
        assert_eq!(
            eased(&format!("x\n{}y", conflict("", "a", "ap"))),
            Some(("x\np\ny".into(), true))
        );
        assert_eq!(eased(&conflict("b", "a", "paq")), Some(("p\nb\nq\n".into(), true)));
        assert_eq!(
            eased(&conflict("", "a", "ap").replace('\n', "\r\n")),
            Some(("p\r\n".into(), true))
        );
    }

    #[test]
    fn all_else_is_left_to_the_author() {
        for (ground, before, work) in [("a", "", "p"), ("", "a", "p"), ("", "ab", "apb")] {
            let (text, is_settled) = eased(&conflict(ground, before, work)).unwrap();
            assert!(!is_settled && text.contains("=======") && !text.contains('|'), "{text}");
        }
    }

    #[test]
    fn one_conflict_does_not_keep_withdrawn_lines_in_another() {
        let (text, is_settled) =
            eased(&(conflict("", "a", "ap") + &conflict("x", "", "y"))).unwrap();
        assert_eq!((&*text, is_settled), ("p\n<<<<<<< abc\nx\n=======\ny\n>>>>>>> def\n", false));
    }

    #[test]
    fn text_that_looks_like_markers_is_not_guessed_at() {
        assert_eq!(eased(&conflict("", "a", "ap").replace("p\n", "=======\n")), None);
        assert_eq!(eased(&conflict("", "a", "ap").replace("abc", "HEAD")), None);
    }
}
