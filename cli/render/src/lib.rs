//! The API's answers in words, for people and for models.

mod escape;
mod names;
mod spend;
mod time;

use squadpost_domain::mention::Scan;
use squadpost_domain::{CommentKind, Via};
use squadpost_wire::{Cause, Comment, Message, Polled, Receipt, Subagents, Warning};
use unicode_width::UnicodeWidthStr;

pub use self::escape::{indent, one_line, safe, safe_json};
pub use self::names::{issue, task, thread};
pub use self::spend::{caveats, cost, dollars, spent, tokens};
pub use self::time::{ago, span, time};

/// Rows under a header, or `none` if there are no rows.
pub fn table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
    none: &str,
) -> String {
    let rows: Vec<_> = [header.map(str::to_owned)].into_iter().chain(rows).collect();
    if rows.len() == 1 { none.to_owned() } else { columns(rows) }
}

/// Labelled values, less the empty ones.
pub fn fields<'a>(fields: impl IntoIterator<Item = (&'a str, String)>) -> String {
    let filled = fields.into_iter().filter(|(_, value)| !value.is_empty());
    columns(filled.map(|(label, value)| [label.to_owned(), value]))
}

pub fn columns<const N: usize>(rows: impl IntoIterator<Item = [String; N]>) -> String {
    let rows: Vec<_> = rows.into_iter().map(|row| row.map(|cell| one_line(&cell))).collect();
    let widths: [usize; N] =
        std::array::from_fn(|n| rows.iter().map(|row| row[n].width()).max().unwrap_or(0));
    let line = |row: &[String; N]| {
        let padded = row
            .iter()
            .zip(widths)
            .map(|(cell, width)| cell.clone() + &" ".repeat(width - cell.width() + 2));
        padded.collect::<String>().trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

/// The parts that are not empty, with `separator` between them.
pub fn join(parts: impl IntoIterator<Item = String>, separator: &str) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(separator)
}

/// Squadpost's own line about an answer's code. No line of the answer starts as far left.
pub fn evidence(line: &str) -> String {
    format!("  Squadpost: {}", one_line(line))
}

/// Someone's text under a heading, or nothing if there is none.
pub fn quoted(heading: &str, text: &str) -> String {
    if text.is_empty() { String::new() } else { format!("{heading}\n{}", indent(text)) }
}

/// The words whose condition holds.
pub fn flags<const N: usize>(flags: [(bool, &str); N]) -> String {
    join(flags.into_iter().filter(|(set, _)| *set).map(|(_, word)| word.to_owned()), ", ")
}

pub fn optional(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

pub fn count(number: impl std::fmt::Display, noun: &str) -> String {
    match number.to_string().as_str() {
        "1" => format!("1 {noun}"),
        number => format!("{number} {noun}s"),
    }
}

/// Someone's text on one line of at most `width` columns.
pub fn clip(text: &str, width: usize) -> String {
    let line = one_line(&text.split_whitespace().collect::<Vec<_>>().join(" "));
    if line.width() <= width {
        return line;
    }
    let ends = line.char_indices().map(|(end, _)| end);
    let end = ends.take_while(|&end| line[..end].width() < width).last().unwrap_or(0);
    format!("{}…", line[..end].trim_end())
}

/// Like [`clip`], but it cuts out the middle: what an answer or a question says last may say the most.
pub fn abridge(text: &str, width: usize) -> String {
    let line = clip(text, usize::MAX);
    if line.width() <= width {
        return line;
    }
    let starts = line.char_indices().rev().map(|(start, _)| start);
    let start = starts.take_while(|&start| line[start..].width() < width / 2).last();
    let end = line[start.unwrap_or(line.len())..].trim_start();
    format!("{} {end}", clip(&line, width.saturating_sub(end.width() + 1)))
}

pub fn allow_list(list: Option<&Subagents>) -> String {
    optional(list.and_then(|list| serde_json::to_string(list).ok()))
}

/// The line that ends a list cut short by `--limit`.
pub fn more(next: Option<&str>) -> String {
    optional(next.map(|cursor| format!("There may be more: add --cursor {}", one_line(cursor))))
}

/// A line for each recipient, with the cause wherever there is one, and then the warnings.
pub fn receipts(receipts: &[Receipt], warnings: &[Warning]) -> String {
    let rows = receipts.iter().map(|receipt| {
        let cause = receipt.reason.map(|reason| format!("{reason}: {}", receipt.detail));
        [
            receipt.status.to_string(),
            receipt.target.name.clone(),
            format!("via {}", receipt.via),
            optional(cause),
        ]
    });
    let warnings = warnings.iter().map(|w| format!("warning  {}: {}", w.code, one_line(&w.detail)));
    join([columns(rows)].into_iter().chain(warnings), "\n")
}

/// What became of a comment or a message that was just posted, or previewed.
pub fn posted(comment: &Comment, dry_run: bool) -> String {
    let head = if dry_run {
        "Dry run: nothing was posted.".into()
    } else {
        format!("Posted c{}.", comment.seq)
    };
    let nobody = if comment.receipts.is_empty() { " It wakes nobody." } else { "" };
    join([head + nobody, receipts(&comment.receipts, &comment.warnings)], "\n")
}

/// An entry in a thread.
pub fn comment(comment: &Comment) -> String {
    let kind = match comment.kind {
        _ if comment.ask => " (question)".to_owned(),
        CommentKind::Comment => String::new(),
        kind => format!(" ({kind})"),
    };
    let head = format!(
        "c{} {}{kind} at {}{}{}",
        comment.seq,
        one_line(&comment.author.name),
        time(comment.created_at),
        optional(comment.reply_to.map(|id| format!(", in reply to c{}", id.seq()))),
        optional(
            comment.redacted_by.as_ref().map(|by| format!(", redacted by {}", one_line(&by.name)))
        )
    );
    join(
        [
            head,
            body(&comment.body),
            optional(comment.evidence.as_deref().map(evidence)),
            options(&comment.options),
            receipts(&comment.receipts, &[]),
        ],
        "\n",
    )
}

/// An entry in an inbox.
pub fn message(message: &Message) -> String {
    let place = match (message.issue_id, &message.squad) {
        (Some(id), _) => {
            format!(" on {} c{}", thread(message.issue_number, id), message.comment_id.seq())
        }
        (None, Some(squad)) if message.via == Via::Channel => format!(" {}", squad.name),
        _ => String::new(),
    };
    let head = format!(
        "m{} from {} via {}{place} at {}{}",
        message.seq,
        message.from.name,
        message.via,
        time(message.sent_at),
        flags([(message.ask, ", asking")])
    );
    join([one_line(&head), body(&message.body), options(&message.options)], "\n")
}

/// Indented, and with each mention as a plain `@name`.
fn body(text: &str) -> String {
    indent(&Scan::new(text).links().with_labels())
}

/// The answers that a question offers.
pub fn options(options: &[String]) -> String {
    join(options.iter().map(|option| format!("  option: {}", one_line(option))), "\n")
}

/// Why a claim was empty.
pub fn held(Cause { code, detail, .. }: &Cause) -> String {
    let headline = match code.as_str() {
        "budget" => "Squadpost has work for you, but a budget holds it.",
        _ => "No task is ready.",
    };
    format!("{headline} {}", one_line(detail))
}

pub fn skipped(number: u64) -> String {
    format!("Skipped {}; see `squadpost inbox --history`.", count(number, "earlier message"))
}

/// What a poll did to the watermark, which is never left unsaid.
pub fn notices(page: &Polled) -> String {
    let reset = "The service's data was restored from an older copy, and the watermark was reset.";
    let notices =
        [page.reset.then(|| reset.to_owned()), (page.skipped > 0).then(|| skipped(page.skipped))];
    join(notices.into_iter().flatten(), "\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_clipped_text_is_one_line_that_fits_in_any_script() {
        assert_eq!(clip(" a\n\n b ", 3), "a b");
        assert_eq!(clip("张桐张桐", 6), "张桐…");
        assert_eq!(clip("\x1b[2J and more", 10), r"\u{1b}[2J…");
    }

    #[test]
    fn columns_line_up_in_any_script_and_a_cell_stays_on_its_line() {
        let rows = [["张桐", "a\nb"], ["bo", ""]].map(|row| row.map(str::to_owned));
        assert_eq!(table(["ID", "ABOUT"], rows, "None."), "ID    ABOUT\n张桐  a\\nb\nbo");
        assert_eq!(table(["ID"], [], "None."), "None.");
    }
}
