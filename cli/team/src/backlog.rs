//! Reading a Markdown list as issues.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use squadpost_domain::Priority;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Item {
    /// Among the file's items, the ticked ones too. The first has 1.
    pub place: usize,
    pub line: usize,
    pub title: String,
    pub body: String,
    pub priority: Option<Priority>,
    /// Places of items that are not ticked.
    pub after_items: Vec<usize>,
    pub after_issues: Vec<u64>,
}

/// The items that are not ticked, in the order in which to open them: the urgent ones first, since
/// an idle agent starts at once, and each after those that it waits for.
pub fn read(text: &str) -> Result<Vec<Item>> {
    // A list that was copied from a web page has no-break spaces, which Markdown takes for letters.
    let text = text.replace("\r\n", "\n").replace('\r', "\n").replace('\u{a0}', " ");
    let all = sources(&text);
    ensure!(!all.is_empty(), "it has no list; start each issue's line with `- `");
    let (mut items, mut titles) = (BTreeMap::new(), BTreeMap::new());
    for (place, &(line, source)) in (1..).zip(&all) {
        let on_line = || format!("line {line}");
        let Some(item) = item(source).with_context(on_line)? else { continue };
        if let Some(first) = titles.insert(item.title.clone(), line) {
            bail!("line {line}: line {first} has the same title; change one of them");
        }
        if let Some(missing) = item.after_items.iter().find(|&&it| !(1..=all.len()).contains(&it)) {
            bail!(
                "line {line}: there is no item {missing}, since the file has {}; for an issue, write `(after #{missing})`",
                all.len()
            );
        }
        items.insert(place, Item { place, line, ..item });
    }
    let wanted = Vec::from_iter(items.keys().copied());
    items.values_mut().for_each(|item| item.after_items.retain(|place| wanted.contains(place)));
    in_order(items, wanted)
}

fn in_order(mut left: BTreeMap<usize, Item>, mut places: Vec<usize>) -> Result<Vec<Item>> {
    places.sort_by_key(|place| left[place].priority.unwrap_or_default());
    let mut ordered = Vec::new();
    for place in places {
        // Each on this path waits for the next.
        let mut path = Vec::from_iter(left.contains_key(&place).then_some(place));
        while let Some(last) = path.last() {
            match left[last].after_items.iter().find(|place| left.contains_key(place)) {
                Some(next) if path.contains(next) => bail!(
                    "line {}: item {last} would wait for itself, through `(after {next})`",
                    left[last].line
                ),
                Some(&next) => path.push(next),
                None => ordered.extend(path.pop().and_then(|place| left.remove(&place))),
            }
        }
    }
    Ok(ordered)
}

/// Each top-level item's line, and its text from its marker on.
fn sources(text: &str) -> Vec<(usize, &str)> {
    let (mut found, mut depth, mut taken) = (Vec::new(), 0, 0);
    let parser = Parser::new_ext(text, Options::ENABLE_YAML_STYLE_METADATA_BLOCKS);
    for (event, range) in parser.into_offset_iter() {
        match event {
            Event::Start(Tag::Item | Tag::BlockQuote(_)) => depth += 1,
            Event::End(TagEnd::Item | TagEnd::BlockQuote(_)) => depth -= 1,
            _ => continue,
        }
        if event != Event::Start(Tag::Item) || depth > 1 || range.start < taken {
            continue;
        }
        let start = text[..range.start].rfind('\n').map_or(0, |end| end + 1);
        // Markdown wants more indentation than people give, as under `1.`
        let is_under =
            |line: &&str| line.trim().is_empty() || indent(line) > indent(&text[start..]);
        let end = start + text[start..range.end].trim_end().len();
        let under = text[end..].split_inclusive('\n').take_while(is_under);
        taken = end + under.map(str::len).sum::<usize>();
        found.push((1 + text[..start].matches('\n').count(), text[start..taken].trim()));
    }
    found
}

/// In columns.
fn indent(line: &str) -> usize {
    let blanks = line.chars().take_while(|&it| it == ' ' || it == '\t');
    blanks.fold(0, |column, blank| if blank == '\t' { column / 4 * 4 + 4 } else { column + 1 })
}

/// `None` if it is ticked, or empty.
fn item(source: &str) -> Result<Option<Item>> {
    let text =
        source.split_once(char::is_whitespace).map_or("", |(_marker, text)| text.trim_start());
    if text.starts_with("[x]") || text.starts_with("[X]") {
        return Ok(None);
    }
    let text = text.strip_prefix("[ ]").or(text.strip_prefix("[]")).unwrap_or(text).trim_start();
    if text.is_empty() {
        return Ok(None);
    }
    let (first, rest) = text.split_once('\n').unwrap_or((text, ""));
    let mut item = Item { body: dedented(rest), ..Item::default() };
    item.title = item.take_marks(first)?;
    ensure!(!item.title.is_empty(), "the item has no title");
    Ok(Some(item))
}

fn dedented(text: &str) -> String {
    let written = text.lines().filter(|line| !line.trim().is_empty());
    let common = written.map(indent).min().unwrap_or(0);
    let lines = text.lines().map(|line| {
        let cut = (0..line.len())
            .take_while(|&at| line.is_char_boundary(at) && indent(&line[..at]) < common);
        &line[cut.count()..]
    });
    Vec::from_iter(lines).join("\n").trim_matches('\n').to_owned()
}

impl Item {
    /// Returns what is left of the line.
    fn take_marks(&mut self, line: &str) -> Result<String> {
        let (mut title, mut rest) = (String::new(), line);
        while let Some((before, from)) = rest.split_once('(') {
            title += before;
            let is_code = title.matches('`').count() % 2 == 1;
            rest = match from.split_once(')').filter(|_| !is_code) {
                Some((inside, after)) if self.take_mark(inside)? => {
                    // As in `**(P0)**`.
                    let emphasis = after.len() - after.trim_start_matches(['*', '_']).len();
                    let opened = title.strip_suffix(&after[..emphasis]).map(str::len);
                    title.truncate(opened.unwrap_or(title.len()));
                    &after[opened.map_or(0, |_| emphasis)..]
                }
                _ => {
                    title.push('(');
                    from
                }
            };
        }
        Ok(Vec::from_iter((title + rest).split_whitespace()).join(" "))
    }

    /// Says whether the words are marks, such as `P0, after 2 and #12`, and not part of a title.
    fn take_mark(&mut self, inside: &str) -> Result<bool> {
        let (mut is_after, mut marks) = (false, Self::default());
        let inside = inside.to_lowercase();
        let words = inside.split(|it: char| it.is_whitespace() || ",;:&".contains(it));
        for word in words.filter(|word| !word.is_empty()) {
            let number = |prefix: &str| word.strip_prefix(prefix)?.parse::<u64>().ok();
            match (word, number("p"), number("#"), word.parse()) {
                ("after", ..) => is_after = true,
                ("and", ..) if is_after => {}
                (_, Some(0..=9), ..) => marks.priority = Some(word.parse()?),
                (_, _, Some(issue), _) if is_after => marks.after_issues.push(issue),
                (.., Ok(place)) if is_after => marks.after_items.push(place),
                _ => return Ok(false),
            }
        }
        if marks == Self::default() {
            return Ok(false);
        }
        ensure!(
            self.priority.zip(marks.priority).is_none_or(|(one, other)| one == other),
            "the item has two priorities"
        );
        self.priority = self.priority.or(marks.priority);
        self.after_items.extend(marks.after_items);
        self.after_issues.extend(marks.after_issues);
        Ok(true)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn titles_and_bodies(text: &str) -> Vec<(String, String)> {
        read(text).unwrap().into_iter().map(|item| (item.title, item.body)).collect()
    }

    #[test]
    fn a_list_reads_the_same_in_each_of_its_usual_forms() {
        let expected = [("One", "Why.\n- a step"), ("Two", "")].map(|(a, b)| (a.into(), b.into()));
        for text in [
            "- One\n  Why.\n  - a step\n- Two",
            "# Plan\n\nSome words.\n\n* [ ] One\n\n    Why.\n    - a step\n\n## More\n\n+ [ ] Two\n- [X] Done\n- \n",
            "-\u{a0}One\n\u{a0}\u{a0}Why.\n\u{a0}\u{a0}- a step\n-\u{a0}Two",
            "1. One\r\n  Why.\r\n  - a step\r\n2) Two\r\n",
            "-\tOne\r\tWhy.\r\t- a step\r-\tTwo\r\rThe end.",
            "---\ntags:\n- no\n---\n  - One  \n    Why.\n    - a step\n  - [] Two\n\n```\n- no\n```\n> - no\n\n<!--\n- no\n-->",
        ] {
            assert_eq!(titles_and_bodies(text), expected, "{text:?}");
        }
    }

    #[test]
    fn marks_leave_the_title_and_other_brackets_stay() {
        let text =
            "- [x] Done\n- Fix `f(P1)` (after lunch)\n- **(p3)** Ship (After 1, 2 and #12) it";
        let [fix, ship] = &read(text).unwrap()[..] else { panic!("not two items") };
        assert_eq!((fix.title.as_str(), fix.priority), ("Fix `f(P1)` (after lunch)", None));
        assert_eq!((ship.title.as_str(), ship.priority), ("Ship it", "3".parse().ok()));
        assert_eq!((&ship.after_items[..], &ship.after_issues[..]), (&[2][..], &[12][..]));
    }

    #[test]
    fn urgent_items_come_first_and_before_them_what_they_wait_for() {
        let items = read("- A (P3)\n- B\n- C (P0, after 4)\n- D\n- E").unwrap();
        assert_eq!(String::from_iter(items.into_iter().map(|item| item.title)), "DCBEA");
    }

    #[test]
    fn a_mistake_is_named_with_its_line() {
        for (text, words) in [
            ("Only words.", "no list"),
            ("- A\n- A (P1)", "line 2: line 1 has the same title"),
            ("- A\n\n- B (after 12)", "line 3: there is no item 12"),
            ("- A (after 2)\n- B (after 1)", "line 2: item 2 would wait for itself"),
            ("- A (P4)", "line 1: a priority is"),
            ("- A (P0) (P1)", "two priorities"),
            ("- (P0)", "line 1: the item has no title"),
        ] {
            let error = format!("{:#}", read(text).unwrap_err());
            assert!(error.contains(words), "{error}");
        }
    }
}
